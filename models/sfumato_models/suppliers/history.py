"""EKBE, the history of each order item: receipts, reversals, returns and invoices."""

from dataclasses import dataclass

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.suppliers.arrays import (
    Codes,
    Lookup,
    Mask,
    Numbers,
    divide,
    first_known,
    fold_id,
    group_ids,
    pair,
    running_sum_by,
    sum_by,
)
from sfumato_models.suppliers.lines import OrderLines, set_aside_future
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.sheet import Sheet

# A movement type is reversed by the next number.
_RECEIPT = (101,)
_FIRST_STEP = (103, 107)
_SECOND_STEP = (105, 109)
_RETURN = (122, 124, 161)
_MOVEMENTS = _RECEIPT + _FIRST_STEP + _SECOND_STEP + _RETURN

# The largest share of an item that a running total needs to tell apart.
_AMPLE = 2.0
_ROUNDING = 1e-6


@dataclass(frozen=True, slots=True)
class Receipts:
    """Sorted by item and day. Reversals are negative."""

    item: Codes
    day: Numbers
    quantity: Numbers

    def day_reaching(self, items: Codes, wanted: Numbers, scale: Numbers) -> Numbers:
        """The day from which an item's net receipts stayed at `wanted` or more.

        `scale` is each item's size. With it, all running totals fit into one rising sequence,
        which one search then serves.
        """
        if not len(self.item):
            return np.full(len(items), np.nan)
        shares = (self.quantity / scale[self.item]).clip(-1e3, 1e3)
        stride = _AMPLE + 1
        totals = running_sum_by(self.item, shares).clip(0, _AMPLE) + stride * self.item
        lasting = np.minimum.accumulate(totals[::-1])[::-1]
        target = (wanted / scale[items] - _ROUNDING).clip(_ROUNDING, _AMPLE) + stride * items
        found = np.searchsorted(lasting, target).clip(max=len(lasting) - 1)
        is_reached = (self.item[found] == items) & (lasting[found] >= target)
        return np.where(is_reached, self.day[found], np.nan)


@dataclass(frozen=True, slots=True)
class History:
    """Quantities and prices have an entry for each row of EKPO."""

    receipts: Receipts
    has_movements: Mask
    """EKBE lists goods movements for the item, be they used or set aside."""
    received: Numbers
    rejected: Numbers
    invoiced: Numbers


def read_history(ekbe: Sheet, item: Codes, items: OrderLines, options: SupplierOptions) -> History:
    """`item` is the EKPO row of each EKBE row."""
    if not ekbe.has("MENGE"):
        raise InputError("EKBE has no column MENGE, so its receipts cannot be summed.")
    day, size = ekbe.days("delivery_date"), len(items)
    movement, is_reversal, is_invoice, is_adjustment = _classify(ekbe)
    _set_aside_repeats(ekbe, item)
    set_aside_future(ekbe, day, options)
    quantity = _quantities(ekbe, movement)
    ekbe.set_aside(np.isnan(quantity) & ~is_adjustment, "it has no quantity")
    quantity = np.where(is_reversal, -1, 1) * np.nan_to_num(quantity)

    def total(rows: Mask, values: Numbers) -> Numbers:
        return sum_by(item[rows & ekbe.kept], values[rows & ekbe.kept], size)

    _keep_one_step(ekbe, item, movement, quantity, size)
    is_receipt = np.isin(movement, _RECEIPT + _FIRST_STEP + _SECOND_STEP) & ekbe.kept
    is_return = np.isin(movement, _RETURN)
    amount = np.where(is_reversal, -1, 1) * _amounts(ekbe, item, items, is_invoice | is_adjustment)
    receipts = _receipts(ekbe, is_receipt, item, day, quantity)
    received = total(is_receipt, quantity).round(6).clip(min=0)
    return History(
        receipts=receipts,
        has_movements=np.isin(items.row, item[np.isin(movement, _MOVEMENTS)]),
        received=received,
        # An extract without any return may have been filtered: that is no proof of quality.
        rejected=total(is_return, quantity).round(6).clip(min=0)
        if is_return.any()
        else received * np.nan,
        invoiced=divide(
            total(is_invoice | is_adjustment, amount), total(is_invoice, quantity).round(6)
        ),
    )


