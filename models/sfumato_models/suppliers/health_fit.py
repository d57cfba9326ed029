"""The formula of the health score."""

import numpy as np

from sfumato_models.suppliers.arrays import (
    Codes,
    Numbers,
    divide,
    first_known,
    group_ids,
    max_by,
    mean_by,
    pair,
    second_of,
    sum_by,
)
from sfumato_models.suppliers.health import PERIODS, TRENDS, Health
from sfumato_models.suppliers.lines import OrderLines

_WEIGHTS = np.array([0.3, 0.3, 0.15, 0.25])
_LONGEST_WINDOW_DAYS, _SHORTEST_WINDOW_DAYS = 365, 4
_LARGEST_VOLUME = 5
_PRIOR_ORDERS = 2
_STEADY_SCORE = 0.75
_CLEAR_RATIO, _CLEAR_DEVIATIONS = 1.25, 1.5


def assess(
    lines: OrderLines, share_of_order: Numbers, reliability: Numbers, today: float
) -> tuple[Health, float] | None:
    """Also gives the length of the two windows that are compared. None without dates."""
    idle = (today - first_known(lines.ordered_on, lines.due_on, lines.received_on)).clip(min=0)
    dated = ~np.isnan(idle) & ~lines.is_return
    if not dated.any():
        return None
    size = len(reliability)
    window = float(
        np.clip((idle[dated].max() + 2) // 2, _SHORTEST_WINDOW_DAYS, _LONGEST_WINDOW_DAYS)
    )
    last_order = first_known(
        -max_by(lines.supplier.codes[dated], -idle[dated], size), idle[dated].max()
    )
    rows = dated & (idle < 2 * window)
    supplier, age, orders = lines.supplier.codes[rows], idle[rows], share_of_order[rows]
    volume = _volume(lines)[rows]
    volume *= sum_by(supplier, orders)[supplier] / sum_by(supplier, volume)[supplier]

    def by_window(values: Numbers) -> tuple[Numbers, Numbers]:
        return sum_by(supplier, values * (age < window), size), sum_by(
            supplier, values * (age >= window), size
        )

    recent, earlier = by_window(volume)
    ratio = np.where(recent > 0, recent + _PRIOR_ORDERS, 0) / (earlier + _PRIOR_ORDERS)
    odds = ratio**2 * _STEADY_SCORE / (1 - _STEADY_SCORE)
    is_active = np.zeros((size, PERIODS), bool)
    is_active[supplier, (age * PERIODS // (2 * window)).astype(int)] = True
    goods = group_ids(lines.group.codes, lines.material.codes)
    spread, kinds, largest = _spread(supplier, goods[rows], volume, size)
    names_goods = lines.group.codes.any() or lines.material.codes.any()
    components = np.column_stack(
        [
            odds / (1 + odds),
            np.average(is_active, axis=1, weights=np.arange(PERIODS, 0, -1)),
            spread if names_goods else np.full(size, np.nan),
            reliability,
        ]
    )
    change = np.nan_to_num(divide(recent, earlier) - 1)
    health = Health(
        score=np.nan_to_num(components) @ _WEIGHTS / (~np.isnan(components) @ _WEIGHTS),
        components=components,
        trend=_trend(recent, earlier, ratio),
        facts=np.column_stack(
            [*by_window(orders), change, is_active.sum(axis=1), last_order, kinds, largest]
        ).round(4),
    )
    return health, window


def _volume(lines: OrderLines) -> Numbers:
    """A line's value, or else its quantity, relative to the supplier's comparable lines."""

    def relative(amounts: Numbers, measured_in: Codes) -> Numbers:
        alike = group_ids(lines.supplier.codes, measured_in)
        return divide(amounts, mean_by(alike, amounts)[alike])

    by_value = relative(lines.ordered * lines.price, lines.currency.codes)
    by_quantity = relative(lines.ordered, lines.unit.codes)
    return first_known(by_value, by_quantity, 1.0).clip(0.01, _LARGEST_VOLUME)


def _spread(supplier: Codes, goods: Codes, volume: Numbers, size: int) -> tuple[Numbers, ...]:
    """One less the Herfindahl index, the kinds of goods, and the largest one's share."""
    keys, cells = np.unique(pair(goods, supplier), return_inverse=True)
    owner = second_of(keys)
    shares = sum_by(cells, volume) / sum_by(supplier, volume, size)[owner]
    kinds = np.bincount(owner, minlength=size).astype(float)
    spread = np.where(kinds > 0, 1 - sum_by(owner, shares**2, size), 0).clip(min=0)
    return spread, kinds, np.nan_to_num(max_by(owner, shares, size))


def _trend(recent: Numbers, earlier: Numbers, ratio: Numbers) -> Codes:
    """A change is called one only when it is larger than chance would make it."""
    is_clear = np.abs(recent - earlier) > _CLEAR_DEVIATIONS * np.sqrt(recent + earlier)
    cases = {
        "inactive": recent + earlier == 0,
        "declining": (recent == 0) | (is_clear & (ratio < 1 / _CLEAR_RATIO)),
        "growing": is_clear & (ratio > _CLEAR_RATIO),
    }
    codes = [index for name in cases for index, trend in enumerate(TRENDS) if trend == name]
    return np.select(list(cases.values()), codes, TRENDS.index("stable"))
