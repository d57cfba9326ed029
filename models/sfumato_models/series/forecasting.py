"""A forecast: several methods, averaged by how well each explains the past, and a back-test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from sfumato_models.errors import InputError, LimitError
from sfumato_models.series.adjusting import adjust, latest, notes_on, periods_of
from sfumato_models.series.calendars import Dates
from sfumato_models.series.limits import MAX_HORIZON
from sfumato_models.series.methods import Fit, fit_methods, smooth
from sfumato_models.series.reading import Series, Values
from sfumato_models.series.regression import NOISE_FLOOR, corrected_aic, filled
from sfumato_models.series.seasons import is_repeated

_WINDOWS = 3
_MIN_BACKTESTED = 8
_INTERMITTENT_SHARE = 0.3
_RECENT = 200
_MIN_SALES, _LAUNCH_P = 4, 0.001
_TEMPERATURE = 4
"""Akaike's weights have 2. No method is the true one, so flatter weights forecast better."""
_LAST_DATE = np.datetime64("9999-12-31T23:59:59")


@dataclass(frozen=True)
class Backtest:
    """Forecasts of the series' last `windows` stretches of `steps`, each from what came before."""

    windows: int
    steps: int
    mae: float
    mape: float | None
    """A fraction, over the values that are not 0."""
    seasonal_naive_mae: float
    coverage: float


@dataclass(frozen=True)
class Forecast:
    values: Values
    lower: Values
    upper: Values
    dates: Dates | None
    periods: list[float]
    """The seasons' lengths in steps, the strongest first."""
    method: str
    """The one with the most weight."""
    backtest: Backtest | None
    notes: list[str]


@dataclass(frozen=True)
class _Prediction:
    bands: Values
    """(3, horizon): the values, and their lower and upper bounds."""
    method: str
    stray_count: int = 0


def forecast(
    series: Series, horizon: int, *, period: int | None = None, level: float = 0.8
) -> Forecast:
    """The `horizon` steps after the series' last. A `period` of 1 means that it has no season."""
    length = len(series.values)
    skipped = length - 1 - int(np.flatnonzero(~np.isnan(series.values))[-1])
    if not 0 < horizon <= MAX_HORIZON - skipped:
        raise LimitError(f"A forecast reaches from 1 to {MAX_HORIZON:,} steps past the last value.")
    dates = series.dates_at(length + np.arange(horizon))
    if dates is not None and dates[-1] > _LAST_DATE:
        raise InputError("The forecast would reach past the year 9999. Ask for fewer steps.")

    with threadpool_limits(1, "blas"):  # on such small matrices, threads only wait for each other
        series = _since_launch(series)
        values, periods = latest(series.values), periods_of(series, period)
        prediction = _predict(values, skipped + horizon, periods, level)
        backtest = _backtest(values, horizon, periods, level)
    notes = notes_on(series, period, periods, prediction.stray_count)
    if period is None and not periods:
        notes += _unseen_year(series, len(values))
    middle, lower, upper = prediction.bands[:, skipped:]
    return Forecast(middle, lower, upper, dates, periods, prediction.method, backtest, notes)


def seasonal_naive(values: Values, horizon: int, period: float = 1) -> Values:
    """The last season, again and again."""
    return np.resize(filled(values)[-round(period) :], horizon)


def _since_launch(series: Series) -> Series:
    """Without the zeros that a report shows for the time before a product was sold."""
    is_zero, is_sold = series.values == 0, np.abs(series.values) > 0
    launch = int(is_sold.argmax())
    before, later_zeros, sales = is_zero[:launch].sum(), is_zero[launch:].sum(), is_sold.sum()
    # The chance of so many zeros in a row, if they were as common as they are later on.
    chance = ((later_zeros + 1) / (later_zeros + sales + 2)) ** before
    pauses = np.diff(np.flatnonzero(is_sold)) - 1
    if sales < _MIN_SALES or chance > _LAUNCH_P or before <= 2 * pauses.max() + 2:
        return series
    values = np.append(np.full(launch, np.nan), series.values[launch:])
    note = f"Zeros before the first other value, left out: {before:,}."
    return replace(series, values=values, notes=[*series.notes, note])


def _unseen_year(series: Series, length: int) -> list[str]:
    """Of weeks, months or quarters, whose shortest season is the year."""
    match series.calendar.natural_periods if series.calendar else []:
        case [year] if not is_repeated(year, length):
            return [f"A yearly season needs {2 * int(year)} values, so none was looked for."]
    return []


