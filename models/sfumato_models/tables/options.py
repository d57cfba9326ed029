"""The options of the tasks that learn from a table's rows. It imports nothing heavy."""

from typing import Literal

from pydantic import Field

from sfumato_models.dataset import DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.task import ColumnName, TaskOptions
from sfumato_models.training.options import SearchOptions

FEWEST_ROWS = 10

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


class RegressionOptions(PreparationOptions, SearchOptions):
    target: ColumnName = Field(description="The column to predict.")
    group_by: ColumnName | None = Field(
        None, description="Report the metrics of each group of this column, which may be ignored."
    )
    date_column: ColumnName | None = Field(
        None, description="Test on the latest rows by this column, not on a random part."
    )
    split_by: ColumnName | None = Field(
        None,
        description="Keep the rows that share a value here, such as one customer's, on one side of "
        "each split. The model does not use the column.",
    )
    time_budget_s: float = Field(
        600, ge=1, le=86_400, description="Stop searching and fitting after about this long."
    )


class ClassificationOptions(RegressionOptions):
    positive: str | None = Field(
        None,
        description="The class that gains and influencers are about. By default `yes`, or the "
        "rarest.",
        coerce_numbers_to_str=True,
    )
    min_class_size: int = Field(3, ge=3, description="Classes with fewer rows are set aside.")


def check_prediction(summary: DatasetSummary, options: RegressionOptions) -> None:
    check_table(summary, options)
    target = find_name(options.target, summary.columns)
    if any(find_name(name, summary.columns) == target for name in options.ignore):
        raise InputError(f"{target!r} is the target, so it cannot be in `ignore`.")
    for name in filter(None, (options.group_by, options.date_column)):
        find_name(name, summary.columns)
    if options.split_by and find_name(options.split_by, summary.columns) == target:
        raise InputError(f"{target!r} is the target, so it cannot be `split_by`.")
    if options.split_by and options.date_column:
        raise InputError("`split_by` and `date_column` each choose the test rows. Give only one.")
    if summary.rows < FEWEST_ROWS:
        raise InputError(
            f"Training needs {FEWEST_ROWS} or more rows, and there are {summary.rows}."
        )
