"""A model seen as named tensors in and named tensors out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError

Floats = NDArray[np.float32]
Tensors = Mapping[str, NDArray[Any]]

DATATYPES: Mapping[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"UINT{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"INT{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"FP{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "BYTES": np.dtype(object),
}
"""What a tensor can hold, by its name in the Open Inference Protocol."""
_DATATYPE_NAMES = {dtype: name for name, dtype in DATATYPES.items()}


@dataclass(frozen=True, slots=True)
class TensorSpec:
    """Text has the `object` dtype, and a dimension that may vary is -1."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]


class TensorModel(Protocol):
    @property
    def inputs(self) -> Sequence[TensorSpec]: ...

    @property
    def outputs(self) -> Sequence[TensorSpec]: ...

    @property
    def batchable(self) -> bool:
        """Whether rows of different calls may be stacked: no result depends on its neighbours."""

    def run(self, feeds: Tensors) -> Tensors: ...


def fits(shape: Sequence[int], declared: Sequence[int]) -> bool:
    return len(shape) == len(declared) and all(
        wanted in (-1, size) for size, wanted in zip(shape, declared, strict=True)
    )


def check_feeds(specs: Sequence[TensorSpec], feeds: Tensors) -> None:
    """Raises an `InputError` that says where one call's inputs do not fit the model."""
    if len(feeds) != len(specs) or any(spec.name not in feeds for spec in specs):
        raise InputError(
            f"The model takes the inputs {[spec.name for spec in specs]}, not {list(feeds)}."
        )
    for spec in specs:
        _check_tensor(spec, feeds[spec.name])


def _check_tensor(spec: TensorSpec, tensor: NDArray[Any]) -> None:
    # ONNX Runtime reports an undeclared shape as a scalar's, so that one is left to it.
    if spec.shape and not fits(tensor.shape, spec.shape):
        raise InputError(
            f"The input {spec.name!r} must have the shape {list(spec.shape)}, where -1 is any "
            f"size, not {list(tensor.shape)}."
        )
    if tensor.dtype != spec.dtype:
        raise InputError(
            f"The input {spec.name!r} must have the datatype {datatype_of(spec.dtype)}, "
            f"not {datatype_of(tensor.dtype)}."
        )


def datatype_of(dtype: np.dtype[Any]) -> str:
    return _DATATYPE_NAMES[dtype]
