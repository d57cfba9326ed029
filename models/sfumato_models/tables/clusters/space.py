"""Rows as points, among which distance means what an analyst expects.

Numbers are compressed if skewed, clipped and standardised. Each common category is an axis.
A column that goes with no other and has no gaps of its own holds no groups, so it counts little.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat

from sfumato_models.tables.columns import Doubles, in_parts, present
from sfumato_models.tables.unlabelled.measures import (
    compress,
    compression_unit,
    entropy,
    inner_range,
    relations,
)
from sfumato_models.training.keys import Indices

_ROWS_AT_ONCE = 4096
_MAX_CATEGORIES = 30
_CLIPPED_SHARE = 0.005
_LEAST_WEIGHT = 0.15
_SYNONYM_SHARE = 0.8
_SPIKE_SHARE = 0.4


class NumberAxis(BaseModel, allow_inf_nan=False):
    weight: PositiveFloat
    low: float
    high: float
    unit: PositiveFloat | None
    mean: float
    deviation: PositiveFloat

    @property
    def width(self) -> int:
        return 1

    def standardise(self, column: Doubles) -> Doubles:
        return (compress(column.clip(self.low, self.high), self.unit) - self.mean) / self.deviation

    def place(self, column: Doubles) -> Doubles:
        return self.weight * self.standardise(column)[:, None]


class CategoryAxes(BaseModel, allow_inf_nan=False):
    weight: PositiveFloat
    codes: list[NonNegativeInt] = Field(min_length=1)

    @property
    def width(self) -> int:
        return len(self.codes)

    def place(self, column: Doubles) -> Doubles:
        points: Doubles = self.weight * (column[:, None] == self.codes)
        return points


Axes = NumberAxis | CategoryAxes


def fit_space(values: Doubles, sizes: Sequence[int]) -> list[Axes]:
    """The axes of each column. The rows must be in random order."""
    space = [
        _category_axes(column) if size else _number_axis(present(column))
        for column, size in zip(values.T, sizes, strict=True)
    ]
    for axes, column, strength in zip(space, values.T, _kinship(values, sizes), strict=True):
        gaps = _gaps(present(column), axes) if isinstance(axes, NumberAxis) else 0
        axes.weight = round(float(max(strength, gaps, _LEAST_WEIGHT)), 6)
    return space


def place(space: Sequence[Axes], values: Doubles) -> Doubles:
    """(n_rows, n_axes), NaN for an empty number."""
    return np.hstack([axes.place(column) for axes, column in zip(space, values.T, strict=True)])


def smooth_axes(space: Sequence[Axes], values: Doubles) -> NDArray[np.bool_]:
    """Which axes take so many values that a gap between them means something."""
    is_smooth = [
        isinstance(axes, NumberAxis)
        and not _has_spike(present(column))
        and len(np.unique(present(column))) > min(10, len(values) / 3)
        for axes, column in zip(space, values.T, strict=True)
    ]
    return np.repeat(is_smooth, [axes.width for axes in space])


def assign(space: Sequence[Axes], centres: Doubles, values: Doubles) -> tuple[Indices, Doubles]:
    """Each row's cluster, and its distance from that centre."""
    parts = [nearest(place(space, part), centres) for part in in_parts(values, _ROWS_AT_ONCE)]
    labels, distances = map(np.concatenate, zip(*parts, strict=True))
    return labels, distances


def nearest(points: Doubles, centres: Doubles) -> tuple[Indices, Doubles]:
    """Each point's nearest centre and the distance to it, on the axes where it has a value."""
    is_known = ~np.isnan(points)
    known = np.where(is_known, points, 0)
    squares = is_known @ (centres**2).T - 2 * known @ centres.T
    least = squares.min(axis=1) + np.einsum("ij,ij->i", known, known)
    return squares.argmin(axis=1), np.sqrt(np.maximum(least, 0))


def _kinship(values: Doubles, sizes: Sequence[int]) -> Doubles:
    """Each column's closest relation to another, as a correlation (Linfoot 1957)."""
    shared = relations(values, sizes)
    own = [
        entropy(np.bincount(column.astype(np.intp)) / len(column)) if size else np.nan
        for column, size in zip(values.T, sizes, strict=True)
    ]
    # That a country names its currency says nothing of groups.
    shared[shared > _SYNONYM_SHARE * np.minimum.outer(own, own)] = 0
    kinship: Doubles = np.sqrt(1 - np.exp(-2 * shared.max(axis=0)))
    return kinship


def _category_axes(column: Doubles) -> CategoryAxes:
    codes, counts = np.unique(column.astype(np.intp), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]
    return CategoryAxes(weight=1, codes=codes[commonest].tolist())


def _number_axis(column: Doubles) -> NumberAxis:
    low, high = inner_range(column, _CLIPPED_SHARE)
    unit = compression_unit(column)
    scaled = compress(column.clip(low, high), unit)
    # Or the few who have any capital loss would stand far from all others.
    deviation = max(scaled.std(), np.ptp(scaled) / 3 if _has_spike(column) else 0) or 1
    return NumberAxis(
        weight=1, low=low, high=high, unit=unit, mean=scaled.mean(), deviation=deviation
    )


def _has_spike(column: Doubles) -> bool:
    """Whether one value, most often zero, fills much of it."""
    return bool(np.unique(column, return_counts=True)[1].max() > _SPIKE_SHARE * len(column))


def _gaps(column: Doubles, axis: NumberAxis) -> float:
    """From 0 to 1: how much of a column's range lies almost empty between crowded stretches."""
    if _has_spike(column):
        return 0
    # Whole numbers are spread out first, since the room between 2 and 3 is no gap.
    blur = np.diff(np.unique(column)).min() * (np.arange(len(column)) / len(column) - 0.5)
    count = int(np.clip(len(column) / 15, 6, 40))
    widths = np.diff(np.quantile(axis.standardise(column + blur), np.linspace(0.01, 0.99, count)))
    crowded = np.maximum(np.minimum.accumulate(widths), np.minimum.accumulate(widths[::-1])[::-1])
    empty = np.maximum(widths - 3 * crowded, 0).sum()
    return float(min(3 * empty / widths.sum(), 1)) if empty else 0
