"""Whether an English text is negative or positive."""

from collections.abc import Sequence

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.network import TextNetwork


class SentimentModel(TextNetwork):
    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self.labels: Sequence[str] = self._settings.labels
        if len(self.labels) != self._width:
            raise InvalidModelError(f"{len(self.labels)} labels do not fit {self._width} scores.")

    def classify_texts(self, texts: Sequence[str]) -> Floats:
        """Probabilities shaped (n_texts, n_labels). A long text gets the mean over its windows."""
        return self._read(texts)
