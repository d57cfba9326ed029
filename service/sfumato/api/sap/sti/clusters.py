"""The clusters of an active model's tickets, or of tickets sent with the call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fastapi import Response
from pydantic import BaseModel, Field

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.sap.sti.active import active_models
from sfumato.api.sap.sti.shapes import EncodedFile, FileOptions, Request
from sfumato.errors import NotFoundError
from sfumato.lifecycle.ticket_scenarios import (
    Blueprint,
    BusinessObject,
    ColumnMapping,
    LanguageCode,
    Scenario,
)
from sfumato.serving.pool import Served
from sfumato.settings import Settings
from sfumato.storage.tables import Json, Key
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.column_names import find_name

if TYPE_CHECKING:
    from sfumato_models.cases.clusters import Cluster, TicketClusters

router = guarded_router("infer")


class GroupBy(Request):
    """Only the tickets that have one of these values in an output column."""

    column: str = Field(examples=["kind"])
    value: list[str] | str = Field(examples=[["billing"]])

    def select(self, tickets: list[dict[str, str]], outputs: Sequence[str]) -> list[dict[str, str]]:
        column = find_name(self.column, outputs, "output")
        values = [self.value] if isinstance(self.value, str) else self.value
        wanted = {value.strip().casefold() for value in values}
        return [ticket for ticket in tickets if ticket[column].casefold() in wanted]


class ClusterOptions(FileOptions):
    top_k_clusters: int | None = Field(None, ge=1, description="Only the largest ones.")
    language: LanguageCode | None = Field(None, examples=["en"])
    cluster_groupby: GroupBy | None = None


class ClusterRequest(Request):
    business_object: BusinessObject | None = Field(None, examples=["ticket"])
    options: ClusterOptions = ClusterOptions()
    scenario: Scenario | None = None
    mapping: ColumnMapping | None = None
    clustering: EncodedFile | None = Field(None, description="New tickets, with their `mapping`.")

    @property
    def language(self) -> str | None:
        if self.options.language or not self.scenario:
            return self.options.language
        return self.scenario.language if "language" in self.scenario.model_fields_set else None


class ClusterView(BaseModel):
    keywords: list[tuple[str, float]] = Field(examples=[[["refund", 0.5]]])
    tickets: list[dict[str, str]] = Field(description="Their outputs, the most typical first.")
    conf: float = Field(description="How alike the tickets are, from 0 to 1.", examples=[0.7])


class Clusters(BaseModel):
    clusters: list[ClusterView]


@router.post("/text/cluster", summary="Get clusters", response_model=dict[str, Clusters])
async def cluster(call: Call, request: ClusterRequest | None = None) -> Response:
    """The answer is keyed by language, and the largest cluster comes first."""
    from sfumato_models.cases.clusters import TicketClusters

    request, scheduler = request or ClusterRequest(), call.services.scheduler
    if request.clustering or request.mapping:
        return await scheduler.run_long(_cluster_new_tickets, request, call.services.settings)
    in_scenario = request.scenario.business_object if request.scenario else None
    names = await active_models(call, "clustering", request.business_object or in_scenario)
    if (language := request.language) is not None:
        if language not in names:
            raise NotFoundError(
                f"No clustering model is active for {language!r}, only for {', '.join(names)}."
            )
        names = {language: names[language]}
    models = {code: await call.model(name, TicketClusters) for code, name in names.items()}
    return await scheduler.run_long(
        lambda: JsonResponse(
            {code: _past_view(served, call.key, request.options) for code, served in models.items()}
        )
    )


def _past_view(served: "Served[TicketClusters]", key: Key, options: ClusterOptions) -> Json:
    """With no outputs named, a model keeps its tickets' whole text, which is for admins alone."""
    model, blueprint = served.model, Blueprint.of(served.record.annotations)
    if key.role == "admin" or blueprint is None or blueprint.mapping.output:
        return _view(model.clusters, model.outputs, options)
    return _view([replace(one, tickets=[{}] * one.size) for one in model.clusters], [], options)


def _cluster_new_tickets(request: ClusterRequest, settings: Settings) -> Response:
    from sfumato_models.cases.clusters import group_tickets
    from sfumato_models.tickets.data import read_tickets

    if request.clustering is None or request.mapping is None:
        raise InputError("New tickets need both `clustering.file` and `mapping`.")
    options = request.mapping.task_options("clustering")
    upload = request.clustering.upload("clustering", request.options, settings.document_rules)
    tickets = read_tickets([upload], options)
    if len(tickets) > settings.max_documents:
        raise LimitError(
            f"A call clusters up to {settings.max_documents:,} tickets. Train a model for more."
        )
    view = _view(group_tickets(tickets), options.outputs, request.options)
    return JsonResponse({request.language or "en": view})


def _view(clusters: "list[Cluster]", outputs: Sequence[str], options: ClusterOptions) -> Json:
    group = options.cluster_groupby
    views: list[Json] = [
        {"keywords": one.keywords, "tickets": tickets, "conf": one.cohesion}
        for one in clusters
        if (tickets := group.select(one.tickets, outputs) if group else one.tickets)
    ]
    views.sort(key=lambda view: -len(view["tickets"]))
    return {"clusters": views[: options.top_k_clusters]}
