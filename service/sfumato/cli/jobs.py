"""`sfumato jobs`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sfumato.cli import output
from sfumato.cli.arguments import Force, Yes, check_target, confirm
from sfumato.cli.progress import transfer, watch
from sfumato.cli.reports import show_version
from sfumato.cli.session import Session, group, remote

if TYPE_CHECKING:
    from sfumato.client.shapes import Job, LogLine

commands = group("jobs", "List, show, watch and cancel jobs.")

JobId = Annotated[str, typer.Argument(metavar="JOB")]


@commands.command("list")
@remote
def list_jobs(
    session: Session,
    status: Annotated[
        str | None, typer.Option(help="queued, running, succeeded, failed or cancelled.")
    ] = None,
    model: Annotated[str | None, typer.Option("--model", "-m")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
) -> None:
    """List the latest jobs."""
    jobs = session.client.jobs.list(status=status, model=model, limit=limit)  # type: ignore[arg-type]
    session.show(jobs, _show_list)


@commands.command()
@remote
def show(session: Session, job_id: JobId) -> None:
    """Show where a job stands."""
    session.show(session.client.jobs.get(job_id), _show_one)


@commands.command("watch")
@remote
def watch_job(session: Session, job_id: JobId) -> None:
    """Wait for a job's end. Ctrl-C leaves it running."""
    show_outcome(session, watch(session.client, job_id))


@commands.command()
@remote
def log(session: Session, job_id: JobId) -> None:
    """Print a job's log."""
    session.show(session.client.jobs.log(job_id), _show_log)


@commands.command()
@remote
def result(session: Session, job_id: JobId, file: Path, force: Force = False) -> None:
    """Save the file that a scoring job made."""
    check_target(file, force)
    with transfer("Downloading") as on_progress:
        session.client.jobs.download(job_id, file, on_progress=on_progress)
    session.show({"file": str(file)}, lambda _: output.line(f"Saved {file}."))


@commands.command()
@remote
def cancel(session: Session, job_id: JobId) -> None:
    """Stop a job."""
    session.show(session.client.jobs.cancel(job_id), lambda _: output.line("It is cancelled."))


@commands.command()
@remote
def delete(session: Session, job_id: JobId, yes: Yes = False) -> None:
    """Delete a job and its log. The version that it made stays."""
    session.client.jobs.get(job_id)
    confirm(f"Delete the job {job_id}?", yes)
    session.client.jobs.delete(job_id)
    session.show({"deleted": job_id}, lambda _: output.line(f"Deleted {job_id}."))


def show_outcome(session: Session, job: "Job") -> None:
    """A job that has succeeded, with the report of the version that it made."""
    if job["version"] is None:
        return session.show(job, _show_one)
    version = session.client.models.version(job["model"], job["version"])
    reference = f"{job['model']}:{job['version']}"

    def render(_: object) -> None:
        show_version(version)
        output.line()
        if job["note"]:
            output.line(job["note"])
        if version["default"]:
            output.line(f"{reference} is deployed. Call it with: sfumato predict -m {job['model']}")
        else:
            output.line(f"To make it the default: sfumato deploy {reference}")

    return session.show({**job, "report": version["report"]}, render)


def _readable(job: "Job") -> dict[str, Any]:
    times: dict[str, str | None] = {
        "created": job["created_at"],
        "started": job["started_at"],
        "finished": job["finished_at"],
    }
    progress = None if job["finished_at"] else f"{job['progress']:.0%}"
    return {**job, "progress": progress} | {key: output.local_time(times[key]) for key in times}


def _show_list(jobs: Sequence["Job"]) -> None:
    if not jobs:
        output.say("There are no such jobs. `sfumato train` starts one.")
    columns = ("id", "status", "progress", "task", "model", "version", "created")
    output.records([_readable(job) for job in jobs], *columns)


def _show_one(job: "Job") -> None:
    output.facts({key: value for key, value in _readable(job).items() if not key.endswith("_at")})


def _show_log(lines: Sequence["LogLine"]) -> None:
    for entry in lines:
        for text in entry["text"].split("\n"):
            output.line(f"{output.local_time(entry['time'])}  {text}")
