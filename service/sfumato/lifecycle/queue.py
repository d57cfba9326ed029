"""The durable job queue. This module alone knows DBOS."""

import threading
from collections.abc import Callable
from functools import cached_property

from sfumato.settings import Settings
from sfumato.storage.folder import database_url
from sfumato.storage.tables import Job

# DBOS would tie jobs to a hash of the source, and an upgrade would strand them.
_WORKFLOW_VERSION = "1"


class JobQueue:
    """DBOS starts with the first job, so a server that only infers does not pay for it."""

    def __init__(self, settings: Settings, run: Callable[[str], None]) -> None:
        self._settings = settings
        self._run = run
        self._lock = threading.Lock()
        self._running = threading.Semaphore(settings.concurrent_jobs)

    def enqueue(self, job: Job) -> None:
        """Enqueuing a job again changes nothing, unless the queue wrongly holds it as done."""
        with self._lock:
            self._enqueue(job.id, f"{job.id}@{job.created_at.isoformat()}")

    def close(self) -> None:
        """Call it after telling the runner to stop."""
        with self._lock:
            if "_enqueue" not in vars(self):
                return
            from dbos import DBOS

            for _ in range(self._settings.concurrent_jobs):
                self._running.acquire()
            DBOS.destroy(destroy_registry=True)
            self._running.release(self._settings.concurrent_jobs)

    @cached_property
    def _enqueue(self) -> Callable[[str, str], None]:
        from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID

        url = database_url(self._settings, sqlite_name="queue.db")
        DBOS.destroy(destroy_registry=True)  # an earlier launch may have failed half way
        DBOS(
            config={
                "name": "sfumato",
                "system_database_url": url.render_as_string(hide_password=False),
                "application_version": _WORKFLOW_VERSION,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name="run_job")
        def run_job(job_id: str) -> None:
            with self._running:
                self._run(job_id)

        DBOS.launch()
        queue = DBOS.register_queue(
            "jobs", worker_concurrency=self._settings.concurrent_jobs, polling_interval_sec=0.1
        )

        def enqueue(job_id: str, workflow_id: str) -> None:
            with SetWorkflowID(workflow_id):
                status = queue.enqueue(run_job, job_id).get_status().status
            if status not in ("ENQUEUED", "PENDING"):  # the jobs table was restored from a backup
                DBOS.delete_workflow(workflow_id)
                with SetWorkflowID(workflow_id):
                    queue.enqueue(run_job, job_id)

        return enqueue
