"""The demo's simulated purchase orders, as a file and as SAP's tables.

`python examples/suppliers/simulate.py` writes simulated-orders.csv beside this file.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato.demo.suppliers import Columns, simulate, write_csv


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


def _sap_dates(dates: NDArray[np.datetime64]) -> NDArray[Any]:
    distinct, places = np.unique(dates, return_inverse=True)
    return np.array([str(date).replace("-", "") for date in distinct], object)[places]


if __name__ == "__main__":
    example = simulate(lines=600, suppliers=8)
    write_csv(example.lines, Path(__file__).with_name("simulated-orders.csv"))
