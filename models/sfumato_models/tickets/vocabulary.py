"""Sublinear TF-IDF over the terms that a model knows."""

from dataclasses import dataclass
from functools import cached_property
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

    @cached_property
    def uses(self) -> Numbers:
        """For each term, how many of the texts that it was learned from hold it."""
        uses: Numbers = np.rint(2 * np.exp(self.idf[-1] - self.idf[:-1].astype(float)) - 1)
        return uses

    def columns(self, keys: Keys) -> Indices:
        """Each term's column, or -1."""
        return positions(keys, self.keys)

    def weigh_all(self, counts: Counts) -> csr_array:
        """Rows of length 1, in the columns of `counts`."""
        weights, _ = self._weigh(counts)
        return csr_array((weights, counts.columns, counts.starts), shape=counts.shape)

    def weigh(self, counts: Counts) -> csr_array:
        """(n_rows, n_terms). Unknown terms take their share of a row's length with them."""
        weights, columns = self._weigh(counts)
        (kept,) = (columns >= 0).nonzero()
        starts = kept.searchsorted(counts.starts).astype(np.int32)
        return csr_array((weights[kept], columns[kept], starts), shape=(counts.shape[0], len(self)))

    def _weigh(self, counts: Counts) -> tuple[Floats, Numbers]:
        """The weight of each of the counts, and its term's column."""
        columns = self.columns(counts.keys).astype(np.int32)[counts.columns]
        return unit_rows((1 + np.log(counts.values)) * self.idf[columns], counts.starts), columns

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


def unit_rows(values: Floats, starts: Numbers) -> Floats:
    """The values of a sparse matrix, with each row scaled to length 1."""
    sizes = starts[1:] - starts[:-1]
    filled = sizes > 0
    lengths: Floats = np.sqrt(np.add.reduceat(values**2, starts[:-1][filled]))
    scaled: Floats = values / lengths.clip(min=_SHORTEST_LENGTH).repeat(sizes[filled])
    return scaled
