"""The answer to a request. Arrays become values and words only for the suppliers returned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sfumato_models.suppliers.arrays import Codes, Numbers
from sfumato_models.suppliers.measures import CRITERION_PARTS, Measure
from sfumato_models.suppliers.options import CRITERIA, RATINGS, Criterion, Rating
from sfumato_models.suppliers.order import Resolved
from sfumato_models.suppliers.reasons import (
    Explainer,
    rating_rules,
    thin_record,
    unusual_risk,
    unusual_size,
)
from sfumato_models.suppliers.records import Sum, Sums
from sfumato_models.suppliers.scoring import Scores
from sfumato_models.suppliers.stored import Spec

_NOTABLE_POINTS = 0.5


@dataclass
class CriterionScore:
    score: float
    interval: tuple[float, float]
    weight: float
    line_count: int


@dataclass
class RankedSupplier:
    """`score` is the weighted mean of the criteria, less `reserve`. Scores run from 0 to 100."""

    supplier: str
    supplier_name: str | None
    rank: int
    score: float
    interval: tuple[float, float]
    reserve: float
    rating: Rating
    late_probability: float | None
    criteria: dict[Criterion, CriterionScore]
    has_history: bool
    line_count: int
    group_line_count: int
    material_line_count: int
    reasons: list[str]


@dataclass(frozen=True, slots=True)
class Ranking:
    suppliers: list[RankedSupplier]
    candidate_count: int
    left_out: list[Criterion]
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Assessment:
    """All candidates of one request, as arrays."""

    order: Resolved
    codes: Codes
    sums: Sums
    market: Sums
    scores: Scores
    late: Numbers | None
    usually_late: Numbers | None
    delivery_shift: Numbers
    largest_quantity: Numbers
    """0 where it cannot be set against this order's."""


def present(assessment: Assessment, spec: Spec, names: Sequence[str], top_k: int | None) -> Ranking:
    """`names` spells the candidates, if the request named any."""
    scores = assessment.scores
    rows = np.argsort(-scores.score.round(9), kind="stable")[:top_k]
    left_out = [CRITERIA[index] for index in np.flatnonzero(~scores.has_data)]
    score, margin = scores.score[rows], scores.margin[rows]
    columns = zip(
        rows.tolist(),
        assessment.codes[rows].tolist(),
        _points(score, score - margin, scores.expected[rows] + margin, scores.reserve[rows]),
        scores.rating[rows].tolist(),
        [None] * len(rows) if assessment.late is None else assessment.late[rows].round(6).tolist(),
        _criteria(assessment, rows),
        assessment.sums[:, rows, Measure.ANY, Sum.LINES].T.astype(int).tolist(),
        _reasons(assessment, spec, rows, left_out),
        strict=True,
    )
    suppliers = [
        RankedSupplier(
            supplier=names[row] if names else spec.suppliers[code],
            supplier_name=spec.supplier_names[code] or None,
            rank=rank,
            score=points[0],
            interval=(points[1], points[2]),
            reserve=points[3],
            rating=RATINGS[rating],
            late_probability=late,
            criteria=criteria,
            has_history=lines[0] > 0,
            line_count=lines[0],
            group_line_count=lines[1],
            material_line_count=lines[2],
            reasons=reasons,
        )
        for rank, (row, code, points, rating, late, criteria, lines, reasons) in enumerate(
            columns, 1
        )
    ]
    return Ranking(suppliers, len(assessment.codes), left_out, assessment.order.notes)


def _reasons(
    assessment: Assessment, spec: Spec, rows: Codes, left_out: Sequence[Criterion]
) -> Iterator[list[str]]:
    order, late, usually_late = assessment.order, assessment.late, assessment.usually_late
    explainer = Explainer(
        spec.groups[order.group],
        spec.materials[order.material],
        assessment.market.tolist(),
        np.flatnonzero(CRITERION_PARTS @ assessment.scores.weights).tolist(),
    )
    omissions = [f"{name.capitalize()} is left out: there is no data for it." for name in left_out]
    ratings = rating_rules(spec.rules)
    for row, rating, record, reserve, shift, largest in zip(
        rows.tolist(),
        assessment.scores.rating[rows].tolist(),
        assessment.sums[:, rows].swapaxes(0, 1).tolist(),
        (100 * assessment.scores.reserve[rows]).tolist(),
        (100 * assessment.delivery_shift[rows]).tolist(),
        assessment.largest_quantity[rows].tolist(),
        strict=True,
    ):
        reasons = explainer.explain(record)
        if reserve >= _NOTABLE_POINTS:
            reasons.append(thin_record(record, reserve))
        if late is not None and usually_late is not None and abs(shift) >= _NOTABLE_POINTS:
            reasons.append(unusual_risk(late.item(row), usually_late.item(row), shift))
        if 0 < largest < (order.quantity or 0):
            reasons.append(unusual_size(largest, spec.units[order.unit]))
        yield [*reasons, *omissions, ratings[rating]]


def _criteria(assessment: Assessment, rows: Codes) -> list[dict[Criterion, CriterionScore]]:
    scores = assessment.scores
    mean, margin = scores.criteria[rows], scores.criteria_margins[rows]
    lines = assessment.sums[0, rows, :, Sum.LINES]
    counts = (lines[:, :, None] * (CRITERION_PARTS > 0)).max(axis=1).astype(int).tolist()
    weights = scores.weights.round(4).tolist()
    scored = [(index, CRITERIA[index]) for index in np.flatnonzero(scores.has_data).tolist()]
    return [
        {
            name: CriterionScore(points[i][0], (points[i][1], points[i][2]), weights[i], behind[i])
            for i, name in scored
        }
        for points, behind in zip(_points(mean, mean - margin, mean + margin), counts, strict=True)
    ]


def _points(*shares: Numbers) -> list[Any]:
    """Shares as points out of 100, side by side in the innermost list."""
    return list((100 * np.stack(shares, axis=-1).clip(0, 1)).round(2).tolist())
