"""The past tickets whose vectors lie nearest to a text's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import arrays_of
from sfumato_models.tickets.vocabulary import unit_rows
from sfumato_models.training.keys import Indices

_VECTORS = "vectors.npz"
_SCORES_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Neighbours:
    """Both arrays are (n_texts, n_neighbours), nearest first."""

    places: Indices
    similarities: Floats

    def of(self, texts: Indices) -> "Neighbours":
        return Neighbours(self.places[texts], self.similarities[texts])

    def support(self, scores: Floats) -> Floats:
        """What speaks for answers with `scores`, shaped (n_texts, n_answers), being in scope.

        A stray text is either far from all past tickets, or near some and sure of no class. On
        held-out classes the product tells strays better than either alone.
        """
        return scores * self.similarities[:, :1]

    def features(self, n_past: int) -> csr_array:
        """(n_texts, n_past): by how much each neighbour is nearer than the last one.

        Texts that share neighbours tend to share a class, so these let a linear layer follow
        bent class borders. The last neighbour weighs nothing, so it never matters which one it is.
        """
        n_texts, width = self.places.shape
        leads = self.similarities - self.similarities[:, -1:]
        starts = np.arange(n_texts + 1, dtype=np.int32) * width
        columns = self.places.ravel().astype(np.int32)
        return csr_array((unit_rows(leads.ravel(), starts), columns, starts), (n_texts, n_past))


def find_neighbours(
    vectors: Floats, past: Floats, count: int, own_places: Indices | None = None
) -> Neighbours:
    """A text that is itself in `past`, at its entry of `own_places`, is not its own neighbour."""
    places = np.empty((len(vectors), count), np.intp)
    similarities = np.empty((len(vectors), count), np.float32)
    for rows in blocks(len(vectors), len(past)):
        scores = vectors[rows] @ past.T
        if own_places is not None:
            known = np.flatnonzero(own_places[rows] >= 0)
            scores[known, own_places[rows][known]] = -1
        places[rows], similarities[rows] = highest(scores, count)
    return Neighbours(places, similarities)


def blocks(n_texts: int, n_past: int) -> list[slice]:
    """Runs of texts whose scores against all past tickets take a bounded amount of memory."""
    size = max(1, _SCORES_AT_ONCE // n_past)
    return [slice(start, start + size) for start in range(0, n_texts, size)]


def highest(scores: Floats, count: int) -> tuple[Indices, Floats]:
    """The columns and values of each row's `count` highest scores, best first."""
    columns = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    values = np.take_along_axis(scores, columns, axis=1)
    order = np.argsort(-values, axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1), np.take_along_axis(values, order, axis=1)


def as_stored(vectors: Floats) -> Floats:
    """Vectors are stored at half precision, and training must see what serving will."""
    return vectors.astype(np.float16).astype(np.float32)


def save_vectors(folder: Path, vectors: Floats) -> None:
    np.savez(folder / _VECTORS, vectors=vectors.astype(np.float16))


def load_vectors(files: ModelFiles, dimensions: int) -> Floats:
    [stored] = arrays_of(files, _VECTORS, "vectors")
    if stored.dtype == np.float16 and stored.size and stored.shape[1:] == (dimensions,):
        # By column, BLAS multiplies a few texts with them in half the time.
        vectors: Floats = stored.astype(np.float32, order="F")
        if vectors.min() >= -1 and vectors.max() <= 1:
            return vectors
    raise InvalidModelError(f"{_VECTORS} does not hold unit vectors of {dimensions} values.")
