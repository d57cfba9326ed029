"""A supplier's score in words, with the figures that a buyer can check against the orders."""

from collections.abc import Sequence

from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.records import Sum
from sfumato_models.suppliers.words import count, percent

Record = Sequence[Sequence[Sequence[float]]]
"""One supplier's sums, by level, measure and kind."""

_TITLES = ("Delivery", "Quantity", "Quality", "Price", "Invoices")
_MET = {
    Measure.DELIVERY: "on time",
    Measure.QUANTITY: "delivered in the quantity ordered",
    Measure.QUALITY: "accepted",
    Measure.INVOICE: "billed no higher than ordered",
}
_MISSED = {
    Measure.DELIVERY: "missed the date by {}",
    Measure.QUANTITY: "off by {}",
    Measure.QUALITY: "had {} of the goods rejected",
    Measure.INVOICE: "billed {} more",
}
_NOTABLE_CHANGE = 0.05
_AT_PAR = 0.005


class Explainer:
    """Holds the words that all candidates of one request share."""

    def __init__(
        self, group: str, material: str, market: Sequence[Sequence[float]], measures: Sequence[int]
    ) -> None:
        self._scopes = ("", f" in {group}", f" of {material}")
        self._market_level = 1 if group else 2 if material else 0
        self._measures = [measure for measure in measures if market[measure][Sum.LINES] > 0]
        self._averages = {
            measure: percent(1 - market[measure][Sum.MISSES] / market[measure][Sum.LINES])
            for measure in self._measures
        }

    def explain(self, record: Record) -> list[str]:
        reasons = [self._measure(record, measure) for measure in self._measures]
        for level in (1, 2):
            if len(self._scopes[level]) > len(" in ") and not record[level][Measure.ANY][Sum.LINES]:
                reasons.append(f"No lines{self._scopes[level]} so far; its other lines stand in.")
                break
        return reasons

    def _measure(self, record: Record, measure: int) -> str:
        title = _TITLES[measure]
        level = next((level for level in (2, 1, 0) if record[level][measure][Sum.LINES] >= 1), None)
        if level is None:
            return f"{title}: no data for this supplier, so the average of all stands in."
        sums, whole = record[level][measure], record[0][measure]
        if measure == Measure.PRICE_LEVEL:
            return f"{title}: {_premium(sums)} over {count(sums[Sum.LINES], 'line')}{self._scopes[level]}."
        weight, _, recent_misses, lines, misses, deviation = sums
        share = 1 - misses / lines
        text = (
            f"{title}: {lines - misses:,.0f} of {count(lines, 'line')}{self._scopes[level]} "
            f"{_MET[measure]} ({percent(share)}; all suppliers"
            f"{self._scopes[self._market_level]} {self._averages[measure]})"
        )
        if misses > 0:
            size = deviation / misses
            amount = count(size, "day") if measure == Measure.DELIVERY else percent(size)
            others = "The other" if misses == 1 else "On average the others"
            verb = (
                ""
                if measure in (Measure.DELIVERY, Measure.QUALITY)
                else "was "
                if misses == 1
                else "were "
            )
            text += f". {others} {verb}{_MISSED[measure].format(amount)}"
        if weight > 0 and abs(1 - recent_misses / weight - share) >= _NOTABLE_CHANGE:
            text += f". With recent orders counting more, the share is {percent(1 - recent_misses / weight)}"
        if whole[Sum.LINES] > lines:
            overall = percent(1 - whole[Sum.MISSES] / whole[Sum.LINES])
            text += f". Over all its {whole[Sum.LINES]:,.0f} lines it is {overall}"
        return f"{text}."


def _premium(sums: Sequence[float]) -> str:
    premium = sums[Sum.DEVIATION] / max(sums[Sum.WEIGHT], 1e-12)
    side = "above" if premium > 0 else "below"
    gap = "level with" if abs(premium) < _AT_PAR else f"{percent(abs(premium))} {side}"
    return f"{gap} other suppliers of the same material,"
