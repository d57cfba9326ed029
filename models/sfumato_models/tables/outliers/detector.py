"""All checks together: a row is as odd as its oddest cells."""

from collections.abc import Sized
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, model_validator

from sfumato_models.stored import JsonFile
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.outliers.checks import CategoryCheck, NumberCheck
from sfumato_models.tables.unlabelled.measures import bins_of
from sfumato_models.training.keys import Indices

OUTLYING = 0.5
# The second oddest cell adds this share of its surprise above what ordinary cells reach.
_SECOND_SHARE, ORDINARY = 0.25, 1.5


class Detector(JsonFile):
    sizes: list[NonNegativeInt] = Field(min_length=1)
    """Each column's number of categories, 0 for numbers."""
    edges: list[list[float] | None]
    """Of each number's bins."""
    checks: list[CategoryCheck | NumberCheck]
    threshold: PositiveFloat
    """The surprise that makes an outlier."""

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        has_edges = [edges is not None for edges in self.edges]
        if has_edges != [not size for size in self.sizes] or not all(map(self._fits, self.checks)):
            raise ValueError("its checks do not fit its columns")
        return self

    def _fits(self, check: CategoryCheck | NumberCheck) -> bool:
        given = check.given
        if max(check.column, given or 0, *check.others) >= len(self.sizes):
            return False
        groups = 1 if given is None else group_count(self.sizes[given], self.edges[given])
        widths = set(map(len, check.counts)) if isinstance(check, CategoryCheck) else {0}
        return check.group_count == groups and widths == {self.sizes[check.column]}

    def groups(self, values: Doubles, given: int | None) -> Indices:
        if given is None:
            return np.zeros(len(values), np.intp)
        return bins_of(values[:, given], self.edges[given])

    def surprises(self, values: Doubles) -> Doubles:
        """(n_checks, n_rows)."""
        groups = {given: self.groups(values, given) for given in (None, *range(len(self.sizes)))}
        with np.errstate(over="ignore", invalid="ignore"):  # of cells near the largest float
            return np.array([check.surprise(values, groups[check.given]) for check in self.checks])

    def scores(self, surprises: Doubles) -> Doubles:
        return as_scores(self.totals(surprises), self.threshold)

    def totals(self, surprises: Doubles) -> Doubles:
        """The surprise of each row."""
        cells = np.zeros((len(self.sizes) + 1, surprises.shape[1]))
        for check, surprise in zip(self.checks, surprises, strict=True):
            np.maximum(cells[check.column], surprise, out=cells[check.column])
        second, first = np.sort(cells, axis=0)[-2:]
        totals: Doubles = first + _SECOND_SHARE * np.maximum(second - ORDINARY, 0)
        return totals


def as_scores(totals: Doubles, threshold: float) -> Doubles:
    """From 0 to 1, and `OUTLYING` at the threshold."""
    return totals / (totals + threshold)


def group_count(size: int, edges: Sized | None) -> int:
    return size if edges is None else len(edges) + 2
