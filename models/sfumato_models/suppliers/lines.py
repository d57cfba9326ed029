"""Order lines in one form, whether they came as a table or as SAP extracts."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from sfumato_models.suppliers.arrays import (
    Codes,
    Labels,
    Mask,
    Numbers,
    divide,
    first_known,
    is_last,
    to_day,
)
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.sheet import Sheet
from sfumato_models.suppliers.units import base_unit, in_base_units

REPEATED = "the order item is repeated"

_STRAY_GAP_DAYS = 3 * 365
_STRAY_SHARE = 0.01
_FEWEST_DATES = 10


@dataclass(frozen=True, slots=True)
class OrderLines:
    """One entry for each promised delivery. Prices are for one `unit`."""

    row: Codes
    """The row of the order lines, or of EKPO, that it came from."""
    order_id: Labels
    item: Labels
    supplier: Labels
    supplier_name: Labels
    group: Labels
    material: Labels
    unit: Labels
    currency: Labels
    rating: Labels
    context: Mapping[str, Labels | Numbers]
    ordered_on: Numbers
    due_on: Numbers
    received_on: Numbers
    """The day on which the line was complete; while it is not, that of its last receipt."""
    ordered: Numbers
    received: Numbers
    rejected: Numbers
    price: Numbers
    invoiced: Numbers
    under_tolerance: Numbers
    over_tolerance: Numbers
    is_open: Mask
    """Goods are still expected."""
    is_closed: Mask
    """The buyer has marked it complete, whatever has arrived."""
    is_return: Mask

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Codes | Mask) -> Self:
        names = [field.name for field in fields(self) if field.name != "context"]
        context = {name: column[rows] for name, column in self.context.items()}
        return replace(self, context=context, **{name: getattr(self, name)[rows] for name in names})


def read_items(items: Sheet, options: SupplierOptions) -> OrderLines:
    """One line for each row, with the fields that a flat table and EKPO have in common."""
    unit, ordered = items.labels("unit"), items.numbers("ordered_quantity")
    price, invoiced = items.numbers("unit_price"), items.numbers("invoiced_price")
    per_unit = _price_units_per_unit(items, unit, ordered, price)
    tolerances = options.tolerances
    return OrderLines(
        row=np.arange(len(items)),
        order_id=items.labels("order_id"),
        item=items.labels("item"),
        supplier=items.labels("supplier"),
        supplier_name=items.labels("supplier_name"),
        group=items.labels("material_group"),
        material=items.labels("material"),
        unit=unit,
        currency=items.labels("currency"),
        rating=items.labels("rating"),
        context={name: items.context(name) for name in options.context if items.has(name)},
        ordered_on=items.days("order_date"),
        due_on=items.days("due_date"),
        received_on=items.days("delivery_date"),
        ordered=ordered,
        received=items.numbers("received_quantity"),
        rejected=items.numbers("rejected_quantity"),
        price=price * per_unit,
        invoiced=invoiced * per_unit,
        under_tolerance=np.fmax(items.numbers("UNTTO") / 100, tolerances.under_delivery),
        over_tolerance=np.fmax(items.numbers("UEBTO") / 100, tolerances.over_delivery),
        is_open=np.zeros(len(items), bool),
        is_closed=items.flags("delivery_complete"),
        is_return=items.flags("return_item"),
    )


def set_aside_deleted(items: Sheet, keys: Codes, has_key: Mask) -> None:
    """The last row of an item decides: once it says "deleted", no earlier row counts."""
    is_deleted = items.flags("deleted")
    items.set_aside(is_deleted, "the item is deleted or blocked")
    items.set_aside(has_key & np.isin(keys, keys[is_deleted & is_last(keys)]), REPEATED)


def _price_units_per_unit(items: Sheet, unit: Labels, ordered: Numbers, price: Numbers) -> Numbers:
    """SAP quotes a price for PEINH units of BPRME, which need not be the unit ordered."""
    per = items.numbers("price_per")
    per = np.where(per > 0, per, 1)
    price_unit = items.labels("BPRME")
    if not price_unit.codes.any():
        return 1 / per
    comparable = unit.map(base_unit) == price_unit.map(base_unit)
    by_unit = np.where(comparable, unit.map(in_base_units) / price_unit.map(in_base_units), np.nan)
    stated = divide(items.numbers("BPUMZ"), items.numbers("BPUMN"))
    by_value = divide(items.numbers("NETWR") * per, ordered * price)
    factor = first_known(by_unit, stated, by_value)
    return (
        np.where((price_unit.codes == 0) | (unit.codes == 0), first_known(stated, 1), factor) / per
    )


def set_aside_future(sheet: Sheet, days: Numbers, options: SupplierOptions) -> None:
    if options.today:
        sheet.set_aside(days > to_day(options.today), "it is dated after `today`")
        return
    # One mistyped year would otherwise become "today", and make every other line look old.
    known = np.sort(days[sheet.kept & ~np.isnan(days)])
    tail = known[-max(1, int(_STRAY_SHARE * len(known))) - 1 :]
    before_gaps = tail[:-1][np.diff(tail) > _STRAY_GAP_DAYS]
    if len(known) > _FEWEST_DATES and len(before_gaps):
        sheet.set_aside(days > before_gaps[0], "it is dated years after all the others")
