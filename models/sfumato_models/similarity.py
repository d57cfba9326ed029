"""Each vector's nearest neighbours by cosine: exact, in double precision and bounded memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.vectors import Vector

MAX_PAIRS = 2_500_000_000
MAX_PRODUCTS = 1_000_000_000_000
MAX_MATCHES = 5_000_000

_TILE = 1024

Id = str | int
Matrix = NDArray[np.float64]


class Item(NamedTuple):
    id: Id
    vector: Vector


def most_similar(
    queries: Sequence[Item], candidates: Sequence[Item] | None, top_k: int
) -> Iterator[list[tuple[Id, float]]]:
    """For each query, the ids and cosines of its closest candidates, best first.

    With no candidates the queries are compared with each other, and none with itself. A vector of
    zeros has no direction, and scores 0 with everything.
    """
    others = queries if candidates is None else candidates
    top_k = min(top_k, len(others) - (candidates is None))
    _check(queries, others, top_k)
    best = _Best(len(queries), top_k)
    if top_k and candidates is None:
        _compare_within(_unit_rows(queries), best)
    elif top_k:
        _compare_between(_unit_rows(queries), _unit_rows(others), best)
    for indices, scores in best.in_order():
        yield [(others[index].id, score) for index, score in zip(indices, scores, strict=True)]


def _check(queries: Sequence[Item], others: Sequence[Item], top_k: int) -> None:
    if not queries or not others:
        raise InputError("There are no vectors to compare.")
    first = queries[0]
    for item in (*queries, *others):
        if len(item.vector) != len(first.vector):
            raise InputError(
                f"The vector {item.id!r} has {len(item.vector)} values, but {first.id!r} has "
                f"{len(first.vector)}. Only vectors from the same model can be compared."
            )
    pairs, most_pairs = len(queries) * len(others), MAX_PRODUCTS // len(first.vector)
    if pairs > min(most_pairs, MAX_PAIRS):
        raise LimitError(
            f"That is {pairs:,} pairs, and the limit for vectors of this length is "
            f"{min(most_pairs, MAX_PAIRS):,}. Send the queries in several calls."
        )
    if len(queries) * top_k > MAX_MATCHES:
        raise LimitError(
            f"That is {len(queries) * top_k:,} matches, and the limit is {MAX_MATCHES:,}. "
            "Ask for fewer for each vector."
        )


def _unit_rows(items: Sequence[Item]) -> Matrix:
    rows = np.stack([item.vector for item in items])
    # Scaled to a peak of 1 first, so that squares neither overflow nor vanish.
    peaks = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    rows /= np.where(peaks > 0, peaks, 1)[:, None]
    rows /= np.sqrt(np.vecdot(rows, rows)).clip(min=1)[:, None]
    return rows


class _Best:
    """The highest scores that each query has met so far, and with which candidates."""

    def __init__(self, n_queries: int, top_k: int) -> None:
        self._scores = np.full((n_queries, top_k), -np.inf)
        self._indices = np.zeros((n_queries, top_k), np.intp)

    def offer(self, queries: slice, candidates: slice, scores: Matrix) -> None:
        n_new = scores.shape[1]
        new_indices = np.broadcast_to(candidates.start + np.arange(n_new), scores.shape)
        indices = np.hstack([self._indices[queries], new_indices])
        scores = np.hstack([self._scores[queries], scores])
        kept = np.argpartition(scores, n_new, axis=1)[:, n_new:]
        self._scores[queries] = np.take_along_axis(scores, kept, axis=1)
        self._indices[queries] = np.take_along_axis(indices, kept, axis=1)

    def in_order(self) -> Iterator[tuple[list[int], list[float]]]:
        for indices, scores in zip(self._indices, self._scores.clip(-1, 1), strict=True):
            order = np.lexsort((indices, -scores))
            yield indices[order].tolist(), scores[order].tolist()


def _compare_between(queries: Matrix, candidates: Matrix, best: _Best) -> None:
    for rows in _tiles(queries):
        for columns in _tiles(candidates):
            best.offer(rows, columns, queries[rows] @ candidates[columns].T)


def _compare_within(vectors: Matrix, best: _Best) -> None:
    """The cosine is symmetric, so each tile serves its rows and its columns."""
    tiles = _tiles(vectors)
    for number, rows in enumerate(tiles):
        scores = vectors[rows] @ vectors[rows].T
        np.fill_diagonal(scores, -np.inf)
        best.offer(rows, rows, scores)
        for columns in tiles[number + 1 :]:
            scores = vectors[rows] @ vectors[columns].T
            best.offer(rows, columns, scores)
            best.offer(columns, rows, scores.T)


def _tiles(matrix: Matrix) -> list[slice]:
    return [slice(start, start + _TILE) for start in range(0, len(matrix), _TILE)]
