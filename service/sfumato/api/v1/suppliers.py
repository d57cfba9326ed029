"""Supplier ranking and health."""

from datetime import date
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import ConfigDict, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import (
    Answer,
    Listing,
    Paging,
    Strict,
    Unreadable,
    answer,
    fail_if_all_failed,
)
from sfumato_models.errors import InputError
from sfumato_models.suppliers.health import SupplierHealth
from sfumato_models.suppliers.options import Criterion, Rating, Weights
from sfumato_models.suppliers.order import Name, Order
from sfumato_models.suppliers.ranker import SupplierRanker
from sfumato_models.suppliers.ranking import RankedSupplier
from sfumato_models.suppliers.rated_lines import RatedLine

_DEFAULT_TOP_K = 25
_MAX_SUPPLIERS = 10_000
_QUICK_TOP_K = 100

_scores = guarded_router("infer")
# The lines are the buyer's own orders, which a key that may sit in a browser must not read.
_evidence = guarded_router("admin")

ModelReference = Annotated[str, Field(description="`name`, or `name:version`.")]
Suppliers = Annotated[
    list[Annotated[Name, Field(min_length=1)]], Field(min_length=1, max_length=_MAX_SUPPLIERS)
]
Filter = Annotated[str | None, Query(max_length=1000)]


class RankRequest(Order):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"model": "suppliers", "material_group": "Fasteners", "quantity": 500}]
        }
    )

    model: ModelReference
    candidates: Suppliers | None = Field(
        None, description="Ids or names. By default, those who have supplied the group."
    )
    weights: Weights | None = Field(None, description="By default, those of the training job.")
    top_k: int | None = Field(
        None,
        ge=1,
        le=_MAX_SUPPLIERS,
        description=f"By default all named candidates, or else the best {_DEFAULT_TOP_K}.",
    )


class HealthRequest(Strict):
    model: ModelReference = Field(examples=["suppliers"])
    suppliers: Suppliers | None = Field(
        None, examples=[["Supplier 01"]], description="By default all, healthiest first."
    )


class RankAnswer(Answer[RankedSupplier]):
    predictions: list[RankedSupplier] = Field(description="Best first.")
    candidate_count: int = Field(description="How many were ranked, returned or not.")
    left_out: list[Criterion] = Field(description="The criteria without data.")
    notes: list[str] = Field(description="What was assumed about the order, or not used.")
    today: date | None = Field(description="The day as of which the model judges.")


class UnknownSupplier(Unreadable):
    supplier: str


@_scores.post("/rank", summary="Rank suppliers for an order", response_model=RankAnswer)
async def rank(call: Call, request: RankRequest) -> Response:
    served = await call.model(request.model, SupplierRanker)
    top_k = request.top_k or (len(request.candidates) if request.candidates else _DEFAULT_TOP_K)
    scheduler = call.services.scheduler
    run = scheduler.run if top_k <= _QUICK_TOP_K else scheduler.run_long
    ranking = await run(
        partial(
            served.model.rank,
            request,
            candidates=request.candidates,
            weights=request.weights,
            top_k=top_k,
        )
    )
    return answer(
        served,
        ranking.suppliers,
        candidate_count=ranking.candidate_count,
        left_out=ranking.left_out,
        notes=ranking.notes,
        today=served.model.today,
    )


@_scores.post(
    "/health",
    summary="Score the health of suppliers' business with you",
    response_model=Answer[SupplierHealth | UnknownSupplier],
)
async def health(call: Call, request: HealthRequest) -> Response:
    """An index from 0 to 100, from your own orders alone. It is not a credit rating."""
    served = await call.model(request.model, SupplierRanker)
    outcomes = await call.services.scheduler.run_long(served.model.health, request.suppliers)
    if request.suppliers is None:
        return answer(served, outcomes)
    fail_if_all_failed(outcomes)
    predictions = [
        {"supplier": name, "name": name, "error": str(outcome)}
        if isinstance(outcome, InputError)
        else outcome
        for name, outcome in zip(request.suppliers, outcomes, strict=True)
    ]
    return answer(served, predictions)


@_evidence.get("/lines", summary="List the rated order lines behind the scores, latest first")
async def lines(
    call: Call,
    model: Annotated[str, Query(examples=["suppliers"])],
    window: Paging,
    supplier: Filter = None,
    material_group: Filter = None,
    order_id: Filter = None,
    rating: Rating | None = None,
) -> Listing[RatedLine]:
    served = await call.model(model, SupplierRanker)
    items, total = await call.services.scheduler.run_long(
        served.model.lines,
        supplier=supplier,
        material_group=material_group,
        order_id=order_id,
        rating=rating,
        offset=window.offset,
        limit=window.limit,
    )
    return Listing(items=items, total=total)


router = APIRouter(prefix="/v1/suppliers", tags=["Suppliers"])
router.include_router(_scores)
router.include_router(_evidence)
