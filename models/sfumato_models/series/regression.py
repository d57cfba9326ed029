"""The least squares that seasons, scales and autoregressions are chosen by."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sfumato_models.series.reading import Values

NOISE_FLOOR = 1e-12
"""The least variance of a standardised series, so that exact fits tie and the simplest wins."""


def filled(values: Values) -> Values:
    """With straight lines across the gaps."""
    known = np.flatnonzero(~np.isnan(values))
    return np.asarray(np.interp(np.arange(len(values)), known, values[known]), np.float64)


def lags(values: Values, count: int) -> Values:
    """(n - count, count): what came 1 to `count` steps before each of `values[count:]`."""
    return sliding_window_view(values[:-1], count)[:, ::-1] if count else values[:, None][:, :0]


def line(steps: Values) -> Values:
    """(n, 2): a constant and a slope."""
    return np.column_stack([np.ones(len(steps)), steps])


def waves(steps: Values, period: float, harmonics: int) -> Values:
    """A cosine and a sine for each harmonic; at two steps a wave, the sine is nothing but zeros."""
    first = np.exp(2j * np.pi * steps / period)
    columns: Values = np.cumprod(np.tile(first[:, None], harmonics), axis=1).view(np.float64)
    return columns[:, :-1] if 2 * harmonics == period else columns


def solve(design: Values, target: Values) -> Values:
    """By the normal equations: far quicker for long columns, and exact enough for scaled ones."""
    weights = np.linalg.lstsq(design.T @ design, target @ design, rcond=1e-12)[0]
    return np.asarray(weights, np.float64)


def nested_squares(design: Values, target: Values) -> Values:
    """The sum of squared errors that the first 0, 1, 2... columns leave, from one factorisation."""
    triangle = np.asarray(np.linalg.qr(np.column_stack([design, target]), mode="r"))
    explained = triangle[:, -1] ** 2
    return np.asarray(np.cumsum(explained[::-1])[::-1] + NOISE_FLOOR * len(target))


def corrected_aic(squares: Values | float, count: int, parameters: Values | float) -> Values:
    """Hurvich and Tsai's AICc, kept finite for the shortest series."""
    room = np.maximum(count - parameters - 1, 0.5)
    return np.asarray(count * np.log(squares / count) + 2 * parameters * count / room)
