"""The chance that a supplier is late with one particular order.

The log-odds are a sum: the supplier's own effect and, for each factor, an effect that all
suppliers share and one that is this supplier's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.numpy import sigmoid
from sfumato_models.suppliers.arrays import Codes, Lookup, Numbers, pair
from sfumato_models.suppliers.stored import LATENESS, Factor, StoredArrays, write_arrays

GROUP, MATERIAL, SIZE, LEAD_TIME, CONTEXT = range(5)

Input = tuple[int, float] | None
"""A factor's level and how strongly it applies, or None when the order does not say."""


def amount_input(factor: Factor, amounts: Numbers | float) -> Numbers:
    """Amounts enter by their rank in the training data, so that no outlier can run away."""
    knots, ranks = np.array(factor.knots or [(0, 0)]).T
    return np.asarray(np.interp(amounts, knots, ranks))


@dataclass(frozen=True, slots=True)
class Lateness:
    supplier: Numbers
    shared: Sequence[Numbers]
    """For each factor, by level."""
    own: Sequence[Lookup]
    """For each factor, by level and supplier."""
    usual: Numbers
    """(suppliers, factors): each factor's mean effect on the supplier's past lines."""
    usual_in_group: Lookup

    def save(self, folder: Path) -> None:
        write_arrays(
            folder / LATENESS,
            {
                "supplier": self.supplier,
                "usual": self.usual,
                "usual_in_group": self.usual_in_group,
                **{f"shared_{index}": effects for index, effects in enumerate(self.shared)},
                **{f"own_{index}": effects for index, effects in enumerate(self.own)},
            },
        )

    @classmethod
    def load(cls, files: ModelFiles, factors: Sequence[Factor], suppliers: int) -> Self:
        if len(factors) < CONTEXT:
            raise InvalidModelError(f"The model of lateness needs at least {CONTEXT} factors.")
        arrays = StoredArrays(files, LATENESS)
        return cls(
            supplier=arrays.numbers("supplier", suppliers),
            shared=[arrays.numbers(f"shared_{index}", -1) for index in range(len(factors))],
            own=[arrays.lookup(f"own_{index}") for index in range(len(factors))],
            usual=arrays.numbers("usual", suppliers, len(factors)),
            usual_in_group=arrays.lookup("usual_in_group", len(factors)),
        )

    def probabilities(
        self, suppliers: Codes, group: int, inputs: Sequence[Input]
    ) -> tuple[Numbers, Numbers]:
        """For this order, and for the supplier's usual order of the same goods.

        What the order leaves open is taken to be as in the supplier's past lines.
        """
        usual = self.usual[suppliers]
        if group:
            usual = self.usual_in_group.get(pair(group, suppliers), usual)
        effects = usual.copy()
        for index, given in enumerate(inputs):
            if given is not None:
                level, strength = given
                shared = self.shared[index][level : level + 1].sum()
                effects[:, index] = strength * (
                    shared + self.own[index].get(pair(level, suppliers))
                )
        goods = self.supplier[suppliers] + effects[:, :SIZE].sum(axis=1)
        logits = goods + np.array([effects[:, SIZE:].sum(axis=1), usual[:, SIZE:].sum(axis=1)])
        this_order, usual_order = sigmoid(logits)
        return this_order, usual_order
