"""Finds a series' seasons, and the pattern that they add to each step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import signal, stats

from sfumato_models.series.limits import FITTED_VALUES, MAX_PERIOD
from sfumato_models.series.reading import Values
from sfumato_models.series.regression import (
    corrected_aic,
    filled,
    lags,
    line,
    nested_squares,
    solve,
    waves,
)

_USUAL_PERIODS = (4, 5, 7, 12, 24, 52, 168, 365.25)
_MAX_HARMONICS = 42
_MAX_SEASONS = 3
_PEAKS = 3
_LEAST_LOOSE_CYCLES, _LOOSE_CORRELATION = 8, 0.4
_LEAST_CYCLES_UNEXPECTED = 3
_LEAST_NOISE = 0.01
# The p-value that a period needs: one of the dates' calendar, a usual one, or any other.
_NATURAL_P, _USUAL_P, _OTHER_P_TIMES_LENGTH = 0.005, 0.0005, 0.0005


@dataclass(frozen=True)
class Season:
    period: float
    harmonics: int


@dataclass(frozen=True)
class Pattern:
    seasons: Sequence[Season]
    weights: Values

    def at(self, steps: Values) -> Values:
        parts = np.array_split(steps, len(steps) // FITTED_VALUES + 1)
        return np.concatenate([_columns(part, self.seasons) @ self.weights for part in parts])


def find_periods(values: Values, natural: Sequence[float] | None) -> list[float]:
    """Strongest first. `natural` are the periods of the dates' calendar, if there are dates."""
    # Without any noise, two earlier values explain a wave as well as its season does.
    whole = filled(values) + np.random.default_rng(0).normal(0, _LEAST_NOISE, len(values))
    expected = (
        dict.fromkeys(_USUAL_PERIODS, _USUAL_P)
        if natural is None
        else dict.fromkeys(natural, _NATURAL_P)
    )
    periods: list[float] = []
    rest = whole
    for _ in range(_MAX_SEASONS):
        others = [
            peak
            for peak in _peaks(rest)
            if not _is_near(peak, [*expected, *_overtones(periods, peak)], rest)
        ]
        bars = dict.fromkeys(others, _OTHER_P_TIMES_LENGTH / len(whole)) | expected
        margins = {
            period: _surprise(rest, period) + np.log(bar)
            for period, bar in bars.items()
            if not any(found % period == 0 for found in periods if found <= 2 * _MAX_HARMONICS)
            and period not in periods
            and is_repeated(period, len(whole))
            and len(whole) >= _LEAST_CYCLES_UNEXPECTED * period * (period not in expected)
        }
        if not margins or max(margins.values()) <= 0:
            break
        best = max(margins, key=margins.__getitem__)
        # A week of hours explains all that a day does, yet the day is a season of its own.
        best = min([best, *(p for p in natural or () if margins.get(p, 0) > 0 and best % p == 0)])
        contained = [p for p in periods if p not in expected and best % p == 0]
        tried = [*(period for period in periods if period not in contained), best]
        pattern = fit_pattern(whole, tried)
        left = whole - pattern.at(np.arange(len(whole), dtype=float))
        # A calendar's season is likely, so it is charged only for the waves that it uses.
        parameters = min(best, len(pattern.weights) + 2) if natural else best
        if not is_repeated(1.5 * best, len(whole)) and _is_one_shift(rest, left, parameters):
            break
        periods, rest = tried, left
    return periods or _loose_cycle(whole)


def is_repeated(period: float, length: int) -> bool:
    """Whether a series of this length shows the season twice."""
    return 2 <= period <= MAX_PERIOD and 2 * int(period) <= length


def fit_pattern(values: Values, periods: Sequence[float]) -> Pattern:
    """Regression on waves with a trend and AR(1) errors, so that a wandering level does no harm.

    Each season gets as many harmonics as pay for themselves, which smooths a long, noisy one.
    """
    if not periods:
        return Pattern([], np.zeros(0))
    known = np.flatnonzero(~np.isnan(values))[-FITTED_VALUES:]
    steps, target = known.astype(float), values[known]
    trend = line(steps / len(values))
    full = [Season(period, _most_harmonics(period, len(known))) for period in sorted(periods)]
    all_waves = [waves(steps, season.period, season.harmonics) for season in full]
    design = np.hstack([trend, *all_waves])
    errors = target - design @ solve(design, target)
    memory = np.clip(errors[1:] @ errors[:-1] / (errors @ errors + 1e-300), 0, 0.99)

    def whitened(columns: Values) -> Values:
        result = signal.lfilter([1, -memory], [1], columns, axis=0)
        result[0] *= np.sqrt(1 - memory**2)
        return np.asarray(result)

    seasons: list[Season] = []
    design, target = whitened(trend), whitened(target)
    for season, columns in zip(full, all_waves, strict=True):
        width, design = design.shape[1], np.hstack([design, whitened(columns)])
        widths = np.minimum(width + 2 * np.arange(1, season.harmonics + 1), design.shape[1])
        squares = nested_squares(design, target).take(widths, mode="clip")
        best = int(corrected_aic(squares, len(known), widths * 1.0).argmin())
        seasons.append(Season(season.period, best + 1))
        design = design[:, : widths[best]]
    return Pattern(seasons, solve(design, target)[trend.shape[1] :])


