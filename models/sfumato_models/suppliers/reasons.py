"""Suppliers' scores in words, with the figures that a buyer can check against the orders.

Each kind of reason is worded for all suppliers at once, as a column with "" where it does not
apply. Only the wording is left to Python's loops.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from sfumato_models.suppliers.arrays import Codes, Mask, Numbers, divide, first_known
from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.records import Sum, Sums
from sfumato_models.suppliers.stored import Rules
from sfumato_models.suppliers.words import counts, percents, wholes

# For each measure: its title, what a good line is, and what befell the others.
_WORDS = (
    ("Delivery", "on time", "missed the date by {}"),
    ("Quantity", "in the quantity ordered", "missed it by {}"),
    ("Quality", "accepted", "had {} of the goods rejected"),
    ("Price", "", ""),
    ("Invoices", "billed as ordered", "cost {} more"),
)
_NO_HISTORY = "No history: every criterion is the prior, the average of all suppliers."
_NOTABLE_CHANGE = 0.05
_NOTABLE_POINTS = 0.5
_AT_PAR = 0.005


def track_records(
    sums: Sums, market: Sums, measures: Sequence[int], group: str, material: str
) -> Iterator[list[str]]:
    """Each measure is told for the narrowest level at which the supplier has lines."""
    scopes = ("", group and f" in {group}", material and f" of {material}")
    has_lines = sums[..., Sum.LINES] >= 1
    narrowest = np.where(has_lines[2], 2, has_lines[1])
    has_history = has_lines[0, :, Measure.ANY]
    everyone = f"all suppliers{scopes[1] or scopes[2]}"
    averages = percents(_share_met(market))
    for measure in measures:
        levels = narrowest[:, measure]
        totals = sums[levels, np.arange(len(levels)), measure]
        bases = _bases(totals, levels, scopes)
        if measure == Measure.PRICE_LEVEL:
            texts = _price_levels(totals, bases)
        else:
            average = f"{everyone} {averages[measure]}"
            texts = _lines_met(measure, totals, sums[0, :, measure], bases, average)
        no_data = (
            f"{_WORDS[measure][0]}: no data for this supplier, so the average of all stands in."
        )
        for row in np.flatnonzero(~has_lines[0, :, measure]).tolist():
            texts[row] = no_data if has_history[row] else ""
        yield texts
    yield _missing_levels(has_lines[..., Measure.ANY], scopes)


def _missing_levels(has_lines: Mask, scopes: Sequence[str]) -> list[str]:
    """Tell the widest level at which a supplier has no lines."""
    texts = [_NO_HISTORY, *(f"No lines{s} yet; its other lines stand in." for s in scopes[1:]), ""]
    is_missing = [~has_lines[level] & (level == 0 or bool(scopes[level])) for level in range(3)]
    return [texts[level] for level in np.select(is_missing, [0, 1, 2], 3).tolist()]


def _bases(totals: Sums, levels: Codes, scopes: Sequence[str]) -> list[str]:
    lines = counts(totals[:, Sum.LINES], "line")
    return [text + scopes[level] for text, level in zip(lines, levels.tolist(), strict=True)]


def _price_levels(totals: Sums, bases: Sequence[str]) -> list[str]:
    premiums = totals[:, Sum.DEVIATION] / totals[:, Sum.WEIGHT].clip(min=1e-12)
    gaps = [
        "level with"
        if -_AT_PAR < premium < _AT_PAR
        else size + (" above" if premium > 0 else " below")
        for premium, size in zip(premiums.tolist(), percents(np.abs(premiums)), strict=True)
    ]
    return [
        f"Price: {gap} other suppliers of the same material, over {basis}."
        for gap, basis in zip(gaps, bases, strict=True)
    ]


def _lines_met(
    measure: int, totals: Sums, overall: Sums, bases: Sequence[str], average: str
) -> list[str]:
    title, met, missed = _WORDS[measure]
    weight, _, recent_misses, lines, misses, deviation = totals.T
    share = _share_met(totals)
    texts = [
        f"{title}: {hits} of {basis} {met} ({rate}; {average})."
        for hits, basis, rate in zip(wholes(lines - misses), bases, percents(share), strict=True)
    ]

    rows = np.flatnonzero(misses)
    sizes = deviation[rows] / misses[rows]
    amounts = counts(sizes, "day") if measure == Measure.DELIVERY else percents(sizes)
    fates = {amount: missed.format(amount) for amount in set(amounts)}
    for row, number, amount in zip(rows.tolist(), wholes(misses[rows]), amounts, strict=True):
        fate = fates[amount]
        texts[row] += f" One {fate}." if number == "1" else f" {number} {fate} on average."

    recent = first_known(1 - divide(recent_misses, weight), share)
    rows = np.flatnonzero(np.abs(recent - share) >= _NOTABLE_CHANGE)
    for row, rate in zip(rows.tolist(), percents(recent[rows]), strict=True):
        texts[row] += f" With recent orders counting more, it is {rate}."

    rows = np.flatnonzero(overall[:, Sum.LINES] > lines)
    wider, rates = counts(overall[rows, Sum.LINES], "line"), percents(_share_met(overall[rows]))
    for row, basis, rate in zip(rows.tolist(), wider, rates, strict=True):
        texts[row] += f" Over all its {basis}, {rate}."
    return texts


def rating_rules(rules: Rules) -> tuple[str, str, str]:
    """Why a supplier has each rating, worst first."""
    if rules.ratings == "learned":
        basis = "by its lines' ratings, which are yours or learned from yours."
        return f"Non-Performing {basis}", f"Good {basis}", f"Excellent {basis}"
    good, excellent = 100 * rules.good_from, 100 * rules.excellent_from
    if rules.ratings == "clustering":
        return (
            f"Non-Performing: in the lowest of three clusters, below {good:.1f} points.",
            f"Good: above the lowest cluster, and short of the best, from {excellent:.1f} points.",
            f"Excellent: in the best of three clusters, from {excellent:.1f} points.",
        )
    each_good, each_excellent = (
        100 * rules.criterion_good_from,
        100 * rules.criterion_excellent_from,
    )
    return (
        f"Non-Performing: below {good:g} overall, or below {each_good:g} on delivery, quantity "
        "or quality.",
        f"Good, as Excellent takes {excellent:g} overall and {each_excellent:g} on each of "
        "delivery, quantity and quality.",
        f"Excellent: at least {excellent:g} overall, and no criterion but price below "
        f"{each_excellent:g}.",
    )


def thin_records(sums: Sums, reserves: Numbers) -> list[str]:
    totals = sums[0, :, Measure.ANY]
    return [
        f"Thin record: {lines}, worth {orders:.1f} fresh orders, "
        f"so {points:.1f} points are held back."
        if points >= _NOTABLE_POINTS
        else ""
        for lines, orders, points in zip(
            counts(totals[:, Sum.LINES], "line"),
            totals[:, Sum.WEIGHT].tolist(),
            (100 * reserves).tolist(),
            strict=True,
        )
    ]


def unusual_risks(late: Numbers, usually_late: Numbers, shifts: Numbers) -> list[str]:
    return [
        f"This order: {risk} risk of delay, against {usual} at its usual size, "
        f"lead time and context; {points:+.1f} points on delivery."
        if abs(points) >= _NOTABLE_POINTS
        else ""
        for risk, usual, points in zip(
            percents(late), percents(usually_late), (100 * shifts).tolist(), strict=True
        )
    ]


def unusual_sizes(largest: Numbers, quantity: float, unit: str) -> list[str]:
    unit = unit and f" {unit}"
    return [
        f"The quantity is above its largest line of such goods so far ({amount:,.10g}{unit})."
        if 0 < amount < quantity
        else ""
        for amount in largest.tolist()
    ]


def _share_met(totals: Sums) -> Numbers:
    return np.asarray(1 - totals[:, Sum.MISSES] / totals[:, Sum.LINES].clip(min=1))
