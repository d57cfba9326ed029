"""A text classifier: a ticket classifier with one input and one output."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.feedback.corrections import LABEL, TEXT
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats
from sfumato_models.tickets.classifier import TicketClassifier

INPUT, OUTPUT = TEXT, LABEL


class TextClassifier(TicketClassifier):
    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self.labels: Sequence[str] = self.classes[self.outputs[0]]

    def classify_texts(self, texts: Sequence[str]) -> Floats:
        """Probabilities shaped (n_texts, n_labels)."""
        if not texts:
            return np.empty((0, len(self.labels)), np.float32)
        return self.probabilities([text.strip() for text in texts])[self.outputs[0]]
