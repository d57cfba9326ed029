"""Small purchase histories, written out in the tests, and the models trained on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp
from textwrap import dedent
from typing import Any

from sfumato_models.dataset import Upload
from sfumato_models.inputs.file import InputFile
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.suppliers.order import Order
from sfumato_models.suppliers.ranker import SupplierRanker
from sfumato_models.suppliers.ranking import RankedSupplier
from sfumato_models.suppliers.rated_lines import RatedLine
from sfumato_models.suppliers.task import TASK
from sfumato_models.task import Trained, TrainingContext

EXAMPLE = Path(__file__).parent.parent / "examples" / "suppliers" / "simulated-orders.csv"
DELIVERIES = "supplier,material_group,material,order_date,due_date,delivery_date\n"


@dataclass(frozen=True)
class Result:
    trained: Trained
    model: SupplierRanker

    @property
    def report(self) -> Mapping[str, Any]:
        return self.trained.report

    @property
    def lines(self) -> list[RatedLine]:
        """By order, item and due date."""
        lines, _ = self.model.lines()
        return sorted(lines, key=lambda line: (line.order_id, line.item, str(line.due_date)))

    def column(self, name: str) -> list[Any]:
        return [getattr(line, name) for line in self.lines]

    def set_aside(self, table: str = "order lines") -> dict[str, int]:
        [account] = [entry for entry in self.report["input"]["tables"] if entry["table"] == table]
        return {entry["reason"]: entry["rows"] for entry in account["set_aside"]}

    def ranked(self, order: Order | None = None, **arguments: Any) -> dict[str, RankedSupplier]:
        ranking = self.model.rank(order or Order(), **arguments)
        return {entry.supplier: entry for entry in ranking.suppliers}


def train(folder: Path, *tables: str | Path, **options: Any) -> Result:
    texts = [table.read_text() if isinstance(table, Path) else dedent(table) for table in tables]
    dataset = [
        Upload(InputFile.from_bytes(f"table-{number}.csv", text.strip().encode()))
        for number, text in enumerate(texts, 1)
    ]
    context = TrainingContext(
        output_dir=Path(mkdtemp(dir=folder)),
        cache_dir=folder,
        device="cpu",
        pretrained=lambda name: {},
        progress=lambda share, message: None,
    )
    trained = TASK.train(dataset, SupplierOptions(**options), context)
    return Result(trained, SupplierRanker(trained.files, "cpu"))


def deliveries(
    supplier: str, delays: list[int], group: str = "Bolts", material: str = "M1", end: int = 0
) -> str:
    """Weekly rows for DELIVERIES, oldest first. The last is due `end` weeks before 2025-06-01."""
    rows = []
    for weeks, delay in enumerate(reversed(delays), end):
        due = date(2025, 6, 1) - timedelta(weeks=weeks)
        ordered, delivered = due - timedelta(days=20), due + timedelta(days=delay)
        rows.append(f"{supplier},{group},{material},{ordered},{due},{delivered}\n")
    return "".join(reversed(rows))
