"""The answer to a request. Arrays become values and words only for the suppliers returned."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from itertools import repeat
from typing import Any

import numpy as np

from sfumato_models.suppliers.arrays import Codes, Numbers
from sfumato_models.suppliers.measures import CRITERION_PARTS, Measure
from sfumato_models.suppliers.options import CRITERIA, RATINGS, Criterion, Rating
from sfumato_models.suppliers.order import Resolved
from sfumato_models.suppliers.reasons import (
    rating_rules,
    thin_records,
    track_records,
    unusual_risks,
    unusual_sizes,
)
from sfumato_models.suppliers.records import Sum, Sums
from sfumato_models.suppliers.scoring import Scores
from sfumato_models.suppliers.stored import Spec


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
    """`names` are the candidates as the request spelt them, which is all there is of a newcomer."""
    scores = assessment.scores
    rows = np.argsort(-scores.score.round(9), kind="stable")[:top_k]
    left_out = [CRITERIA[index] for index in np.flatnonzero(~scores.has_data)]
    codes, sums = assessment.codes[rows].tolist(), assessment.sums[:, rows]
    score, margin, late = scores.score[rows], scores.margin[rows], assessment.late
    lines = sums[:, :, Measure.ANY, Sum.LINES].astype(int)
    columns: dict[str, Iterable[Any]] = {
        "supplier": [spec.suppliers[c] or names[row] for c, row in zip(codes, rows, strict=True)],
        "supplier_name": [spec.supplier_names[code] or None for code in codes],
        "rank": range(1, len(rows) + 1),
        "score": _points(score),
        "interval": _intervals(score - margin, scores.expected[rows] + margin),
        "reserve": _points(scores.reserve[rows]),
        "rating": [RATINGS[rating] for rating in scores.rating[rows].tolist()],
        "late_probability": repeat(None) if late is None else late[rows].round(6).tolist(),
        "criteria": _criteria(scores, rows, sums),
        "has_history": (lines[0] > 0).tolist(),
        "line_count": lines[0].tolist(),
        "group_line_count": lines[1].tolist(),
        "material_line_count": lines[2].tolist(),
        "reasons": _reasons(assessment, spec, rows, sums, left_out),
    }
    suppliers = map(RankedSupplier, *(columns[field.name] for field in fields(RankedSupplier)))
    return Ranking(list(suppliers), len(assessment.codes), left_out, assessment.order.notes)


def _reasons(
    assessment: Assessment, spec: Spec, rows: Codes, sums: Sums, left_out: Sequence[Criterion]
) -> list[list[str]]:
    order, scores, market = assessment.order, assessment.scores, assessment.market
    measures = np.flatnonzero((CRITERION_PARTS @ scores.weights) * market[:, Sum.LINES]).tolist()
    group, material = spec.groups[order.group], spec.materials[order.material]
    columns: list[Iterable[str]] = [
        *track_records(sums, market, measures, group, material),
        thin_records(sums, scores.reserve[rows]),
    ]
    if assessment.late is not None and assessment.usually_late is not None:
        late, usually_late = assessment.late[rows], assessment.usually_late[rows]
        columns.append(unusual_risks(late, usually_late, assessment.delivery_shift[rows]))
    if order.quantity:
        largest = assessment.largest_quantity[rows]
        columns.append(unusual_sizes(largest, order.quantity, spec.units[order.unit]))
    columns += [repeat(f"{c.capitalize()} is left out: there is no data for it.") for c in left_out]
    ratings = rating_rules(spec.rules)
    columns.append([ratings[rating] for rating in scores.rating[rows].tolist()])
    return [[*filter(None, reasons)] for reasons in zip(*columns, strict=False)]


def _criteria(scores: Scores, rows: Codes, sums: Sums) -> list[dict[Criterion, CriterionScore]]:
    columns = []
    for index in np.flatnonzero(scores.has_data).tolist():
        mean, margin = scores.criteria[rows, index], scores.criteria_margins[rows, index]
        lines = sums[0, :, :, Sum.LINES][:, CRITERION_PARTS[:, index] > 0].max(axis=1)
        intervals = _intervals(mean - margin, mean + margin)
        weight = repeat(scores.weights[index].round(4).item())
        parts = map(CriterionScore, _points(mean), intervals, weight, lines.astype(int).tolist())
        columns.append(zip(repeat(CRITERIA[index]), parts))
    return list(map(dict, zip(*columns, strict=True)))


def _points(shares: Numbers) -> list[float]:
    return list((100 * shares.clip(0, 1)).round(2).tolist())


def _intervals(low: Numbers, high: Numbers) -> Iterable[tuple[float, float]]:
    return zip(_points(low), _points(high), strict=True)
