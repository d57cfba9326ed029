"""A deployed model's traffic and drift, and a candidate beside its default version."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import ModelName, Strict
from sfumato.errors import NotFoundError
from sfumato.serving.candidates import set_candidate
from sfumato.serving.history import Drift, DriftStatus, History, Point, Usage
from sfumato.storage.tables import now

router = guarded_router("admin", prefix="/v1/models/{name}", tags=["Monitoring"])

Hours = Annotated[int, Query(ge=1, le=720, description="How far to look back.")]


class VersionTraffic(Usage):
    series: list[Point] = Field(description="One point a step, the earliest first.")


class TrafficView(BaseModel):
    model: str
    since: datetime
    step_s: int = Field(description="A minute for up to 3 hours, and else an hour.", examples=[60])
    versions: list[VersionTraffic] = Field(description="Those that are deployed, or were called.")


class DriftView(Drift):
    model: str
    version: int
    since: datetime


class CandidateRequest(Strict):
    version: int = Field(examples=[2])
    share: float = Field(
        gt=0, le=1, description="Of the calls that name no version.", examples=[0.1]
    )


class Side(Usage):
    metrics: dict[str, Any] = Field(description="From the version's training.")
    drift: DriftStatus


class CandidateView(BaseModel):
    model: str
    version: int
    share: float
    since: datetime = Field(description="When the version became the candidate.")
    default: Side
    candidate: Side


@router.get("/traffic", summary="Get a model's calls, errors, latency and answers over time")
def get_traffic(
    call: Call, name: ModelName, hours: Hours = 24, version: int | None = None
) -> TrafficView:
    """Through every dialect, on all replicas. Those of other replicas lag by up to 10 s."""
    registry = call.services.registry
    registry.model(name)
    history = History.read(call.services.traffic, name, timedelta(hours=hours))
    if version is None:
        numbers = {*history.steps, *(one.version for one in registry.deployments(name=name).items)}
    else:
        numbers = {registry.version(name, version).version}
    versions = [
        VersionTraffic(**dict(history.usage(number)), series=history.series(number))
        for number in sorted(numbers)
    ]
    return TrafficView(model=name, since=history.since, step_s=history.step_s, versions=versions)


@router.get("/drift", summary="Compare a version's recent items with its training data")
def get_drift(
    call: Call, name: ModelName, hours: Hours = 24, version: int | None = None
) -> DriftView:
    """Without `version`, the default one."""
    services = call.services
    record = (
        services.pool.resolve(name) if version is None else services.registry.version(name, version)
    )
    history = History.read(services.traffic, record.model, timedelta(hours=hours))
    drift = history.drift(record, services.blobs)
    return DriftView(**dict(drift), model=record.model, version=record.version, since=history.since)


@router.put("/candidate", summary="Send a share of a model's calls to another version")
def put_candidate(call: Call, name: ModelName, request: CandidateRequest) -> CandidateView:
    """Deploys the version if need be. To promote it, deploy it as the default."""
    services = call.services
    set_candidate(services.registry, services.pool, name, request.version, request.share)
    return get_candidate(call, name)


@router.get("/candidate", summary="Show the candidate and the default version side by side")
def get_candidate(call: Call, name: ModelName) -> CandidateView:
    services = call.services
    model = services.registry.model(name)
    number, share, since = model.candidate_version, model.candidate_share, model.candidate_since
    if not (number and share and since and model.default_version):
        raise NotFoundError(f"{name!r} has no candidate. PUT /v1/models/{name}/candidate sets one.")
    history = History.read(services.traffic, name, now() - since)

    def side(number: int) -> Side:
        version = services.registry.version(name, number)
        drift = history.drift(version, services.blobs)
        return Side(**dict(history.usage(number)), metrics=version.metrics, drift=drift.status)

    return CandidateView(
        model=name,
        version=number,
        share=share,
        since=since,
        default=side(model.default_version),
        candidate=side(number),
    )


@router.delete("/candidate", summary="Give all calls back to the default version", status_code=204)
def delete_candidate(call: Call, name: ModelName) -> None:
    """The version stays deployed, for calls that name it."""
    call.services.registry.drop_candidate(name)
