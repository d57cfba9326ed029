"""The schema. Rows leave their session as plain records; a change here needs a migration."""

from datetime import UTC, datetime
from typing import Any, Literal, NotRequired, TypedDict

from sqlalchemy import (
    JSON,
    DateTime,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    String,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

Role = Literal["infer", "admin"]
JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Source = Literal["pretrained", "trained", "uploaded"]
Json = dict[str, Any]

UNFINISHED: tuple[JobStatus, ...] = ("queued", "running")


class BlobRef(TypedDict):
    name: str
    sha256: str
    size: int
    table_options: NotRequired[Json]


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite forgets time zones, so times are stored as UTC without one."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class PlainText(TypeDecorator[str]):
    """PostgreSQL refuses a NUL, which a log line may quote or a client may ask for."""

    impl = String
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and without_nul(value)


def without_nul(text: str) -> str:
    return text.replace("\0", "\ufffd")


class Record(DeclarativeBase):
    type_annotation_map = {  # noqa: RUF012
        str: PlainText,
        datetime: UtcDateTime,
        Json: JSON,
        list[str]: JSON,
        list[BlobRef]: JSON,
        Role: String,
        JobStatus: String,
        Source: String,
    }


class Annotated:
    annotations: Mapped[Json] = mapped_column(default=dict)
    """What a dialect needs to remember, under a key of its own."""
    created_at: Mapped[datetime] = mapped_column(default=now)


class Installation(Record):
    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)
    token_secret: Mapped[str]
    revision: Mapped[str | None]
    """Changes with the keys and the registry, so that one query tells a process to read them."""


class Key(Record):
    __tablename__ = "keys"

    name: Mapped[str] = mapped_column(primary_key=True)
    id: Mapped[str]
    """Tokens carry it, so a new key under an old name does not revive them."""
    secret_sha256: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role]
    models: Mapped[list[str]]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Dataset(Annotated, Record):
    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(primary_key=True)
    sha256: Mapped[str]
    uploads: Mapped[list[BlobRef]]
    summary: Mapped[Json]
    updated_at: Mapped[datetime] = mapped_column(default=now)


class Registration(Record):
    """A number for a dataset's name. It outlives the dataset, and is never used twice."""

    __tablename__ = "registrations"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    dataset: Mapped[str]
    scales: Mapped[Json]
    """`continuous`, `nominal` or `ordinal`, for the columns of which the user has said so."""


class Job(Annotated, Record):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    task: Mapped[str]
    dataset: Mapped[str]
    dataset_sha256: Mapped[str]
    uploads: Mapped[list[BlobRef]]
    model: Mapped[str]
    options: Mapped[Json]
    deploy: Mapped[bool]
    feedback: Mapped[bool] = mapped_column(default=False)
    feedback_examples: Mapped[int] = mapped_column(default=0)
    feedback_files: Mapped[list[BlobRef]] = mapped_column(default=list)
    time_limit_s: Mapped[float]
    status: Mapped[JobStatus] = mapped_column(default="queued", index=True)
    owner: Mapped[str | None]
    """The claim of the worker that took the job last."""
    attempts: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0.0)
    stage: Mapped[str | None]
    version: Mapped[int | None]
    results: Mapped[list[BlobRef]] = mapped_column(default=list, server_default="[]")
    """The file that the job made in place of a version, once it has."""
    metrics: Mapped[Json | None]
    note: Mapped[str | None]
    """Why the new version did not become the default."""
    error: Mapped[str | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class LogLine(Record):
    __tablename__ = "job_log"

    id: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), index=True)
    time: Mapped[datetime] = mapped_column(default=now)
    text: Mapped[str]


class Worker(Record):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    beat: Mapped[str]
    """Changes for as long as the worker is alive."""


class Model(Annotated, Record):
    """The row outlives the model's versions, so that no version number is used twice."""

    __tablename__ = "models"

    name: Mapped[str] = mapped_column(primary_key=True)
    task: Mapped[str]
    pretrained: Mapped[bool]
    last_version: Mapped[int]
    default_version: Mapped[int | None]
    candidate_version: Mapped[int | None]
    """A deployed version that gets `candidate_share` of the calls that name none."""
    candidate_share: Mapped[float | None]
    candidate_since: Mapped[datetime | None]


class Version(Annotated, Record):
    __tablename__ = "versions"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    format: Mapped[int]
    task: Mapped[str]
    source: Mapped[Source]
    files: Mapped[list[BlobRef]]
    """Empty for a pretrained version, whose files the catalog builds."""
    options: Mapped[Json] = mapped_column(default=dict)
    metrics: Mapped[Json] = mapped_column(default=dict)
    report: Mapped[Json] = mapped_column(default=dict, deferred=True)
    dataset: Mapped[str | None]
    dataset_sha256: Mapped[str | None]
    job_id: Mapped[str | None]


class Deployment(Annotated, Record):
    __tablename__ = "deployments"
    __table_args__ = (
        ForeignKeyConstraint(["model", "version"], ["versions.model", "versions.version"]),
        UniqueConstraint("model", "version"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    model: Mapped[str]
    version: Mapped[int]


class TrafficCounts(Record):
    """What a version was asked in one step of time, on all replicas. It holds only counts."""

    __tablename__ = "traffic"
    __table_args__ = (
        ForeignKeyConstraint(
            ["model", "version"], ["versions.model", "versions.version"], ondelete="CASCADE"
        ),
    )

    model: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    step_s: Mapped[int] = mapped_column(primary_key=True)
    start: Mapped[datetime] = mapped_column(primary_key=True)
    counts: Mapped[Json]


class Example(Record):
    """Feedback: an example with the answer that a client says is right."""

    __tablename__ = "feedback"

    model: Mapped[str] = mapped_column(ForeignKey("models.name"), primary_key=True)
    id: Mapped[str] = mapped_column(primary_key=True)
    """A hash of the key's name and the example's content."""
    key: Mapped[str]
    inputs: Mapped[Json]
    answers: Mapped[Json]
    files: Mapped[list[BlobRef]]
    """The photo, if it is one."""
    size: Mapped[int]
    created_at: Mapped[datetime]


class Orphan(Record):
    """A blob that nothing used when the sweeper last looked."""

    __tablename__ = "orphans"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    since: Mapped[datetime] = mapped_column(default=now)
