"""Puts the parts of a server together, and takes them apart again."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sfumato.auth import Keys, admin_secret
from sfumato.errors import StorageError
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.inbox import Inbox
from sfumato.lifecycle.jobs import Jobs
from sfumato.lifecycle.queue import JobQueue
from sfumato.lifecycle.registry import Registry
from sfumato.lifecycle.runner import JobRunner
from sfumato.lifecycle.sweeper import sweep
from sfumato.serving.metrics import Metrics
from sfumato.serving.pool import ModelPool
from sfumato.serving.scheduler import Scheduler
from sfumato.settings import MB, Settings
from sfumato.storage.blobs import Blobs
from sfumato.storage.folder import open_storage
from sfumato.storage.tables import UNFINISHED
from sfumato_models.runtime.cores import available_cores
from sfumato_models.runtime.onnx import Device, resolve_device, use_memory_arena

logger = logging.getLogger(__name__)

_REQUEUE_INTERVAL_S = 30
_SWEEPS_PER_GRACE_PERIOD = 6


@dataclass(frozen=True)
class Services:
    """All that a dialect may call."""

    settings: Settings
    device: Device
    keys: Keys
    blobs: Blobs
    datasets: Datasets
    jobs: Jobs
    registry: Registry
    inbox: Inbox
    pool: ModelPool
    scheduler: Scheduler
    metrics: Metrics


@contextmanager
def open_services(settings: Settings) -> Iterator[Services]:
    if settings.memory_arena:
        use_memory_arena()
    device = resolve_device(settings.device)
    with ExitStack() as stack:
        database, blobs = stack.enter_context(open_storage(settings))
        keys = Keys(database, admin_secret(settings))
        datasets = Datasets(database, blobs, settings)
        registry = Registry(database, blobs, settings.cache_dir)
        registry.add_pretrained(device)
        jobs = Jobs(database, datasets, registry, settings)
        inbox = Inbox(settings, datasets, jobs)
        pool = ModelPool(registry, device, settings.model_memory_mb * MB)
        stack.callback(pool.close)
        scheduler = Scheduler(available_cores(), settings.max_pending_calls)
        stack.callback(scheduler.close)

        runner = JobRunner(jobs, registry, blobs, settings, device, pool.deploy)
        stack.enter_context(_running_jobs(jobs, runner, settings))
        sweep_once = partial(sweep, database, blobs, timedelta(seconds=settings.blob_grace_s))
        stack.enter_context(_every(settings.blob_grace_s / _SWEEPS_PER_GRACE_PERIOD, sweep_once))

        metrics = Metrics(scheduler, pool)
        yield Services(
            settings, device, keys, blobs, datasets, jobs, registry, inbox, pool, scheduler, metrics
        )


@contextmanager
def _running_jobs(jobs: Jobs, runner: JobRunner, settings: Settings) -> Iterator[None]:
    with closing(JobQueue(settings, runner.run)) as queue:
        # The queue follows the jobs table, so a crash between the two loses nothing.
        def enqueue_unfinished() -> None:
            for job in reversed(jobs.page(statuses=UNFINISHED).items):
                queue.enqueue(job)

        with _every(_REQUEUE_INTERVAL_S, enqueue_unfinished) as enqueue_now:
            jobs.on_submit.append(lambda job: enqueue_now())
            try:
                yield
            finally:
                runner.stop()


@contextmanager
def _every(interval_s: float, chore: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Do a chore in the background: at once, at intervals, and when the yielded function asks."""
    due, stopped = threading.Event(), threading.Event()

    def repeat() -> None:
        while not stopped.is_set():
            try:
                chore()
            except Exception as error:
                is_expected = isinstance(error, StorageError)
                logger.warning("A background chore failed: %s", error, exc_info=not is_expected)
            due.wait(interval_s)
            due.clear()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield due.set
    finally:
        stopped.set()
        due.set()
        thread.join()
