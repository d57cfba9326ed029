"""The methods that a forecast averages. Each takes a standardised series with no gaps."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import signal
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from sfumato_models.runtime.interruption import stop_if_abandoned
from sfumato_models.series.reading import Values
from sfumato_models.series.regression import (
    NOISE_FLOOR,
    corrected_aic,
    lags,
    line,
    nested_squares,
    solve,
)

_MIN_SMOOTHED, _MIN_TRENDED = 6, 12
_MAX_ORDER = 36
_MAX_REACH, _BLOCKS = 400, 16
_MAX_SMOOTHED_PERIOD = 60


@dataclass(frozen=True)
class Fit:
    name: str
    forecast: Values
    errors: Values
    """Of its one-step forecasts, up to the last value."""
    responses: Values
    """How much of an error is left in the series 0, 1, 2... steps later."""
    parameters: float
    trend_degree: int = -1
    """Of the polynomial that it estimates and extends, whose error grows with the horizon."""

    def variances(self) -> Values:
        """For each step ahead, in units of the one-step variance."""
        count, ahead = len(self.errors), np.arange(len(self.responses))
        of_slope = 12 * (0.5 + ahead / 2 / count) ** 2
        leverage = ((self.trend_degree >= 0) + (self.trend_degree >= 1) * of_slope) / count
        return np.asarray(np.cumsum(self.responses**2) + leverage * np.cumsum(self.responses) ** 2)


def fit_methods(values: Values, horizon: int, period: float | None) -> list[Fit]:
    """`period` is that of a season which has been taken out, but may have changed over time."""
    with np.errstate(all="ignore"):  # the likelihood of an exact fit is infinite
        fits = list(_autoregressions(values, horizon))
        if all(np.mean(fit.errors**2) > NOISE_FLOOR for fit in fits):
            fits += _long_autoregression(values, horizon)
            fits += _smoothings(values, horizon, period)
    return [fit for fit in fits if np.isfinite(fit.forecast + fit.variances()).all()]


def smooth(values: Values, horizon: int, **form: Any) -> Fit:
    """Exponential smoothing with additive errors (Hyndman et al. 2008)."""
    stop_if_abandoned()
    model = ETSModel(values, **form)
    result = model.smooth(model.fit(disp=False, warn_convergence=False, return_params=True))
    ahead = np.arange(1, horizon)
    responses = np.full(horizon - 1, result.alpha)
    if model.has_trend:
        responses += result.beta * np.cumsum((result.phi if model.damped_trend else 1.0) ** ahead)
    if model.has_seasonal:
        responses += result.gamma * (ahead % model.seasonal_periods == 0)
    trend = "damped trend" if model.damped_trend else "trend" if model.has_trend else "level"
    name = f"exponential smoothing of {trend}{' and season' if model.has_seasonal else ''}"
    return Fit(
        name,
        result.forecast(horizon),
        result.resid,
        np.append(1, responses),
        2 + 2 * model.has_trend + model.damped_trend + model.has_seasonal,
        0 if model.has_trend and not model.damped_trend else -1,
    )


def _smoothings(values: Values, horizon: int, period: float | None) -> Iterator[Fit]:
    if len(values) >= _MIN_SMOOTHED:
        yield smooth(values, horizon)
    if len(values) >= _MIN_TRENDED:
        yield smooth(values, horizon, trend="add")
        yield smooth(values, horizon, trend="add", damped_trend=True)
    if period and period % 1 == 0 and period <= _MAX_SMOOTHED_PERIOD and len(values) >= 4 * period:
        first = values[: int(period)]
        slope = (values[int(period) : 2 * int(period)].mean() - first.mean()) / period
        season = {
            "seasonal": "add",
            "seasonal_periods": int(period),
            "initialization_method": "known",
            "initial_seasonal": np.zeros(int(period)),
        }
        yield smooth(values, horizon, initial_level=first.mean(), **season)
        level = first.mean() - slope * (period + 1) / 2
        yield smooth(
            values, horizon, trend="add", initial_level=level, initial_trend=slope, **season
        )


def _autoregressions(values: Values, horizon: int) -> Iterator[Fit]:
    """Around a mean or a line, and of the differences with and without a drift."""
    forms = [(False, 0), (False, 1), (True, -1), (True, 0)]
    for differenced, degree in forms:
        target = np.diff(values) if differenced else values
        if len(target) > degree + 1:
            fit = _autoregression(target, horizon, degree)
            if fit:
                yield _integrated(fit, values[-1]) if differenced else fit


def _autoregression(values: Values, horizon: int, degree: int) -> Fit | None:
    """None where it would grow without bound."""
    order = _best_order(values, degree)
    if order == 0 and degree < 0:
        return Fit("last value", np.zeros(horizon), values, np.eye(1, horizon)[0], 0)
    result = AutoReg(values, order, trend=["n", "c", "ct"][degree + 1]).fit()
    polynomial = np.append(1, -result.params[degree + 1 :])
    if order and np.abs(np.roots(polynomial)).max() > 1 + 1e-6:
        return None
    responses = signal.lfilter([1], polynomial, np.eye(1, horizon)[0])
    # A random walk seems to return to its mean, and more so to its trend (Dickey and Fuller 1979).
    illusion = 2 * (degree + 1) * max(0.0, 1 - polynomial.sum()) ** 4
    name = "autoregression" if order else "mean"
    return Fit(
        f"{name} with trend" if degree == 1 else name,
        result.forecast(horizon),
        result.resid,
        responses,
        len(result.params) + illusion,
        degree,
    )


def _long_autoregression(values: Values, horizon: int) -> Iterator[Fit]:
    """Looks far back with few parameters: beyond the latest values, it takes means of blocks."""
    reach = min(len(values) // 16, _MAX_REACH)
    if reach <= _MAX_ORDER:
        return
    starts = np.unique([*range(_BLOCKS // 2), *np.linspace(0, reach, _BLOCKS, False, dtype=int)])
    design = np.add.reduceat(lags(values, reach), starts, axis=1)
    mean = values.mean()
    sizes = np.diff(starts, append=reach)
    weights = solve(design - mean * sizes, values[reach:] - mean)
    polynomial = np.append(1, -np.repeat(weights, sizes))
    responses = signal.lfilter([1], polynomial, np.eye(1, max(horizon, 8 * reach))[0])
    if np.abs(responses[-reach:]).max() < np.abs(responses[:reach]).max():
        state = signal.lfiltic([1], polynomial, values[::-1][:reach] - mean)
        ahead = signal.lfilter([1], polynomial, np.zeros(horizon), zi=state)[0]
        errors = signal.lfilter(polynomial, [1], values - mean)[reach:]
        yield Fit(
            "long autoregression", mean + ahead, errors, responses[:horizon], len(weights) + 1, 0
        )


def _integrated(fit: Fit, last: float) -> Fit:
    names = {"mean": "last value with drift", "autoregression": "autoregression of differences"}
    return Fit(
        names.get(fit.name, fit.name),
        last + np.cumsum(fit.forecast),
        fit.errors,
        np.cumsum(fit.responses),
        fit.parameters,
        fit.trend_degree,
    )


def _best_order(values: Values, degree: int) -> int:
    most = min(len(values) // 8, _MAX_ORDER)
    trend = line(np.linspace(0, 1, len(values) - most))[:, : degree + 1]
    squares = nested_squares(np.hstack([trend, lags(values, most)]), values[most:])[degree + 1 :]
    widths = np.arange(most + 1.0) + degree + 1
    return int(corrected_aic(squares, len(trend), 1.5 * widths).argmin())
