"""The durable queue that spreads jobs over workers. This module alone knows DBOS."""

import threading
from collections.abc import Callable, Mapping
from functools import cached_property

from sfumato.lifecycle.heartbeat import Heartbeat
from sfumato.settings import Settings
from sfumato.storage.folder import database_url

# DBOS would tie jobs to a hash of the source, and an upgrade would strand them.
_WORKFLOW_VERSION = "1"


class JobQueue:
    """DBOS starts with the first job, so a server that only infers does not pay for it.

    A worker with no heartbeat is the only one, and DBOS gives it its own jobs back as it starts.
    """

    def __init__(
        self, settings: Settings, run: Callable[[str], None], heartbeat: Heartbeat | None
    ) -> None:
        self._settings = settings
        self._run = run
        self._heartbeat = heartbeat
        self._running = threading.Semaphore(settings.concurrent_jobs)

    def follow(self, unfinished: Mapping[str, str]) -> None:
        """See that each of these jobs, by workflow id, waits or runs on a living worker."""
        if not unfinished:
            return
        from dbos import DBOS

        enqueue = self._enqueue
        workflows = DBOS.list_workflows(
            workflow_ids=list(unfinished), load_input=False, load_output=False
        )
        statuses = {workflow.workflow_id: workflow.status for workflow in workflows}
        for workflow_id, job_id in unfinished.items():
            if statuses.get(workflow_id) not in ("ENQUEUED", "PENDING"):
                if workflow_id in statuses:  # the jobs table was restored from a backup
                    DBOS.delete_workflow(workflow_id)
                enqueue(job_id, workflow_id)
        busy = {one.executor_id for one in workflows if one.status == "PENDING" and one.executor_id}
        if self._heartbeat and (gone := busy - self._heartbeat.alive()):
            DBOS.recover_workflows(sorted(gone))

    def close(self) -> None:
        """Call it after telling the runner to stop."""
        if "_enqueue" in vars(self):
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
                "sys_db_pool_size": 4,
                "application_version": _WORKFLOW_VERSION,
                "executor_id": self._heartbeat.worker_id if self._heartbeat else "local",
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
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
                queue.enqueue(run_job, job_id)

        return enqueue
