"""How a line's price compares with what other suppliers asked for the same thing."""

import numpy as np

from sfumato_models.suppliers.arrays import (
    Numbers,
    divide,
    first_known,
    group_ids,
    max_by,
    mean_by,
    sum_by,
)
from sfumato_models.suppliers.lines import OrderLines

# Prices drift, so the comparison is with the shortest period in which a rival has a price.
_PERIODS_IN_DAYS = (91, 365, 1095)


def price_premium(lines: OrderLines, age: Numbers) -> Numbers:
    """0.1 is 10% above the geometric mean of the other suppliers, each of whom counts once.

    The price is the one invoiced, where there is one. It is compared only within one material,
    unit and currency.
    """
    paid = np.log(first_known(lines.invoiced, lines.price))
    goods = group_ids(lines.material.codes, lines.unit.codes, lines.currency.codes)
    priced = np.flatnonzero(~np.isnan(paid) & (lines.material.codes > 0))
    gap = np.full(len(lines), np.nan)
    for days in _PERIODS_IN_DAYS:
        market = group_ids(goods[priced], (age[priced] // days).astype(np.int64))
        offer = group_ids(market, lines.supplier.codes[priced])
        asked = mean_by(offer, paid[priced])
        market_of_offer = max_by(offer, market.astype(float), len(asked)).astype(np.int64)
        total, count = sum_by(market_of_offer, asked), np.bincount(market_of_offer)
        rivals = divide(total[market] - asked[offer], count[market] - 1.0)
        gap[priced] = first_known(gap[priced], paid[priced] - rivals)
    return np.asarray(np.expm1(gap))
