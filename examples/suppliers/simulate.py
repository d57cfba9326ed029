"""Simulated purchase orders from suppliers whose quality is known. No company in them is real.

`python examples/suppliers/simulate.py` writes simulated-orders.csv beside this file.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

Columns = dict[str, NDArray[Any]]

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


def as_extracts(lines: Columns) -> dict[str, Columns]:
    """The same orders as SAP's tables EKKO, EKPO, EKET and EKBE."""
    arrived = ~np.isnat(lines["delivery_date"])
    order, item = lines["order_id"], lines["item"]

    def postings(
        rows: NDArray[np.bool_], event: int, movement: str, sign: str, quantity: str, price: str
    ) -> Columns:
        size = int(rows.sum())
        return {
            "EBELN": order[rows],
            "EBELP": item[rows],
            "VGABE": np.full(size, event),
            "BWART": np.full(size, movement, object),
            "BUDAT": _sap_dates(lines["delivery_date"][rows]),
            "MENGE": lines[quantity][rows],
            "WRBTR": (lines[quantity] * lines[price])[rows].round(2),
            "SHKZG": np.full(size, sign, object),
        }

    history = [
        postings(arrived, 1, "101", "S", "received_quantity", "unit_price"),
        postings(lines["rejected_quantity"] > 0, 1, "122", "H", "rejected_quantity", "unit_price"),
        postings(arrived, 2, "", "S", "received_quantity", "invoiced_price"),
    ]
    ekbe = {field: np.concatenate([part[field] for part in history]) for field in history[0]}
    return {
        "EKKO": {
            "EBELN": order,
            "LIFNR": lines["supplier"],
            "BEDAT": _sap_dates(lines["order_date"]),
            "WAERS": lines["currency"],
            "shipping": lines["shipping"],
        },
        "EKPO": {
            "EBELN": order,
            "EBELP": item,
            "MATNR": lines["material"],
            "MATKL": lines["material_group"],
            "MENGE": lines["ordered_quantity"],
            "MEINS": lines["unit"],
            "NETPR": (100 * lines["unit_price"]).round(2),
            "PEINH": np.full(len(order), 100),
            "ELIKZ": np.array(["", "X"], object)[arrived.astype(int)],
        },
        "EKET": {
            "EBELN": order,
            "EBELP": item,
            "ETENR": np.ones(len(order), int),
            "EINDT": _sap_dates(lines["due_date"]),
            "MENGE": lines["ordered_quantity"],
        },
        "EKBE": ekbe | {"BELNR": 5_000_000_000 + np.arange(len(ekbe["EBELN"]))},
    }


def write_csv(columns: Columns, path: Path) -> Path:
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    csv.write_csv(table, path, csv.WriteOptions(quoting_style="none", quoting_header="none"))
    return path


def _sap_dates(dates: NDArray[np.datetime64]) -> NDArray[Any]:
    distinct, places = np.unique(dates, return_inverse=True)
    return np.array([str(date).replace("-", "") for date in distinct], object)[places]


if __name__ == "__main__":
    example = simulate(lines=600, suppliers=8)
    write_csv(example.lines, Path(__file__).with_name("simulated-orders.csv"))
