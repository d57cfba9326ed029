"""One table with a row for each order line."""

from dataclasses import replace

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.suppliers.arrays import (
    Codes,
    Mask,
    Numbers,
    group_ids,
    is_last,
    max_by,
    sum_by,
    to_day,
)
from sfumato_models.suppliers.lines import (
    REPEATED,
    OrderLines,
    read_items,
    set_aside_deleted,
    set_aside_future,
)
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.sheet import Sheet


def read_flat(sheet: Sheet, options: SupplierOptions) -> OrderLines:
    _refuse_movements(sheet)
    lines = read_items(sheet, options)
    keys = group_ids(
        lines.supplier.codes,
        lines.order_id.codes,
        lines.item.codes,
        sheet.labels("schedule_line").codes,
    )
    set_aside_deleted(sheet, keys, (lines.order_id.codes > 0) & (lines.item.codes > 0))
    sheet.set_aside(lines.supplier.codes == 0, "it has no supplier")
    is_negative = np.fmin(np.fmin(lines.ordered, lines.received), lines.rejected) < 0
    sheet.set_aside(is_negative, "a quantity is negative")
    set_aside_future(sheet, lines.ordered_on, options)
    if not options.today:
        set_aside_future(sheet, lines.received_on, options)
    lines = replace(lines, rejected=_rejected(sheet, lines))
    lines, is_part = _settle_repeats(sheet, lines, keys, options)
    lines = replace(lines, is_open=_is_open(sheet, lines))
    if options.today:
        lines = _as_of(lines, to_day(options.today))
    return lines[sheet.kept & ~is_part]


def _refuse_movements(sheet: Sheet) -> None:
    if not sheet.labels("BWART").among("", "101").all():
        raise InputError(
            "The table mixes order lines with goods movements (BWART), so its quantities are "
            "ambiguous. Upload EKKO, EKPO, EKET and EKBE as separate tables."
        )


def _rejected(sheet: Sheet, lines: OrderLines) -> Numbers:
    """In a column that lists only rejections, and never a 0, an empty cell means none."""
    rejected = np.where(lines.is_return, np.fmax(lines.received, lines.ordered), lines.rejected)
    if (lines.rejected == 0).any() or not (rejected > 0).any():
        return rejected
    is_listed = sheet.rows_with("rejected_quantity") | lines.is_return.any()
    return np.where(is_listed & np.isnan(rejected), 0, rejected)


def _settle_repeats(
    sheet: Sheet, lines: OrderLines, keys: Codes, options: SupplierOptions
) -> tuple[OrderLines, Mask]:
    """Sum the rows of an item that are its partial receipts; of other repeats keep the last.

    Also gives the rows that went into another row's sum.
    """
    has_order = lines.order_id.codes > 0
    has_item = has_order & (lines.item.codes > 0)
    if np.bincount(keys[has_order]).max(initial=0) < 2:
        return lines, np.zeros(len(lines), bool)
    sheet.set_aside_copies(keys, has_order & ~has_item, REPEATED)
    sheet.set_aside_repeats(group_ids(keys, lines.received_on, lines.received), has_item, REPEATED)
    parts = _partial_receipts(lines, keys, has_item & sheet.kept)
    if options.today:
        is_future = parts & (lines.received_on > to_day(options.today))
        has_past = sum_by(keys, parts & ~is_future)[keys] > 0
        sheet.set_aside(is_future & has_past, "it was received after `today`")
        parts &= sheet.kept
    sheet.set_aside_repeats(keys, has_item & (sum_by(keys, parts)[keys] == 0), REPEATED)
    sheet.set_aside(has_item & ~parts & (sum_by(keys, parts)[keys] > 0), REPEATED)

    def total(column: Numbers) -> Numbers:
        known = parts & ~np.isnan(column)
        is_summed = parts & (sum_by(keys, known)[keys] > 0)
        return np.where(is_summed, sum_by(keys, np.where(known, column, 0))[keys], column)

    last_receipt = max_by(keys[parts], lines.received_on[parts], len(lines))[keys]
    summed = replace(
        lines,
        received=total(lines.received),
        rejected=total(lines.rejected),
        received_on=np.where(parts, last_receipt, lines.received_on),
    )
    parts[parts] = ~is_last(keys[parts])
    return summed, parts


def _partial_receipts(lines: OrderLines, keys: Codes, among: Mask) -> Mask:
    """Receipts that fit into the quantity ordered together. Restated totals do not."""
    receipts = among & (lines.received > 0)
    total = sum_by(keys, np.where(receipts, lines.received, 0))[keys]
    fits = (lines.received < lines.ordered) & (total <= lines.ordered * (1 + lines.over_tolerance))
    all_fit = sum_by(keys, receipts & ~fits)[keys] == 0
    return np.asarray(receipts & all_fit & (sum_by(keys, receipts)[keys] > 1))


def _is_open(sheet: Sheet, lines: OrderLines) -> Mask:
    """A short delivery is taken as final, unless a column says which lines are complete."""
    has_arrived = ~np.isnan(lines.received_on) | (lines.received > 0) | (lines.rejected > 0)
    is_tracked = sheet.rows_with("delivery_date") & ~np.isnan(lines.received_on).all()
    is_awaited = ~has_arrived & (is_tracked | ((lines.received == 0) & ~np.isnan(lines.due_on)))
    is_short = lines.received < lines.ordered * (1 - lines.under_tolerance)
    is_unfinished = is_short & sheet.rows_with("delivery_complete")
    return np.asarray((is_awaited | is_unfinished) & ~lines.is_closed)


def _as_of(lines: OrderLines, today: float) -> OrderLines:
    """What arrived after `today` was still open on that day."""
    later = lines.received_on > today
    return replace(
        lines,
        is_open=lines.is_open | later,
        received_on=np.where(later, np.nan, lines.received_on),
        received=np.where(later, np.nan, lines.received),
        rejected=np.where(later, np.nan, lines.rejected),
        invoiced=np.where(later, np.nan, lines.invoiced),
    )
