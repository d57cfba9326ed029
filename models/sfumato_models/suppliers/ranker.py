"""The served model: whom to invite for an order, and why."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.suppliers.arrays import Codes, Numbers, fold_id, pair, to_date
from sfumato_models.suppliers.health import Health, SupplierHealth
from sfumato_models.suppliers.lateness import Lateness
from sfumato_models.suppliers.measures import CRITERION_PARTS, Measure
from sfumato_models.suppliers.options import CRITERIA, RATINGS, Criterion, Rating, Weights
from sfumato_models.suppliers.order import Order, OrderReader, Resolved
from sfumato_models.suppliers.rated_lines import RatedLine, RatedLines
from sfumato_models.suppliers.reasons import Explainer
from sfumato_models.suppliers.records import Records, Sum, Sums
from sfumato_models.suppliers.scoring import Scorer, Scores
from sfumato_models.suppliers.stored import SPEC, Spec, read_document
from sfumato_models.suppliers.words import Directory, count, percent

_NOTABLE_POINTS = 0.5


@dataclass(frozen=True, slots=True)
class CriterionScore:
    score: float
    interval: tuple[float, float]
    weight: float
    line_count: int


@dataclass(frozen=True, slots=True)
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
class _Assessment:
    """All candidates of one request, as arrays."""

    order: Resolved
    codes: Codes
    sums: Sums
    market: Sums
    scores: Scores
    late: Numbers | None
    usually_late: Numbers | None


class SupplierRanker:
    provider = "numpy"
    precision = "float64"
    tensors = None

    def __init__(self, files: ModelFiles, device: Device) -> None:
        self._files = files
        self._spec = spec = read_document(files, SPEC, Spec)
        size = len(spec.suppliers)
        if len(spec.supplier_names) != size:
            raise InvalidModelError(f"{SPEC} does not have one name for each supplier.")
        self._records = Records.load(files, spec)
        self._lateness = Lateness.load(files, spec.factors, size) if spec.factors else None
        self._health = Health.load(files, size) if spec.health_window_days else None
        self._suppliers = Directory("supplier", spec.suppliers, spec.supplier_names)
        self._orders = OrderReader(spec, self._records)
        self._scorer = Scorer(spec.priors, spec.rules)

    @property
    def today(self) -> date | None:
        return None if self._spec.today is None else to_date(self._spec.today)

    def rank(
        self,
        order: Order,
        *,
        candidates: Sequence[str] | None = None,
        weights: Weights | None = None,
        top_k: int | None = None,
    ) -> Ranking:
        """Best first. Without `candidates`, those who have supplied the order's group."""
        resolved = self._orders.resolve(order)
        codes, market = self._records.market(resolved.group, resolved.material)
        if not market[Measure.ANY, Sum.LINES]:
            market = self._records.market(0, 0)[1]
            resolved.notes.append("No line of these goods could be judged yet.")
        typed: list[str] = []
        if candidates is not None:
            codes, typed = self._find_candidates(candidates)
        assessment = self._assess(resolved, codes, market, weights or self._spec.weights)
        best = np.argsort(-assessment.scores.score.round(9), kind="stable")[:top_k]
        names = [typed[row] if typed else self._spec.suppliers[codes[row]] for row in best.tolist()]
        has_data = assessment.scores.has_data.tolist()
        left_out = [name for name, known in zip(CRITERIA, has_data, strict=True) if not known]
        ranked = list(self._describe(assessment, best, names, left_out))
        return Ranking(ranked, len(codes), left_out, resolved.notes)

    def health(self, suppliers: Sequence[str] | None = None) -> list[SupplierHealth | InputError]:
        """In the order given; without `suppliers`, all of them, healthiest first."""
        if self._health is None:
            raise InputError("A health score needs order or delivery dates, and the data had none.")
        spec, health = self._spec, self._health

        def of(code: int) -> SupplierHealth | InputError:
            if not code:
                return InputError("The training data has no order of this supplier.")
            window = spec.health_window_days or 0
            return health.of(code, spec.suppliers[code], spec.supplier_names[code], window)

        if suppliers is None:
            return [of(code + 1) for code in np.argsort(-health.score[1:], kind="stable").tolist()]
        return [of(self._suppliers.get(name)) for name in suppliers]

    def lines(
        self,
        *,
        supplier: str | None = None,
        material_group: str | None = None,
        order_id: str | None = None,
        rating: Rating | None = None,
        offset: int = 0,
        limit: int = 100,
    ) -> tuple[list[RatedLine], int]:
        """A page of the rated order lines, latest first, and how many match in all."""
        rows = self._lines.select(
            supplier=self._suppliers.find(supplier) if supplier else 0,
            group=self._orders.resolve(Order(material_group=material_group)).group,
            order_id=order_id,
            rating=rating,
        )
        return [self._lines.line(row) for row in rows[offset : offset + limit].tolist()], len(rows)

    @cached_property
    def _lines(self) -> RatedLines:
        """They can be many times the size of the rest, and ranking does not need them."""
        return RatedLines(self._files, self._spec)

    def _find_candidates(self, candidates: Sequence[str]) -> tuple[Codes, list[str]]:
        found: dict[int | str, tuple[int, str]] = {}
        for name in candidates:
            code = self._suppliers.get(name)
            found.setdefault(code or fold_id(name), (code, self._spec.suppliers[code] or name))
        codes = np.array([code for code, _ in found.values()], np.int64)
        return codes, [name for _, name in found.values()]

    def _assess(self, order: Resolved, codes: Codes, market: Sums, weights: Weights) -> _Assessment:
        sums = self._records.sums(codes, order.group, order.material)
        late = usually_late = None
        shift: Numbers | float = 0
        if self._lateness:
            late, usually_late = self._lateness.probabilities(codes, order.group, order.inputs)
            shift = (usually_late - late) * self._spec.late_cost
        scores = self._scorer.score(sums, market, weights, shift)
        return _Assessment(order, codes, sums, market, scores, late, usually_late)

    def _describe(
        self, assessment: _Assessment, rows: Codes, names: Sequence[str], left_out: list[Criterion]
    ) -> Iterator[RankedSupplier]:
        """Only here do arrays become Python values, and only for the suppliers returned."""
        order, scores, spec = assessment.order, assessment.scores, self._spec
        explainer = Explainer(
            spec.groups[order.group],
            spec.materials[order.material],
            assessment.market.tolist(),
            np.flatnonzero(CRITERION_PARTS @ scores.weights).tolist(),
        )
        omissions = [
            f"{name.capitalize()} is left out: there is no data for it." for name in left_out
        ]
        records = assessment.sums[:, rows].swapaxes(0, 1).tolist()
        score, expected, margin = scores.score[rows], scores.expected[rows], scores.margin[rows]
        totals = _points(score, score - margin, expected + margin, scores.reserve[rows])
        criteria = _criteria(assessment, rows)
        remarks = self._remarks(assessment, rows)
        for place, row in enumerate(rows.tolist()):
            record, (points, low, high, reserve) = records[place], totals[place]
            lines, in_group, of_material = (int(sums[Measure.ANY][Sum.LINES]) for sums in record)
            reasons = explainer.explain(record) if lines else [_NO_HISTORY]
            if reserve >= _NOTABLE_POINTS:
                orders = record[0][Measure.ANY][Sum.WEIGHT]
                reasons.append(
                    f"Thin record: {count(lines, 'line')}, worth {orders:.1f} orders of today, so "
                    f"{reserve} points are held back."
                )
            yield RankedSupplier(
                supplier=names[place],
                supplier_name=spec.supplier_names[assessment.codes[row]] or None,
                rank=place + 1,
                score=points,
                interval=(low, high),
                reserve=reserve,
                rating=RATINGS[scores.rating[row]],
                late_probability=None
                if assessment.late is None
                else round(float(assessment.late[row]), 5),
                criteria=criteria[place],
                has_history=lines > 0,
                line_count=lines,
                group_line_count=in_group,
                material_line_count=of_material,
                reasons=reasons + remarks[place] + omissions,
            )

    def _remarks(self, assessment: _Assessment, rows: Codes) -> list[list[str]]:
        """What is particular to this order, for each supplier."""
        order, remarks = assessment.order, [[] for _ in rows]
        if assessment.late is not None and assessment.usually_late is not None:
            risks = zip(
                assessment.late[rows].tolist(), assessment.usually_late[rows].tolist(), strict=True
            )
            for remark, (late, usual) in zip(remarks, risks, strict=True):
                points = 100 * (usual - late) * self._spec.late_cost
                if abs(points) >= _NOTABLE_POINTS:
                    remark.append(
                        f"This order: {percent(late)} risk of delay, against {percent(usual)} for "
                        f"its usual size, lead time and context; {points:+.1f} points on delivery."
                    )
        if order.quantity and order.unit == self._records.unit_of_group[order.group]:
            unit = self._spec.units[order.unit]
            largest = self._records.largest_quantity.get(pair(order.group, assessment.codes[rows]))
            for remark, most in zip(remarks, largest.tolist(), strict=True):
                if 0 < most < order.quantity:
                    remark.append(
                        f"The quantity is above its largest line so far ({f'{most:,.10g} {unit}'.strip()})."
                    )
        return remarks


_NO_HISTORY = "No history: every criterion is the prior, the average of all suppliers."


def _criteria(assessment: _Assessment, rows: Codes) -> list[dict[Criterion, CriterionScore]]:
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
