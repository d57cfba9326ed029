"""The task that data and flags make obvious, or else an error that says what to pass."""

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any

from sfumato.cli.exits import UsageError
from sfumato_models.inputs.column_names import find_name, list_names

if TYPE_CHECKING:
    from sfumato.client import Client
    from sfumato.client.shapes import Column, Dataset, Version

Options = dict[str, Any]

_MOST_CLASSES_AMONG_NUMBERS = 20
_WORDS_IN_PROSE = 5


def choose(
    client: "Client", dataset: "Dataset", latest: "Version | None", task: str | None, given: Options
) -> tuple[str, Options]:
    """`latest` is the model's newest version. Unless columns are named anew, it is the pattern."""
    if latest and latest["source"] == "trained" and task in (None, latest["task"]):
        task = latest["task"]
        if given.keys().isdisjoint(("target", "inputs", "outputs")):
            return task, _merged(latest["options"], given)
    task = task or _obvious_task(client, dataset, given)
    return task, _in_the_words_of(task, given)


def _merged(earlier: Options, given: Options) -> Options:
    def merge(name: str, value: object) -> object:
        before = earlier.get(name)
        return before | value if isinstance(before, dict) and isinstance(value, dict) else value

    return earlier | {name: merge(name, value) for name, value in given.items()}


def _in_the_words_of(task: str, given: Options) -> Options:
    """To a user, a ticket's output is a target too."""
    if not task.startswith("ticket-") or "target" not in given:
        return given
    others = {name: value for name, value in given.items() if name != "target"}
    return others | {"outputs": [given["target"], *given.get("outputs", [])]}


def _obvious_task(client: "Client", dataset: "Dataset", given: Options) -> str:
    if dataset["kind"] != "tables":
        return "image-classification" if dataset["kind"] == "images" else "text-classification"
    if "inputs" in given or "outputs" in given:
        return "ticket-classification"
    if "target" in given:
        return _task_for_target(client, dataset, str(given["target"]))
    if "columns" in given or _names_suppliers(dataset):
        return "supplier-ranking"
    error = UsageError(f"Say what to learn. The columns are {list_names(dataset['columns'])}.")
    error.add_note("  --target COLUMN                    predict it from the other columns")
    error.add_note("  --input COLUMN --output COLUMN     classify tickets or texts; repeat either")
    error.add_note(
        "  --task table-clustering            or table-outliers; `sfumato tasks` has all"
    )
    raise error


def _task_for_target(client: "Client", dataset: "Dataset", name: str) -> str:
    columns = {one["name"]: one for table in dataset["tables"] for one in table["columns"]}
    target = columns.pop(find_name(name, columns))
    if prose := _prose_columns(client, dataset, list(columns.values())):
        table_task = "table-regression" if target["type"] == "number" else "table-classification"
        raise UsageError(
            f"The table is mostly text: {list_names(prose)}. To classify by meaning, name with "
            f"--input each text that a new row will have. To use all, pass --task {table_task}."
        )
    filled = dataset["rows"] - target["empty"]
    if target["type"] != "number" or target["distinct"] <= 2:
        return "table-classification"
    if target["distinct"] > min(_MOST_CLASSES_AMONG_NUMBERS, filled / 2):
        return "table-regression"
    raise UsageError(
        f"{target['name']!r} holds {target['distinct']} different numbers. If they name classes, "
        "pass --task table-classification, and if they are amounts, --task table-regression."
    )


def _prose_columns(client: "Client", dataset: "Dataset", columns: Sequence["Column"]) -> list[str]:
    """Those that hold sentences, in a table that has few other columns to learn from."""
    texts = [column["name"] for column in columns if column["type"] == "text"]
    if 2 * len(texts) < len(columns):
        return []
    rows = [item["cells"] for item in client.datasets.preview(dataset["name"])]
    words = {name: [len(row.get(name, "").split()) for row in rows] or [0] for name in texts}
    prose = [name for name in texts if fmean(words[name]) >= _WORDS_IN_PROSE]
    return prose if 4 * len(prose) >= len(columns) else []


def _names_suppliers(dataset: "Dataset") -> bool:
    from sfumato_models.suppliers.options import SupplierOptions
    from sfumato_models.suppliers.roles import columns_by_role

    return "supplier" in columns_by_role(dataset["columns"], SupplierOptions())
