"""A model seen as named tensors in and named tensors out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Tensors = Mapping[str, NDArray[Any]]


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
