"""Retraining jobs."""

import re
import secrets
from typing import Annotated, Literal

from fastapi import Path
from pydantic import ConfigDict, Field

from sfumato.api.call import Call
from sfumato.api.sap.retraining.common import Accepted, Body, Task, Time, retraining_router
from sfumato.errors import NotFoundError, StorageError
from sfumato.lifecycle.inbox import LOG_WANTED
from sfumato.lifecycle.jobs import NewJob
from sfumato.storage.tables import Job, JobStatus, Json, now
from sfumato_models.catalog.minilm import MINILM_MULTILINGUAL
from sfumato_models.errors import InputError

router = retraining_router()

JobId = Annotated[str, Path(examples=["tools-2031-04-05t0910z123456"])]
Status = Literal["PENDING", "RUNNING", "SUCCEEDED", "FAILED"]

_STATUSES: dict[JobStatus, Status] = {
    "queued": "PENDING",
    "running": "RUNNING",
    "succeeded": "SUCCEEDED",
    "failed": "FAILED",
    "cancelled": "FAILED",
}
_UNUSED = "Accepted and unused."


class JobRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset": "tools", "modelName": "tools"}]}
    )

    dataset: str = Field(description="An uploaded dataset, or a folder in the inbox.")
    model_name: str
    completion_time: float | None = Field(None, gt=0, le=168, description="A time limit, in hours.")
    preprocessing_language: str | None = Field(
        None, description="For texts. Any but `en` selects the multilingual encoder."
    )
    batch_size: int | None = Field(None, ge=1, le=1024, description=_UNUSED)
    learning_rate: float | None = Field(None, gt=0, lt=1, description=_UNUSED)
    max_epochs: int | None = Field(None, ge=1, le=10_000, description=_UNUSED)
    max_unimproved_epochs: int | None = Field(None, ge=1, le=10_000, description=_UNUSED)
    memory: int | None = Field(None, ge=1, le=32_768, description=_UNUSED)
    generate_tf_summaries: bool | None = Field(None, description=_UNUSED)
    backbone: str | None = Field(None, description="For images, as in a native job.")
    encoder: str | None = Field(None, description="For texts, as in a native job.")


class JobView(Body):
    id: str
    status: Status
    submission_time: Time
    start_time: Time | None = None
    finish_time: Time | None = None
    message: str | None = Field(None, description="Why it failed, or what it waits for.")


class JobList(Body):
    jobs: list[JobView]


@router.post("/jobs", summary="Start a retraining job", status_code=202)
def submit_job(call: Call, task: Task, request: JobRequest) -> Accepted:
    """A folder of the inbox is copied before this answers."""
    services = call.services
    services.registry.check_target(request.model_name, task)
    try:
        dataset = services.inbox.dataset(request.dataset.removeprefix("./").rstrip("/"))
    except NotFoundError as error:  # this call's clients expect no 404
        raise InputError(str(error)) from error
    job = NewJob(
        task,
        dataset.name,
        request.model_name,
        _task_options(request, task),
        time_limit_s=request.completion_time and request.completion_time * 3600,
        id=_new_id(dataset.name),
        annotations={LOG_WANTED: True},
    )
    return Accepted(id=services.jobs.submit(job).id)


@router.get("/jobs", summary="List retraining jobs", response_model_exclude_none=True)
def list_jobs(call: Call, task: Task) -> JobList:
    return JobList(jobs=[_view(call, job) for job in call.services.jobs.page(task=task).items])


@router.get("/jobs/{job_id}", summary="Get a retraining job", response_model_exclude_none=True)
def get_job(call: Call, task: Task, job_id: JobId) -> JobView:
    return _view(call, _job(call, task, job_id))


@router.delete("/jobs/{job_id}", summary="Stop and forget a retraining job", status_code=204)
def delete_job(call: Call, task: Task, job_id: JobId) -> None:
    call.services.jobs.delete(_job(call, task, job_id).id)


def _task_options(request: JobRequest, task: str) -> Json:
    options = request.model_dump(include={"backbone", "encoder"}, exclude_none=True)
    language = (request.preprocessing_language or "en").lower()
    if task == "text-classification" and not re.fullmatch(r"en([-_].*|glish)?", language):
        options.setdefault("encoder", MINILM_MULTILINGUAL.name)
    return options


def _new_id(dataset: str) -> str:
    name = re.sub("[^a-z0-9]", "", dataset.rpartition("/")[2].lower())[:40] or "job"
    return f"{name}-{now():%Y-%m-%dt%H%M}z{secrets.randbelow(10**6):06}"


def _job(call: Call, task: str, job_id: str) -> Job:
    job = call.services.jobs.get(job_id)
    if job.task != task:
        raise NotFoundError(f"The job {job_id!r} is for {job.task}, not for {task}.")
    return job


def _view(call: Call, job: Job) -> JobView:
    view = JobView(
        id=job.id,
        status=_STATUSES[job.status],
        submission_time=job.created_at,
        start_time=job.started_at,
        finish_time=job.finished_at,
        message="The job was cancelled." if job.status == "cancelled" else job.error,
    )
    try:
        call.services.inbox.ensure_log(job)
    except (StorageError, InputError) as error:
        if job.status == "succeeded":  # clients read the log as soon as they see that
            view.status, view.finish_time = "RUNNING", None
            view.message = f"Version {job.version} is saved, but its log is not. {error}"
    return view
