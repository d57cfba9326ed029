"""Key influencers, outliers and forecasts, each within the call or as a job."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.predictive import requests, results
from sfumato.api.sap.predictive.datasets import table_of
from sfumato.api.sap.predictive.shapes import MAX_ID, Id, Identified
from sfumato.errors import ConflictError, NotFoundError
from sfumato.lifecycle.jobs import NewJob
from sfumato.services import Services
from sfumato.storage.tables import Job, JobStatus

Status = Literal["NEW", "PROCESSING", "SUCCESSFUL", "FAILED"]

SYNC_TIME_LIMIT_S = 900

_STATUSES: dict[JobStatus, Status] = {
    "queued": "NEW",
    "running": "PROCESSING",
    "succeeded": "SUCCESSFUL",
    "failed": "FAILED",
    "cancelled": "FAILED",
}


class AnalysisStatus(Identified):
    status: Status
    type: str
    message: str | None = Field(None, description="Why it failed.", exclude_if=lambda why: not why)


class SubmittedAnalysis(AnalysisStatus):
    input: dict[str, Any]


def _service(path: str, job_type: str, what: str, request_type: Any, result_type: Any) -> APIRouter:
    """The five calls that each service has."""
    router = guarded_router("admin", basic=True, prefix=f"/{path}")
    result_of: Callable[[bytes, Any], Any] = result_type.of

    def find(call: Call, number: int) -> Job:
        job = call.services.jobs.find(_job_id(number))
        if job is None or job.task != request_type.task:
            raise NotFoundError(f"There is no {path} job with the ID {number}.")
        return job

    @router.post("/sync", summary=f"Get {what}", name=f"run_{path}")
    async def run(call: Call, request: request_type) -> result_type:
        services = call.services

        def work() -> Any:
            return result_of(services.runner.result_now(job), request)

        new = await asyncio.to_thread(_new_job, services, request)
        limit_s = min(SYNC_TIME_LIMIT_S, services.settings.job_time_limit_s)
        job = await asyncio.to_thread(services.jobs.draft, replace(new, time_limit_s=limit_s))
        with services.scheduler.admit():
            return await call.unless_the_client_leaves(
                services.scheduler.run_huge("analysis", work)
            )

    @router.post("", summary=f"Start a job for {what}", name=f"submit_{path}")
    def submit(call: Call, request: request_type) -> SubmittedAnalysis:
        new, number = _new_job(call.services, request), _unused_number(call.services)
        call.services.jobs.submit(replace(new, id=_job_id(number)))
        return SubmittedAnalysis(id=number, status="NEW", type=job_type, input=request.echo())

    @router.get("/{id}/status", summary=f"Get the status of a job for {what}", name=f"poll_{path}")
    def status(call: Call, id: Id) -> AnalysisStatus:
        job = find(call, id)
        return AnalysisStatus(id=id, status=_STATUSES[job.status], type=job_type, message=_why(job))

    @router.get("/{id}", summary=f"Get the result of a job for {what}", name=f"get_{path}")
    def result(call: Call, id: Id) -> result_type:
        job = find(call, id)
        if job.status != "succeeded":
            raise ConflictError(f"The job {id} is {_STATUSES[job.status]}. {_why(job)}".strip())
        stored = call.services.blobs.local(call.services.jobs.result(job.id)).path.read_bytes()
        return result_of(stored, request_type.model_validate(job.annotations["predictive"]))

    @router.delete(
        "/{id}", summary=f"Delete a job for {what}", name=f"delete_{path}", status_code=204
    )
    def delete(call: Call, id: Id) -> None:
        call.services.jobs.delete(find(call, id).id)

    return router


def _new_job(services: Services, request: requests.Analysis) -> NewJob:
    registration = services.registrations.get(request.dataset_id)
    dataset = services.datasets.get(registration.dataset)
    columns = {column.name: column for column in table_of(dataset).columns}
    options = request.options(columns, registration.scales)
    return NewJob(
        request.task, dataset.name, "", options, annotations={"predictive": request.echo()}
    )


def _job_id(number: int) -> str:
    return f"predictive-{number}"


def _unused_number(services: Services) -> int:
    """Drawn by lot, so that replicas need no counter."""
    while services.jobs.find(_job_id(number := 1 + secrets.randbelow(MAX_ID))):
        pass
    return number


def _why(job: Job) -> str:
    return "It was cancelled." if job.status == "cancelled" else job.error or ""


router = APIRouter()
for service in (
    _service(
        "keyinfluencer",
        "keyinfluencer",
        "key influencers",
        requests.InfluencerRequest,
        results.InfluencerResult,
    ),
    _service("outliers", "outliers", "outliers", requests.OutlierRequest, results.OutlierResult),
    _service(
        "forecast", "forecasts", "a forecast", requests.ForecastRequest, results.ForecastResult
    ),
):
    router.include_router(service)
