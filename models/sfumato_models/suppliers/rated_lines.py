"""Every order line with its deviations and its rating: the evidence behind the scores."""

import math
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from sfumato_models.files import ModelFiles
from sfumato_models.stored import read_document
from sfumato_models.suppliers.arrays import Codes, to_date
from sfumato_models.suppliers.measures import DEVIATIONS
from sfumato_models.suppliers.options import RATINGS, Rating, Strict
from sfumato_models.suppliers.stored import (
    LINE_IDS,
    LINES,
    Names,
    Spec,
    StoredArrays,
)
from sfumato_models.suppliers.words import Directory

_DAYS = -700_000, 2_900_000


class LineIds(Strict):
    orders: Names
    items: Names


@dataclass(frozen=True, slots=True)
class RatedLine:
    """A deviation without data is None, and so is the rating of a line with none at all."""

    order_id: str | None
    item: str | None
    supplier: str
    material_group: str | None
    material: str | None
    due_date: date | None
    delivery_date: date | None
    rating: Rating | None
    days_late: float | None
    quantity_deviation: float | None
    rejected_share: float | None
    price_premium: float | None
    invoice_excess: float | None


class RatedLines:
    """Latest first."""

    def __init__(self, files: ModelFiles, spec: Spec) -> None:
        ids, arrays = read_document(files, LINE_IDS, LineIds), StoredArrays(files, LINES)
        self._deviations = arrays.numbers("deviations", -1, len(DEVIATIONS), may_be_unknown=True)
        size = len(self._deviations)
        self._days = arrays.numbers("days", size, 2, may_be_unknown=True).clip(*_DAYS)
        self._ratings = arrays.codes("rating", size, below=len(RATINGS), lowest=-1)
        self._names = {
            "order_id": ids.orders,
            "item": ids.items,
            "supplier": spec.suppliers,
            "material_group": spec.groups,
            "material": spec.materials,
        }
        self._codes = {
            column: arrays.codes(column, size, below=len(names))
            for column, names in self._names.items()
        }

    def select(
        self, *, supplier: int, group: int, order_id: str | None, rating: Rating | None
    ) -> Codes:
        chosen = np.ones(len(self._ratings), bool)
        for column, code in (("supplier", supplier), ("material_group", group)):
            if code:
                chosen &= self._codes[column] == code
        if order_id:
            chosen &= self._codes["order_id"] == (self._orders.get(order_id) or -1)
        if rating:
            chosen &= self._ratings == RATINGS.index(rating)
        return np.flatnonzero(chosen)

    def line(self, row: int) -> RatedLine:
        order_id, item, supplier, group, material = (
            names[self._codes[column][row]] for column, names in self._names.items()
        )
        due_date, delivery_date = map(to_date, self._days[row].tolist())
        rating = RATINGS[self._ratings[row]] if self._ratings[row] >= 0 else None
        deviations = [
            None if math.isnan(value) else round(value, 4)
            for value in self._deviations[row].tolist()
        ]
        return RatedLine(
            order_id or None, item or None, supplier, group or None, material or None,
            due_date, delivery_date, rating, *deviations,
        )  # fmt: skip

    @cached_property
    def _orders(self) -> Directory:
        return Directory("order", self._names["order_id"])
