"""A retrained image classifier: a linear head on a frozen backbone."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.drift.photos import PhotoWatch
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.feedback.corrections import LABEL
from sfumato_models.files import ModelFiles, part
from sfumato_models.images.backbone import ImageBackbone
from sfumato_models.images.batches import run_on_images
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Pixels
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats, Tensors, TensorSpec
from sfumato_models.training.head import LinearHead

BACKBONE = "backbone"
HEAD = "head.npz"
SEEN = "seen.npz"


class RetrainedClassifier:
    def __init__(self, files: ModelFiles, device: Device) -> None:
        if HEAD not in files:
            raise InvalidModelError(f"A retrained image classifier needs {HEAD}.")
        head = LinearHead.load(files[HEAD])
        self._backbone = ImageBackbone(part(BACKBONE, files), device)
        if len(head.weights) != self._backbone.dimensions:
            raise InvalidModelError(
                f"{HEAD} takes {len(head.weights)} values, but the backbone gives "
                f"{self._backbone.dimensions}."
            )
        self.labels: Sequence[str] = head.labels
        self.provider = self._backbone.provider
        self.precision = self._backbone.precision
        self.batch_size = self._backbone.batch_size
        self.watch = PhotoWatch(files, {LABEL: head.labels}, self._backbone.dimensions)
        self.tensors = _TensorForm(self._backbone, head, self.watch)

    def classify(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        return run_on_images(files, self._backbone.preprocessing, self.tensors.probabilities)


class _TensorForm:
    batchable = True

    def __init__(self, backbone: ImageBackbone, head: LinearHead, watch: PhotoWatch) -> None:
        self._backbone = backbone
        self._head = head
        self._watch = watch
        self.inputs = backbone.tensors.inputs
        self.outputs = [TensorSpec("probabilities", np.dtype(np.float32), (-1, len(head.labels)))]

    def run(self, feeds: Tensors) -> Tensors:
        return {"probabilities": self.probabilities(feeds["pixels"])}

    def probabilities(self, pixels: Pixels) -> Floats:
        """From shape (n_images, height, width, 3) to (n_images, n_labels)."""
        vectors = self._backbone.vectors(pixels)
        probabilities = self._head.probabilities(vectors)
        self._watch.record_photos(pixels, vectors, probabilities)
        return probabilities
