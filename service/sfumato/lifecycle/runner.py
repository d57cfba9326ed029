"""Takes one job from queued to ended. Every step may be repeated after a crash."""

import logging
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter

from sfumato.errors import (
    DiskFullError,
    JobLostError,
    NotFoundError,
    OutageError,
    StorageError,
    is_disk_full,
)
from sfumato.lifecycle.children import ChildLimits, Event, run_in_child
from sfumato.lifecycle.claim import Claim, Interrupted
from sfumato.lifecycle.jobs import Jobs
from sfumato.lifecycle.registry import NewVersion, Registry
from sfumato.lifecycle.training import AppliedVersion, PinnedUpload, TrainingOrder
from sfumato.settings import Settings
from sfumato.storage.blobs import Blobs
from sfumato.storage.tables import BlobRef, Job, now
from sfumato_models.errors import SfumatoError
from sfumato_models.files import StoredFile
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.interruption import stop_if_abandoned
from sfumato_models.runtime.onnx import Device
from sfumato_models.task import Result, Trained
from sfumato_models.tasks import SCORING, find_result_task

logger = logging.getLogger(__name__)

_MAX_ATTEMPTS = 3


class JobRunner:
    def __init__(
        self,
        jobs: Jobs,
        registry: Registry,
        blobs: Blobs,
        settings: Settings,
        device: Device,
        deploy: Callable[..., object],
    ) -> None:
        self._jobs = jobs
        self._registry = registry
        self._blobs = blobs
        self._settings = settings
        self._device = device
        self._deploy = deploy
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self, job_id: str) -> None:
        """Returns once the job's end is on record, however long the database is away."""
        claim = Claim(self._jobs, job_id, self._stopping)
        with suppress(JobLostError):
            job = claim.take()
            try:
                self._attempt(claim, job)
            except Exception as error:
                if not isinstance(error, SfumatoError):
                    logger.exception("Job %s failed", job_id)
                claim.finish("failed", str(DiskFullError() if is_disk_full(error) else error))
            else:
                claim.finish("succeeded")

    def result_now(self, draft: Job) -> bytes:
        """The file that a job would make, with no wait in the queue and nothing left on record."""
        with tempfile.TemporaryDirectory(dir=self._settings.scratch_dir) as output_dir:
            order = self._order(draft, Path(output_dir))
            result = self._in_child(draft, order, lambda _: stop_if_abandoned())
            return TypeAdapter(Result).validate_python(result).path.read_bytes()

    def _attempt(self, claim: Claim, job: Job) -> None:
        if job.attempts >= _MAX_ATTEMPTS and not (job.version or job.results):
            raise SfumatoError(f"The server died {job.attempts} times while running this job.")
        line = f"{'Resuming' if job.started_at else 'Starting'} {job.task} on {job.dataset!r}."
        claim.update([line], status="running", attempts=job.attempts + 1, started_at=now())
        try:
            if not (job.version or job.results):
                self._train(claim, job)
            if job.deploy:
                self._deploy_version(claim)
        except Interrupted:
            with suppress(JobLostError):
                line = "The worker is stopping. The job resumes on the next that is free."
                claim.update([line], status="queued", attempts=job.attempts)
            raise

    def _deploy_version(self, claim: Claim) -> None:
        job = claim.update(stage="Deploying")
        claim.patiently(
            partial(self._deploy, job.model, job.version, as_default=job.note is None, job=job)
        )
        claim.update([job.note or f"Version {job.version} is deployed as the default."])

    def _train(self, claim: Claim, job: Job) -> None:
        with tempfile.TemporaryDirectory(dir=self._settings.scratch_dir) as output_dir:
            order = claim.patiently(partial(self._order, job, Path(output_dir)))
            result = self._in_child(job, order, claim.record)
            if find_result_task(job.task):
                self._keep(claim, TypeAdapter(Result).validate_python(result))
            else:
                self._register(claim, TypeAdapter(Trained).validate_python(result))

    def _in_child(
        self, job: Job, order: TrainingOrder, on_events: Callable[[list[Event]], None]
    ) -> object:
        settings = self._settings
        return run_in_child(
            "sfumato.lifecycle.training:train",
            order.model_dump(mode="json"),
            ChildLimits(job.time_limit_s, settings.job_memory_mb, settings.job_niceness),
            what="The job",
            on_events=on_events,
        )

    def _keep(self, claim: Claim, result: Result) -> None:
        claim.update(stage="Saving")
        file = InputFile.from_path(result.path.name, result.path)
        blob = claim.patiently(partial(self._blobs.put, file))
        claim.update([f"Saved {file.name}."], results=[blob], metrics=dict(result.metrics))

    def _register(self, claim: Claim, trained: Trained) -> None:
        verdict = trained.worse_than_incumbent
        note = verdict and f"{verdict} The new version is deployed, but not as the default."
        job = claim.update(stage="Saving", note=note)
        new = NewVersion(
            job.task,
            "trained",
            trained.files,
            options=job.options,
            metrics=dict(trained.metrics),
            report={**trained.report, "feedback_examples": job.feedback_examples},
            dataset=job.dataset,
            dataset_sha256=job.dataset_sha256,
            annotations=job.annotations,
        )
        version = claim.patiently(partial(self._registry.add_version, job.model, new, job))
        claim.update([f"Saved version {version.version} of {job.model!r}."])

    def _order(self, job: Job, output_dir: Path) -> TrainingOrder:
        pretrained = [model for model in self._registry.models().items if model.pretrained]
        return TrainingOrder(
            task=job.task,
            options=job.options,
            uploads=[self._pinned(blob) for blob in job.uploads],
            feedback=[self._pinned(blob) for blob in job.feedback_files],
            rules=self._settings.dataset_rules,
            output_dir=output_dir,
            cache_dir=self._settings.cache_dir,
            device=self._device,
            pretrained_defaults={model.name: model.default_version for model in pretrained},
            incumbent=self._incumbent(job) if job.deploy else None,
            applied=self._applied(job) if job.task == SCORING else None,
        )

    def _applied(self, job: Job) -> AppliedVersion:
        version = self._registry.version(job.model, job.options["version"])
        return AppliedVersion(task=version.task, files=dict(self._registry.files(version)))

    def _pinned(self, blob: BlobRef) -> PinnedUpload:
        return PinnedUpload(
            name=blob["name"],
            path=self._blobs.local(blob).path,
            table_options=blob.get("table_options", {}),
        )

    def _incumbent(self, job: Job) -> dict[str, StoredFile] | None:
        try:
            number = self._registry.model(job.model).default_version or 0
            return dict(self._registry.files(self._registry.version(job.model, number)))
        except OutageError:
            raise
        except (NotFoundError, StorageError):  # retraining is how a damaged default is replaced
            return None
