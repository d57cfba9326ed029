"""Files stored once under their content hash, in a folder or a bucket."""

import hashlib
import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import obstore
import sqlalchemy as sa
from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from sfumato.errors import DiskFullError, OutageError, StartupError, StorageError, is_disk_full
from sfumato.storage.database import Database
from sfumato.storage.tables import BlobRef, Orphan, now
from sfumato_models.files import ModelFiles, StoredFile
from sfumato_models.inputs.file import InputFile

_OWNER = "installation"


class Blobs:
    """Without a `url`, `folder` is the store. With one, it holds copies of what has been read."""

    def __init__(self, database: Database, folder: Path, url: str | None = None) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._database = database
        self._folder = folder
        self._is_remote = url is not None
        self._store = _bucket(url) if url else LocalStore(folder)
        self._verified: dict[str, tuple[int, int]] = {}

    def claim(self, installation_id: str) -> None:
        """Refuse another database's store, all of whose files would look unused and be swept."""
        with storage_errors():
            try:
                owner = bytes(obstore.get(self._store, _OWNER).bytes())
            except FileNotFoundError:
                owner = b""
            if not owner:
                obstore.put(self._store, _OWNER, installation_id.encode())
            elif owner.decode() != installation_id:
                raise StartupError(
                    "The stored files belong to another database. Restore that database, or give "
                    "this one a data folder or bucket prefix of its own."
                )

    def put(self, file: InputFile) -> BlobRef:
        """Store a file durably. It is swept unless a row points to it within the grace period."""
        with file.open() as stream:
            sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
        with self._database.write() as session:
            session.execute(sa.delete(Orphan).where(Orphan.sha256 == sha256))
        with storage_errors():
            if not self._holds(sha256):
                with file.open() as stream:
                    obstore.put(self._store, sha256, stream, max_concurrency=2)
            if not self._is_remote:  # obstore's put is atomic, but not synced
                sync_to_disk(self._folder / sha256)
        return BlobRef(name=file.name, sha256=sha256, size=file.size)

    def put_files(self, files: ModelFiles) -> list[BlobRef]:
        return [self.put(InputFile.from_path(name, file.path)) for name, file in files.items()]

    def local(self, blob: BlobRef) -> StoredFile:
        """The blob as a file on this machine, checked against its hash."""
        sha256 = blob["sha256"]
        if self._is_remote and not self._is_intact(sha256):
            self._download(sha256)
        if not self._is_intact(sha256):
            raise StorageError(
                f"The stored copy of {blob['name']} ({sha256}) is missing or damaged. "
                "Restore it from a backup, or upload the same file again."
            )
        return StoredFile(self._folder / sha256, sha256)

    def stored(self) -> set[str]:
        with storage_errors():
            return {item["path"] for batch in obstore.list(self._store) for item in batch}

    def sweep(self, in_use: Collection[str], grace: timedelta) -> None:
        """Delete blobs that every sweep over the grace period has found unused."""
        copies = {path.name for path in self._folder.iterdir()} if self._is_remote else set()
        stored = self.stored()
        for name in filter(_is_hash, copies.difference(stored, in_use)):
            (self._folder / name).unlink(missing_ok=True)
        unused = {name for name in stored if _is_hash(name) and name not in in_use}
        with self._database.write() as session:
            orphans = session.scalars(sa.select(Orphan)).all()
            for orphan in orphans:
                if orphan.sha256 not in unused:
                    session.delete(orphan)
            known = {orphan.sha256 for orphan in orphans}
            session.add_all(Orphan(sha256=name) for name in unused - known)
        for orphan in orphans:
            if orphan.sha256 in unused and now() - orphan.since >= grace:
                self._delete(orphan)

    def discard_partial_writes(self) -> None:
        """Remove what a killed process left. Listings hide these files, so no sweep finds them."""
        for path in self._folder.glob("*#*"):
            if _is_hash(path.name.partition("#")[0]):
                path.unlink()

    def _delete(self, orphan: Orphan) -> None:
        # Inside a transaction, so a `put` of the same content waits and then writes.
        with self._database.write() as session, storage_errors():
            if row := session.scalar(
                sa.select(Orphan).filter_by(sha256=orphan.sha256, since=orphan.since)
            ):
                obstore.delete(self._store, orphan.sha256)
                session.delete(row)

    def _holds(self, sha256: str) -> bool:
        return not self._is_remote and self._is_intact(sha256)

    def _is_intact(self, sha256: str) -> bool:
        path = self._folder / sha256
        with suppress(FileNotFoundError):
            stat = path.stat()
            stamp = (stat.st_size, stat.st_ctime_ns)
            if self._verified.get(sha256) == stamp or StoredFile.at(path).sha256 == sha256:
                self._verified[sha256] = stamp
                return True
        return False

    def _download(self, sha256: str) -> None:
        partial = self._folder / f"{sha256}#{uuid.uuid4().hex}"
        try:
            with storage_errors(), suppress(FileNotFoundError):
                with partial.open("wb") as stream:
                    stream.writelines(obstore.get(self._store, sha256).stream())
                partial.replace(self._folder / sha256)
        finally:
            partial.unlink(missing_ok=True)


def _bucket(url: str) -> ObjectStore:
    """By default obstore would retry for minutes, and give up on a download after 30 s."""
    # As variables, since `client_options` would displace all those that the operator has set.
    os.environ.setdefault("AWS_TIMEOUT", "1d")
    os.environ.setdefault("AWS_READ_TIMEOUT", "30s")
    return from_url(url, retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)})


def sync_to_disk(file: Path) -> None:
    """Make a file and its name survive a power cut."""
    for path in (file, file.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_hash(name: str) -> bool:
    return len(name) == 64 and set(name) <= set("0123456789abcdef")


@contextmanager
def storage_errors(what: str = "The blob store") -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        if is_disk_full(error):
            raise DiskFullError from error
        reason = str(error).partition("\n")[0]
        raise OutageError(f"{what} cannot be used just now: {reason}") from error
