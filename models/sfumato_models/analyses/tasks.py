"""The analyses as jobs. It imports nothing heavy."""

from functools import partial
from pkgutil import resolve_name
from typing import Literal

from pydantic import BaseModel, Field

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.series.limits import MAX_HORIZON
from sfumato_models.tables.options import ClassificationOptions, check_prediction
from sfumato_models.task import ColumnName, Result, ResultTask, TaskOptions, TrainingContext

MAX_OUTLIERS = 10_000

Markers = dict[str, str]
"""By column, a value that stands for none."""


class TargetOptions(ClassificationOptions):
    """The target's values decide between classification and regression."""

    missing: Markers = Field({})


class OutlierOptions(TargetOptions):
    outliers: int = Field(1000, ge=1, le=MAX_OUTLIERS, description="The most to list.")
    reasons: int = Field(3, ge=0, description="The most for each.")


class ForecastOptions(TaskOptions):
    target: ColumnName
    date_column: ColumnName
    horizon: int = Field(ge=1, le=MAX_HORIZON)
    after: str | None = Field(None, description="Learn up to this date, and forecast what follows.")
    aggregate: Literal["sum", "mean"] | None = None
    missing: Markers = Field({})


def _check_forecast(summary: DatasetSummary, options: ForecastOptions) -> None:
    names = {find_name(name, summary.columns) for name in (options.target, options.date_column)}
    if len(names) == 1:
        raise InputError("The target and the dates must be two different columns.")


def _run(
    function: str,
    dataset: Dataset,
    options: TargetOptions | ForecastOptions,
    context: TrainingContext,
) -> Result:
    from sfumato_models.analyses.blanks import without_markers
    from sfumato_models.inputs.tables import read_table

    table = without_markers(read_table(dataset), options.missing)
    analyse = resolve_name(f"sfumato_models.analyses.{function}")
    answer: BaseModel = analyse(table, options, context.progress)
    path = context.output_dir / "analysis.json"
    path.write_text(answer.model_dump_json(), encoding="utf-8")
    return Result(path)


INFLUENCERS = ResultTask(TargetOptions, check_prediction, partial(_run, "target:find_influencers"))
OUTLIERS = ResultTask(OutlierOptions, check_prediction, partial(_run, "misses:find_outliers"))
FORECAST = ResultTask(ForecastOptions, _check_forecast, partial(_run, "forecast:forecast_column"))
