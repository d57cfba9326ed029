"""What detection learned, in a form that can be stored and can place new texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.numpy import read_arrays
from sfumato_models.topics.words import count_words

Floats = NDArray[np.float32]

FILE = "topics.npz"


@dataclass(frozen=True)
class TermSpace:
    """Sublinear TF-IDF. Each form of a word is listed, so it needs no stemmer or stop list."""

    terms: Mapping[str, int]
    idf: Floats

    def count(self, texts: Sequence[str]) -> csr_array:
        counted = count_words(texts)
        term_of_word = np.array([self.terms.get(word, -1) for word in counted.words], np.int32)
        return merge_columns(counted.matrix, term_of_word, len(self.idf))

    def points(self, counts: csr_array, vectors: Floats | None = None) -> csr_array:
        """Rows of length 1, or 0 for a text with no term. Vectors count as much as terms."""
        weights = (1 + np.log(counts.data)) * self.idf[counts.indices]
        points = _unit_rows(csr_array((weights, counts.indices, counts.indptr), shape=counts.shape))
        if vectors is None:
            return points
        meanings = _unit_rows(csr_array(vectors, dtype=np.float32))
        return _unit_rows(hstack([points, meanings], format="csr"))


@dataclass(frozen=True)
class TopicModel:
    space: TermSpace
    centres: Floats
    """(n_terms + n_dimensions, n_topics), in columns of length 1."""

    @property
    def dimensions(self) -> int:
        """The length of the encoder vectors that `score` needs; 0 when it takes none."""
        return len(self.centres) - len(self.space.idf)

    def score(self, texts: Sequence[str], vectors: Floats | None = None) -> Floats:
        """(n_texts, n_topics): each text's cosine with each topic's centre, from 0 to 1."""
        return self.score_points(self.space.points(self.space.count(texts), vectors))

    def score_points(self, points: csr_array) -> Floats:
        scores: Floats = np.clip(points @ self.centres, 0, 1)
        return scores

    def save(self, folder: Path) -> None:
        np.savez_compressed(
            folder / FILE,
            words=np.array(list(self.space.terms), np.str_),
            terms=np.array(list(self.space.terms.values()), np.int32),
            idf=self.space.idf,
            centres=self.centres,
        )

    @classmethod
    def load(cls, files: ModelFiles) -> Self:
        arrays = read_arrays(files[FILE]) if FILE in files else {}
        layout = {name: (array.dtype.kind, array.ndim) for name, array in arrays.items()}
        if layout != {"words": ("U", 1), "terms": ("i", 1), "idf": ("f", 1), "centres": ("f", 2)}:
            raise InvalidModelError(f"{FILE} is missing, or does not hold a topic model.")
        words, terms, idf, centres = (arrays[name] for name in ("words", "terms", "idf", "centres"))
        if not (
            len(words) == len(terms)
            and np.all((terms >= 0) & (terms < len(idf)))
            and len(centres) >= len(idf)
            and centres.size
            and np.all(np.abs(centres) <= 1.001)
            and np.all((idf > 0) & (idf < 100))
        ):
            raise InvalidModelError(f"The arrays in {FILE} do not fit together.")
        space = TermSpace(dict(zip(words.tolist(), terms.tolist(), strict=True)), idf)
        return cls(space, centres.astype(np.float32))


def merge_columns(matrix: csr_array, targets: NDArray[np.int32], width: int) -> csr_array:
    """Add each column to the one that `targets` names for it, or drop it where that is -1."""
    kept = np.flatnonzero(targets >= 0).astype(np.int32)
    ones = np.ones(len(kept), np.float32)
    return matrix @ csr_array((ones, (kept, targets[kept])), shape=(len(targets), width))


def _unit_rows(matrix: csr_array) -> csr_array:
    structure = (matrix.indices, matrix.indptr)
    squares = csr_array((matrix.data**2, *structure), shape=matrix.shape)
    lengths = np.repeat(np.sqrt(squares.sum(axis=1)), np.diff(matrix.indptr))
    return csr_array((matrix.data / lengths, *structure), shape=matrix.shape)