def _predict(values: Values, horizon: int, periods: Sequence[float], level: float) -> _Prediction:
    known = values[~np.isnan(values)]
    if np.ptp(known) == 0:
        return _Prediction(np.full((3, horizon), known[0]), "constant")
    if not periods and known.min() == 0 and np.mean(known[-_RECENT:] == 0) >= _INTERMITTENT_SHARE:
        return _intermittent(known[-_RECENT:], horizon, level)

    repeated = [period for period in periods if is_repeated(period, len(values))]
    adjusted = adjust(values, repeated, keep_last=True)
    seasons = adjusted.pattern.seasons
    fits = fit_methods(filled(adjusted.values), horizon, seasons[0].period if seasons else None)
    bands, method = _average(fits, adjusted.values, len(adjusted.pattern.weights), level)
    bands = adjusted.restore(bands, len(values) + np.arange(horizon))
    if known.min() >= 0:
        bands = np.maximum(bands, 0)
    return _Prediction(bands, method, adjusted.stray_count)


def _average(
    fits: Sequence[Fit], values: Values, season_parameters: int, level: float
) -> tuple[Values, str]:
    """The interval holds each method's own uncertainty, and how far the methods disagree."""
    shared = min(len(fit.errors) for fit in fits)
    is_known = ~np.isnan(values[-shared:])
    count = max(1, int(is_known.sum()))
    squares = np.array([np.sum(fit.errors[-shared:][is_known] ** 2) for fit in fits])
    parameters = np.array([fit.parameters for fit in fits], float)
    costs = corrected_aic(squares + NOISE_FLOOR * count, count, parameters)
    weights = np.exp((costs.min() - costs) / _TEMPERATURE)
    weights /= weights.sum()

    free = max(1.0, count - season_parameters - weights @ parameters)
    noises = squares / free * (1 + season_parameters / count)
    forecasts = np.stack([fit.forecast for fit in fits])
    middle = weights @ forecasts
    own = noises[:, None] * np.stack([fit.variances() for fit in fits])
    reach = stats.t.ppf(0.5 + level / 2, free) * np.sqrt(
        weights @ (own + (forecasts - middle) ** 2)
    )
    return np.stack([middle, middle - reach, middle + reach]), fits[weights.argmax()].name


def _intermittent(values: Values, horizon: int, level: float) -> _Prediction:
    """Mostly zeros: the mean demand, between quantiles of the values themselves."""
    size = values.max() or 1.0
    rate = values.mean()
    if len(values) >= _MIN_BACKTESTED and values.any():
        bounds = {"smoothing_level": (0.01, 0.3)}
        rate = max(0.0, size * smooth(values / size, 1, bounds=bounds).forecast[0])
    shares = [0.5 - level / 2, 0.5 + level / 2]
    lower, upper = np.quantile(values, shares) * max(1.0, rate / (values.mean() or 1.0))
    band = np.array([rate, min(lower, rate), max(upper, rate)])
    return _Prediction(np.repeat(band[:, None], horizon, axis=1), "intermittent demand")


def _backtest(
    values: Values, horizon: int, periods: Sequence[float], level: float
) -> Backtest | None:
    steps = min(max(horizon, 3), len(values) // 4)
    starts = [len(values) - steps * window for window in range(1, _WINDOWS + 1)]
    least = max(_MIN_BACKTESTED - steps, len(values) // 2)
    season = periods[0] if periods else 1
    tests: list[Values] = []
    for start in starts if len(values) >= _MIN_BACKTESTED else ():
        past, actual = values[:start], values[start : start + steps]
        if np.count_nonzero(~np.isnan(past)) < 2 or start < least:
            break
        if tests and periods and not is_repeated(season, start):
            break
        bands = _predict(past, steps, periods, level).bands
        tests.append(np.vstack([actual, bands, seasonal_naive(past, steps, season)]))
    if not tests:
        return None
    columns = np.hstack(tests)
    actual, middle, lower, upper, naive = columns[:, ~np.isnan(columns[0])]
    errors, slack = np.abs(actual - middle), 1e-9 * np.abs(actual)
    shares = errors[actual != 0] / np.abs(actual[actual != 0])
    return Backtest(
        len(tests),
        steps,
        float(errors.mean()),
        float(shares.mean()) if len(shares) else None,
        float(np.abs(actual - naive).mean()),
        float(np.mean((lower - slack <= actual) & (actual <= upper + slack))),
    )
