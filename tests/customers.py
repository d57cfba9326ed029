"""A simulated table of customers in three segments, with the traps that real ones have."""

import numpy as np

SEGMENTS = 3
CURRENCIES = {"Germany": "EUR", "Japan": "JPY", "Brazil": "BRL", "India": "INR"}


def customers(count, seed=0):
    """Rows, and each one's segment. Country and height have nothing to do with the segments."""
    random = np.random.default_rng(seed)
    segments = random.choice(SEGMENTS, count, p=[0.5, 0.3, 0.2])
    countries = random.choice(list(CURRENCIES), count)
    orders = random.poisson(np.array([3, 14, 45])[segments]) + 1
    baskets = random.lognormal(np.array([3, 5, 7])[segments], 0.3).round(2)
    channels = np.where(random.random(count) < 0.85, segments, random.choice(SEGMENTS, count))
    columns = {
        "customer_id": np.arange(count) + 70_001,
        "age": random.normal(np.array([26, 62, 43])[segments], 3).round().astype(int),
        "orders": orders,
        "basket": baskets,
        "revenue": (orders * baskets).round(2),
        "channel": np.array(["app", "shop", "agent"])[channels],
        "country": countries,
        "currency": np.array([CURRENCIES[country] for country in countries]),
        "height": random.normal(172, 9, count).round(1),
        "since": (np.datetime64("2020-01-01") + random.integers(0, 1500, count)).astype(str),
    }
    cells = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells], segments
