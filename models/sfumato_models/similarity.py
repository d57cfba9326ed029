"""Each vector's nearest neighbours by cosine: exact, in double precision and bounded memory."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.vectors import Vector
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.interruption import stop_if_abandoned

MAX_PAIRS = 2_500_000_000
MAX_PRODUCTS = 1_000_000_000_000
MAX_MATCHES = 5_000_000

_TILE = 1024
_SPARE_CONTENDERS = 6
_COST_OF_RESCORING = 100  # of one pair, against one pair inside a tile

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
    rows = _unit_rows(queries)
    best = _nearest(rows, rows if candidates is None else _unit_rows(candidates), top_k)
    for indices, scores in zip(best.indices, best.scores.clip(-1, 1), strict=True):
        order = np.lexsort((indices, -scores))
        ids = [others[index].id for index in indices[order].tolist()]
        yield list(zip(ids, scores[order].tolist(), strict=True))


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


class _Shortlist(NamedTuple):
    """For each of some queries, a row of candidates and a row of their scores, in no order."""

    indices: NDArray[np.intp]
    scores: Matrix

    @classmethod
    def of(cls, scores: Matrix, first_index: int) -> Self:
        indices = first_index + np.arange(scores.shape[1])
        return cls(np.broadcast_to(indices, scores.shape), scores)

    def top(self, count: int) -> Self:
        dropped = max(0, self.scores.shape[1] - count)
        kept = np.argpartition(self.scores, dropped, axis=1)[:, dropped:]
        indices = np.take_along_axis(self.indices, kept, axis=1)
        return type(self)(indices, np.take_along_axis(self.scores, kept, axis=1))

    def admit(self, rows: slice, new: Self) -> None:
        indices = np.hstack([self.indices[rows], new.indices])
        joined = _Shortlist(indices, np.hstack([self.scores[rows], new.scores]))
        self.indices[rows], self.scores[rows] = joined.top(self.scores.shape[1])


def _nearest(queries: Matrix, candidates: Matrix, top_k: int) -> _Shortlist:
    """Single precision, which is twice as fast, names the contenders where that pays."""
    own = np.arange(len(queries)) if candidates is queries else np.full(len(queries), -1)
    contenders = top_k + _SPARE_CONTENDERS
    if not top_k or len(queries) < _TILE or contenders * _COST_OF_RESCORING > len(candidates):
        return _search(queries, candidates, own, top_k, np.float64)
    rough = _search(queries, candidates, own, contenders, np.float32)
    exact = [candidates[some] @ query for query, some in zip(queries, rough.indices, strict=True)]
    best = _Shortlist(rough.indices, np.array(exact)).top(top_k)
    # Among near ties, rounding may have kept a better candidate off the list.
    worst_rounding = (queries.shape[1] + 2) * np.finfo(np.float32).epsneg
    unsure = best.scores.min(axis=1) <= rough.scores.min(axis=1) + worst_rounding
    again = _search(queries[unsure], candidates, own[unsure], top_k, np.float64)
    best.indices[unsure], best.scores[unsure] = again
    return best


def _search(
    queries: Matrix, candidates: Matrix, own: NDArray[np.intp], top_k: int, dtype: DTypeLike
) -> _Shortlist:
    """Only a few tiles of the score matrix exist at a time. One set needs only half of them.

    `own` is each query's place among the candidates, or -1.
    """
    is_one_set = candidates is queries

    def compare(tile: tuple[slice, slice]) -> list[tuple[slice, _Shortlist]]:
        rows, columns = tile
        scores = np.asarray(queries[rows], dtype) @ np.asarray(candidates[columns], dtype).T
        found = _Shortlist.of(scores, columns.start)
        scores[found.indices == own[rows, None]] = -np.inf
        if not is_one_set or rows == columns:
            return [(rows, found.top(top_k))]
        return [(rows, found.top(top_k)), (columns, _Shortlist.of(scores.T, rows.start).top(top_k))]

    shape = len(queries), top_k
    best = _Shortlist(np.zeros(shape, np.intp), np.full(shape, -np.inf))
    tiles = [
        (rows, columns)
        for rows, columns in product(_spans(queries), _spans(candidates))
        if top_k and not (is_one_set and columns.start < rows.start)
    ]
    results = map_on_cores(compare, tiles) if len(tiles) > 1 else map(compare, tiles)
    for rows, shortlist in chain.from_iterable(results):
        stop_if_abandoned()
        best.admit(rows, shortlist)
    return best


def _spans(matrix: Matrix) -> list[slice]:
    return [slice(start, start + _TILE) for start in range(0, len(matrix), _TILE)]
