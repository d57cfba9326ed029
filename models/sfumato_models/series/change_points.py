"""Where a series' level, trend or spread changes, beyond what its season and noise explain."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from ruptures import KernelCPD
from scipy import special, stats
from threadpoolctl import threadpool_limits

from sfumato_models.series.adjusting import Adjusted, adjust, notes_on, periods_of
from sfumato_models.series.reading import Series, Values
from sfumato_models.series.regression import filled
from sfumato_models.series.segments import (
    MAX_BREAKS,
    MIN_SEGMENT,
    OVERALL_TREND,
    Break,
    Segmentation,
    Segmenter,
)

_MAX_POINTS = 1_500
"""A longer series is searched as the means of equal blocks."""
_MIN_SPREAD_SEGMENT = 10
_SPREAD_OF_SQUARED_RANKS = (4 / 45) ** 0.5


@dataclass(frozen=True)
class Change:
    step: int
    """The first after the change."""
    kind: Literal["level", "trend", "spread"]
    before: float
    after: float
    """Without the season: the level, the rise a step, or the noise's standard deviation."""
    score: float
    """From 0.5, for the least evidence that is reported, to 1."""


@dataclass(frozen=True)
class Changes:
    changes: list[Change]
    scores: Values
    """For each step, from 0 to 1, the evidence that a change begins just there."""
    periods: list[float]
    notes: list[str]


def find_changes(series: Series, *, period: int | None = None) -> Changes:
    """In order of time. A `period` of 1 means that the series has no season."""
    scores = np.zeros(len(series.values))
    known = np.flatnonzero(~np.isnan(series.values))
    if len(known) < 2 * MIN_SEGMENT or np.ptp(series.values[known]) == 0:
        return Changes([], scores, [], series.notes)
    with threadpool_limits(1, "blas"):
        periods = periods_of(series, period)
        adjusted = adjust(series.values[known[0] : known[-1] + 1], periods, keep_last=False)
        search = _Search(adjusted, int(known[0]))
        scores[known[0] : known[-1] + 1] = search.scores()
    changes = sorted([*search.breaks(), *search.spread_changes()], key=lambda change: change.step)
    for change in changes:
        if change.kind == "spread":
            scores[change.step] = max(scores[change.step], change.score)
    return Changes(
        changes, scores, periods, notes_on(series, period, periods, adjusted.stray_count)
    )


