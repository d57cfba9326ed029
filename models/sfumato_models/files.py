"""A model is a set of named files, each known by its content hash."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class StoredFile:
    """A file on the local disk that never changes."""

    path: Path
    sha256: str

    @classmethod
    def at(cls, path: Path) -> Self:
        with path.open("rb") as stream:
            return cls(path, hashlib.file_digest(stream, "sha256").hexdigest())


ModelFiles = Mapping[str, StoredFile]


def files_in(folder: Path) -> dict[str, StoredFile]:
    """Every file under a folder, named by its relative path."""
    return {
        path.relative_to(folder).as_posix(): StoredFile.at(path)
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def nest(prefix: str, files: ModelFiles) -> dict[str, StoredFile]:
    """Name one model's files as a part of another: this is how a head pins its backbone."""
    return {f"{prefix}/{name}": file for name, file in files.items()}


def part(prefix: str, files: ModelFiles) -> dict[str, StoredFile]:
    """The inverse of `nest`."""
    folder = f"{prefix}/"
    return {
        name.removeprefix(folder): file for name, file in files.items() if name.startswith(folder)
    }
