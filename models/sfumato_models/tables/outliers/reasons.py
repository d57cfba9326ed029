"""Says what is odd about a row, in the table's own units."""

import math
from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from sfumato_models.tables.columns import Column, Doubles, Value
from sfumato_models.tables.outliers.checks import CategoryCheck, NumberCheck
from sfumato_models.tables.outliers.detector import ORDINARY, Detector
from sfumato_models.tables.unlabelled import words
from sfumato_models.training.keys import Indices

MAX_REASONS = 3

_LEAST_SHARE = 0.75


class Reason(TypedDict):
    column: str
    value: Value
    expected: list[Value]
    """The two ends of the usual range, or the commonest category."""
    given: list[str]
    """The columns beside which the value is odd; none if it is odd by itself."""
    text: str


class Reasons:
    def __init__(self, detector: Detector, columns: Sequence[Column]) -> None:
        self._detector = detector
        self._columns = columns
        self._is_alone = np.array([not check.others for check in detector.checks])
        self._checked = np.array([check.column for check in detector.checks])

    def of(self, row: Doubles, surprises: Doubles) -> list[Reason]:
        """A wrong cell is named once, and not again in all the cells that it fails to fit."""
        reasons, named = [], set[int]()
        for place in self._telling(surprises):
            check = self._detector.checks[place]
            if named.isdisjoint([check.column, *check.others]):
                named.add(check.column)
                reasons.append(self._reason(check, row))
        return reasons[:MAX_REASONS]

    def _telling(self, surprises: Doubles) -> Indices:
        """The failed checks: first of cells that are absurd, then of those that fail the most."""
        threshold = self._detector.threshold
        least = min(max(_LEAST_SHARE * threshold, ORDINARY), _LEAST_SHARE * surprises.max())
        failures = np.where(surprises > least, np.minimum(surprises, 2 * threshold), 0)
        blame = np.bincount(self._checked, failures)[self._checked]
        absurd = min(1.5 * threshold, _LEAST_SHARE * surprises.max())
        is_absurd = self._is_alone & (surprises > absurd)
        order = np.lexsort((-surprises, -blame, ~is_absurd))
        telling: Indices = order[failures[order] > 0]
        return telling

    def _reason(self, check: CategoryCheck | NumberCheck, row: Doubles) -> Reason:
        column, value = self._columns[check.column], float(row[check.column])
        group = int(self._detector.groups(row[None], check.given)[0])
        if isinstance(check, CategoryCheck):
            expected, finding = self._category_finding(check, row, group)
        elif math.isnan(value):
            expected, finding = [], f"where nearly all rows have a {column.type}"
        else:
            expected, finding = self._number_finding(check, row, group)
        return Reason(
            column=column.name,
            value=column.shown(value),
            expected=expected,
            given=[self._columns[other].name for other in check.others],
            text=f"{column.name} is {words.cell(column, value)}, {finding}.",
        )

    def _category_finding(
        self, check: CategoryCheck, row: Doubles, group: int
    ) -> tuple[list[Value], str]:
        column, code = self._columns[check.column], int(row[check.column])
        counts = check.counts[group]
        commonest = int(np.argmax(counts))
        number = f"only {counts[code]:,}" if counts[code] else "none"
        if counts[code] and column.shown(code) is None:
            number = "at most 1"
        return [column.shown(commonest)], (
            f"as in {number} of the {sum(counts):,} {self._peers(check.given, group)}; "
            f"{words.percent(counts[commonest] / max(sum(counts), 1))} have "
            f"{words.cell(column, commonest)}"
        )

    def _number_finding(
        self, check: NumberCheck, row: Doubles, group: int
    ) -> tuple[list[Value], str]:
        column, (low, high) = self._columns[check.column], check.usual(row, group)
        usual = words.span(column, low, high)
        finding = f"where most {self._peers(check.given, group)} have {usual}"
        if check.formula:
            others = [(self._columns[other], float(row[other])) for other in check.others]
            cells = " and ".join(f"{one.name} {words.cell(one, value)}" for one, value in others)
            finding = f"where {usual} would fit {cells}"
        return [words.rounded(column, low), words.rounded(column, high)], finding

    def _peers(self, given: int | None, group: int) -> str:
        if given is None:
            return "rows"
        column, edges = self._columns[given], self._detector.edges[given]
        if edges is None:
            return f"rows with {column.name} {words.cell(column, group)}"
        if group > len(edges):
            return f"rows with {column.name} empty"
        above = [f"above {words.figure(column, edges[group - 1], 4)}"] if group else []
        up_to = [f"up to {words.figure(column, edges[group], 4)}"] if group < len(edges) else []
        return " ".join([f"rows with {column.name}", *above, *up_to])


def name_value(reason: Reason, text: str) -> None:
    """Features do not hold a rare or unreadable cell's text, so whoever has the row adds it."""
    if reason["value"] is None:
        subject = f"{reason['column']} is "
        finding = reason["text"].removeprefix(subject).partition(", ")[2]
        reason["value"], reason["text"] = text or None, f"{subject}{words.quoted(text)}, {finding}"