def _classify(ekbe: Sheet) -> tuple[Codes, Mask, Mask, Mask]:
    """Each row's movement type (a reversal has the type that it reverses), sign and kind."""
    event, types = ekbe.labels("VGABE"), ekbe.labels("BWART")
    stated = types.map(_movement_type)
    is_goods = event.among("1", "")
    reverses = np.isin(stated - 1, _MOVEMENTS)
    movement = np.where(is_goods, stated - reverses, 0)
    is_untyped = event.among("1") & (types.codes == 0)
    is_credit = ekbe.labels("SHKZG").among("h") | (ekbe.numbers("MENGE") < 0)
    # SAP marks a return of goods as a credit, too, so there the type alone decides.
    is_reversal = (reverses & is_goods) | (is_credit & ~np.isin(movement, _RETURN))
    movement[is_untyped] = _RECEIPT[0]
    is_invoice, is_adjustment = event.among("2"), event.among("3")
    ekbe.set_aside(
        ~(np.isin(movement, _MOVEMENTS) | is_invoice | is_adjustment),
        "it is neither a goods receipt, a return nor an invoice",
    )
    return movement, is_reversal, is_invoice, is_adjustment


def _movement_type(text: str) -> int:
    digits = fold_id(text)
    return int(digits) if digits.isdecimal() and len(digits) == 3 else 0


def _set_aside_repeats(ekbe: Sheet, item: Codes) -> None:
    """Without a document number, two equal rows may well be two equal receipts."""
    document = ekbe.ids("BELNR").codes
    parts = [ekbe.labels(field).codes for field in ("VGABE", "GJAHR", "BUZEI", "ZEKKN")]
    keys = group_ids(item + 1, document, *parts)
    ekbe.set_aside_copies(keys, document > 0, "the posting is repeated")


def _quantities(ekbe: Sheet, movement: Codes) -> Numbers:
    """SAP leaves MENGE at 0 for blocked stock, and puts the quantity in a field of its own."""
    quantity = np.abs(ekbe.numbers("MENGE"))
    blocked = np.fmax(np.abs(ekbe.numbers("WESBS")), np.abs(ekbe.numbers("WESBB")))
    is_blocked = np.isin(movement, (*_FIRST_STEP, 124)) & ~(quantity > 0)
    return np.where(is_blocked, first_known(blocked, quantity), quantity)


def _keep_one_step(ekbe: Sheet, item: Codes, movement: Codes, quantity: Numbers, size: int) -> None:
    """Count the first step: how soon the goods were released after it is up to the buyer."""
    is_first, is_second = np.isin(movement, _FIRST_STEP), np.isin(movement, _SECOND_STEP)
    first, second = (
        sum_by(item[rows], quantity[rows], size)[item]
        for rows in (is_first & ekbe.kept, is_second & ekbe.kept)
    )
    first_is_whole = first >= second - _ROUNDING
    ekbe.set_aside(
        np.where(first_is_whole, is_second, is_first), "the other step of its receipt is counted"
    )


def _amounts(ekbe: Sheet, item: Codes, items: OrderLines, is_billing: Mask) -> Numbers:
    """Invoice amounts in the order's currency."""
    if ekbe.has("WRBTR"):
        amounts, currency = ekbe.numbers("WRBTR"), ekbe.labels("currency")
    else:
        amounts, currency = ekbe.numbers("DMBTR"), ekbe.labels("HSWAE")
        if not currency.codes.any() and len(np.unique(items.currency.codes)) > 1:
            ekbe.set_aside(is_billing, "its amount (DMBTR) is in an unknown local currency")
    ordered_in = items.currency.codes[item]
    is_foreign = (currency.codes > 0) & (currency.codes_in(items.currency) != ordered_in)
    ekbe.set_aside(is_billing & is_foreign & (ordered_in > 0), "it is not in the order's currency")
    ekbe.set_aside(is_billing & np.isnan(amounts), "the invoice has no amount")
    return np.abs(amounts)


def _receipts(ekbe: Sheet, rows: Mask, item: Codes, day: Numbers, quantity: Numbers) -> Receipts:
    """A reversal that names its receipt takes that receipt's date, as if neither had been made."""
    item, day, quantity = item[rows], day[rows], quantity[rows]
    if ekbe.has("LFBNR") and (quantity < 0).any():
        document, is_reversal = ekbe.ids("BELNR")[rows], quantity < 0
        posted = Lookup.of(pair(item, document.codes)[~is_reversal], day[~is_reversal])
        named = ekbe.ids("LFBNR")[rows][is_reversal].codes_in(document)
        day[is_reversal] = posted.get(pair(item[is_reversal], named), day[is_reversal])
    order = np.lexsort((-quantity, day, item))
    return Receipts(item[order], day[order], quantity[order])
