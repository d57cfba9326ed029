"""Networks of dense layers, run by NumPy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.tensors import Floats, Tensors, TensorSpec

Activation = Literal["linear", "relu", "tanh", "sigmoid", "softmax"]

_FLOAT32 = np.dtype(np.float32)


def read_arrays(file: StoredFile) -> dict[str, NDArray[Any]]:
    """The arrays of an `.npz` file. Nothing is ever unpickled."""
    try:
        with file.path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
            return dict(arrays)
    except MemoryError:
        raise
    except Exception as error:  # NumPy lets the errors of zipfile, zlib and its parser through
        raise InvalidModelError(f"An .npz file cannot be read: {error}") from error


def softmax(logits: Floats) -> Floats:
    """Probabilities along the last axis."""
    powers: Floats = np.exp(logits - logits.max(axis=-1, keepdims=True))
    powers /= powers.sum(axis=-1, keepdims=True)
    return powers


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


_ACTIVATIONS: dict[Activation, Callable[[Floats], Floats]] = {
    "linear": lambda values: values,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
    "softmax": softmax,
}


class Layer(BaseModel):
    """`activation(rows @ weights + bias)`. Nothing that changes the result has a default."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    weights: str = Field(description="The name of an array of shape (n_in, n_out).")
    bias: str | None = Field(description="The name of an array of shape (n_out,), or null.")
    activation: Activation
    transposed: bool = Field(False, description="The weights are (n_out, n_in), as in PyTorch.")


class DenseNetwork:
    """Turns `input`, (n_samples, n_features), into `output`, (n_samples, n_outputs)."""

    provider = "numpy"

    def __init__(self, arrays: Mapping[str, NDArray[Any]], layers: Sequence[Layer]) -> None:
        self._steps: list[tuple[Floats, Floats, Callable[[Floats], Floats]]] = []
        width = None
        for layer in layers:
            weights, bias = _parameters(arrays, layer)
            if width not in (None, len(weights)):
                raise InvalidModelError(
                    f"{layer.weights} takes {len(weights)} values, but the layer before it gives "
                    f'{width}. For weights of shape (n_out, n_in), set "transposed": true.'
                )
            width = len(bias)
            self._steps.append((weights, bias, _ACTIVATIONS[layer.activation]))
        self.inputs = [TensorSpec("input", _FLOAT32, (-1, len(self._steps[0][0])))]
        self.outputs = [TensorSpec("output", _FLOAT32, (-1, len(self._steps[-1][1])))]

    def run(self, feeds: Tensors) -> Tensors:
        values = feeds["input"]
        with np.errstate(all="ignore"):  # an overflow shows in the output, as it does in ONNX
            for weights, bias, activation in self._steps:
                values = activation(values @ weights + bias)
        return {"output": values}


def _parameters(arrays: Mapping[str, NDArray[Any]], layer: Layer) -> tuple[Floats, Floats]:
    weights = _floats(arrays, layer.weights)
    if weights.ndim != 2 or weights.size == 0:
        raise InvalidModelError(f"{layer.weights} must be a matrix, not of shape {weights.shape}.")
    weights = np.ascontiguousarray(weights.T if layer.transposed else weights)
    n_out = weights.shape[1]
    bias = np.zeros(n_out, _FLOAT32) if layer.bias is None else _floats(arrays, layer.bias).ravel()
    if len(bias) != n_out:
        raise InvalidModelError(
            f"{layer.weights} gives {n_out} values, but {layer.bias} has {len(bias)}. "
            'For weights of shape (n_out, n_in), set "transposed": true.'
        )
    return weights, bias


def _floats(arrays: Mapping[str, NDArray[Any]], name: str) -> Floats:
    if name not in arrays:
        raise InvalidModelError(f"There is no array {name!r}. The arrays are {', '.join(arrays)}.")
    array = arrays[name]
    if array.dtype.kind not in "fiu" or not (np.abs(array) <= np.finfo(_FLOAT32).max).all():
        raise InvalidModelError(f"{name} must hold finite numbers that fit in float32.")
    return array.astype(_FLOAT32)
