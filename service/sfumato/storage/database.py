"""The SQL database: opening, migrating, transactions and paging."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from sfumato.errors import DiskFullError, StartupError, StorageError, is_disk_full

T = TypeVar("T")

_MIGRATIONS = Path(__file__).with_name("migrations")


@dataclass(frozen=True)
class Window:
    """The part of a list to return; by default, all of it."""

    offset: int = 0
    limit: int | None = None


EVERYTHING = Window()


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    total: int


class Database:
    def __init__(self, url: sa.URL) -> None:
        self._engine = sa.create_engine(
            url,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        self._writer = self._engine.execution_options(writes=True)
        if url.get_backend_name() == "sqlite":
            sa.event.listen(self._engine, "connect", _configure_sqlite)
            sa.event.listen(self._engine, "begin", _begin_in_sqlite)

    def migrate(self) -> None:
        """Bring the schema up to date. One from a newer release is refused before any write."""
        known = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/*.py"))
        current = self._revision()
        if current == known[-1]:
            return
        if current and current not in known:
            raise StartupError(
                f"The data was written by a newer release of Sfumato (format {current}; this one "
                f"reads up to {known[-1]}). Nothing was changed. Upgrade Sfumato."
            )
        from alembic import command, config

        with self.write() as session:
            alembic = config.Config(attributes={"connection": session.connection()})
            alembic.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(alembic, "head")

    def _revision(self) -> str | None:
        with self.read() as session:
            if not sa.inspect(session.connection()).has_table("alembic_version"):
                return None
            versions = sa.table("alembic_version", sa.column("version_num", sa.String))
            revision: str | None = session.scalar(sa.select(versions.c.version_num))
            return revision

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _translated(), Session(self._engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk by the time the block ends."""
        with _translated(), Session(self._writer, expire_on_commit=False) as session:
            yield session
            session.commit()

    def page(self, query: sa.Select[T], window: Window) -> Page[T]:
        count = sa.select(sa.func.count()).select_from(query.order_by(None).subquery())
        with self.read() as session:
            items = session.scalars(query.offset(window.offset).limit(window.limit)).all()
            return Page(items, session.scalar(count) or 0)

    def close(self) -> None:
        self._engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # the driver would leave reads and DDL outside transactions
    for pragma in (
        "busy_timeout = 30000",
        "journal_mode = WAL",
        "synchronous = FULL",
        "fullfsync = ON",
        "foreign_keys = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")


def _begin_in_sqlite(connection: sa.Connection) -> None:
    # A writer takes the lock first, so that what it has read still holds when it commits.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        if is_disk_full(error):
            raise DiskFullError from error
        raise StorageError(f"The database cannot be used just now: {error.orig}") from error
