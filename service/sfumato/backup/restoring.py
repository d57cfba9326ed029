"""Restores a backup into an installation that holds no data, running or not.

Files go first, and all rows last in one transaction. So whenever it is cut short, the
installation is still empty, and the restore can be run again.
"""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from sfumato.auth import ADMIN, ADMIN_KEY_FILE, Keys, admin_secret
from sfumato.backup import archive
from sfumato.backup.archive import OnProgress, Reader, Summary
from sfumato.backup.rows import copy_rows, count_rows, sqlite_file, tables_of
from sfumato.errors import ConflictError, StartupError, StorageError
from sfumato.lifecycle.inbox import inbox_store
from sfumato.lifecycle.inbox_stores import InboxStore
from sfumato.lifecycle.sweeper import blobs_in_use
from sfumato.settings import Settings
from sfumato.storage.blobs import Blobs, storage_errors, sync_to_disk
from sfumato.storage.database import Database, known_formats, stored_format
from sfumato.storage.folder import claimed_blobs, database_url
from sfumato.storage.tables import Deployment, Installation, Key, Model, Record, Version
from sfumato_models.errors import InputError

_OWN_MODELS = sa.select(Model.name).where(~Model.pretrained)
# A server that was only started and tried has these rows. Any other row is somebody's data.
_IS_DATA = {
    "installation": sa.false(),
    "workers": sa.false(),
    "orphans": sa.false(),
    "traffic": sa.false(),
    "keys": Key.name != ADMIN,
    "models": ~Model.pretrained,
    "versions": Version.model.in_(_OWN_MODELS),
    "deployments": Deployment.model.in_(_OWN_MODELS),
}


def check(path: Path, on_progress: OnProgress) -> Summary:
    """Whether this release could restore the backup. No installation is touched."""
    with archive.reading(path) as backup:
        backup.verify(on_progress)
        with _saved_rows(backup, None) as saved:
            return _summary(backup, saved)


def restore(settings: Settings, path: Path, on_progress: OnProgress) -> Summary:
    with archive.reading(path) as backup:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(Database(database_url(settings))) as database:
            with database.read() as session:
                _check_empty(session)
                _check_admin_key(session, settings)
            backup.verify(lambda done, total: on_progress(done // 2, total))
            settings.scratch_dir.mkdir(mode=0o700, exist_ok=True)
            with _saved_rows(backup, settings.scratch_dir) as saved:
                database.migrate()
                blobs = _own_blobs(settings, database)
                _restore_files(backup, blobs, inbox_store(settings), on_progress)
                _restore_rows(backup, saved, database, blobs, settings)
                return _summary(backup, saved)


@contextmanager
def _saved_rows(backup: Reader, folder: Path | None) -> Iterator[Database]:
    """The backup's rows, migrated to this release's schema."""
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        path = Path(staging, archive.DATABASE)
        with backup.file(archive.DATABASE).open() as stream, path.open("wb") as target:
            shutil.copyfileobj(stream, target)
        with sqlite_file(path) as saved:
            saved.migrate()
            for sha256, blob in blobs_in_use(saved).items():
                if archive.BLOBS + sha256 not in backup.manifest.files:
                    raise InputError(f"The backup is damaged: it lacks {blob['name']} ({sha256}).")
            yield saved


def _summary(backup: Reader, saved: Database) -> Summary:
    with saved.read() as session:
        return archive.summary(backup.manifest, count_rows(tables_of(session), session))


def _check_empty(session: Session) -> None:
    advice = "Nothing was changed. Restore into a new data folder or database."
    if (found := stored_format(session)) is None:
        return
    if found != known_formats()[-1]:
        raise ConflictError(f"Another release of Sfumato has used this installation. {advice}")
    filled = [
        name
        for name, table in Record.metadata.tables.items()
        if session.scalar(sa.select(sa.select(table).where(_IS_DATA.get(name, sa.true())).exists()))
    ]
    if filled:
        raise ConflictError(f"This installation has data: {', '.join(filled)}. {advice}")


def _check_admin_key(session: Session, settings: Settings) -> None:
    """Or a running server would lose the key that its operator knows."""
    has_own = settings.api_key or (settings.data_dir / ADMIN_KEY_FILE).exists()
    if not has_own and stored_format(session) and session.get(Key, ADMIN):
        raise InputError("This installation's server runs with SFUMATO_API_KEY. Set it here too.")


def _own_blobs(settings: Settings, database: Database) -> Blobs:
    try:
        return claimed_blobs(settings, database)
    except StartupError as error:
        raise ConflictError(
            "The blobs here belong to another database, which may still be in use. Restore into "
            "a new data folder or bucket prefix: the backup holds all files."
        ) from error


def _restore_files(
    backup: Reader, blobs: Blobs, inbox: InboxStore, on_progress: OnProgress
) -> None:
    total = sum(member.size for member in backup.manifest.files.values())
    done = total
    for name in backup.names_under(archive.INBOX) + backup.names_under(archive.BLOBS):
        if name.startswith(archive.BLOBS):
            blobs.put(backup.file(name))
        else:
            with storage_errors("The inbox"):
                _restore_to_inbox(backup, name, inbox)
        done += backup.manifest.files[name].size
        on_progress(done // 2, total)


def _restore_to_inbox(backup: Reader, member: str, inbox: InboxStore) -> None:
    name = member.removeprefix(archive.INBOX)
    if not any(inbox.entries(name)):
        with backup.file(member).open() as stream:
            return inbox.write(name, stream)
    with tempfile.TemporaryFile() as present:
        inbox.copy(name, present)
        present.seek(0)
        sha256 = hashlib.file_digest(present, "sha256").hexdigest()
    if sha256 != backup.manifest.files[member].sha256:
        raise ConflictError(f"The inbox has another {name}. Move it away, and restore again.")
    return None


def _restore_rows(
    backup: Reader, saved: Database, database: Database, blobs: Blobs, settings: Settings
) -> None:
    has_key = archive.ADMIN_KEY in backup.manifest.files and not settings.api_key
    secret = backup.file(archive.ADMIN_KEY).text().strip() if has_key else admin_secret(settings)
    Keys(saved, secret)  # enters it as the admin key, as a server's start would
    with saved.read() as source, database.change() as target:
        _check_empty(target)
        # No sweep deletes during this transaction, but one may have during a very long restore.
        if blobs_in_use(saved).keys() - blobs.stored():
            raise StorageError("Files were swept meanwhile. Stop the servers, and restore again.")
        # With an id of its own, a restored copy can never sweep the original's bucket.
        own_id = target.scalars(sa.select(Installation.id)).one()
        copy_rows(tables_of(source), source, target)
        target.execute(sa.update(Installation).values(id=own_id))
        if has_key:
            _write_key(settings.data_dir / ADMIN_KEY_FILE, secret)


def _write_key(path: Path, secret: str) -> None:
    path.touch(mode=0o600)
    path.write_text(f"{secret}\n")
    sync_to_disk(path)
