"""A pretrained image model: `model.onnx`, and a `config.json` that says how to feed it.

The graph takes `pixels`, uint8 of shape (n_images, height, width, 3), and normalises them itself.
It gives `vector` and, if it has a classifier, `probabilities`.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sfumato_models.errors import DeviceError, InputError, InvalidModelError
from sfumato_models.files import ModelFiles, StoredFile
from sfumato_models.images.batches import run_on_images
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Pixels, Preprocessing
from sfumato_models.runtime.onnx import Device, OnnxGraph, load_graph
from sfumato_models.runtime.tensors import Floats, Tensors, TensorSpec

GRAPH = "model.onnx"
CONFIG = "config.json"

_BATCH_SIZES: dict[Device, int] = {"cpu": 1, "cuda": 16}
_KNOWN_VALUES = 256
# Other rounding moves an int8 graph's known output by up to 0.08; saturation moves it by 0.26.
_MAX_RELATIVE_ERROR = 0.15


class _Config(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    preprocessing: Preprocessing
    precision: str
    labels: tuple[str, ...]
    known_output: list[float] = Field(min_length=1)
    """How the test card's vector begins on a machine that computes rightly."""


class ImageBackbone:
    def __init__(self, files: ModelFiles, device: Device) -> None:
        try:
            config = _Config.model_validate_json(files[CONFIG].path.read_bytes())
            graph = files[GRAPH]
        except (KeyError, ValidationError) as error:
            raise InvalidModelError(
                f"An image model needs {GRAPH} and a valid {CONFIG}."
            ) from error
        if config.precision == "int8":
            device = "cpu"  # the CUDA provider has no int8 convolutions
        self._graph = load_graph(graph, device)
        self.provider = self._graph.provider
        self.precision = config.precision
        self.preprocessing = config.preprocessing
        self.labels: Sequence[str] = config.labels
        self.batch_size = _BATCH_SIZES[device]
        self.tensors = _TensorForm(self._graph)
        self.dimensions = self._checked_dimensions(config)

    def features(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        return run_on_images(files, self.preprocessing, self.vectors)

    def classify(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        if not self.labels:
            raise InputError("This model gives vectors and has no labels.")
        return run_on_images(files, self.preprocessing, self.probabilities)

    def vectors(self, pixels: Pixels) -> Floats:
        """From shape (n_images, height, width, 3) to (n_images, dimensions)."""
        return self._graph.run({"pixels": pixels}, ["vector"])["vector"]

    def probabilities(self, pixels: Pixels) -> Floats:
        """From shape (n_images, height, width, 3) to (n_images, n_labels)."""
        return self._graph.run({"pixels": pixels}, ["probabilities"])["probabilities"]

    def _checked_dimensions(self, config: _Config) -> int:
        """Run the test card, which also warms the graph, and return the vector's length."""
        known = np.array(config.known_output)
        try:
            outputs = self._graph.run({"pixels": card_pixels(self.preprocessing)})
            (vector,) = outputs["vector"]
            deviation = np.linalg.norm(vector[: len(known)] - known)
            if self.labels and outputs["probabilities"].shape != (1, len(self.labels)):
                raise ValueError("it has another number of labels")
        except Exception as error:  # an uploaded graph can fail in any way
            raise InvalidModelError(f"{GRAPH} does not fit {CONFIG}: {error}") from error
        if not deviation <= _MAX_RELATIVE_ERROR * np.linalg.norm(known):
            raise DeviceError(
                f"The {self.precision} graph gives a wrong answer to a known image on this "
                f"machine's {self.provider}. Deploy another version of the model."
            )
        return len(vector)


class _TensorForm:
    batchable = True

    def __init__(self, graph: OnnxGraph) -> None:
        self._graph = graph
        self.inputs: Sequence[TensorSpec] = graph.inputs
        self.outputs: Sequence[TensorSpec] = graph.outputs

    def run(self, feeds: Tensors) -> Tensors:
        return self._graph.run(feeds)


def preprocessing_of(files: ModelFiles) -> Preprocessing:
    """Of a backbone that is known to load, without loading it."""
    return _Config.model_validate_json(files[CONFIG].path.read_bytes()).preprocessing


def write_config(
    folder: Path,
    *,
    preprocessing: Preprocessing,
    precision: str,
    labels: Sequence[str] = (),
    known_output: Sequence[float] | None = None,
) -> None:
    """Describe the graph in `folder`. Without a `known_output`, this machine's is trusted."""
    if known_output is None:
        graph = load_graph(StoredFile.at(folder / GRAPH), "cpu")
        known_output = measure_known_output(graph, preprocessing)
    config = _Config(
        preprocessing=preprocessing,
        precision=precision,
        labels=tuple(labels),
        known_output=list(known_output),
    )
    (folder / CONFIG).write_text(config.model_dump_json(), encoding="utf-8")


def measure_known_output(graph: OnnxGraph, preprocessing: Preprocessing) -> list[float]:
    (vector,) = graph.run({"pixels": card_pixels(preprocessing)})["vector"]
    return [round(float(value), 3) for value in vector[:_KNOWN_VALUES]]


def card_pixels(preprocessing: Preprocessing) -> Pixels:
    """A batch of one test card: rings, rays and checks, in integers so that it never varies."""
    y, x = np.indices((preprocessing.height, preprocessing.width))
    rings = ((x - 80) ** 2 + (y - 100) ** 2) // 16
    rays = x * y // 24
    checks = (x // 28 + y // 28) % 2 * 255
    return np.array([np.dstack([rings, rays, checks]) % 256], dtype=np.uint8)
