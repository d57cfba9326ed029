"""Takes the scale, the seasons and stray values out of a series, and puts them back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from sfumato_models.errors import InputError
from sfumato_models.series.limits import FITTED_VALUES, MAX_MAGNITUDE
from sfumato_models.series.reading import Series, Values
from sfumato_models.series.regression import filled, lags, line, nested_squares
from sfumato_models.series.seasons import Pattern, find_periods, fit_pattern, is_repeated

_STRAY_DEVIATIONS = 5
_MAX_STRAY_SHARE = 0.03
_JUMP_RATIO = 1.5
_EVIDENCE_FOR_A_POWER = 4
"""In log-likelihood, doubled."""


@dataclass(frozen=True)
class Scale:
    """Box and Cox's transformation, then a shift and a factor that make the spread 1."""

    power: float
    centre: float
    spread: float

    @classmethod
    def of(cls, values: Values, power: float) -> "Scale":
        bent = cls(power, 0, 1).apply(values)
        return cls(power, float(np.nanmean(bent)), float(np.nanstd(bent)) or 1.0)

    def apply(self, values: Values) -> Values:
        bent = np.log(values) if self.power == 0 else values**self.power
        return (bent - self.centre) / self.spread

    def undo(self, values: Values) -> Values:
        bent = values * self.spread + self.centre
        if self.power == 0:
            return np.asarray(np.exp(np.minimum(bent, np.log(MAX_MAGNITUDE))))
        return bent if self.power == 1 else np.maximum(bent, 0) ** (1 / self.power)


@dataclass(frozen=True)
class Adjusted:
    values: Values
    """Standardised and without seasons. NaN where a value is missing, stray or always 0."""
    scale: Scale
    pattern: Pattern
    closed: NDArray[np.bool_]
    """For each step of a season, whether it is always 0, like a shop's Sunday."""
    stray_count: int

    def restore(self, values: Values, steps: NDArray[np.int64]) -> Values:
        restored = self.scale.undo(values + self.pattern.at(steps.astype(float)))
        return np.where(self.closed[steps % len(self.closed)], 0, restored)


def periods_of(series: Series, given: int | None) -> list[float]:
    """The period that was given, where 1 means none, or else those that the series shows."""
    values = series.values[np.flatnonzero(~np.isnan(series.values))[0] :]
    if given is not None:
        return [given] if is_repeated(given, len(values)) else []
    values = latest(values)
    natural = series.calendar.natural_periods if series.calendar else None
    power = 0 if np.nanmin(values) > 0 and np.nanmax(values) > 20 * np.nanmin(values) else 1
    values = Scale.of(values, power).apply(values)
    values = np.where(_strays(values, recurring=True), np.nan, values)
    periods = find_periods(values, natural)
    if not periods and (levelled := _without_jump(values)) is not None:
        return find_periods(levelled, natural)
    return periods


def _without_jump(values: Values) -> Values | None:
    """Without a step far larger than any other, which can hide a season. None if it has none."""
    rises = np.diff(filled(values))
    rises -= np.median(rises)
    order = np.abs(rises).argsort()
    if len(rises) < 12 or abs(rises[order[-1]]) <= _JUMP_RATIO * abs(rises[order[-2]]):
        return None
    levelled = values - rises[order[-1]] * (np.arange(len(values)) > order[-1])
    return Scale.of(levelled, 1).apply(levelled) if np.nanstd(levelled) > 1e-9 else None


def notes_on(series: Series, given: int | None, periods: list[float], strays: int) -> list[str]:
    notes = list(series.notes)
    if given and given > 1 and not periods:
        notes.append(f"A season of {given} steps needs {2 * given} values, so none was used.")
    if strays:
        notes.append(f"Stray values left out: {strays:,}.")
    return notes


def latest(values: Values) -> Values:
    """The part that is fitted: from a value to the last one."""
    known = np.flatnonzero(~np.isnan(values))
    known = known[known > known[-1] - FITTED_VALUES]
    if len(known) < 2:
        raise InputError(f"The series' last {FITTED_VALUES:,} steps have only one value.")
    return values[known[0] : known[-1] + 1]


