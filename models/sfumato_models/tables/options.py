"""The options of the tasks that learn from a table's rows. It imports nothing heavy."""

from typing import Literal

from pydantic import Field

from sfumato_models.dataset import DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.task import ColumnName, TaskOptions

ColumnType = Literal["number", "category", "date", "text"]


class PreparationOptions(TaskOptions):
    ignore: list[ColumnName] = Field([], description="Columns that the model must not use.")
    keep: list[ColumnName] = Field(
        [], description="Columns to use even if they look like ids or give the target away."
    )
    types: dict[str, ColumnType] = Field(
        {}, description="A column's type, where the detected one is wrong."
    )


def check_table(summary: DatasetSummary, options: PreparationOptions) -> None:
    if summary.kind != "tables":
        raise InputError(f"This task trains on a table, and the dataset holds {summary.kind}.")
    ignored = {find_name(name, summary.columns) for name in options.ignore}
    for name in options.keep:
        if find_name(name, summary.columns) in ignored:
            raise InputError(f"{name!r} is in both `ignore` and `keep`.")
    for name in options.types:
        find_name(name, summary.columns)
