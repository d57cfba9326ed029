"""How sustainable each supplier's business with the buyer looks. It is not a credit rating."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np

from sfumato_models.files import ModelFiles
from sfumato_models.suppliers.arrays import Codes, Numbers
from sfumato_models.suppliers.stored import HEALTH, StoredArrays, write_arrays
from sfumato_models.suppliers.words import count

COMPONENTS = ("trend", "regularity", "spread", "reliability")
PERIODS = 8

Trend = Literal["growing", "stable", "declining", "inactive"]
TRENDS: tuple[Trend, ...] = ("growing", "stable", "declining", "inactive")


@dataclass(frozen=True, slots=True)
class SupplierHealth:
    supplier: str
    supplier_name: str | None
    score: float
    trend: Trend
    components: dict[str, float]
    reasons: list[str]


@dataclass(frozen=True, slots=True)
class Health:
    """A row for each supplier. Scores run from 0 to 1, and a component without data is NaN."""

    score: Numbers
    components: Numbers
    trend: Codes
    facts: Numbers
    """Orders in the latest window and in the one before, the change in volume, periods with an
    order, days since the last order, materials, and the largest material's share."""

    def save(self, folder: Path) -> None:
        write_arrays(folder / HEALTH, {name: getattr(self, name) for name in self.__slots__})

    @classmethod
    def load(cls, files: ModelFiles, suppliers: int) -> Self:
        arrays = StoredArrays(files, HEALTH)
        return cls(
            score=arrays.numbers("score", suppliers),
            components=arrays.numbers(
                "components", suppliers, len(COMPONENTS), may_be_unknown=True
            ),
            trend=arrays.codes("trend", suppliers, below=len(TRENDS)),
            facts=arrays.numbers("facts", suppliers, 7),
        )

    def of(self, code: int, supplier: str, name: str, window_days: float) -> SupplierHealth:
        components = {
            component: round(100 * value, 1)
            for component, value in zip(COMPONENTS, self.components[code].tolist(), strict=True)
            if not np.isnan(value)
        }
        return SupplierHealth(
            supplier=supplier,
            supplier_name=name or None,
            score=round(100 * float(self.score[code]), 1),
            trend=TRENDS[self.trend[code]],
            components=components,
            reasons=_reasons(self.facts[code].tolist(), components, window_days),
        )


def _reasons(facts: Sequence[float], components: dict[str, float], days: float) -> list[str]:
    recent, earlier, change, periods, idle_days, materials, largest = facts
    trend = f"Trend: {count(recent, 'order')} in the last {days:.0f} days"
    trend += f", {earlier:,.0f} in the {days:.0f} before"
    if recent and earlier:
        trend += f"; their volume is {'up' if change >= 0 else 'down'} {abs(change):.0%}"
    reasons = [
        f"{trend}.",
        f"Regularity: orders in {periods:.0f} of the last {PERIODS} periods of "
        f"{2 * days / PERIODS:.0f} days; the latest {count(idle_days, 'day')} ago.",
    ]
    if "spread" not in components:
        reasons.append("Spread is left out: the data names no material or group.")
    elif materials:
        reasons.append(
            f"Spread: {count(materials, 'kind')} of goods, the largest {largest:.0%} by volume."
        )
    else:
        reasons.append(f"Spread: no orders in the last {2 * days:.0f} days.")
    if "reliability" in components:
        reasons.append(
            f"Reliability: {components['reliability']:.0f} of 100 on delivery, quantity and "
            "quality, as far as there is data."
        )
    else:
        reasons.append("Reliability is left out: no data on delivery, quantity or quality.")
    return reasons
