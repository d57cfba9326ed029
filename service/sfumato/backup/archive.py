"""The backup file: a zip of an embedded data folder, with a manifest of sizes and hashes.

Whatever the installation runs on, its rows are held as SQLite in the schema that they had. So a
later release opens a backup as it opens an old data folder, through the migrations.
"""

import hashlib
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO

from pydantic import BaseModel

from sfumato import __version__
from sfumato.storage.blobs import sync_to_disk
from sfumato.storage.tables import now
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile

DATABASE, ADMIN_KEY, BLOBS, INBOX = "sfumato.db", "admin.key", "blobs/", "inbox/"

OnProgress = Callable[[int, int | None], None]

_MANIFEST = "backup.json"
_FORMAT = 1
_CHUNK_BYTES = 1 << 20
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


class _Member(BaseModel):
    sha256: str
    size: int


class _Versioned(BaseModel):
    format: int


class Manifest(_Versioned):
    release: str
    created_at: datetime
    files: dict[str, _Member]


class Summary(BaseModel):
    """What a backup holds."""

    release: str
    created_at: datetime
    rows: dict[str, int]
    files: int
    size: int


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.manifest = Manifest(format=_FORMAT, release=__version__, created_at=now(), files={})

    def add(self, name: str, stream: IO[bytes], on_chunk: Callable[[int], None]) -> None:
        entry = zipfile.ZipInfo(name, self.manifest.created_at.timetuple()[:6])
        # Blobs are mostly photos and weights, on which compressing would spend much for little.
        entry.compress_type = zipfile.ZIP_DEFLATED if name == DATABASE else zipfile.ZIP_STORED
        digest = hashlib.sha256()
        with self._archive.open(entry, "w", force_zip64=True) as member:
            while chunk := stream.read(_CHUNK_BYTES):
                digest.update(chunk)
                member.write(chunk)
                on_chunk(len(chunk))
        self.manifest.files[name] = _Member(sha256=digest.hexdigest(), size=entry.file_size)


@contextmanager
def writing(target: Path) -> Iterator[tuple[Writer, Path]]:
    """Gives a private folder for work too. The target appears only once it is whole and synced."""
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".unfinished-backup-") as staging:
        partial = Path(staging, "partial")
        partial.touch(mode=0o600)
        with zipfile.ZipFile(partial, "w") as archive:
            writer = Writer(archive)
            yield writer, Path(staging)
            archive.writestr(_MANIFEST, writer.manifest.model_dump_json(indent=1))
        sync_to_disk(partial)
        partial.replace(target)
        sync_to_disk(target)


class Reader:
    def __init__(self, archive: zipfile.ZipFile, path: Path) -> None:
        self._archive, self._path = archive, path
        if _MANIFEST not in archive.namelist():
            raise InputError(f"{path} is a zip, but no backup of Sfumato.")
        with _naming_damage(path, _MANIFEST):
            text = archive.read(_MANIFEST)
            if (found := _Versioned.model_validate_json(text).format) > _FORMAT:
                raise InputError(
                    f"{path} was written by a newer release of Sfumato (backup format {found}; "
                    f"this one reads up to {_FORMAT}). Upgrade Sfumato."
                )
            self.manifest = Manifest.model_validate_json(text)
            if DATABASE not in self.manifest.files:
                raise KeyError(DATABASE)

    def verify(self, on_progress: OnProgress) -> None:
        done, total = 0, sum(member.size for member in self.manifest.files.values())
        for name, member in self.manifest.files.items():
            digest = hashlib.sha256()
            with _naming_damage(self._path, name), self._archive.open(name) as stream:
                if self._archive.getinfo(name).file_size != member.size or not _is_plain(name):
                    raise ValueError
                while chunk := stream.read(_CHUNK_BYTES):
                    digest.update(chunk)
                    on_progress(done := done + len(chunk), total)
                is_misnamed = name.startswith(BLOBS) and name != BLOBS + member.sha256
                if is_misnamed or digest.hexdigest() != member.sha256:
                    raise ValueError

    def file(self, name: str) -> InputFile:
        return InputFile(name, self.manifest.files[name].size, lambda: self._archive.open(name))

    def names_under(self, folder: str) -> list[str]:
        return [name for name in self.manifest.files if name.startswith(folder)]


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    with path.open("rb") as stream:
        if not stream.seekable():
            raise InputError(f"{path} is a pipe. Save the backup as a file first.")
        try:
            archive = zipfile.ZipFile(stream)
        except (*_DAMAGE, OSError) as error:
            raise InputError(f"{path} is cut or damaged, or is no backup of Sfumato.") from error
        with archive:
            yield Reader(archive, path)


def summary(manifest: Manifest, rows: dict[str, int]) -> Summary:
    files = [member for name, member in manifest.files.items() if "/" in name]
    size = sum(member.size for member in manifest.files.values())
    return Summary(**dict(manifest) | {"rows": rows, "files": len(files), "size": size})


def _is_plain(name: str) -> bool:
    """Names in the inbox become paths again, so none may lead out of it."""
    return {"", ".", ".."}.isdisjoint(name.split("/"))


@contextmanager
def _naming_damage(path: Path, name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        raise InputError(f"{path} is damaged: its {name} is not what was saved.") from error
