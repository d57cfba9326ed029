"""How skewed a column is, and which columns go together."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sfumato_models.tables.columns import Doubles, present, ranges_of
from sfumato_models.training.keys import Indices

_MAX_BINS, _MAX_CATEGORIES = 16, 200
_REFUND_SHARE = 0.15
_RELATION_ROWS = 10_000


def inner_range(column: Doubles, tail: float) -> tuple[float, float]:
    """The range without a share `tail` at each end, and always without the two extremes."""
    low = np.quantile(column, tail, method="higher")
    high = np.quantile(column, 1 - tail, method="lower")
    return (float(low), float(high)) if low < high else (float(column.min()), float(column.max()))


def compress(column: Doubles, unit: float | None) -> Doubles:
    """Like a logarithm well above `unit`, yet fit for zero and refunds. `None` changes nothing."""
    return column if unit is None else np.arcsinh(column / unit)


def expand(value: float, unit: float | None) -> float:
    """The inverse of `compress`."""
    return value if unit is None else float(np.sinh(np.clip(value, -300, 300)) * unit)


def compression_unit(column: Doubles) -> float | None:
    """The `unit` for a column such as money, whose large values dwarf its usual ones."""
    column = np.clip(column, *inner_range(column, 0.01))
    sizes = np.abs(column[column != 0])
    if len(np.unique(column)) < 5:
        return None
    low, middle, high, top = np.quantile(sizes, [0.02, 0.5, 0.9, 0.99]).tolist()
    if min(np.mean(column < 0), np.mean(column > 0)) > _REFUND_SHARE:  # such as a profit
        return middle if high > 4 * middle and top > 2.5 * high else None
    unit = middle / 2 if column.min() < 0 < column.max() else low
    skew = abs(_skew(column))
    return unit if skew > 1 and abs(_skew(compress(column, unit))) < 0.9 * skew else None


def bin_edges(column: Doubles) -> list[float]:
    """Between bins of about equal counts. Each is the largest value of the bin below it."""
    values = present(column)
    if not len(values):
        return []
    count = int(np.clip(np.sqrt(len(values) / 8), 2, _MAX_BINS))
    return sorted(set(np.quantile(values, np.arange(1, count) / count, method="lower").tolist()))


def bins_of(column: Doubles, edges: Sequence[float] | None) -> Indices:
    """A category's bin is its code. Empty numbers get the bin after the last."""
    return column.astype(np.intp) if edges is None else ranges_of(column, edges)


def cross_counts(first: Indices, second: Indices, shape: tuple[int, int]) -> Indices:
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def relations(values: Doubles, sizes: Sequence[int]) -> Doubles:
    """(n_columns, n_columns): what each pair has in common beyond chance, in nats.

    The rows must be in random order. `sizes` counts each column's categories, 0 for numbers.
    """
    bins = [
        bins_of(column, None if size else bin_edges(column)).clip(max=_MAX_CATEGORIES)
        for column, size in zip(values[:_RELATION_ROWS].T, sizes, strict=True)
    ]
    shared = np.zeros((len(bins), len(bins)))
    for (i, first), (j, second) in combinations(enumerate(bins), 2):
        chance = _mutual_information(first, np.roll(second, 1))
        noise = 3 * np.sqrt(2 * max(chance, 1 / len(first)) / len(first))
        shared[i, j] = shared[j, i] = max(_mutual_information(first, second) - chance - noise, 0)
    return shared


def _mutual_information(first: Indices, second: Indices) -> float:
    joint = cross_counts(first, second, (first.max() + 1, second.max() + 1)) / len(first)
    return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint)


def entropy(shares: Doubles) -> float:
    shares = shares[shares > 0]
    return float(-shares @ np.log(shares))


def _skew(column: Doubles) -> float:
    scaled = column / np.abs(column).max()  # or the cubes could overflow
    return float(np.mean(((scaled - scaled.mean()) / scaled.std()) ** 3))
