"""What a cell is expected to hold, by itself or given other cells of its row.

A check measures surprise in digits: 3 for what about one such row in a thousand has.
Stored versions are scored by this arithmetic and the detector's, so a change there or here
changes their answers.
"""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import (
    BaseModel,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    model_validator,
)

from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.unlabelled.measures import compress, entropy, expand
from sfumato_models.training.keys import Indices

KNEE = 1.645
"""How many deviations from a bell's middle nine in ten of its values lie within."""

_TAIL_DEGREES = 6
_FARTHEST = 1e12
_EXCEPTIONS, _CONTRAST_SHARE = 0.02, 0.25


class Formula(BaseModel, allow_inf_nan=False):
    """A weighted sum of other numbers. Among logarithms, it is a product or a ratio."""

    columns: list[NonNegativeInt] = Field(min_length=1)
    weights: list[float]
    logarithmic: bool

    @model_validator(mode="after")
    def _has_a_weight_a_column(self) -> Self:
        if len(self.columns) != len(self.weights):
            raise ValueError("a formula needs one weight for each column")
        return self

    def scale(self, values: Doubles) -> Doubles:
        return logarithm(values) if self.logarithmic else values

    def total(self, values: Doubles) -> Doubles:
        return self.scale(values[:, self.columns]) @ self.weights


class Side(BaseModel, allow_inf_nan=False):
    """The values below, or above, the middle of their group."""

    reach: PositiveFloat
    """Nine in ten of them lie within it."""
    surprise: NonNegativeFloat
    """At lying on this side at all, as a gain does where most are zero."""


class Spread(BaseModel, allow_inf_nan=False):
    middle: float
    sides: tuple[Side, Side]
    usual: tuple[float, float]
    """Nine in ten rows lie between these."""


class Check(BaseModel, allow_inf_nan=False):
    column: NonNegativeInt
    given: NonNegativeInt | None
    """The column by whose bins rows are grouped. Without one, all rows are one group."""

    @property
    def others(self) -> list[int]:
        """The columns that the expectation rests on."""
        return [] if self.given is None else [self.given]


class CategoryCheck(Check):
    counts: list[list[NonNegativeInt]] = Field(min_length=1)
    """The rows of each group in each category."""

    @property
    def group_count(self) -> int:
        return len(self.counts)

    @cached_property
    def _surprises(self) -> Doubles:
        counts = np.array(self.counts, np.float64)
        rows = np.maximum(counts.sum(axis=1, keepdims=True), 1)
        overall = counts.sum(axis=0) / rows.sum()
        # Where a group all but settles the category, one that is common elsewhere is a fault.
        is_rule = rows - counts.max(axis=1, keepdims=True) <= np.maximum(_EXCEPTIONS * rows, 1)
        contrast = is_rule * np.log10(np.maximum(overall * rows / np.maximum(counts, 0.5), 1))
        surprises: Doubles = np.array([*map(_rarity, counts)]) + _CONTRAST_SHARE * contrast
        return surprises

    def surprise(self, values: Doubles, groups: Indices) -> Doubles:
        return self._surprises[groups, values[:, self.column].astype(np.intp)]


class NumberCheck(Check):
    unit: PositiveFloat | None
    formula: Formula | None
    spreads: list[Spread | None] = Field(min_length=1)
    """Of each group, unless it has too few rows."""
    tails: tuple[PositiveFloat, PositiveFloat]
    """How much longer than a bell's the lower and the upper tail are."""
    empty_surprise: NonNegativeFloat

    @property
    def others(self) -> list[int]:
        return self.formula.columns if self.formula else super().others

    @property
    def group_count(self) -> int:
        return len(self.spreads)

    @cached_property
    def _table(self) -> Doubles:
        """(n_groups, 2, 3): the middle, reach and surprise of each side."""
        return np.array(
            [
                [(spread.middle, side.reach, side.surprise) for side in spread.sides]
                if spread
                else np.full((2, 3), np.nan)
                for spread in self.spreads
            ]
        )

    def surprise(self, values: Doubles, groups: Indices) -> Doubles:
        """The tail is Student's, since real columns stray far more often than a bell does."""
        distances, side_surprise = self.distances(values, groups)
        beyond = np.maximum(np.abs(distances) - KNEE, 0)
        z = np.abs(distances) + beyond * (1 / np.where(distances > 0, *self.tails[::-1]) - 1)
        tail = (_TAIL_DEGREES + 1) / 2 * np.log10(1 + z**2 / _TAIL_DEGREES)
        surprise = np.where(z > 0, tail + side_surprise, 0)
        return np.where(np.isnan(values[:, self.column]), self.empty_surprise, surprise)

    def distances(self, values: Doubles, groups: Indices) -> tuple[Doubles, Doubles]:
        """From the group's middle in deviations, or NaN; and the surprise at that side."""
        offsets = measure(values, self.column, self.unit, self.formula) - self._table[groups, 0, 0]
        _, reach, surprise = self._table[groups, (offsets > 0).astype(np.intp)].T
        return (KNEE * offsets / reach).clip(-_FARTHEST, _FARTHEST), surprise

    def usual(self, row: Doubles, group: int) -> tuple[float, float]:
        """In the user's units, for a row that this check could judge."""
        spread = self.spreads[group]
        assert spread
        if self.formula is None:
            low, high = (expand(bound, self.unit) for bound in spread.usual)
        else:
            bounds = self.formula.total(row[None]) + spread.usual
            low, high = np.exp(bounds.clip(max=700)) if self.formula.logarithmic else bounds
        return float(low), float(high)


def _rarity(counts: Doubles) -> Doubles:
    """The mean of two views: the rows in all categories as rare, and the size of a usual one.

    By the first alone, fifty different typos would excuse each other.
    """
    ordered, total = np.sort(counts), max(counts.sum(), 1)
    # A category never seen is as likely as those seen once (Good 1953).
    as_rare = np.append(0, ordered.cumsum())[ordered.searchsorted(np.maximum(counts, 1), "right")]
    usual = total / np.exp(entropy(counts / total))
    own = np.append(counts[:-1], min(counts[-1], 1))  # the last code pools the values seen once
    ratio = total / np.maximum(as_rare, 0.5) * usual / np.maximum(own, 0.5)
    rarity: Doubles = np.log10(np.maximum(ratio, 1)) / 2
    return rarity


def measure(values: Doubles, column: int, unit: float | None, formula: Formula | None) -> Doubles:
    """What a number check compares: the cell, or what the formula leaves of it."""
    if formula is None:
        return compress(values[:, column], unit)
    return formula.scale(values[:, column]) - formula.total(values)


def logarithm(values: Doubles) -> Doubles:
    return np.log(np.where(values > 0, values, np.nan))
