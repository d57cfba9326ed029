"""Which features are quantities and which are codes, and what a scorer of them must do."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sfumato_models.tables.columns import Doubles
from sfumato_models.training.keys import Indices

Arrays = dict[str, NDArray[Any]]

LARGEST_WEIGHT = 1e100


class Layout:
    """Each code of each feature has a slot, so that one table holds something for all of them."""

    def __init__(self, categories: Indices) -> None:
        self.width = len(categories)
        self.quantities = np.flatnonzero(categories == 0)
        self.coded = np.flatnonzero(categories)
        self.sizes = categories[self.coded]
        self.slot_count = int(self.sizes.sum())
        self._first_slots = self.sizes.cumsum() - self.sizes

    def slots(self, features: Doubles) -> Indices:
        """(n_rows, n_coded)"""
        slots: Indices = features.take(self.coded, axis=1).astype(np.intp) + self._first_slots
        return slots


class Scorer(Protocol):
    """Gives margins: one output for a number or two classes, and otherwise one for each class."""

    provider: str
    arrays: Arrays
    """All that it stores."""
    base: Doubles
    """(n_outputs,), the margins of an average row."""
    cost_us: float
    """Roughly what a row takes."""

    def margins(self, features: Doubles) -> Doubles:
        """(n_rows, n_outputs)"""

    def contributions(self, features: Doubles) -> Doubles:
        """(n_rows, n_features, n_outputs). With `base` they add up to the margins."""


def are_sound(arrays: Arrays, dtype: type, **shapes: tuple[int, ...]) -> bool:
    return all(
        name in arrays
        and arrays[name].dtype == dtype
        and arrays[name].shape == shape
        and (dtype is not np.float64 or (np.abs(arrays[name]) <= LARGEST_WEIGHT).all())
        for name, shape in shapes.items()
    )
