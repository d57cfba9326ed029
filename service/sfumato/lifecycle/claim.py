"""One worker's hold on a job. Only the latest claim can change the job."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from sfumato.errors import JobLostError, OutageError, StorageError
from sfumato.lifecycle.children import Event
from sfumato.lifecycle.jobs import Jobs
from sfumato.storage.tables import Job, JobStatus

logger = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_S = 1
_CHECK_S = 0.25


class Interrupted(BaseException):
    """The worker is stopping. Not an `Exception`, so that DBOS keeps the workflow pending."""


class Claim:
    """Its methods raise `JobLostError` once the job is cancelled, deleted or taken over."""

    def __init__(self, jobs: Jobs, job_id: str, stopping: threading.Event) -> None:
        self._job_id = job_id
        self._owner = uuid.uuid4().hex
        self._jobs = jobs
        self._stopping = stopping
        self._patience_s: float | None = None  # known once the job is taken
        self._unrecorded: list[Event] = []
        self._next_record_at = 0.0

    def take(self) -> Job:
        if self._stopping.is_set():
            raise Interrupted
        job = self.patiently(partial(self._jobs.take, self._job_id, self._owner))
        self._patience_s = job.time_limit_s
        return job

    def finish(self, status: JobStatus, error: str | None = None) -> None:
        self.update()
        self.patiently(partial(self._jobs.finish, self._job_id, status, error, self._owner))

    def update(self, lines: Sequence[str] = (), **columns: object) -> Job:
        return self.patiently(partial(self._update, lines, **columns))

    def record(self, events: list[Event]) -> None:
        """Store a child's progress and log. Through an outage the child goes on, and they wait."""
        if self._stopping.is_set():
            raise Interrupted
        self._unrecorded += events
        if time.monotonic() < self._next_record_at:
            return
        with suppress(OutageError):
            if self._unrecorded:
                self._update()
            else:
                self._jobs.check_owner(self._job_id, self._owner)
        self._next_record_at = time.monotonic() + _CHECK_S

    def patiently(self, step: Callable[[], T]) -> T:
        """Repeat a step while the database is away, or the blob store for the job's time limit.

        A store that refuses this worker for good looks no different from one that is away.
        """
        noted_since = math.inf
        while True:
            try:
                return step()
            except OutageError as error:
                logger.warning("Job %s waits: %s", self._job_id, error)
                now = time.monotonic()
                noted_since = min(noted_since, now) if self._note_wait(error) else math.inf
                if self._patience_s and now - noted_since > self._patience_s:
                    raise StorageError(f"{error} The job waited {self._patience_s:g} s.") from error
                if self._stopping.wait(_RETRY_S):
                    raise Interrupted from error

    def _note_wait(self, error: OutageError) -> bool:
        """Whether the job now shows why it waits, which takes the database."""
        with suppress(OutageError):
            if self._patience_s:
                self._update(stage=f"Waiting. {error}")
                return True
        return False

    def _update(self, lines: Sequence[str] = (), **columns: object) -> Job:
        reports = [event for event in self._unrecorded if "progress" in event]
        earlier = [event["log"] for event in self._unrecorded if "log" in event]
        columns = reports[-1] | columns if reports else columns
        job = self._jobs.update(self._job_id, [*earlier, *lines], as_owner=self._owner, **columns)
        if job is None:
            raise JobLostError
        self._unrecorded = []
        return job
