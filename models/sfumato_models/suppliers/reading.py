"""From a dataset to clean order lines, with an account of every row."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from sfumato_models.dataset import Dataset
from sfumato_models.errors import InputError
from sfumato_models.inputs.tables import read_tables
from sfumato_models.suppliers.arrays import (
    Labels,
    Numbers,
    first_known,
    fold,
    group_ids,
    is_last,
    pair,
    sum_by,
    to_day,
)
from sfumato_models.suppliers.extracts import read_extracts
from sfumato_models.suppliers.flat import read_flat
from sfumato_models.suppliers.lines import OrderLines
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.roles import Kind, sort_tables
from sfumato_models.suppliers.sheet import Sheet
from sfumato_models.suppliers.units import base_unit, in_base_units

_COMMON_CURRENCY = "(converted)"


@dataclass(frozen=True)
class Orders:
    lines: OrderLines
    """Masses are in kilograms, and prices in one currency as far as there are rates."""
    supplier_names: list[str]
    today: float
    """NaN when no order or receipt has a date."""
    account: dict[str, Any]


def read_orders(dataset: Dataset, options: SupplierOptions) -> Orders:
    tables = read_tables(dataset)
    kinds = sort_tables([table.columns for table in tables], options)
    sheets = {
        kind or "other": Sheet(
            kind or "other", [t for t, k in zip(tables, kinds, strict=True) if k == kind], options
        )
        for kind in (*get_args(Kind), None)
    }
    other = sheets["other"]
    other.set_aside(other.kept, "its table holds no order lines")
    if "EKPO" in kinds:
        lines = read_extracts(sheets, options)
    else:
        lines = read_flat(sheets["order lines"], options)
    lines = _with_sorted_names(_with_returns(_converted(lines, options)))
    names = _supplier_names(lines, sheets["LFA1"])
    accounts = [sheet.account() for sheet in sheets.values() if len(sheet)]
    if not len(lines):
        reasons = [
            f"{a['table']}, {s['rows']}: {s['reason']}" for a in accounts for s in a["set_aside"]
        ]
        raise InputError(
            f"No order line can be used. Rows set aside: {'; '.join(reasons) or 'none'}."
        )
    latest = np.fmax.reduce(np.fmax(lines.ordered_on, lines.received_on))
    account = {
        "rows": sum(account["rows"] for account in accounts),
        "used": sum(account["used"] for account in accounts),
        "tables": accounts,
        "skipped": [f"{s.name}: {s.reason}" for table in tables for s in table.skipped][:100],
    }
    return Orders(lines, names, to_day(options.today) if options.today else float(latest), account)


def _converted(lines: OrderLines, options: SupplierOptions) -> OrderLines:
    size = lines.unit.map(in_base_units)
    rates = _rates(lines.currency, options)
    rate = lines.currency.map(lambda currency: rates.get(fold(currency), 1.0))
    units = Labels(lines.unit.codes, [base_unit(unit) for unit in lines.unit.values])
    return replace(
        lines,
        unit=units.merged(fold),
        currency=lines.currency.merged(
            lambda name: _COMMON_CURRENCY if fold(name) in rates else name
        ),
        ordered=lines.ordered * size,
        received=lines.received * size,
        rejected=lines.rejected * size,
        # Goods that were free say nothing about prices.
        price=np.where(lines.price > 0, lines.price * rate / size, np.nan),
        invoiced=np.where(lines.invoiced > 0, lines.invoiced * rate / size, np.nan),
    )


def _rates(currencies: Labels, options: SupplierOptions) -> dict[str, float]:
    """If one currency has no rate and no rate is 1, it is the one that the rates are given in."""
    rates = {fold(currency): rate for currency, rate in options.exchange_rates.items()}
    present = {fold(currency) for currency in currencies.sorted().values[1:]}
    if len(present - rates.keys()) == 1 and rates and 1 not in rates.values():
        return dict.fromkeys(present, 1.0) | rates
    return rates


def _with_returns(lines: OrderLines) -> OrderLines:
    """Charge each return item to the supplier's latest earlier delivery of that material.

    One without such a delivery stays a line of its own, which is judged on quality alone.
    """
    if not lines.is_return.any():
        return lines
    returns = np.flatnonzero(lines.is_return)
    deliveries = np.flatnonzero(
        ~lines.is_return
        & (first_known(lines.received, lines.ordered) > 0)
        & ~(lines.is_open & ~(lines.received > 0))
    )
    goods = group_ids(
        lines.supplier.codes, lines.group.codes, lines.material.codes, lines.unit.codes
    )
    when = np.where(
        lines.is_return, lines.ordered_on, first_known(lines.received_on, lines.ordered_on)
    )
    keys = pair(goods, group_ids(when))
    # The last entry, -1, is what a return finds when no delivery sorts before it.
    deliveries = np.append(deliveries[np.argsort(keys[deliveries], kind="stable")], -1)
    target = deliveries[np.searchsorted(keys[deliveries[:-1]], keys[returns], side="right") - 1]
    is_matched = (target >= 0) & (goods[target] == goods[returns])
    returned = np.nan_to_num(lines.rejected[returns])
    charged = sum_by(target[is_matched], returned[is_matched], len(lines))

    def for_returns(column: Numbers, value: Numbers | float = np.nan) -> Numbers:
        return np.where(lines.is_return, value, column)

    is_kept = ~lines.is_return
    is_kept[returns] = ~is_matched & (returned > 0)
    return replace(
        lines,
        rejected=np.where(charged > 0, np.nan_to_num(lines.rejected) + charged, lines.rejected),
        received=for_returns(lines.received, lines.rejected),
        ordered=for_returns(lines.ordered),
        due_on=for_returns(lines.due_on),
        price=for_returns(lines.price),
        invoiced=for_returns(lines.invoiced),
        is_open=lines.is_open & ~lines.is_return,
    )[is_kept]


def _with_sorted_names(lines: OrderLines) -> OrderLines:
    return replace(
        lines,
        supplier=lines.supplier.sorted(),
        group=lines.group.sorted(),
        material=lines.material.sorted(),
        unit=lines.unit.sorted(),
        context={
            name: column.sorted() if isinstance(column, Labels) else column
            for name, column in lines.context.items()
        },
    )


def _supplier_names(lines: OrderLines, lfa1: Sheet) -> list[str]:
    listed = lfa1.labels("supplier").codes_in(lines.supplier)
    lfa1.set_aside(listed < 0, "the supplier has no order line")
    names = [""] * len(lines.supplier.values)
    for supplier, name in (
        (lines.supplier.codes, lines.supplier_name),
        (listed[lfa1.kept], lfa1.labels("supplier_name")[lfa1.kept]),
    ):
        rows = np.flatnonzero(name.codes)
        for row in rows[is_last(supplier[rows])].tolist():
            names[supplier[row]] = name.values[name.codes[row]]
    return names
