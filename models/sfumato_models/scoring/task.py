"""The batch-scoring job. The server imports this, so it stays light."""

from typing import Literal

from pydantic import Field

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.task import ColumnName, Result, ResultTask, TaskOptions, TrainingContext


class ScoringOptions(TaskOptions):
    format: Literal["csv", "parquet"] = Field("csv", description="Of the result.")
    keep: list[ColumnName] | None = Field(
        None, description="The dataset's columns to copy to the result. By default, all."
    )
    top_k: int = Field(
        1, ge=1, le=20, description="Answers a row, for image, text and ticket models."
    )
    text: ColumnName | None = Field(
        None, description="The column that a text model reads. By default, the one named `text`."
    )
    version: int | None = Field(None, description="Set at submission: the model's version.")


def _check(summary: DatasetSummary, options: ScoringOptions) -> None:
    if len(summary.tables) > 1:
        files = " and ".join(table.files[0] for table in summary.tables[:2])
        raise InputError(f"Batch scoring takes one table, but {files} have different columns.")
    named = [*(options.keep or ()), *([options.text] if options.text else ())]
    if named and summary.kind != "tables":
        raise InputError(f"`keep` and `text` name columns, but the dataset holds {summary.kind}.")
    for name in named:
        find_name(name, summary.columns)


def _run(dataset: Dataset, options: ScoringOptions, context: TrainingContext) -> Result:
    from sfumato_models.scoring.job import score_dataset

    return score_dataset(dataset, options, context)


TASK = ResultTask(ScoringOptions, _check, _run)
