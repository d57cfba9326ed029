"""What the server needs of any image model: pretrained, retrained or brought by a user."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.tensors import Floats


@runtime_checkable
class ImageClassifier(Protocol):
    @property
    def labels(self) -> Sequence[str]:
        """Empty when the model has no classifier."""

    @property
    def batch_size(self) -> int:
        """The most files that one call should be given."""

    def classify(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        """For each file, a probability for each label, or why the file cannot be read."""


@runtime_checkable
class ImageEncoder(Protocol):
    @property
    def batch_size(self) -> int:
        """The most files that one call should be given."""

    def features(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        """For each file, its vector, or why the file cannot be read."""
