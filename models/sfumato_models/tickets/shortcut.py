"""A second linear layer over words alone, which spares most tickets the encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import file_of
from sfumato_models.tickets.features import Terms
from sfumato_models.training.head import LinearHead

SHORTCUT = "shortcut-{}.npz"


class Gate(BaseModel, allow_inf_nan=False):
    """Words answer alone when they reach this score, for a text that is at least this familiar.

    A score alone would not do: where one class is most of the data, any stray gets a high one.
    """

    score: float
    familiarity: float

    def admits(self, probabilities: Floats, familiarity: Floats) -> NDArray[np.bool_]:
        is_sure: NDArray[np.bool_] = probabilities.max(axis=1) >= self.score
        return is_sure & (familiarity >= self.familiarity)


@dataclass(frozen=True)
class Shortcut:
    head: LinearHead
    gate: Gate

    def answer(self, terms: Terms) -> tuple[Floats, NDArray[np.bool_]]:
        """Probabilities shaped (n_texts, n_classes), and for which texts they stand."""
        probabilities = self.head.probabilities(terms.matrix)
        return probabilities, self.gate.admits(probabilities, terms.familiarity)

    @classmethod
    def load(
        cls, files: ModelFiles, output: int, gate: Gate, labels: Sequence[str], term_count: int
    ) -> Self:
        name = SHORTCUT.format(output)
        head = LinearHead.load(file_of(files, name))
        if head.labels != tuple(labels) or len(head.weights) != term_count:
            raise InvalidModelError(f"{name} does not fit the model's classes and terms.")
        return cls(head, gate)
