"""What the text calls ask of a model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from sfumato_models.runtime.tensors import Floats
from sfumato_models.task import Model


@runtime_checkable
class LabelsTexts(Model, Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def classify_texts(self, texts: Sequence[str]) -> Floats:
        """Probabilities shaped (n_texts, n_labels)."""
