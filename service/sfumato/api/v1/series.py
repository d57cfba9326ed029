"""Forecasts and change points of a series that comes with the call."""

from dataclasses import asdict, replace
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Strict
from sfumato.serving.series import run_on_series
from sfumato.settings import MB
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.series.calendars import Dates, spell
from sfumato_models.series.limits import MAX_HORIZON, MAX_PERIOD, MAX_VALUES
from sfumato_models.series.reading import Aggregate, Series, read_series

router = guarded_router("infer", prefix="/v1/series", tags=["Series"])

Date = Annotated[str | None, Field(examples=["2026-01-31"], description="If dates were sent.")]

_MAX_TABLE_MB = 32
_BYTES_A_ROW = 16

_SALES = [12, 18, 25, 14, 13, 20, 28, 15, 15, 21, 30, 17]
_MONTHS = [f"2025-{month:02}" for month in range(1, 13)]


class SeriesRequest(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    values: list[float | None] = Field(
        max_length=MAX_VALUES,
        fail_fast=True,
        examples=[_SALES],
        description="Oldest first, unless they have dates. Null where one is missing.",
    )
    dates: list[str] | None = Field(
        None, max_length=MAX_VALUES, examples=[_MONTHS], description="One a value, in any order."
    )
    period: int | None = Field(
        None,
        ge=1,
        le=MAX_PERIOD,
        examples=[4],
        description="The steps in a season, or 1 for no season. By default, found.",
    )
    aggregate: Aggregate | None = Field(
        None,
        examples=["mean"],
        description="Joins the values of one date. With `sum`, a date that is left out is 0.",
    )
    history: bool = Field(False, description="Adds the series as it was read to the answer.")


class ForecastRequest(SeriesRequest):
    horizon: int = Field(ge=1, le=MAX_HORIZON, examples=[4], description="Steps to forecast.")
    level: float = Field(
        0.8, ge=0.5, le=0.99, description="The share of values that the intervals should hold."
    )


class Step(BaseModel):
    value: float = Field(examples=[16.4])
    lower: float = Field(examples=[15.1])
    upper: float = Field(examples=[17.7])
    date: Date = None


class PastStep(BaseModel):
    value: float | None
    date: Date = None


class BacktestView(BaseModel):
    """Forecasts of the series' last `windows` stretches of `steps`, each from what came before."""

    windows: int
    steps: int
    mae: float = Field(description="The mean absolute error.")
    mape: float | None = Field(description="As a fraction of the values that are not 0.")
    seasonal_naive_mae: float = Field(description="Of repeating the last season, or last value.")
    coverage: float = Field(description="The share of the values that the intervals held.")


class Reading(BaseModel):
    period: int | None = Field(examples=[4], description="The steps in the strongest season.")
    periods: list[float] = Field(description="Those of all seasons, the strongest first.")
    frequency: str | None = Field(examples=["month"], description="The step between the dates.")
    notes: list[str] = Field(description="What was missing, moved, joined or left out.")
    history: list[PastStep] | None = Field(None, description="Only if it was asked for.")


class ForecastAnswer(Reading, Answer[Step]):
    level: float
    method: str = Field(examples=["autoregression"], description="The one with the most weight.")
    backtest: BacktestView | None = Field(description="Null for fewer than 8 values.")


class ChangePoint(BaseModel):
    index: int = Field(description="In `values`, of the first value after the change.")
    date: Date = None
    kind: Literal["level", "trend", "spread"]
    before: float = Field(description="The level, the rise a step, or the standard deviation.")
    after: float
    score: float = Field(description="From 0.5, the least evidence that is reported, to 1.")


class ChangePoints(Reading, Answer[ChangePoint]):
    pass


class SeriesFile(TableOptions):
    model_config = ConfigDict(extra="forbid")

    file: UploadFile = File(description="A table with a row for each point in time.")
    value: str | None = Field(None, description="Its column. By default, the last of numbers.")
    date: str | None = Field(None, description="Its column. By default, the first of dates.")

    def upload(self, call: Call) -> Upload:
        rules = call.services.settings.document_rules
        rules = replace(rules, max_table_bytes=min(rules.max_table_bytes, _MAX_TABLE_MB * MB))
        (file,) = call.inputs([self.file], rules)
        return Upload(file, self)


class SeriesInFile(BaseModel):
    values: list[float | None] = Field(examples=[_SALES])
    dates: list[str] | None = Field(examples=[_MONTHS])
    value: str = Field(examples=["sales"], description="The column that gave the values.")
    date: str | None = Field(examples=["month"], description="The column that gave the dates.")
    number_columns: list[str]
    date_columns: list[str]
    notes: list[str] = Field(description="Such as the first lines that were left out.")


@router.post("/read", summary="Read a series from a table", response_model=SeriesInFile)
async def read_series_file(
    call: Call, form: Annotated[SeriesFile, Form(media_type="multipart/form-data")]
) -> Response:
    """Gives the `values` and `dates` that the other two calls take."""
    upload = form.upload(call)

    def answer() -> Response:
        from sfumato_models.series import from_table

        table = from_table.read_series_table(upload)
        numbers, dates = from_table.find_candidates(table)
        if not (form.value or numbers):
            raise InputError(f"No column of {upload.file.name} holds numbers.")
        value = table.find(form.value or numbers[-1])
        date = table.find(form.date) if form.date else next(iter(dates), None)
        notes = [f"Left out: {one.name} ({one.reason})." for one in table.skipped[:5]]
        if date is None and len(table.columns) > 1:
            notes.append("No column holds only dates, so the rows count as even steps.")
        return JsonResponse(
            {
                "values": table.numbers(value).tolist(),
                "dates": date and from_table.read_date_column(table, date),
                "value": value,
                "date": date,
                "number_columns": numbers,
                "date_columns": dates,
                "notes": notes,
            }
        )

    return await run_on_series(call.services.scheduler, upload.file.size // _BYTES_A_ROW, answer)


@router.post("/forecast", summary="Forecast a series", response_model=ForecastAnswer)
async def forecast_series(call: Call, request: ForecastRequest) -> Response:
    def answer() -> Response:
        from sfumato_models.series.forecasting import forecast

        series = read_series(request.values, request.dates, request.aggregate)
        made = forecast(series, request.horizon, period=request.period, level=request.level)
        steps = _rows(made.dates, value=made.values, lower=made.lower, upper=made.upper)
        return JsonResponse(
            {"model": "forecast", "version": 1, "predictions": steps}
            | {"level": request.level, "method": made.method, "backtest": made.backtest}
            | _reading(request, series, made.periods, made.notes)
        )

    return await run_on_series(call.services.scheduler, len(request.values), answer)


@router.post("/change-points", summary="Find where a series changes", response_model=ChangePoints)
async def find_change_points(call: Call, request: SeriesRequest) -> Response:
    def answer() -> Response:
        from sfumato_models.series.change_points import find_changes

        series = read_series(request.values, request.dates, request.aggregate)
        found = find_changes(series, period=request.period)
        steps = np.array([change.step for change in found.changes], np.int64)
        points = _rows(series.dates_at(steps), index=series.sources[steps])
        for point, change in zip(points, found.changes, strict=True):
            point |= {name: value for name, value in asdict(change).items() if name != "step"}
        return JsonResponse(
            {"model": "change-points", "version": 1, "predictions": points}
            | _reading(request, series, found.periods, found.notes)
        )

    return await run_on_series(call.services.scheduler, len(request.values), answer)


def _reading(
    request: SeriesRequest, series: Series, periods: list[float], notes: list[str]
) -> dict[str, Any]:
    return {
        "period": round(periods[0]) if periods else None,
        "periods": [round(float(period), 2) for period in periods],
        "frequency": series.calendar and series.calendar.name,
        "notes": notes,
    } | ({"history": _rows(series.dates, value=series.values)} if request.history else {})


def _rows(dates: Dates | None, **columns: np.ndarray) -> list[dict[str, Any]]:
    lists = {name: column.tolist() for name, column in columns.items()}
    if dates is not None:
        lists["date"] = spell(dates)
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