def adjust(values: Values, periods: Sequence[float], *, keep_last: bool) -> Adjusted:
    """With `keep_last`, the last values are never stray, since they may begin a new level."""
    steps = np.arange(len(values))
    closed = _closed(values, periods)
    values = np.where(closed[steps % len(closed)], np.nan, values)
    scale, pattern = min(
        (_scaled(values, power, periods) for power in _powers(values)),
        key=lambda fitted: _cost(values, *fitted),
    )
    scaled = scale.apply(values)
    strays = _strays(scaled - pattern.at(steps.astype(float)), keep_last=keep_last)
    if strays.any():
        scale, pattern = _scaled(np.where(strays, np.nan, values), scale.power, periods)
        scaled = np.where(strays, np.nan, scale.apply(values))
    rest = scaled - pattern.at(steps.astype(float))
    return Adjusted(rest, scale, pattern, closed, int(strays.sum()))


def _powers(values: Values) -> list[float]:
    least = np.nanmin(values)
    if least < 0 or np.count_nonzero(~np.isnan(values)) < 12 or np.mean(values == 0) > 0.05:
        return [1]
    return [1, 0.5, 0] if least > 0 else [1, 0.5]


def _scaled(values: Values, power: float, periods: Sequence[float]) -> tuple[Scale, Pattern]:
    scale = Scale.of(values, power)
    return scale, fit_pattern(scale.apply(values), periods)


def _cost(values: Values, scale: Scale, pattern: Pattern) -> float:
    """Minus twice the log-likelihood of a short autoregression, in the series' own units."""
    steps = np.arange(len(values), dtype=float)
    rest = filled(scale.apply(values) - pattern.at(steps))
    memory = int(np.clip(len(values) // 15, 1, 4))
    design = np.hstack([line(steps[memory:] / len(values)), lags(rest, memory)])
    squares = nested_squares(design, rest[memory:])[-1]
    cost = len(design) * (np.log(squares) + 2 * np.log(scale.spread))
    if scale.power == 1:
        return float(cost)
    sizes = np.maximum(filled(values), np.nanmin(values[values > 0]))[memory:]
    stretch = special.xlogy(scale.power - 1, sizes) + np.log(scale.power or 1)
    return float(cost - 2 * stretch.sum() + _EVIDENCE_FOR_A_POWER)


def _closed(values: Values, periods: Sequence[float]) -> NDArray[np.bool_]:
    whole = [int(period) for period in periods if period % 1 == 0 and 3 * period <= len(values)]
    period = max(whole, default=1)
    phases = np.arange(len(values)) % period
    zeros = np.bincount(phases, values == 0)
    closed = (zeros >= 3) & (np.bincount(phases, np.abs(values) > 0) == 0)
    others = values[~closed[phases]]
    is_chance = np.count_nonzero(np.abs(others) > 0) < max(2, 0.8 * len(others))
    return np.zeros(1, bool) if is_chance else closed


def _strays(
    values: Values, *, recurring: bool = False, keep_last: bool = True
) -> NDArray[np.bool_]:
    """Lone values far from their neighbours, if they are rare.

    While peaks may still be `recurring` with a season, only one that has no like is stray.
    """
    strays = np.zeros(len(values), bool)
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < 12:
        return strays
    present = values[known]
    distances = np.abs(present - ndimage.median_filter(present, 5, mode="mirror"))
    noise = np.quantile(np.abs(np.diff(present)), 0.75) / 1.63
    far = distances > max(_STRAY_DEVIATIONS * noise, 1e-6)
    if recurring:
        far &= distances > 2 * np.sort(distances)[-2]
    if keep_last:
        far[-2:] = False
    if far.sum() <= max(1, _MAX_STRAY_SHARE * len(known)):
        strays[known[far]] = True
    return strays
