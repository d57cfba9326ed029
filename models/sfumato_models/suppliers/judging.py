"""Each order line against its promises: how far off it was, and the score that earns."""

from dataclasses import dataclass

import numpy as np

from sfumato_models.suppliers.arrays import (
    Mask,
    Numbers,
    divide,
    first_known,
    group_ids,
)
from sfumato_models.suppliers.lines import OrderLines
from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.options import Tolerances
from sfumato_models.suppliers.prices import price_premium

# A late line starts at half marks. The other scores fall from 1 as the tolerance is passed.
_LATE_SCORE = 0.5
_NO_MARKS_BEYOND = {
    Measure.DELIVERY: 30,
    Measure.QUANTITY: 0.2,
    Measure.QUALITY: 0.1,
    Measure.INVOICE: 0.1,
}
# The going price earns 0.85; 10% less earns 0.94, and 10% more 0.69.
_GOING_PRICE_SCORE = 0.85
_PRICE_STEEPNESS = 10
_LARGEST_DEVIATION = 1e5
_ROUNDING = 1e-9


@dataclass(frozen=True, slots=True)
class Judged:
    """Matrices have a row for each line and a column for each measure up to INVOICE."""

    deviations: Numbers
    scores: Numbers
    misses: Mask
    is_pending: Mask
    """Open and not yet due, so nothing is known about it."""
    age: Numbers
    """Days before today."""
    share_of_order: Numbers
    """Lines of one order that are due together share their fate, and count as one."""

    @property
    def is_judged(self) -> Mask:
        return np.asarray(~np.isnan(self.scores).all(axis=1))


def judge(lines: OrderLines, today: float, tolerances: Tolerances) -> Judged:
    is_overdue = lines.due_on + tolerances.late_days < today
    is_short = lines.received < lines.ordered * (1 - lines.under_tolerance)
    has_time_left = (lines.due_on + tolerances.late_days >= today) & ~lines.is_closed
    is_waiting = (lines.is_open & ~is_overdue) | (is_short & has_time_left)
    is_undelivered = lines.is_open & ~(lines.received > 0)
    is_pending = is_undelivered & ~is_overdue

    days_late = np.where(lines.is_open, today, lines.received_on) - lines.due_on
    inspected = np.where(is_undelivered, np.nan, first_known(lines.received, lines.ordered))
    deviations = np.column_stack(
        [
            np.where(is_waiting, np.nan, days_late),
            np.where(
                is_waiting | is_undelivered, np.nan, divide(lines.received, lines.ordered) - 1
            ),
            divide(lines.rejected, np.maximum(inspected, lines.rejected)),
            price_premium(lines, _age(today, lines.ordered_on, lines.due_on, lines.received_on)),
            divide(lines.invoiced, lines.price) - 1,
        ]
    ).clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION)
    deviations[is_pending] = np.nan
    excess = _beyond_tolerance(deviations, lines, tolerances)
    return Judged(
        deviations=deviations,
        scores=_scores(deviations, excess),
        misses=excess > _ROUNDING,
        is_pending=is_pending,
        age=_age(today, lines.due_on, lines.received_on, lines.ordered_on),
        share_of_order=_share_of_order(lines),
    )


def _age(today: float, *days: Numbers) -> Numbers:
    """A line without any date is taken to be of middling age."""
    age = (today - first_known(*days)).clip(min=0)
    return first_known(age, 0.0 if np.isnan(age).all() else float(np.nanmedian(age)))


def _beyond_tolerance(deviations: Numbers, lines: OrderLines, tolerances: Tolerances) -> Numbers:
    days, quantity, rejected, premium, invoice = deviations.T
    early_days = np.inf if tolerances.early_days is None else tolerances.early_days
    return np.column_stack(
        [
            np.maximum(days - tolerances.late_days, -days - early_days),
            np.maximum(quantity - lines.over_tolerance, -quantity - lines.under_tolerance),
            rejected - tolerances.rejected,
            premium - tolerances.price,
            invoice - tolerances.invoice,
        ]
    )


def _scores(deviations: Numbers, excess: Numbers) -> Numbers:
    scores = np.empty_like(excess)
    for measure, limit in _NO_MARKS_BEYOND.items():
        scores[:, measure] = (1 - excess[:, measure] / limit).clip(0, 1)
    scores[excess[:, Measure.DELIVERY] > 0, Measure.DELIVERY] *= _LATE_SCORE
    odds = (1 + deviations[:, Measure.PRICE_LEVEL]) ** _PRICE_STEEPNESS
    scores[:, Measure.PRICE_LEVEL] = 1 / (1 + odds * (1 / _GOING_PRICE_SCORE - 1))
    return scores


def _share_of_order(lines: OrderLines) -> Numbers:
    occasion = group_ids(lines.supplier.codes, lines.order_id.codes, lines.due_on)
    return np.where(lines.order_id.codes > 0, 1 / np.bincount(occasion)[occasion], 1.0)
