"""Jobs as users see them: submitted, watched, cancelled. `runner` does the work."""

import logging
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from pydantic import ValidationError

from sfumato.errors import ConflictError, JobLostError, NotFoundError, explain_invalid
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.feedback import Feedback
from sfumato.lifecycle.registry import Registry
from sfumato.settings import Settings
from sfumato.storage.database import EVERYTHING, Database, Page, Window
from sfumato.storage.tables import UNFINISHED, BlobRef, Job, JobStatus, Json, LogLine, now
from sfumato_models.dataset import DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.feedback.checking import check_task
from sfumato_models.task import TaskOptions
from sfumato_models.tasks import find_result_task, find_task

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class NewJob:
    task: str
    dataset: str
    model: str
    options: Json = field(default_factory=dict)
    deploy: bool = False
    feedback: bool = False
    time_limit_s: float | None = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    annotations: Json = field(default_factory=dict)
    """Kept on the job, and copied to the version that it makes."""


class Jobs:
    def __init__(
        self,
        database: Database,
        datasets: Datasets,
        feedback: Feedback,
        registry: Registry,
        settings: Settings,
    ) -> None:
        self._database = database
        self._datasets = datasets
        self._feedback = feedback
        self._registry = registry
        self._settings = settings
        self.on_submit: list[Callable[[], None]] = []
        self.before_finish: list[Callable[[Job], None]] = []
        """Each gets the job as it is about to show, and may get it again after a crash."""

    def submit(self, new: NewJob) -> Job:
        """Check all that can be checked at once, then queue the job."""
        job = self.draft(new)
        with self._database.write() as session:
            if session.get(Job, new.id):
                raise ConflictError(f"There is already a job {new.id!r}.")
            session.add(job)
        for listener in self.on_submit:
            listener()
        return job

    def draft(self, new: NewJob) -> Job:
        """The checked job, which is not yet on record."""
        result_task = find_result_task(new.task)
        task = result_task or find_task(new.task)
        options = _parse_options(task.options, new.options)
        dataset = self._datasets.get(new.dataset)
        if result_task is None:
            self._registry.check_target(new.model, new.task)
        elif new.deploy:
            raise InputError(f"{new.task} makes a file, so there is nothing to deploy.")
        task.check(DatasetSummary.model_validate(dataset.summary), options)
        settled = {
            "options": options.model_dump(mode="json"),
            "time_limit_s": new.time_limit_s or self._settings.job_time_limit_s,
        }
        job = Job(**vars(new) | settled, dataset_sha256=dataset.sha256, uploads=dataset.uploads)
        job.feedback_files = []
        if new.feedback:
            check_task(new.task)
            job.feedback_examples, job.feedback_files = self._feedback.pin(new.model)
        return job

    def find(self, job_id: str) -> Job | None:
        with self._database.read() as session:
            return session.get(Job, job_id)

    def get(self, job_id: str) -> Job:
        if job := self.find(job_id):
            return job
        raise NotFoundError(f"There is no job {job_id!r}.")

    def page(
        self,
        window: Window = EVERYTHING,
        *,
        statuses: Sequence[JobStatus] = (),
        task: str | None = None,
        model: str | None = None,
    ) -> Page[Job]:
        """Newest first."""
        filters = {name: value for name, value in {"task": task, "model": model}.items() if value}
        query = sa.select(Job).filter_by(**filters).order_by(Job.created_at.desc(), Job.id)
        return self._database.page(
            query.where(Job.status.in_(statuses)) if statuses else query, window
        )

    def log(self, job_id: str, window: Window = EVERYTHING) -> Page[LogLine]:
        self.get(job_id)
        query = sa.select(LogLine).filter_by(job_id=job_id).order_by(LogLine.id)
        return self._database.page(query, window)

    def result(self, job_id: str) -> BlobRef:
        """The file that a job made. It is kept for as long as the job is."""
        job = self.get(job_id)
        if find_result_task(job.task) is None:
            raise NotFoundError(f"The job {job_id!r} trains a model, and makes no file.")
        if job.status != "succeeded":
            raise ConflictError(f"The job {job_id!r} has no result, as its status is {job.status}.")
        return job.results[0]

    def cancel(self, job_id: str) -> Job:
        job = self.get(job_id)
        if job.status != "cancelled" and not self.finish(job_id, "cancelled"):
            raise ConflictError(f"The job {job_id!r} has already ended, or made its version.")
        return self.get(job_id)

    def delete(self, job_id: str) -> None:
        """Forget a job, stopping it if need be. The version that it made stays."""
        self.get(job_id)
        with self._database.write() as session:
            session.execute(sa.delete(Job).filter_by(id=job_id))

    def unfinished(self) -> dict[str, str]:
        """Ids, oldest first, under names that differ even if an id is used again."""
        query = sa.select(Job.id, Job.created_at).where(Job.status.in_(UNFINISHED))
        with self._database.read() as session:
            rows = session.execute(query.order_by(Job.created_at))
            return {f"{id}@{created_at.isoformat()}": id for id, created_at in rows}

    def take(self, job_id: str, owner: str) -> Job:
        """From now on, whoever had the job can no longer change it."""
        if job := self.update(job_id, owner=owner):
            return job
        raise JobLostError

    def check_owner(self, job_id: str, owner: str) -> None:
        query = sa.select(Job.id).filter_by(id=job_id, owner=owner, status="running")
        with self._database.read() as session:
            if not session.scalar(query):
                raise JobLostError

    def update(
        self,
        job_id: str,
        lines: Sequence[str] = (),
        *,
        as_owner: str | None = None,
        **columns: object,
    ) -> Job | None:
        """Change a job and add to its log, unless it has ended or has another owner."""
        with self._database.write() as session:
            job = session.get(Job, job_id)
            if job is None or job.status not in UNFINISHED or as_owner not in (None, job.owner):
                return None
            if columns.get("status") == "cancelled" and job.version:
                return None
            for name, value in columns.items():
                setattr(job, name, value)
            session.add_all(LogLine(job_id=job_id, text=line) for line in lines)
            return job

    def finish(
        self, job_id: str, status: JobStatus, error: str | None = None, as_owner: str | None = None
    ) -> bool:
        """End a job, unless it has ended. One that has made its version cannot be cancelled."""
        job = self.update(job_id, as_owner=as_owner)
        if job is None or (status == "cancelled" and job.version):
            return False
        progress = 1.0 if status == "succeeded" else job.progress
        outcome = {"status": status, "error": error, "finished_at": now(), "progress": progress}
        for name, value in outcome.items():
            setattr(job, name, value)
        for listener in self.before_finish:
            try:
                listener(job)
            except Exception:
                logger.exception("A listener failed at the end of job %s", job_id)
        line = f"The job failed: {error}" if error else f"The job has ended: {status}."
        return self.update(job_id, [line], as_owner=as_owner, stage=None, **outcome) is not None


def _parse_options(schema: type[TaskOptions], options: Json) -> TaskOptions:
    try:
        return schema.model_validate(options)
    except ValidationError as error:
        problems = explain_invalid(error.errors(), under="options")
        raise InputError(f"{problems} The options are {', '.join(schema.model_fields)}.") from error
