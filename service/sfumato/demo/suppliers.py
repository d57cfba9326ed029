"""Simulated purchase orders from suppliers whose quality is known. No company in them is real."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

Columns = dict[str, NDArray[Any]]
Target = TypeVar("Target", bound=Path | IO[bytes])

GROUPS = ("Fasteners", "Bearings", "Packaging")
TODAY = np.datetime64("2025-12-31")
_DAY = np.timedelta64(1, "D")
_DAYS = 3 * 365
_IMPORTANCE = np.array([0.35, 0.15, 0.3, 0.2])


@dataclass(frozen=True)
class Simulation:
    lines: Columns
    quality: dict[str, float]
    """Each supplier's true quality: higher is better."""


def simulate(lines: int, suppliers: int, materials: int = 12, seed: int = 0) -> Simulation:
    """Each supplier has a hidden trait for delivery, quantity, quality and price. The four go
    together, but not exactly. Sea freight and large orders are late more often."""
    random = np.random.default_rng(seed)
    traits = 0.8 * random.normal(size=(suppliers, 1)) + 0.6 * random.normal(size=(suppliers, 4))
    popularity = random.lognormal(0, 0.5, suppliers)
    supplier = random.choice(suppliers, lines, p=popularity / popularity.sum())
    delivery, quantity, quality, price = traits[supplier].T

    def happens(log_odds: NDArray[np.float64]) -> NDArray[np.bool_]:
        return random.logistic(size=lines) < log_odds

    material = random.integers(materials, size=lines)
    by_sea = random.random(lines) < 0.3
    size = random.normal(size=lines)
    ordered = 10 * np.ceil(40 * np.exp(0.7 * size)).astype(int)
    ordered_on = TODAY - np.sort(random.integers(_DAYS, size=lines))[::-1] * _DAY
    due_on = ordered_on + random.integers(14, 45, lines) * _DAY
    is_late = happens(-2 - delivery + 1.2 * by_sea + 0.4 * size)
    delay = np.where(is_late, random.geometric(1 / 7, lines), -random.integers(3, size=lines))
    shortfall = happens(-2.5 - quantity) * random.uniform(0.05, 0.3, lines)
    received = np.round(ordered * (1 - shortfall))
    rejected = np.ceil(received * happens(-2.5 - quality) * random.uniform(0.02, 0.2, lines))
    list_price = random.lognormal(2, 0.7, materials)[material]
    unit_price = (list_price * np.exp(-0.05 * price + random.normal(0, 0.02, lines))).round(2)
    invoiced = unit_price * (1 + happens(-3 - price) * random.uniform(0.02, 0.1, lines))
    is_open = due_on + delay * _DAY > TODAY
    names = np.array([f"Supplier {index + 1:02}" for index in range(suppliers)], object)
    columns = {
        "order_id": 4_500_000_000 + np.arange(lines),
        "item": np.full(lines, 10),
        "supplier": names[supplier],
        "material_group": np.array(GROUPS, object)[material % len(GROUPS)],
        "material": np.array([f"M-{100 + index}" for index in range(materials)], object)[material],
        "order_date": ordered_on,
        "due_date": due_on,
        "delivery_date": np.where(is_open, np.datetime64("NaT", "D"), due_on + delay * _DAY),
        "ordered_quantity": ordered,
        "received_quantity": np.where(is_open, np.nan, received),
        "rejected_quantity": np.where(is_open, np.nan, rejected),
        "unit": np.full(lines, "PC", object),
        "unit_price": unit_price,
        "invoiced_price": np.where(is_open, np.nan, invoiced.round(2)),
        "currency": np.full(lines, "EUR", object),
        "shipping": np.array(["road", "sea"], object)[by_sea.astype(int)],
    }
    return Simulation(columns, dict(zip(names, (traits @ _IMPORTANCE).tolist(), strict=True)))


def write_csv(columns: Columns, target: Target) -> Target:
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    csv.write_csv(table, target, csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return target