def _columns(steps: Values, seasons: Sequence[Season]) -> Values:
    parts = (waves(steps, season.period, season.harmonics) for season in seasons)
    return np.hstack([np.empty((len(steps), 0)), *parts])


def _most_harmonics(period: float, length: int) -> int:
    return max(1, min(int(period / 2), _MAX_HARMONICS, length // 4))


def _surprise(values: Values, period: float) -> float:
    """Minus the log p-value of an F test of waves, beside a trend and the latest values."""
    memory = int(np.clip(min(period - 2, len(values) // 15), 1, 24))
    steps = np.arange(memory, len(values), dtype=float)
    base = np.hstack([line(steps / len(values)), lags(values, memory)])
    added = waves(steps, period, min(_most_harmonics(period, len(values)), 16))
    squares = nested_squares(np.hstack([base, added]), values[memory:])[base.shape[1] :]
    widths = np.unique(np.minimum([2, 4, 8, 16, 32], added.shape[1]))
    widths = widths[widths < len(steps) - base.shape[1]]
    if not len(widths):
        return 0.0
    free = len(steps) - base.shape[1] - widths
    ratios = (squares[0] - squares[widths]) / widths / (squares[widths] / free)
    # The tail underflows for a strong season; there the likelihood ratio stands in for it.
    far_tail = free / 2 * np.log(squares[0] / squares[widths]) - widths * np.log(len(steps)) / 2
    tails = stats.f.sf(ratios, widths, free)
    surprises = np.where(tails > 1e-250, -np.log(tails + 1e-300), np.maximum(far_tail, 575))
    return float(surprises.max() - np.log(len(widths)) / 2)


def _loose_cycle(values: Values) -> list[float]:
    """The length of a strong cycle that keeps no strict time, such as that of sunspots."""
    rest = signal.detrend(values)
    likeness = signal.correlate(rest, rest)[len(rest) - 1 :][: len(rest) // _LEAST_LOOSE_CYCLES]
    for lag in _highest(likeness, 2)[:1]:
        bar = max(_LOOSE_CORRELATION, 6 / np.sqrt(len(rest))) * likeness[0]
        if likeness[lag] > bar and likeness[:lag].min() < -bar / 2:
            return [lag]
    return []


def _is_one_shift(values: Values, without_season: Values, parameters: float) -> bool:
    """Over two seasons, one shift of the level is the same as a sawtooth on a trend."""
    count, before = len(values), np.arange(1, len(values))
    sums = np.cumsum(values - values.mean())[:-1]
    left_by_shift = count * values.var() - np.max(sums**2 * count / (before * (count - before)))
    left_by_season = np.sum(signal.detrend(without_season) ** 2)
    return bool(left_by_shift / count < 2 * left_by_season / max(1, count - parameters))


def _peaks(values: Values) -> list[float]:
    """The periods at which the spectrum and the autocorrelation peak."""
    if len(values) < 4:
        return []
    size = 16 * len(values)
    peaks: list[float] = []
    for part in (signal.detrend(values), signal.detrend(np.diff(values))):
        power = np.abs(np.fft.rfft(part, size)) ** 2
        peaks += [size / place for place in _highest(power, size // min(len(part), 2 * MAX_PERIOD))]
        peaks += _highest(np.fft.irfft(power)[: len(values) // 2 + 2], 1)
    return list({_rounded(period, len(values)) for period in peaks})


def _highest(heights: Values, least: int) -> list[int]:
    places = signal.find_peaks(heights)[0]
    places = places[places >= 2 * least]
    return [int(place) for place in places[np.argsort(-heights[places])[:_PEAKS]]]


def _rounded(period: float, length: int) -> float:
    """A whole number of steps, unless that would drift out of phase over the series."""
    whole = round(period)
    return float(whole if abs(length / whole - length / period) < 0.15 else period)


def _overtones(periods: Sequence[float], peak: float) -> list[float]:
    """Of each period, the whole fraction that is nearest to the peak."""
    return [period / max(1, round(period / peak)) for period in periods]


def _is_near(period: float, others: Sequence[float], values: Values) -> bool:
    """Whether the series is too short to tell it from one of the others."""
    return any(abs(1 / period - 1 / other) * len(values) < 0.15 for other in others)
