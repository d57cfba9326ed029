"""Features as the linear head sees them: anything that multiplies like a matrix."""

from typing import Any, Protocol, Self

import numpy as np

from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Indices


class Multiplies(Protocol):
    def __matmul__(self, other: Floats, /) -> Any: ...


class Matrix(Multiplies, Protocol):
    """(n_samples, n_features) in float32: a NumPy array, a SciPy CSR array, or your own."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def T(self) -> Multiplies: ...  # noqa: N802

    def __getitem__(self, rows: Indices, /) -> "Matrix": ...


class Joined:
    """Matrices side by side, such as dense vectors and sparse counts, without a copy."""

    def __init__(self, *blocks: Matrix) -> None:
        self._blocks = blocks
        self._ends = np.cumsum([block.shape[1] for block in blocks])
        self.shape = (blocks[0].shape[0], int(self._ends[-1]))

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)(*(block[rows] for block in self._blocks))

    def __matmul__(self, weights: Floats) -> Floats:
        pieces = np.split(weights, self._ends[:-1])
        products = [block @ piece for block, piece in zip(self._blocks, pieces, strict=True)]
        total: Floats = sum(products[1:], products[0])
        return total

    @property
    def T(self) -> Multiplies:  # noqa: N802
        return _Stacked([block.T for block in self._blocks])


class _Stacked:
    def __init__(self, blocks: list[Multiplies]) -> None:
        self._blocks = blocks

    def __matmul__(self, other: Floats) -> Floats:
        return np.concatenate([block @ other for block in self._blocks])
