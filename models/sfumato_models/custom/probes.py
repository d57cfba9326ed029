"""Made-up inputs with which an uploaded model is tried."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato_models.runtime.tensors import Tensors, TensorSpec

_WORDS = np.array(["one", "two", "three"], dtype=object)


def has_free_axes(specs: Sequence[TensorSpec]) -> bool:
    """Besides the first."""
    return any(-1 in spec.shape[1:] for spec in specs)


def probe(specs: Sequence[TensorSpec], rows: int, free_size: int) -> Tensors:
    """A free first axis gets `rows`, and any other free axis `free_size`."""
    random = np.random.default_rng(0)
    feeds = {}
    for spec in specs:
        free = [rows if axis == 0 else free_size for axis in range(len(spec.shape))]
        shape = np.where(np.less(spec.shape, 0), free, spec.shape).astype(int)
        feeds[spec.name] = np.asarray(_values(spec.dtype, tuple(shape), random), spec.dtype)
    return feeds


def _values(
    dtype: np.dtype[Any], shape: tuple[int, ...], random: np.random.Generator
) -> NDArray[Any]:
    if dtype.kind == "f":
        return random.random(shape, np.float32)
    if dtype.hasobject:
        return random.choice(_WORDS, shape)
    # Wider integers are mostly indices, and only 0 and 1 are in the range of every table.
    return random.integers(0, 128 if dtype.itemsize == 1 and dtype.kind != "b" else 2, shape)
