"""Progress on standard error: a bar on a terminal, and elsewhere a line for each stage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from sfumato.cli.output import file_size, inert, say
from sfumato_models.errors import SfumatoError

if TYPE_CHECKING:
    from sfumato.client import Client
    from sfumato.client.files import OnProgress
    from sfumato.client.shapes import Job

_Update = Callable[[str, float | None, str], None]


@contextmanager
def _bar(*, quiet: bool = False) -> Iterator[_Update]:
    """Gives a function of the stage, the share that is done, and a remark."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    console, stages = Console(stderr=True), set()
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[remark]}", markup=False),
    )
    is_live = console.is_interactive
    with Progress(*columns, console=console, transient=True, disable=not is_live) as progress:
        task = progress.add_task("", total=None, remark="")

        def update(stage: str, share: float | None, remark: str) -> None:
            total = None if share is None else 1
            progress.update(
                task, description=inert(stage), completed=share, total=total, remark=remark
            )
            if not (is_live or quiet or stage in stages):
                stages.add(stage)
                say(f"{stage}...")

        yield update


@contextmanager
def transfer(stage: str) -> Iterator["OnProgress"]:
    with _bar() as update:
        yield lambda done, total: update(stage, done / total if total else None, file_size(done))


def watch(client: "Client", job_id: str, *, quiet: bool = False) -> "Job":
    with _bar(quiet=quiet) as update:

        def on_update(job: "Job") -> None:
            if not job["finished_at"]:
                stage = job["stage"] or (
                    "Starting" if job["started_at"] else "Waiting in the queue"
                )
                update(stage, job["progress"], _time_left(job["estimated_seconds_left"]))

        return client.jobs.wait(job_id, on_update=on_update)


def watch_own(client: "Client", job_id: str, *, quiet: bool = False) -> "Job":
    """Ctrl-C cancels the job, as it would end any other work that runs in the foreground."""
    from sfumato.client import UnreachableError

    try:
        return watch(client, job_id, quiet=quiet)
    except KeyboardInterrupt:
        outcome = f"The job could not be cancelled. See `sfumato jobs {job_id}`."
        with suppress(SfumatoError):
            client.jobs.cancel(job_id)
            outcome = "The job is cancelled."
        say(outcome)
        raise
    except UnreachableError as error:
        error.add_note(f"The job is not lost. Follow it with `sfumato jobs watch {job_id}`.")
        raise


def _time_left(seconds: int | None) -> str:
    if seconds is None:
        return ""
    return f"about {seconds} s left" if seconds < 120 else f"about {seconds // 60} min left"
