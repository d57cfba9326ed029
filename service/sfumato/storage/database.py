"""The SQL database: opening, migrating, transactions and paging."""

import sqlite3
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import orjson
import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.orm import Session

from sfumato.errors import DiskFullError, OutageError, StartupError, is_disk_full
from sfumato.storage.tables import Installation

T = TypeVar("T")

_MIGRATIONS = Path(__file__).with_name("migrations")

# The first time-out frees the lock of a writer that is frozen or cut off.
_BEGIN_WRITING = """
    SELECT set_config('idle_in_transaction_session_timeout', '15s', true),
        set_config('lock_timeout', '30s', true), pg_advisory_xact_lock(hashtext('sfumato'), 0)
"""
# By default PostgreSQL takes over two hours to notice that a holder's machine has died.
_TAKE_TURN = sa.text("""
    SELECT set_config('tcp_keepalives_idle', '5', true),
        set_config('tcp_keepalives_interval', '5', true),
        set_config('tcp_keepalives_count', '3', true),
        set_config('lock_timeout', '10min', true), pg_advisory_xact_lock(hashtextextended(:name, 0))
""")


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
    """Writers take turns, on SQLite and on PostgreSQL: what one has read holds when it commits."""

    def __init__(self, url: sa.URL) -> None:
        self.is_shared = url.get_backend_name() == "postgresql"
        self._engine = sa.create_engine(
            url,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        self._writer = self._engine.execution_options(writes=True)
        # Outside the pool, or those who hold turns could leave each other no connection to work on.
        self._turn_holder = sa.create_engine(url, poolclass=sa.NullPool)
        self._turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._turns_lock = threading.Lock()
        if self.is_shared:
            sa.event.listen(self._engine, "begin", _begin_in_postgres)
        else:
            sa.event.listen(self._engine, "connect", _configure_sqlite)
            sa.event.listen(self._engine, "begin", _begin_in_sqlite)

    def migrate(self, to: str | None = None) -> None:
        """Bring the schema up to date. One from a newer release is refused before any write."""
        known = known_formats()
        with self.read() as session:
            current = stored_format(session)
        if current == known[-1]:
            return
        for unknown in {current, to} - {None, *known}:
            raise StartupError(
                f"The data was written by a newer release of Sfumato (format {unknown}; this one "
                f"reads up to {known[-1]}). Nothing was changed. Upgrade Sfumato."
            )
        from alembic import command, config

        with self.write() as session:
            alembic = config.Config(attributes={"connection": session.connection()})
            alembic.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(alembic, to or "head")

    @contextmanager
    def read(self) -> Iterator[Session]:
        with _translated(), Session(self._engine) as session:
            yield session

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A read that sees one moment however long it takes, and holds up no writer."""
        with self.read() as session:
            if self.is_shared:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, on disk by the time the block ends."""
        with _translated(), Session(self._writer, expire_on_commit=False) as session:
            yield session
            session.commit()

    @contextmanager
    def change(self) -> Iterator[Session]:
        """A write to what each process keeps in memory. The others notice by the `revision`."""
        with self.write() as session:
            yield session
            session.execute(sa.update(Installation).values(revision=uuid.uuid4().hex))

    def revision(self) -> str | None:
        with self.read() as session:
            return session.scalar(sa.select(Installation.revision))

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """One holder of a name at a time, in all processes, for work too long for a transaction."""
        with self._turns_lock:
            in_this_process = self._turns.setdefault(name, threading.Semaphore())
        with in_this_process, ExitStack() as stack:
            if self.is_shared:
                with _translated():
                    connection = self._turn_holder.connect()
                    stack.callback(connection.invalidate)  # ends it without a word to the server
                    connection.execute(_TAKE_TURN, {"name": name})
            yield

    def page(self, query: sa.Select[T], window: Window) -> Page[T]:
        count = sa.select(sa.func.count()).select_from(query.order_by(None).subquery())
        with self.read() as session:
            items = session.scalars(query.offset(window.offset).limit(window.limit)).all()
            return Page(items, session.scalar(count) or 0)

    def close(self) -> None:
        self._engine.dispose()


def known_formats() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/*.py"))


def stored_format(session: Session) -> str | None:
    if not sa.inspect(session.connection()).has_table("alembic_version"):
        return None
    versions = sa.table("alembic_version", sa.column("version_num", sa.String))
    revision: str | None = session.scalar(sa.select(versions.c.version_num))
    return revision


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
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_in_postgres(connection: sa.Connection) -> None:
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql(_BEGIN_WRITING)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise OutageError("The database is too busy just now.") from error
    except exc.DBAPIError as error:
        if not (isinstance(error, exc.OperationalError) or error.connection_invalidated):
            raise
        if is_disk_full(error):
            raise DiskFullError from error
        reason = str(error.orig).partition("\n")[0]
        raise OutageError(f"The database cannot be used just now: {reason}") from error
