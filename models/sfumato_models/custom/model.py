"""Loads a brought model."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.custom.description import Description, ImageInput, read_description
from sfumato_models.custom.network import Network
from sfumato_models.custom.pixels import as_feeds
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.images.backbone import card_pixels
from sfumato_models.images.batches import run_on_images
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Pixels
from sfumato_models.runtime.numpy import sigmoid, softmax
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats

_GPU_BATCH_SIZE = 16


class CustomModel:
    def __init__(self, network: Network, description: Description) -> None:
        self.tensors = network
        self.provider = network.provider
        self.precision = description.precision
        self.labels: Sequence[str] = description.labels


class CustomImageClassifier(CustomModel):
    def __init__(
        self, network: Network, description: Description, image: ImageInput, device: Device
    ) -> None:
        super().__init__(network, description)
        self.batch_size = _GPU_BATCH_SIZE if device == "cuda" and network.batchable else 1
        self._image = image
        self._output = description.output or ""
        self._gives_logits = description.scores == "logits"
        try:
            (warm,) = self._probabilities(card_pixels(image))
        except (KeyError, ValueError) as error:
            raise InvalidModelError(f"The model does not fit its description: {error}") from error
        if len(warm) != len(self.labels):
            raise InvalidModelError(f"There are {len(self.labels)} labels for {len(warm)} scores.")

    def classify(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        return run_on_images(files, self._image, self._probabilities)

    def _probabilities(self, pixels: Pixels) -> Floats:
        batches = np.split(pixels, 1 if self.tensors.batchable else len(pixels))
        scores = np.concatenate([self._scores(batch) for batch in batches], dtype=np.float32)
        if not np.isfinite(scores).all():
            raise InvalidModelError("The model gives scores that are not finite numbers.")
        if scores.shape[1] == 1 and len(self.labels) == 2:
            second = sigmoid(scores) if self._gives_logits else scores
            return np.hstack([1 - second, second])
        return softmax(scores) if self._gives_logits else scores

    def _scores(self, pixels: Pixels) -> Floats:
        (spec,) = self.tensors.inputs
        feeds = as_feeds(pixels, self._image, spec)
        scores = self.tensors.run(feeds)[self._output]
        return scores.reshape(len(feeds[spec.name]), -1)[: len(pixels)]


def load(files: ModelFiles, device: Device) -> CustomModel:
    description = read_description(files)
    network = Network(files, description, device)
    if description.preprocessing is None:
        return CustomModel(network, description)
    return CustomImageClassifier(network, description, description.preprocessing, device)
