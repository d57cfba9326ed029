"""The served model: whom to invite for an order, and why."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property

import numpy as np

from sfumato_models.drift.watch import Watch
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.input_fields import InputField
from sfumato_models.runtime.onnx import Device
from sfumato_models.stored import read_document
from sfumato_models.suppliers.arrays import Codes, fold_id, pair, to_date
from sfumato_models.suppliers.health import Health, SupplierHealth
from sfumato_models.suppliers.lateness import Lateness
from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.options import Rating, Weights
from sfumato_models.suppliers.order import Order, OrderReader, Resolved
from sfumato_models.suppliers.ranking import Assessment, Ranking, present
from sfumato_models.suppliers.rated_lines import RatedLine, RatedLines
from sfumato_models.suppliers.records import Records, Sum, Sums
from sfumato_models.suppliers.scoring import Scorer
from sfumato_models.suppliers.stored import SPEC, Spec
from sfumato_models.suppliers.words import Directory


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
        self.watch = Watch(files)

    @property
    def today(self) -> date | None:
        return None if self._spec.today is None else to_date(self._spec.today)

    def input_fields(self) -> list[InputField]:
        return self._orders.input_fields()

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
        if resolved.group:
            self.watch.record(np.array([[resolved.group]]))
        codes, market = self._records.market(resolved.group, resolved.material)
        if not market[Measure.ANY, Sum.LINES]:
            market = self._records.market(0, 0)[1]
            resolved.notes.append("No line of these goods could be judged yet.")
        typed: list[str] = []
        if candidates is not None:
            codes, typed = self._find_candidates(candidates)
        assessment = self._assess(resolved, codes, market, weights or self._spec.weights)
        return present(assessment, self._spec, typed, top_k)

    def health(self, suppliers: Sequence[str] | None = None) -> list[SupplierHealth | InputError]:
        """In the order given; without `suppliers`, all of them, healthiest first."""
        if self._health is None:
            raise InputError("A health score needs order or delivery dates, and the data had none.")
        spec, health = self._spec, self._health

        def of(code: int) -> SupplierHealth:
            window = spec.health_window_days or 0
            return health.of(code, spec.suppliers[code], spec.supplier_names[code], window)

        if suppliers is None:
            return [of(code + 1) for code in np.argsort(-health.score[1:], kind="stable").tolist()]
        return [
            of(code)
            if (code := self._suppliers.get(name))
            else InputError(f"The training data has no order from {name!r}.")
            for name in suppliers
        ]

    def lines(
        self,
        *,
        supplier: str | None = None,
        material_group: str | None = None,
        order_id: str | None = None,
        rating: Rating | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> tuple[list[RatedLine], int]:
        """A page of the rated order lines, latest first, and how many match in all."""
        rows = self._lines.select(
            supplier=self._suppliers.find(supplier) if supplier else 0,
            group=self._orders.resolve(Order(material_group=material_group)).group,
            order_id=order_id,
            rating=rating,
        )
        return [self._lines.line(row) for row in rows[offset:][:limit].tolist()], len(rows)

    @cached_property
    def _lines(self) -> RatedLines:
        """They can be many times the size of the rest, and ranking does not need them."""
        return RatedLines(self._files, self._spec)

    def _find_candidates(self, candidates: Sequence[str]) -> tuple[Codes, list[str]]:
        """Each supplier once. A newcomer has code 0, and is told from others by its name."""
        found = {self._suppliers.get(name) or fold_id(name): name for name in candidates}
        codes = np.array([key if isinstance(key, int) else 0 for key in found], np.int64)
        return codes, list(found.values())

    def _assess(self, order: Resolved, codes: Codes, market: Sums, weights: Weights) -> Assessment:
        records = self._records
        late = usually_late = None
        shift = np.zeros(len(codes))
        if self._lateness:
            late, usually_late = self._lateness.probabilities(codes, order.group, order.inputs)
            shift = (usually_late - late) * self._spec.late_cost
        sums = records.sums(codes, order.group, order.material)
        largest = np.zeros(len(codes))
        if order.quantity and order.unit == records.unit_of_group[order.group]:
            largest = records.largest_quantity.get(pair(order.group, codes))
        scores = self._scorer.score(sums, market, weights, shift)
        return Assessment(order, codes, sums, market, scores, late, usually_late, shift, largest)
