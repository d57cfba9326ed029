"""Raw SAP extracts, joined to one line for each schedule line of an order item."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.suppliers.arrays import (
    Codes,
    Labels,
    Lookup,
    Numbers,
    divide,
    first_known,
    group_ids,
    is_last,
    pair,
    running_sum_by,
    sum_by,
)
from sfumato_models.suppliers.history import History, read_history
from sfumato_models.suppliers.lines import (
    REPEATED,
    OrderLines,
    read_items,
    set_aside_deleted,
    set_aside_future,
)
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.sheet import Sheet


def read_extracts(sheets: Mapping[str, Sheet], options: SupplierOptions) -> OrderLines:
    ekko, ekpo, eket, ekbe = (sheets[kind] for kind in ("EKKO", "EKPO", "EKET", "EKBE"))
    for sheet in (ekko, ekpo):
        if not len(sheet):
            raise InputError(f"{sheet.kind} has no rows.")
    items = read_items(ekpo, options)
    keys = group_ids(items.order_id.codes, items.item.codes)
    set_aside_deleted(ekpo, keys, items.item.codes > 0)
    items = _with_headers(items, ekpo, ekko, options)
    ekpo.set_aside(items.item.codes == 0, "it has no item number")
    ekpo.set_aside(items.ordered < 0, "a quantity is negative")
    ekpo.set_aside(~is_last(keys), REPEATED)
    lines = _schedule(eket, _item_rows(eket, ekpo, items), items)
    lines = replace(lines, is_open=lines.received == 0)
    if len(ekbe):
        history = read_history(ekbe, _item_rows(ekbe, ekpo, items), items, options)
        lines = replace(lines, invoiced=history.invoiced[lines.row])
        # No order must look overdue in an extract of invoices alone.
        if history.has_movements.any():
            lines = _with_receipts(lines, history)
    # No receipt is ever posted for an item without WEPOS, such as most services.
    is_unposted = (ekpo.rows_with("WEPOS") & ~ekpo.flags("WEPOS"))[lines.row] & (
        lines.received == 0
    )
    lines = replace(lines, received=np.where(is_unposted, np.nan, lines.received))
    # Without ELIKZ nothing says that more is expected, so a short delivery is taken as final.
    may_go_on = ekpo.rows_with("delivery_complete")[lines.row] | (lines.received == 0)
    lines = replace(lines, is_open=lines.is_open & may_go_on & ~lines.is_closed & ~is_unposted)
    return lines[ekpo.kept[lines.row]]


def _with_headers(
    items: OrderLines, ekpo: Sheet, ekko: Sheet, options: SupplierOptions
) -> OrderLines:
    orders, supplier = ekko.labels("order_id"), ekko.labels("supplier")
    ordered_on = ekko.days("order_date")
    ekko.set_aside(~is_last(orders.codes), "the order is repeated")
    ekko.set_aside(ekko.flags("deleted"), "the order is deleted")
    ekko.set_aside(ekko.labels("BSTYP").among("a", "k"), "it is a quotation request or a contract")
    ekko.set_aside(supplier.codes == 0, "it has no supplier")
    set_aside_future(ekko, ordered_on, options)

    wanted = items.order_id.codes_in(orders)
    header = Lookup.of(orders.codes[ekko.kept], np.flatnonzero(ekko.kept)).get(wanted, -1)
    ekpo.set_aside(wanted < 0, "its order is not in EKKO")
    ekpo.set_aside(header < 0, "its order is set aside")
    ekko.set_aside(~np.isin(np.arange(len(ekko)), header), "it has no item in EKPO")

    def either(role: str, own: Labels) -> Labels:
        return own if own.codes.any() else ekko.labels(role)[header]

    context = {name: ekko.context(name)[header] for name in options.context if ekko.has(name)}
    return replace(
        items,
        supplier=supplier[header],
        supplier_name=either("supplier_name", items.supplier_name),
        currency=either("currency", items.currency),
        rating=either("rating", items.rating),
        ordered_on=ordered_on[header],
        context={**context, **items.context},
    )


def _item_rows(sheet: Sheet, ekpo: Sheet, items: OrderLines) -> Codes:
    """The EKPO row of each row of EKET or EKBE. Those without one are set aside."""
    known = pair(items.order_id.codes, items.item.codes)
    keys = pair(
        sheet.ids("order_id").codes_in(items.order_id), sheet.labels("item").codes_in(items.item)
    )
    rows = Lookup.of(known[ekpo.kept], items.row[ekpo.kept]).get(keys, -1)
    is_lost = rows < 0
    is_lost[is_lost] = ~np.isin(keys[is_lost], known)
    if len(sheet) and is_lost.all():
        raise InputError(
            f"No row of {sheet.kind} has the EBELN and EBELP of an item in EKPO; the first is "
            f"{sheet.where(0)}. Export the same orders, with their numbers written in the same way."
        )
    sheet.set_aside(is_lost, "its item is not in EKPO")
    sheet.set_aside(rows < 0, "its item is set aside")
    return rows


def _schedule(eket: Sheet, item: Codes, items: OrderLines) -> OrderLines:
    """Split items into their schedule lines, sorted by item and due date."""
    number = eket.labels("schedule_line").codes
    keys = group_ids(item + 1, number)
    eket.set_aside_repeats(keys, number > 0, "the schedule line is repeated")
    eket.set_aside_copies(keys, number == 0, "the schedule line is repeated")
    scheduled = eket.numbers("ordered_quantity")
    eket.set_aside(scheduled <= 0, "nothing is scheduled")

    kept = eket.kept
    counts = np.bincount(item[kept], minlength=len(items))
    unscheduled = np.flatnonzero(counts == 0)
    rows = np.concatenate([item[kept], unscheduled])

    def joined(from_eket: Numbers, from_ekpo: Numbers) -> Numbers:
        return np.concatenate([from_eket[kept], from_ekpo[unscheduled]])

    even_share = divide(items.ordered, counts.astype(float))[item]
    due_on = joined(eket.days("due_date"), items.due_on)
    order = np.lexsort((due_on, rows))
    return replace(
        items[rows[order]],
        due_on=due_on[order],
        ordered=joined(first_known(scheduled, even_share), items.ordered)[order],
        received=joined(eket.numbers("received_quantity"), items.received)[order],
    )


def _with_receipts(lines: OrderLines, history: History) -> OrderLines:
    """Receipts fill an item's schedule lines in order of due date; the last takes any excess."""
    item, size = lines.row, len(history.received)
    ordered = np.nan_to_num(lines.ordered)
    item_ordered = sum_by(item, ordered, size)
    scale = np.where(
        item_ordered > 0, item_ordered, np.where(history.received > 0, history.received, 1)
    )
    before = running_sum_by(item, ordered / scale[item]) * scale[item] - ordered
    # Goods that replace a return are no over-delivery.
    excess = (history.received - item_ordered).clip(min=0)
    item_received = history.received - np.minimum(excess, np.nan_to_num(history.rejected))
    left = (item_received[item] - before).clip(min=0)
    received = np.where(is_last(item), left, np.minimum(left, ordered))
    received[received < 1e-6 * scale[item]] = 0

    enough = np.minimum(received, ordered * (1 - lines.under_tolerance))
    is_complete = (received > 0) & (received >= ordered * (1 - lines.under_tolerance))
    received_on = history.receipts.day_reaching(item, before + enough, scale)
    rejected_share = divide(history.rejected, history.received)[item]
    # EKBE may cover a shorter time than the orders do. Then EKET still knows what was received.
    is_unlisted = ~history.has_movements[item] & (lines.received > 0)
    return replace(
        lines,
        received=np.where(is_unlisted, lines.received, received),
        received_on=np.where(received > 0, received_on, np.nan),
        rejected=np.where(
            lines.is_return, history.rejected[item] * is_last(item), rejected_share * received
        ),
        is_open=~is_complete & ~is_unlisted,
    )
