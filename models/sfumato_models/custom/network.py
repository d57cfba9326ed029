"""A brought model as tensors in and out."""

from sfumato_models.custom.description import ARRAYS_NAME, GRAPH_NAME, Description
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.numpy import DenseNetwork, read_arrays
from sfumato_models.runtime.onnx import Device, OnnxGraph, load_graph
from sfumato_models.runtime.tensors import Tensors


class Network:
    def __init__(self, files: ModelFiles, description: Description, device: Device) -> None:
        self._runner = _load_runner(files, description, device)
        self.provider = self._runner.provider
        self.inputs = self._runner.inputs
        self.outputs = self._runner.outputs
        self.batchable = description.batchable

    def run(self, feeds: Tensors) -> Tensors:
        try:
            return self._runner.run(feeds)
        except Exception as error:  # a graph may refuse values, such as an index out of range
            raise InputError(f"The model fails on this input: {error}") from error


def _load_runner(
    files: ModelFiles, description: Description, device: Device
) -> OnnxGraph | DenseNetwork:
    if GRAPH_NAME in files:
        return load_graph(files[GRAPH_NAME], device)
    if ARRAYS_NAME not in files:
        raise InvalidModelError(f"A custom model needs {GRAPH_NAME} or {ARRAYS_NAME}.")
    arrays = read_arrays(files[ARRAYS_NAME])
    if not description.layers:
        raise InvalidModelError(
            f"The arrays {', '.join(arrays)} need a manifest.json that makes layers of them, such "
            'as {"layers": [{"weights": "W1", "bias": "b1", "activation": "relu"}]}.'
        )
    return DenseNetwork(arrays, description.layers)
