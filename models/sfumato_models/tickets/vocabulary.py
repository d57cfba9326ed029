"""Sublinear TF-IDF over the terms that a model knows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import arrays_of
from sfumato_models.tickets.terms import Counts, Numbers
from sfumato_models.training.keys import Indices, Keys, positions

_SHORTEST_LENGTH = 1e-3


@dataclass(frozen=True, eq=False)
class Vocabulary:
    keys: Keys
    """Ascending. A term's place is its column."""
    idf: Floats
    """One value a term, and a last one for any unknown term, which place -1 picks."""

    @classmethod
    def learn(cls, keys: Keys, frequencies: Numbers, n_texts: int, size: int | None = None) -> Self:
        """Keep at most `size` terms, those that most texts hold."""
        too_rare = np.sort(frequencies)[-size - 1] if size and len(keys) > size else 0
        kept = np.flatnonzero(frequencies > too_rare)
        kept = kept[np.argsort(keys[kept])]
        frequencies = np.append(frequencies[kept], 1).clip(max=n_texts)
        return cls(keys[kept], (1 + np.log((1 + n_texts) / (1 + frequencies))).astype(np.float32))

    def __len__(self) -> int:
        return len(self.keys)

    def columns(self, keys: Keys) -> Indices:
        """Each term's column, or -1."""
        return positions(keys, self.keys)

    def weigh_all(self, counts: Counts) -> csr_array:
        """Rows of length 1, in the columns of `counts`."""
        return self._weigh(counts.matrix, self.columns(counts.keys))

    def weigh(self, counts: Counts) -> csr_array:
        """(n_rows, n_terms). Unknown terms take their share of a row's length with them."""
        columns = self.columns(counts.keys)
        return move_columns(self._weigh(counts.matrix, columns), columns, len(self))

    def _weigh(self, matrix: csr_array, columns: Indices) -> csr_array:
        weights = (1 + np.log(matrix.data)) * self.idf[columns][matrix.indices]
        return unit_rows(weights, matrix.indices, matrix.indptr, matrix.shape)

    def save(self, path: Path) -> None:
        np.savez(path, keys=self.keys, idf=self.idf)

    @classmethod
    def load(cls, files: ModelFiles, name: str) -> Self:
        keys, idf = arrays_of(files, name, "keys", "idf")
        if not (
            (keys.dtype.name, idf.dtype.name, keys.ndim) == ("uint64", "float32", 1)
            and idf.shape == (len(keys) + 1,)
            and (keys[1:] > keys[:-1]).all()
            and ((idf > 0) & (idf < 100)).all()
        ):
            raise InvalidModelError(f"The terms and weights in {name} do not fit together.")
        return cls(keys, idf)


def unit_rows(
    values: Floats, columns: Numbers, starts: Numbers, shape: tuple[int, int]
) -> csr_array:
    """A sparse matrix from its parts, with each row scaled to length 1."""
    sizes = np.diff(starts)
    squares = np.zeros(shape[0], np.float32)
    squares[sizes > 0] = np.add.reduceat(values**2, starts[:-1][sizes > 0])
    lengths = np.maximum(np.sqrt(squares), _SHORTEST_LENGTH)
    return csr_array((values / np.repeat(lengths, sizes), columns, starts), shape=shape)


def move_columns(matrix: csr_array, targets: Indices, width: int) -> csr_array:
    """Put each column where `targets` says, or drop it where that is -1."""
    columns = targets.astype(np.int32)[matrix.indices]
    kept = np.flatnonzero(columns >= 0)
    starts = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return csr_array((matrix.data[kept], columns[kept], starts), shape=(matrix.shape[0], width))
