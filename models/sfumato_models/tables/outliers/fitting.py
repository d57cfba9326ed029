"""Learns the checks from rows that include the outliers, so every figure is a robust one."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import pairwise

import numpy as np

from sfumato_models.tables.columns import Doubles, present
from sfumato_models.tables.outliers.checks import (
    KNEE,
    CategoryCheck,
    Formula,
    NumberCheck,
    Side,
    Spread,
    measure,
)
from sfumato_models.tables.outliers.detector import Detector, group_count
from sfumato_models.tables.outliers.formulas import find_formula
from sfumato_models.tables.unlabelled.measures import (
    bin_edges,
    bins_of,
    compression_unit,
    cross_counts,
    relations,
)
from sfumato_models.training.keys import Indices

_GIVENS, _FORMULA_CANDIDATES = 3, 8
_MOST_COUNTS = 200_000
_LEAST_GROUP, _LEAST_SIDE = 10, 5
# Of the column's own reach. What an exact formula leaves is rounding, and no measure of error.
_LEAST_FORMULA_REACH = 0.01
_OVERLAP = 0.15
_DAYS_TO_COME = 5 * 365
_TAIL_ROWS = 500
_BELL_TAIL = 0.931  # deviations between the points that 90% and 99% of a bell's side lie within


def fit_detector(
    values: Doubles, sizes: Sequence[int], dates: Collection[int], progress: Callable[[float], None]
) -> Detector:
    """The rows must be in random order. `sizes` counts each column's categories, 0 for numbers."""
    learner = _Learner(values, sizes, dates)
    checks: list[CategoryCheck | NumberCheck] = []
    for column, size in enumerate(sizes):
        checks += learner.category_checks(column) if size else learner.number_checks(column)
        progress((column + 1) / len(sizes))
    # In a small table nothing can be shown to be very rare, and in a large one much is.
    threshold = max(2, 2 / 3 * np.log10(len(values)))
    return Detector(sizes=list(sizes), edges=learner.edges, checks=checks, threshold=threshold)


class _Learner:
    def __init__(self, values: Doubles, sizes: Sequence[int], dates: Collection[int]) -> None:
        self._values = values
        self._sizes = sizes
        self._dates = dates
        self._relations = relations(values, sizes)
        self.edges = [
            None if size else bin_edges(one) for one, size in zip(values.T, sizes, strict=True)
        ]

    def category_checks(self, column: int) -> Iterator[CategoryCheck]:
        codes = self._values[:, column].astype(np.intp)
        most = _MOST_COUNTS / self._sizes[column]
        givens = [given for given in self._related(column) if self._sizes[given] <= most]
        for given in (None, *givens[:_GIVENS]):
            groups, count = self._groups(given)
            counts = cross_counts(groups, codes, (count, self._sizes[column]))
            yield CategoryCheck(column=column, given=given, counts=counts.tolist())

    def number_checks(self, column: int) -> Iterator[NumberCheck]:
        unit = compression_unit(present(self._values[:, column]))
        related = self._related(column)
        for given in (None, *related[:_GIVENS]):
            yield self._number_check(column, given, unit, None)
        numbers = [other for other in related if not self._sizes[other]]
        if formula := find_formula(self._values, column, numbers[:_FORMULA_CANDIDATES]):
            yield self._number_check(column, formula.columns[0], None, formula)

    def _related(self, column: int) -> list[int]:
        shared = self._relations[column]
        return [int(other) for other in np.argsort(-shared, kind="stable") if shared[other]]

    def _groups(self, given: int | None) -> tuple[Indices, int]:
        if given is None:
            return np.zeros(len(self._values), np.intp), 1
        edges = self.edges[given]
        return bins_of(self._values[:, given], edges), group_count(self._sizes[given], edges)

    def _members(self, given: int | None) -> Iterator[Indices]:
        """Each group's rows. A range also gets its neighbours, since its ends are chance."""
        groups, count = self._groups(given)
        keys = groups if given is None else self._values[:, given]
        order = keys.argsort(kind="stable")
        filled = np.count_nonzero(~np.isnan(keys))
        for start, end in pairwise([0, *np.bincount(groups, minlength=count).cumsum()]):
            if start < end and keys[order[start]] < keys[order[end - 1]]:
                margin = round(_OVERLAP * (end - start))
                start, end = max(start - margin, 0), min(end + margin, filled)
            yield order[start:end]

    def _number_check(
        self, column: int, given: int | None, unit: float | None, formula: Formula | None
    ) -> NumberCheck:
        measured = measure(self._values, column, unit, formula)
        members = [present(measured[rows]) for rows in self._members(given)]
        cells = self._values[:, column]
        whole = present(formula.scale(cells) if formula else measured)
        reach = _reach(np.abs(whole - np.median(whole)), 1)
        least = _LEAST_FORMULA_REACH * reach if formula else 0
        empty_share = max(np.isnan(cells).sum(), 0.5) / len(cells)
        check = NumberCheck(
            column=column,
            given=given,
            unit=unit,
            formula=formula,
            spreads=_spreads(members, 1 if given is None else _LEAST_GROUP, least, reach),
            tails=(1, 1),
            empty_surprise=-np.log10(empty_share) if given is None else 0,
        )
        if column in self._dates and formula is None:
            _expect_time_to_pass(check)
        distances, _ = check.distances(self._values, self._groups(given)[0])
        check.tails = (_tail(-distances[distances < 0]), _tail(distances[distances > 0]))
        return check


def _expect_time_to_pass(check: NumberCheck) -> None:
    """New rows are later than all training rows, and that must not make them odd."""
    for spread in filter(None, check.spreads):
        earlier, later = spread.sides
        spread.sides = earlier, Side(reach=later.reach + _DAYS_TO_COME, surprise=0)


def _spreads(
    members: list[Doubles], least_rows: int, least_reach: float, whole_reach: float
) -> list[Spread | None]:
    offsets = np.concatenate([one - np.median(one) for one in members if len(one)])
    either = _reach(np.abs(offsets), whole_reach)
    pooled = [_reach(sign * offsets, either) for sign in (-1, 1)]
    return [
        _spread(one, pooled, least_reach) if len(one) >= least_rows else None for one in members
    ]


def _spread(values: Doubles, pooled: list[float], least_reach: float) -> Spread:
    middle = np.median(values)
    sides = []
    for sign, borrowed in zip((-1, 1), pooled, strict=True):
        offsets = sign * (values - middle)
        rows = int(np.sum(offsets > 0))
        reach = max(_reach(offsets, borrowed), least_reach)
        surprise = max(-np.log10(2 * max(rows, 0.5) / len(values)), 0)
        sides.append(Side(reach=reach, surprise=surprise))
    usual = np.quantile(values, 0.05, method="higher"), np.quantile(values, 0.95, method="lower")
    return Spread(middle=middle, sides=tuple(sides), usual=usual)


def _reach(offsets: Doubles, otherwise: float) -> float:
    """What nine in ten of the positive offsets lie within, if there are enough to tell."""
    offsets = offsets[offsets > 0]
    if len(offsets) < _LEAST_SIDE:
        return otherwise
    doubt = 1 + 3 / len(offsets)  # few values understate it
    return float(np.quantile(offsets, 0.9, method="lower")) * doubt


def _tail(distances: Doubles) -> float:
    """Bounded, since outliers lengthen it too, and near 1 where few rows tell."""
    if not len(distances):
        return 1
    length = np.clip((np.quantile(distances, 0.99, method="lower") - KNEE) / _BELL_TAIL, 0.3, 3)
    return float(length ** (len(distances) / (len(distances) + _TAIL_ROWS)))
