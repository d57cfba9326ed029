"""The data folder, and the database and blob store that the settings name."""

import fcntl
import os
import secrets
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from sfumato.errors import StartupError
from sfumato.settings import Settings
from sfumato.storage.blobs import Blobs, sync_to_disk
from sfumato.storage.database import Database
from sfumato.storage.tables import Installation

DATABASE_FILE = "sfumato.db"

# A database that has vanished must become an error within seconds. The URL may say otherwise.
_POSTGRES_TIMEOUTS = {"connect_timeout": "3", "keepalives_idle": "5", "tcp_user_timeout": "10000"}


def database_url(settings: Settings, sqlite_name: str = DATABASE_FILE) -> sa.URL:
    if settings.database_url:
        url = sa.make_url(settings.database_url.get_secret_value())
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRES_TIMEOUTS, **url.query})
    path = settings.data_dir.absolute() / sqlite_name
    if not path.exists():
        path.touch(mode=0o600)  # SQLite would let every user read it
    return sa.URL.create("sqlite", database=str(path))


@contextmanager
def open_storage(settings: Settings) -> Iterator[tuple[Database, Blobs]]:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (
        _opened(settings.data_dir) as folder,
        closing(Database(database_url(settings))) as database,
    ):
        is_alone = _take_alone(folder)
        if not (is_alone or database.is_shared):
            raise StartupError(
                f"Another Sfumato server is using {settings.data_dir}. "
                "Stop it, or set SFUMATO_DATA_DIR."
            )
        database.migrate()
        blobs = claimed_blobs(settings, database)
        if is_alone:  # so what lies half done here is no one's
            _empty(settings.scratch_dir)
            blobs.discard_partial_writes()
        if database.is_shared:
            fcntl.flock(folder, fcntl.LOCK_SH)
        sync_to_disk(settings.data_dir)
        yield database, blobs


def blob_folder(settings: Settings) -> Path:
    return settings.data_dir.absolute() / ("blob-copies" if settings.blob_url else "blobs")


def claimed_blobs(settings: Settings, database: Database) -> Blobs:
    blobs = Blobs(database, blob_folder(settings), settings.blob_url)
    blobs.claim(_installation_id(database))
    return blobs


def _installation_id(database: Database) -> str:
    with database.write() as session:
        installation = session.scalar(sa.select(Installation)) or session.merge(
            Installation(id=uuid.uuid4().hex, token_secret=secrets.token_hex(32))
        )
        return installation.id


def _empty(folder: Path) -> None:
    """The folder itself stays: it may be a link to a larger disk."""
    folder.mkdir(mode=0o700, exist_ok=True)
    for path in folder.iterdir():
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _take_alone(folder: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
