"""A job's log in the form that SAP's clients read."""

from collections.abc import Sequence
from datetime import datetime

from sfumato.storage.tables import Job, LogLine


def retraining_log(job: Job, lines: Sequence[LogLine]) -> str:
    """The log of an ended job: what it said, a summary, and its outcome."""
    said = [f"{_time(line.time)} {line.text}" for line in lines]
    summary = [f"{label} : {value}" for label, value in _summary(job).items()]
    return "\n".join([*said, "", *summary, "", _outcome(job), ""])


def _summary(job: Job) -> dict[str, object]:
    started = job.started_at or job.created_at
    return {
        "Job id": job.id,
        "Dataset": job.dataset,
        **{name: f"{value:.4g}" for name, value in (job.metrics or {}).items()},
        "Start": _time(started),
        "End": _time(_end(job)),
        "Duration": f"{(_end(job) - started).total_seconds():.1f} s",
    }


def _outcome(job: Job) -> str:
    if job.status == "succeeded":  # clients take words 7 and 10 from this line
        return f"Model is uploaded to repository with name {job.model} and version {job.version}."
    return f"The job failed: {job.error}" if job.error else "The job was cancelled."


def _end(job: Job) -> datetime:
    return job.finished_at or job.created_at


def _time(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S}"
