"""Puts the parts of a server together, and takes them apart again."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sfumato.auth import Keys, admin_secret
from sfumato.chores import every
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.feedback import Feedback
from sfumato.lifecycle.heartbeat import Heartbeat
from sfumato.lifecycle.inbox import Inbox
from sfumato.lifecycle.jobs import Jobs
from sfumato.lifecycle.queue import JobQueue
from sfumato.lifecycle.registrations import Registrations
from sfumato.lifecycle.registry import Registry
from sfumato.lifecycle.runner import JobRunner
from sfumato.lifecycle.sweeper import sweep
from sfumato.lifecycle.ticket_models import TicketModels
from sfumato.serving.changes import Changes
from sfumato.serving.metrics import Metrics
from sfumato.serving.pool import ModelPool
from sfumato.serving.scheduler import Scheduler
from sfumato.serving.traffic import Traffic
from sfumato.settings import MB, Settings
from sfumato.storage.blobs import Blobs
from sfumato.storage.database import Database
from sfumato.storage.folder import open_storage
from sfumato_models.runtime.cores import available_cores
from sfumato_models.runtime.onnx import Device, resolve_device, use_memory_arena

_SWEEPS_PER_GRACE_PERIOD = 6
# A lone process hears of each job at once, and looks only in case that failed.
_JOB_POLL_S, _LONE_JOB_POLL_S = 0.5, 30


@dataclass(frozen=True)
class Lifecycle:
    """What both a server and a worker need."""

    settings: Settings
    device: Device
    database: Database
    blobs: Blobs
    datasets: Datasets
    feedback: Feedback
    jobs: Jobs
    registry: Registry
    inbox: Inbox
    pool: ModelPool
    runner: JobRunner


@dataclass(frozen=True)
class Services(Lifecycle):
    """All that a dialect may call."""

    keys: Keys
    changes: Changes
    registrations: Registrations
    ticket_models: TicketModels
    scheduler: Scheduler
    metrics: Metrics
    traffic: Traffic


@contextmanager
def open_lifecycle(settings: Settings) -> Iterator[Lifecycle]:
    if settings.memory_arena:
        use_memory_arena()
    device = resolve_device(settings.device)
    with open_storage(settings) as (database, blobs):
        datasets = Datasets(database, blobs, settings)
        registry = Registry(database, blobs, settings.cache_dir)
        registry.add_pretrained(device)
        feedback = Feedback(database, blobs, settings)
        jobs = Jobs(database, datasets, feedback, registry, settings)
        inbox = Inbox(settings, datasets, jobs)
        sweep_once = partial(sweep, database, blobs, timedelta(seconds=settings.blob_grace_s))
        with (
            closing(ModelPool(registry, device, settings.model_memory_mb * MB)) as pool,
            every(settings.blob_grace_s / _SWEEPS_PER_GRACE_PERIOD, sweep_once),
        ):
            runner = JobRunner(jobs, registry, blobs, settings, device, pool.deploy)
            yield Lifecycle(
                settings,
                device,
                database,
                blobs,
                datasets,
                feedback,
                jobs,
                registry,
                inbox,
                pool,
                runner,
            )


@contextmanager
def open_services(lifecycle: Lifecycle) -> Iterator[Services]:
    settings, database, pool = lifecycle.settings, lifecycle.database, lifecycle.pool
    with ExitStack() as stack:
        keys = Keys(database, admin_secret(settings))
        changes = Changes(database, [keys.refresh, pool.refresh])
        stack.enter_context(changes.following())  # even when alone: a backup may be restored
        traffic = Traffic(database)
        stack.enter_context(traffic.saving())
        scheduler = Scheduler(available_cores(), settings.max_pending_calls)
        stack.callback(scheduler.close)
        yield Services(
            **vars(lifecycle),
            keys=keys,
            changes=changes,
            registrations=Registrations(database),
            ticket_models=TicketModels(
                database, lifecycle.datasets, lifecycle.jobs, lifecycle.registry, pool.deploy
            ),
            scheduler=scheduler,
            metrics=Metrics(scheduler, pool),
            traffic=traffic,
        )


@contextmanager
def running_jobs(lifecycle: Lifecycle) -> Iterator[None]:
    """Take jobs for as long as the block runs. Those that it cuts short go back to the queue."""
    settings, jobs, runner = lifecycle.settings, lifecycle.jobs, lifecycle.runner
    heartbeat = Heartbeat(lifecycle.database) if lifecycle.database.is_shared else None
    with ExitStack() as stack:
        if heartbeat:
            stack.enter_context(heartbeat.beating(settings.worker_timeout_s))
        queue = stack.enter_context(closing(JobQueue(settings, runner.run, heartbeat)))
        # The queue follows the jobs table, so a crash between the two loses nothing.
        poll_s = _JOB_POLL_S if heartbeat else _LONE_JOB_POLL_S
        follow_now = stack.enter_context(every(poll_s, lambda: queue.follow(jobs.unfinished())))
        jobs.on_submit.append(follow_now)
        stack.callback(runner.stop)
        yield
