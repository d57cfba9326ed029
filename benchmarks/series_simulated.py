"""Simulated series of known kinds, for forecasts and for change points."""

import numpy as np
from scipy.signal import lfilter


def _season(rng, length, period, drift=0.0):
    cycles = length // period + 1
    shape = 3 * np.sin(2 * np.pi * (np.arange(period) / period + rng.random()))
    shapes = shape + rng.normal(size=period) + drift * rng.normal(size=(cycles, period)).cumsum(0)
    return shapes.ravel()[:length]


def _noise(rng, length, *memory):
    return lfilter([1], [1, *(-np.array(memory))], rng.normal(size=length + 100))[100:]


def _walk(rng, length):
    return rng.normal(size=length).cumsum()


def _shop(rng, length):
    days = np.arange(length)
    rates = 40 + 4 * _season(rng, length, 7) + 0.03 * days
    return rng.poisson(rates) * (days % 7 != 6)


STEADY = {
    "noise": lambda rng, n: 50 + _noise(rng, n),
    "heavy tails": lambda rng, n: 50 + rng.standard_t(3, n),
    "counts": lambda rng, n: rng.poisson(3, n),
    "intermittent": lambda rng, n: (rng.random(n) < 0.25) * (1 + rng.poisson(4, n)),
    "autocorrelated": lambda rng, n: _noise(rng, n, 0.7),
    "cyclic": lambda rng, n: _noise(rng, n, 1.4, -0.7),
    "random walk": lambda rng, n: 200 + _walk(rng, n),
    "trend": lambda rng, n: 50 + rng.normal(0, 0.2) * np.arange(n) + _noise(rng, n, 0.3),
    "season": lambda rng, n: 50 + _season(rng, n, 12) + _noise(rng, n, 0.3),
    "growing season": lambda rng, n: (
        100 * np.exp(np.arange(n) / n + 0.05 * _season(rng, n, 12) + 0.03 * _noise(rng, n, 0.5))
    ),
    "shop, closed on Sundays": _shop,
}
"""Each takes a generator and a length. Their rules never change."""

WANDERING = {
    "wandering level": lambda rng, n: 100 + 0.4 * _walk(rng, n) + _noise(rng, n),
    "wandering trend": lambda rng, n: 0.05 * _walk(rng, n).cumsum() + _noise(rng, n),
    "wandering season": lambda rng, n: (
        100 + _season(rng, n, 12, 0.5) + 0.5 * _walk(rng, n) + _noise(rng, n)
    ),
}

PERIODS = {"season": 12, "growing season": 12, "wandering season": 12, "shop, closed on Sundays": 7}


def with_change(rng, length, kind):
    """A series with one change in its middle half, and the index of the first value after it."""
    index = int(rng.integers(length // 4, 3 * length // 4))
    since = np.arange(length) - index
    noise, is_after = _noise(rng, length), since >= 0
    values = {
        "level, 1.5 deviations": noise + 1.5 * is_after,
        "level, 3 deviations": noise + 3 * is_after,
        "level, under a season and a trend": (
            noise + 3 * is_after + _season(rng, length, 12) + 0.05 * since
        ),
        "trend": noise + 20 * since * is_after / length,
        "spread, tripled": noise * (1 + 2 * is_after),
    }[kind]
    return 50 + values, index


CHANGES = (
    "level, 1.5 deviations",
    "level, 3 deviations",
    "level, under a season and a trend",
    "trend",
    "spread, tripled",
)
