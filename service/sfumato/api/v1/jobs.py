"""Submit, watch and cancel jobs: those that train a model, and those that score with one."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Path, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import Field, computed_field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing, Paging, Strict, View
from sfumato.lifecycle.jobs import NewJob
from sfumato.serving.scoring import submit_scoring
from sfumato.storage.tables import JobStatus, now
from sfumato_models.tasks import SCORING, TRAINABLE, find_task

router = guarded_router("admin", prefix="/v1", tags=["Jobs"])

JobId = Annotated[str, Path(examples=["5f0c2d9e8a7b4c1d9e3f6a2b7c8d1e4f"])]

# Before this share of the work, the rate says little.
_ESTIMATE_FROM = 0.02


class JobRequest(Strict):
    task: str = Field(
        examples=["image-classification"], json_schema_extra={"enum": [*TRAINABLE, SCORING]}
    )
    dataset: str = Field(examples=["photos"])
    model: str = Field(
        examples=["parts"],
        description="The model that gets the new version, or the deployed one that scores.",
    )
    options: dict[str, Any] = Field({}, examples=[{}], description="See `GET /v1/tasks`.")
    deploy: bool = Field(False, examples=[True])
    feedback: bool = Field(
        False, description="Learn from the model's feedback too, as it is now.", examples=[False]
    )
    time_limit_s: float | None = Field(None, gt=0, examples=[3600])


class ResultView(View):
    name: str = Field(examples=["scores.csv"])
    size: int = Field(description="In bytes.")


class JobView(View):
    id: str
    status: JobStatus
    progress: float = Field(description="From 0 to 1.")
    stage: str | None
    task: str
    dataset: str
    model: str
    options: dict[str, Any]
    deploy: bool
    feedback_examples: int = Field(description="How many corrected examples the job pinned.")
    version: int | None
    results: list[ResultView] = Field(exclude=True)
    metrics: dict[str, Any] | None
    note: str | None = Field(description="Why the new version did not become the default.")
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def result(self) -> ResultView | None:
        """The file that the job made in place of a version."""
        return self.results[0] if self.results and self.status == "succeeded" else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def estimated_seconds_left(self) -> int | None:
        if self.status != "running" or not self.started_at or self.progress < _ESTIMATE_FROM:
            return None
        elapsed_s = (now() - self.started_at).total_seconds()
        return round(elapsed_s * (1 - self.progress) / self.progress)


class ResultFile(FileResponse):
    media_type = "application/octet-stream"


class LogLineView(View):
    time: datetime
    text: str


class TaskView(View):
    name: str
    dataset_kind: str = Field(examples=["images"], description="What it trains on.")
    options: dict[str, Any] = Field(description="The JSON Schema of the task's options.")


@router.post("/jobs", summary="Train a model, or score a dataset", status_code=202)
async def submit_job(call: Call, request: JobRequest, response: Response) -> JobView:
    """`batch-scoring` makes a file. Its options are `format`, `keep`, `top_k` and `text`."""
    services, new = call.services, NewJob(**request.model_dump())
    if new.task == SCORING:
        version = await call.version(new.model)
        job = await run_in_threadpool(
            submit_scoring, services.jobs, services.datasets, services.pool, new, version
        )
    else:
        job = await run_in_threadpool(services.jobs.submit, new)
    response.headers["Location"] = f"{call.services.settings.public_prefix}/v1/jobs/{job.id}"
    return JobView.model_validate(job)


@router.get("/jobs", summary="List jobs, newest first")
def list_jobs(
    call: Call, window: Paging, status: JobStatus | None = None, model: str | None = None
) -> Listing[JobView]:
    page = call.services.jobs.page(window, statuses=[status] if status else [], model=model)
    return Listing[JobView].model_validate(page)


@router.get("/jobs/{job_id}", summary="Get a job")
def get_job(call: Call, job_id: JobId) -> JobView:
    return JobView.model_validate(call.services.jobs.get(job_id))


@router.get("/jobs/{job_id}/log", summary="Read a job's log")
def get_job_log(call: Call, job_id: JobId, window: Paging) -> Listing[LogLineView]:
    return Listing[LogLineView].model_validate(call.services.jobs.log(job_id, window))


@router.get("/jobs/{job_id}/result", summary="Download a job's result", response_class=ResultFile)
def download_result(call: Call, job_id: JobId) -> ResultFile:
    """The file of a batch scoring. It is kept until the job is deleted."""
    blob = call.services.jobs.result(job_id)
    return ResultFile(call.services.blobs.local(blob).path, filename=blob["name"])


@router.post("/jobs/{job_id}/cancel", summary="Cancel a job")
def cancel_job(call: Call, job_id: JobId) -> JobView:
    return JobView.model_validate(call.services.jobs.cancel(job_id))


@router.delete("/jobs/{job_id}", summary="Delete a job", status_code=204)
def delete_job(call: Call, job_id: JobId) -> None:
    """A running job is stopped. The version that a job made stays."""
    call.services.jobs.delete(job_id)


@router.get("/tasks", summary="List the tasks and their options")
def list_tasks() -> Listing[TaskView]:
    tasks = [
        TaskView(
            name=name, dataset_kind=task.dataset_kind, options=task.options.model_json_schema()
        )
        for name, task in zip(TRAINABLE, map(find_task, TRAINABLE), strict=True)
    ]
    return Listing(items=tasks, total=len(tasks))
