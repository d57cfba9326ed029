"""A supplier's score in words, with the figures that a buyer can check against the orders."""

from collections.abc import Sequence

from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.records import Sum
from sfumato_models.suppliers.stored import Rules
from sfumato_models.suppliers.words import count, percent

Totals = Sequence[float]
Record = Sequence[Sequence[Totals]]
"""One supplier's sums, by level and measure."""

# The members of an enum are slow to look up, and this runs for every supplier returned.
_ANY, _DELIVERY, _PRICE_LEVEL = map(int, (Measure.ANY, Measure.DELIVERY, Measure.PRICE_LEVEL))
_WEIGHT, _LINES, _MISSES = map(int, (Sum.WEIGHT, Sum.LINES, Sum.MISSES))

# For each measure: its title, what a good line is, and what befell the others.
_WORDS = (
    ("Delivery", "on time", "missed the date by {}"),
    ("Quantity", "in the quantity ordered", "missed it by {}"),
    ("Quality", "accepted", "had {} of the goods rejected"),
    ("Price", "", ""),
    ("Invoices", "billed as ordered", "cost {} more"),
)
_NOTABLE_CHANGE = 0.05
_AT_PAR = 0.005


class Explainer:
    """Holds the words that all candidates of one request share."""

    def __init__(
        self, group: str, material: str, market: Sequence[Totals], measures: Sequence[int]
    ) -> None:
        self._scopes = ("", group and f" in {group}", material and f" of {material}")
        everyone = f"all suppliers{self._scopes[1] or self._scopes[2]}"
        self._averages = {
            measure: f"{everyone} {percent(_share_met(market[measure]))}"
            for measure in measures
            if market[measure][_LINES] > 0
        }

    def explain(self, record: Record) -> list[str]:
        """Each measure is told for the narrowest level at which the supplier has lines."""
        if record[0][_ANY][_LINES] < 1:
            return ["No history: every criterion is the prior, the average of all suppliers."]
        reasons = [self._measure(record, measure) for measure in self._averages]
        for level in (1, 2):
            if self._scopes[level] and not record[level][_ANY][_LINES]:
                return [*reasons, f"No lines{self._scopes[level]} yet; its other lines stand in."]
        return reasons

    def _measure(self, record: Record, measure: int) -> str:
        title, met, missed = _WORDS[measure]
        level = 2
        while level >= 0 and record[level][measure][_LINES] < 1:
            level -= 1
        if level < 0:
            return f"{title}: no data for this supplier, so the average of all stands in."
        totals, overall = record[level][measure], record[0][measure]
        weight, _, recent_misses, lines, misses, deviation = totals
        basis = count(lines, "line") + self._scopes[level]
        if measure == _PRICE_LEVEL:
            gap = _gap(deviation / max(weight, 1e-12))
            return f"{title}: {gap} other suppliers of the same material, over {basis}."
        share = _share_met(totals)
        text = (
            f"{title}: {lines - misses:,.0f} of {basis} {met} "
            f"({percent(share)}; {self._averages[measure]})."
        )
        if misses > 0:
            size = deviation / misses
            amount = missed.format(count(size, "day") if measure == _DELIVERY else percent(size))
            text += f" One {amount}." if misses == 1 else f" {misses:,.0f} {amount} on average."
        recent = 1 - recent_misses / weight if weight > 0 else share
        if abs(recent - share) >= _NOTABLE_CHANGE:
            text += f" With recent orders counting more, it is {percent(recent)}."
        if overall[_LINES] > lines:
            text += f" Over all its {overall[_LINES]:,.0f} lines, {percent(_share_met(overall))}."
        return text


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


def thin_record(record: Record, reserve: float) -> str:
    totals = record[0][_ANY]
    return (
        f"Thin record: {count(totals[_LINES], 'line')}, worth {totals[_WEIGHT]:.1f} fresh orders, "
        f"so {reserve:.1f} points are held back."
    )


def unusual_risk(late: float, usual: float, points: float) -> str:
    return (
        f"This order: {percent(late)} risk of delay, against {percent(usual)} at its usual size, "
        f"lead time and context; {points:+.1f} points on delivery."
    )


def unusual_size(largest: float, unit: str) -> str:
    amount = f"{largest:,.10g} {unit}".strip()
    return f"The quantity is above its largest line of such goods so far ({amount})."


def _share_met(totals: Totals) -> float:
    return 1 - totals[_MISSES] / totals[_LINES]


def _gap(premium: float) -> str:
    if abs(premium) < _AT_PAR:
        return "level with"
    return f"{percent(abs(premium))} {'above' if premium > 0 else 'below'}"
