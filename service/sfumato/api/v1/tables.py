"""Predictions for the rows of a table: classes, numbers, clusters and outlier scores."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import orjson
from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Label, Strict, Unreadable, answer, fail_if_all_failed
from sfumato.serving.scheduler import FEW
from sfumato_models.errors import InputError, LimitError
from sfumato_models.tables.model import Prediction, TableModel

router = guarded_router("infer", prefix="/v1/tables", tags=["Tables"])

MAX_ROWS = 10_000
MAX_CONTRIBUTIONS = 1_000_000

# One message for a list or an object, where a plain union would give one for each of its types.
_CELL = core_schema.nullable_schema(
    core_schema.union_schema(
        [
            core_schema.str_schema(strict=True),
            core_schema.int_schema(strict=True),
            core_schema.float_schema(strict=True),
            core_schema.bool_schema(strict=True),
        ],
        mode="left_to_right",
        custom_error_type="cell",
        custom_error_message="a column holds a text or a number, not a list or an object",
    )
)
Cell = Annotated[str | float | bool | None, GetPydanticSchema(lambda *_: _CELL)]


class PredictRequest(Strict):
    model: str = Field(description="`name`, or `name:version`.", examples=["churn"])
    rows: list[dict[str, Cell]] = Field(
        min_length=1,
        max_length=MAX_ROWS,
        description="Values by column name; null for one that is not known. Columns that the "
        "model does not use may be there or not.",
        examples=[[{"plan": "Basic", "monthly_fee": 29.9, "signed_up": "2024-03-14"}]],
    )
    explain: bool = Field(False, description="Add what each column contributes to the answer.")


class Contribution(BaseModel):
    column: str = Field(examples=["plan"])
    contribution: float = Field(examples=[0.21])


class Contributions(BaseModel):
    """`base` and the contributions add up to `value`, or for a class to its score."""

    base: float = Field(description="The answer for an average row.", examples=[0.18])
    contributions: list[Contribution] = Field(description="The largest first.")


class PredictedRow(BaseModel):
    """Clusters and outliers add fields of their own."""

    model_config = ConfigDict(extra="allow")

    value: str | float | bool = Field(examples=["yes"])
    results: list[Label] | None = Field(None, description="For classes, the likeliest first.")
    explanation: Contributions | None = Field(None, description="Only with `explain`.")


@router.post(
    "/predict",
    summary="Predict a class, number, cluster or outlier score for rows",
    response_model=Answer[PredictedRow | Unreadable],
)
async def predict(call: Call, request: PredictRequest) -> Response:
    served = await call.model(request.model, TableModel)
    model, rows, scheduler = served.model, request.rows, call.services.scheduler
    if request.explain:
        _check_size(len(rows) * len(model.preparation.columns))
        outcomes = await scheduler.map(model.explain, rows, model.explained_batch_size)
    else:
        size = len(await call.body())
        outcomes = await scheduler.map_or_here(
            model.predict, rows, model.batch_size, model=model, size=size
        )
    if len(rows) <= FEW:
        return answer(served, _in_place(outcomes))
    return answer(served, await scheduler.finish(len(rows), partial(_encoded, outcomes)))


def _check_size(contributions: int) -> None:
    if contributions > MAX_CONTRIBUTIONS:
        raise LimitError(
            f"That is {contributions:,} contributions, and the limit is {MAX_CONTRIBUTIONS:,}. "
            "Send fewer rows with `explain`."
        )


def _encoded(outcomes: Sequence[Prediction | InputError]) -> list[orjson.Fragment]:
    option = orjson.OPT_SERIALIZE_NUMPY
    return [orjson.Fragment(orjson.dumps(one, option=option)) for one in _in_place(outcomes)]


def _in_place(outcomes: Sequence[Prediction | InputError]) -> list[Prediction]:
    fail_if_all_failed(outcomes)
    return [
        {"name": f"row {number}", "error": str(one)} if isinstance(one, InputError) else one
        for number, one in enumerate(outcomes, 1)
    ]