class _Search:
    def __init__(self, adjusted: Adjusted, first_step: int) -> None:
        self._values, self._scale, self._first_step = adjusted.values, adjusted.scale, first_step
        self._block = -(-len(self._values) // _MAX_POINTS)
        self._blocks = np.arange(len(self._values)) // self._block
        self._means, counts = self._block_means(self._values)
        self._is_known = counts > 0
        self._segment(np.sqrt(counts / self._block))
        self._spreads, self._spread_places = self._find_spreads()
        if self._spread_places:
            spreads = np.maximum(self._spreads, 0.05 * self._spreads.max())
            self._segment(np.sqrt(counts / self._block) * spreads.mean() / spreads)
        self._line = self._segmenter.design(self._best.breaks) @ self._best.sizes

    def breaks(self) -> Iterator[Change]:
        best = self._best
        slope = 0.0
        for one, size, loss in zip(best.breaks, best.sizes[1:], best.losses, strict=True):
            level = self._level_before(one.place)
            if one.kind == "level":
                before, after = self._scale.undo(level + np.array([0, size]))
            else:
                rises = np.array([slope, slope + size]) / self._block
                before, after = self._scale.undo(level + rises) - self._scale.undo(np.array(level))
                slope += size
            if one != OVERALL_TREND:
                step = self._first_step + self._exact_step(one, size)
                yield Change(step, one.kind, float(before), float(after), _score(loss))

    def spread_changes(self) -> Iterator[Change]:
        for place, loss in self._spread_places.items():
            levels, spreads = self._line[[place - 1, place]], self._spreads[[place - 1, place]]
            highs, lows = self._scale.undo(levels + spreads), self._scale.undo(levels - spreads)
            before, after = (highs - lows) / 2
            step = self._first_step + self._known_from(place * self._block)
            yield Change(step, "spread", float(before), float(after), _score(loss))

    def scores(self) -> Values:
        """Each break shares its score among the places that it could have, as does one more."""
        best, scores = self._best, np.zeros(len(self._values))
        sizes = dict(zip(best.breaks, best.sizes[1:], strict=True))
        for one in [None, *(one for one in best.breaks if one != OVERALL_TREND)]:
            gains = self._segmenter.gains([b for b in best.breaks if b != one], best.memory)
            odds = special.logsumexp((gains - self._segmenter.penalty) / 2, axis=0)
            shares = special.softmax(np.append(odds[1:], 0))[:-1]
            steps = np.arange(1, len(odds)) * self._block
            if one:
                steps[one.place - 1] = self._exact_step(one, sizes[one])
            np.add.at(scores, steps, shares)
        return np.minimum(scores, 1)

    def _level_before(self, place: int) -> float:
        """With what the noise, if it wanders, was about to add."""
        memory = self._best.memory[1 : place + 1]
        noise = (self._means - self._line)[place - len(memory) : place][::-1]
        return float(self._line[max(place - 1, 0)] - (memory @ noise if -memory.sum() > 0.8 else 0))

    def _block_means(self, values: Values) -> tuple[Values, Values]:
        counts = np.bincount(self._blocks, ~np.isnan(values)).astype(float)
        sums = np.bincount(self._blocks, np.nan_to_num(values))
        return filled(np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)), counts

    def _segment(self, weights: Values) -> None:
        self._segmenter = Segmenter(self._means, weights)
        levels = [Break(place, "level") for place in _proposals(self._means)]
        bends = [Break(place + 1, "trend") for place in _proposals(np.diff(self._means))]
        starts = [[OVERALL_TREND, *levels], [OVERALL_TREND, *bends]]
        self._best: Segmentation = self._segmenter.search(starts)

    def _find_spreads(self) -> tuple[Values, dict[int, float]]:
        """The spread at each point, and the places where it changes with the evidence to spare.

        Ranks are tested, and not sizes, since a few large errors are no change.
        """
        squares = self._best.errors**2
        if self._block > 1:
            squares = self._block_means(np.diff(self._values, prepend=np.nan) ** 2 / 2)[0]
        known = np.flatnonzero(self._is_known & (self._best.errors != 0))
        places = {}
        if len(known) >= 3 * _MIN_SPREAD_SEGMENT and np.median(squares) > 1e-9:
            ranks = (stats.rankdata(squares[known]) / len(known)) ** 2 / _SPREAD_OF_SQUARED_RANKS
            memory = np.clip(1 - np.mean(np.diff(ranks) ** 2) / 2, 0, 0.25)
            penalty = (2 * np.log(len(known)) + 5) * (1 + memory)
            finder = KernelCPD(min_size=_MIN_SPREAD_SEGMENT).fit(ranks)
            ends = [0, *finder.predict(pen=penalty)]
            for start, cut, end in zip(ends, ends[1:], ends[2:], strict=False):
                shift = ranks[start:cut].mean() - ranks[cut:end].mean()
                gain = shift**2 * (cut - start) * (end - cut) / (end - start)
                places[int(known[cut])] = float(gain - penalty)
        spreads = np.empty(len(squares))
        for start, end in pairwise([0, *places, len(squares)]):
            spreads[start:end] = np.sqrt(squares[start:end].mean())
        return spreads, places

    def _exact_step(self, one: Break, size: float) -> int:
        """A block holds many steps, and the level changed at one of them."""
        step = one.place * self._block
        if one.kind == "level" and self._block > 1:
            start = step - self._block
            halfway = self._line[one.place - 1] + size / 2
            past = np.nan_to_num(self._values[start : step + self._block] - halfway) * np.sign(size)
            step = start + int(np.append(0, np.cumsum(past))[:-1].argmin())
        return self._known_from(step)

    def _known_from(self, step: int) -> int:
        return step + int(np.isnan(self._values[step:]).argmin())


def _proposals(values: Values) -> list[int]:
    """More shifts of the mean than there are likely to be, by ruptures' exact search."""
    if len(values) < 2 * MIN_SEGMENT:
        return []
    noise = np.mean(np.diff(values) ** 2) / 2
    finder = KernelCPD(min_size=MIN_SEGMENT).fit(values)
    ends = finder.predict(pen=max(noise, 1e-9) * np.log(len(values)))
    if len(ends) > (most := min(MAX_BREAKS, max(1, len(values) // 8))):
        ends = finder.predict(n_bkps=most)
    return [int(end) for end in ends[:-1]]


def _score(spare_evidence: float) -> float:
    return float(special.expit(max(spare_evidence, 0) / 2))
