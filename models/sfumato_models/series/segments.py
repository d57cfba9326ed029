"""A series as steps and bends under autoregressive noise, and the search for where they are.

The noise is part of the model, so that a series which merely wanders is not cut into pieces.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import signal

from sfumato_models.runtime.interruption import stop_if_abandoned
from sfumato_models.series.reading import Values
from sfumato_models.series.regression import NOISE_FLOOR, lags, solve

MAX_BREAKS = 40
MIN_SEGMENT = 3
_ROUNDS = 3
_NOISE_FITS = 3


class Break(NamedTuple):
    place: int
    kind: Literal["level", "trend"]


OVERALL_TREND = Break(0, "trend")
_KINDS = ("level", "trend")


@dataclass(frozen=True)
class Segmentation:
    breaks: list[Break]
    sizes: Values
    """The first level, and then what each break adds to the level or the slope."""
    memory: Values
    """The polynomial that turns the noise into independent errors."""
    errors: Values
    losses: Values
    """About what `cost` would rise by without each break."""
    cost: float


class Segmenter:
    """`weights` are 1 over each value's spread, and 0 where it was only filled in."""

    def __init__(self, values: Values, weights: Values) -> None:
        self._values = values
        self._order = int(np.clip(len(values) // 25, 1, 6))
        self._weights = np.where(np.arange(len(values)) < self._order, 0, weights)
        self._count = max(2, int(np.count_nonzero(self._weights)))
        self.penalty = 2 * np.log(self._count) + 7
        """The evidence that a break needs, in doubled log-likelihood."""

    def search(self, starts: Iterable[list[Break]]) -> Segmentation:
        """From the best start, moves, adds and drops breaks while that lowers the cost."""
        plain = self._extended([], np.ones(1))
        best = min((self._pruned(start) for start in (*starts, plain)), key=_cost)
        for _ in range(_ROUNDS):
            moved = self._moved(best)
            trial = min(moved, self._pruned(self._extended(moved.breaks, moved.memory)), key=_cost)
            if trial.cost > best.cost - 0.01:
                break
            best = trial
        return best

    def fit(self, breaks: Iterable[Break]) -> Segmentation:
        """Least squares that alternate between the breaks and the noise (Cochrane and Orcutt)."""
        stop_if_abandoned()
        breaks = sorted(set(breaks))
        design = self.design(breaks)
        sizes = solve(design, self._values)
        for _ in range(_NOISE_FITS):
            memory = self._memory_of(self._values - design @ sizes)
            white, target = self._whiten(design, memory), self._whiten(self._values, memory)
            lengths = np.linalg.norm(white, axis=0) + 1e-9
            inverse = np.linalg.pinv((white.T @ white) / np.outer(lengths, lengths), hermitian=True)
            sizes = inverse @ (target @ white / lengths) / lengths
        errors = target - white @ sizes
        squares = errors @ errors + NOISE_FLOOR * self._count
        rises = (sizes * lengths) ** 2 / np.maximum(np.diag(inverse), 1e-9)
        penalties = np.array([self._penalty_of(one) for one in breaks])
        losses = self._free * np.log1p(rises[1:] / squares) - penalties
        cost = self._free * np.log(squares) + penalties.sum()
        return Segmentation(breaks, sizes, memory, errors, losses, float(cost))

    def design(self, breaks: list[Break]) -> Values:
        steps = np.arange(len(self._values))
        shapes = (_shape(one.kind, steps - one.place) for one in breaks)
        return np.column_stack([np.ones(len(steps)), *shapes])

    def gains(self, breaks: list[Break], memory: Values) -> Values:
        """(2, n): the evidence for one more step, or one more bend, at each place."""
        basis = np.linalg.qr(self._whiten(self.design(breaks), memory))[0]
        target = self._whiten(self._values, memory)
        errors = target - basis @ (target @ basis)
        squares = errors @ errors + NOISE_FLOOR * self._count
        weighted = np.column_stack([errors, basis]) * self._weights[:, None]
        gains = np.zeros((2, len(target)))
        for row, kind in enumerate(_KINDS):
            shape = signal.lfilter(memory, [1], _shape(kind, np.arange(len(target))))
            products = _slide(weighted, shape)
            length = _slide(self._weights[:, None] ** 2, shape**2)[:, 0]
            novelty = length - np.sum(products[:, 1:] ** 2, axis=1)
            is_new = novelty > 1e-10 * length.max() + 1e-6
            explained = np.where(is_new, products[:, 0] ** 2 / np.where(is_new, novelty, 1), 0)
            left = np.maximum(squares - explained, NOISE_FLOOR * self._count)
            gains[row] = self._free * np.log(squares / left)
        for place in (0, len(target), *(one.place for one in breaks)):
            gains[:, max(place - MIN_SEGMENT + 1, 0) : place + MIN_SEGMENT] = 0
        return gains

    @property
    def _free(self) -> int:
        return max(1, self._count - self._order - 2)

    def _penalty_of(self, one: Break) -> float:
        return float(np.log(self._count) if one == OVERALL_TREND else self.penalty)

    def _memory_of(self, noise: Values) -> Values:
        weights = self._weights[self._order :]
        if np.mean(noise**2) < NOISE_FLOOR:
            return np.ones(1)
        earlier = lags(noise, self._order) * weights[:, None]
        return np.append(1, -solve(earlier, noise[self._order :] * weights))

    def _whiten(self, columns: Values, memory: Values) -> Values:
        return np.asarray((signal.lfilter(memory, [1], columns.T) * self._weights).T)

    def _pruned(self, breaks: list[Break]) -> Segmentation:
        """The best on the way down to none: the noise may explain at once what many breaks did."""
        path = [self.fit(breaks)]
        while path[-1].breaks:
            last = path[-1]
            kept = np.argsort(last.losses)[max(1, np.count_nonzero(last.losses < 0) // 3) :]
            path.append(self.fit(last.breaks[index] for index in kept))
        return min(path, key=_cost)

    def _moved(self, segmentation: Segmentation) -> Segmentation:
        breaks = list(segmentation.breaks)
        for one in segmentation.breaks:
            if one != OVERALL_TREND:
                breaks.remove(one)
                breaks.append(self._best_new(breaks, segmentation.memory) or one)
        return min(segmentation, self.fit(breaks), key=_cost)

    def _extended(self, breaks: list[Break], memory: Values) -> list[Break]:
        breaks = sorted({*breaks, OVERALL_TREND})
        for _ in range(min(3, MAX_BREAKS + 1 - len(breaks), self._count // 8)):
            if new := self._best_new(breaks, memory):
                breaks.append(new)
        return breaks

    def _best_new(self, breaks: list[Break], memory: Values) -> Break | None:
        gains = self.gains(breaks, memory)
        row, place = np.unravel_index(gains.argmax(), gains.shape)
        return Break(int(place), "trend" if row else "level") if gains.max() > 0 else None


def _cost(segmentation: Segmentation) -> float:
    return segmentation.cost


def _shape(kind: str, since: np.ndarray) -> Values:
    """What a break adds, so many steps after its first."""
    return (since >= 0) * (1.0 if kind == "level" else since + 1.0)


def _slide(columns: Values, shape: Values) -> Values:
    """For each place, the product of each column with the shape, begun at that place."""
    return np.asarray(signal.fftconvolve(columns, shape[::-1, None], axes=0)[len(shape) - 1 :])
