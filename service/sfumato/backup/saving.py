"""Backs up an installation, running or not, without changing it."""

import io
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import sqlalchemy as sa

from sfumato.auth import ADMIN, ADMIN_KEY_FILE, hash_of_secret
from sfumato.backup import archive
from sfumato.backup.archive import OnProgress, Summary
from sfumato.backup.rows import copy_rows, count_rows, sqlite_file, tables_of
from sfumato.lifecycle.sweeper import blobs_in_use
from sfumato.settings import Settings
from sfumato.storage.blobs import Blobs
from sfumato.storage.database import Database, stored_format
from sfumato.storage.folder import DATABASE_FILE, blob_folder, database_url
from sfumato.storage.tables import Key
from sfumato_models.errors import InputError
from sfumato_models.inputs.text import decode_text


def back_up(settings: Settings, target: Path, on_progress: OnProgress) -> Summary:
    """Rows are those of one moment. Their blobs outlast it by the sweeper's grace period."""
    if not (settings.database_url or (settings.data_dir / DATABASE_FILE).exists()):
        raise InputError(f"There is no installation in {settings.data_dir}. Set SFUMATO_DATA_DIR.")
    with (
        closing(Database(database_url(settings))) as database,
        archive.writing(target) as (writer, staging),
    ):
        saved, current = staging / "saved.db", staging / "current.db"
        rows = _snapshot(database, saved)
        with sqlite_file(shutil.copyfile(saved, current)) as copy:
            copy.migrate()  # to be read by this release's code; the saved one stays as it was
            in_use, admin_key = blobs_in_use(copy), _admin_key(settings, copy)
        inbox = _inbox(settings)
        sizes = [blob["size"] for blob in in_use.values()] + [size for _, _, size in inbox]
        done, total = 0, saved.stat().st_size + sum(sizes)

        def advance(size: int) -> None:
            nonlocal done
            on_progress(done := min(done + size, total), total)

        with saved.open("rb") as stream:
            writer.add(archive.DATABASE, stream, advance)
        if admin_key:
            writer.add(archive.ADMIN_KEY, io.BytesIO(admin_key), advance)
        folder = staging if settings.blob_url else blob_folder(settings)
        blobs = Blobs(database, folder, settings.blob_url)
        for sha256, blob in in_use.items():
            path = blobs.local(blob).path
            with path.open("rb") as stream:
                writer.add(archive.BLOBS + sha256, stream, advance)
            if settings.blob_url:
                path.unlink()
        for name, path, _ in inbox:
            with suppress(FileNotFoundError), open(path, "rb", opener=_not_a_link) as stream:
                writer.add(archive.INBOX + name, stream, advance)
        return archive.summary(writer.manifest, rows)


def _snapshot(database: Database, path: Path) -> dict[str, int]:
    with database.snapshot() as source, sqlite_file(path) as copy:
        if (found := stored_format(source)) is None:
            raise InputError("The database holds no installation of Sfumato.")
        copy.migrate(to=found)
        with copy.write() as target:
            tables = tables_of(target)
            copy_rows(tables, source, target)
            return count_rows(tables, target)


def _admin_key(settings: Settings, database: Database) -> bytes | None:
    """The key file, if it is the one in force. A key from the environment is not ours to save."""
    path = settings.data_dir / ADMIN_KEY_FILE
    with database.read() as session:
        in_force = session.scalar(sa.select(Key.secret_sha256).filter_by(name=ADMIN))
    is_in_force = path.exists() and hash_of_secret(path.read_text().strip()) == in_force
    return path.read_bytes() if is_in_force else None


def _inbox(settings: Settings) -> list[tuple[str, Path, int]]:
    """The name, path and size of each file, unless the inbox lies outside the data folder."""
    if settings.inbox_url:
        return []
    root = settings.inbox_dir
    return [
        (
            decode_text(os.fsencode(path.relative_to(root)), str(path), settings.encodings),
            path,
            size,
        )
        for path, size in _plain_files(root)
    ]


def _plain_files(root: Path) -> Iterator[tuple[Path, int]]:
    """Others write here, so links are passed over, and a file may vanish at any time."""

    def unless_gone(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    for folder, _, names in os.walk(root, onerror=unless_gone):
        for path in sorted(Path(folder, name) for name in names):
            with suppress(FileNotFoundError):
                if stat.S_ISREG((status := path.lstat()).st_mode):
                    yield path, status.st_size


def _not_a_link(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
