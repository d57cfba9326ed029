"""Files and folders as the parts of an upload, each read only while it is being sent."""

import io
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile, is_hidden
from sfumato_models.inputs.text import decode_text
from sfumato_models.inputs.zipping import stream_zip

Source = str | os.PathLike[str] | tuple[str, bytes | str | IO[bytes]]
"""The path of a file or a folder, or a file's name with its content."""

OnProgress = Callable[[int, int | None], None]
"""Gets the bytes done, and those in all where that is known."""

_CHUNK_BYTES = 1 << 20


class Part(io.RawIOBase):
    """A file to httpx, which sends whatever each read gives."""

    def __init__(self, name: str, chunks: Generator[bytes, None, None]) -> None:
        self.name = name
        self._chunks = chunks

    def read(self, size: int = -1) -> bytes:
        return next(filter(None, self._chunks), b"")

    def close(self) -> None:
        self._chunks.close()
        super().close()


def gather(sources: Sequence[Source]) -> list[InputFile]:
    """The files that were named, and those inside the folders, at any depth."""
    return [file for _, files in _groups(sources) for file in files]


def as_parts(files: Sequence[InputFile]) -> list[Part]:
    return [Part(file.name, _chunks(file)) for file in files]


def packed(sources: Sequence[Source], on_progress: OnProgress | None) -> list[Part]:
    """Each folder becomes one zip on the way, since the server stores each part by itself."""
    groups = _groups(sources)
    sent, total = 0, sum(file.size for _, files in groups for file in files)

    def counted(chunks: Iterator[bytes]) -> Generator[bytes, None, None]:
        nonlocal sent
        for chunk in chunks:
            yield chunk
            sent += len(chunk)
            if on_progress:
                on_progress(min(sent, total), total)

    return [
        Part(f"{folder}.zip", counted(stream_zip(files)))
        if folder
        else Part(files[0].name, counted(_chunks(files[0])))
        for folder, files in groups
    ]


def _groups(sources: Sequence[Source]) -> list[tuple[str | None, list[InputFile]]]:
    """For each source, the folder's name if it is one, and its files.

    Names keep the folders that tell the paths apart, so `cats dogs` and `*/*.jpg` carry labels.
    """
    if not sources:
        raise InputError("Name at least one file or folder.")
    paths = [_absolute(source) for source in sources if not isinstance(source, tuple)]
    base = Path(os.path.commonpath([path.parent for path in paths] or [Path("/")]))
    return [
        (None, [_in_memory(*source)]) if isinstance(source, tuple) else _on_disk(source, base)
        for source in sources
    ]


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name


def _in_memory(name: str, content: bytes | str | IO[bytes]) -> InputFile:
    if isinstance(content, bytes | str):
        return InputFile.from_bytes(name, content.encode() if isinstance(content, str) else content)
    size = content.seek(0, os.SEEK_END)
    content.seek(0)
    return InputFile(name, size, lambda: nullcontext(content))


def _on_disk(source: str | os.PathLike[str], base: Path) -> tuple[str | None, list[InputFile]]:
    def name_of(path: Path) -> str:
        name = str(path.relative_to(base))
        return name if name.isprintable() else decode_text(os.fsencode(name), "A file name")

    if not os.fspath(source):  # as from an unset variable, and it would mean this whole folder
        raise InputError("A path is empty.")
    path = _absolute(source)
    if not path.exists():
        raise InputError(f"There is no file or folder {os.fspath(source)}.")
    if not path.is_dir():
        return None, [InputFile.from_path(name_of(path), path)]
    files = [InputFile.from_path(name_of(file), file) for file in _walk(path, [])]
    if not files:
        raise InputError(f"The folder {os.fspath(source)} holds no files.")
    return name_of(path), files


def _walk(folder: Path, above: list[Path]) -> Iterator[Path]:
    """Links are followed, but not in circles. Hidden things such as `.git` stay at home."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if is_hidden(f"{path.name}/"):
            continue
        if path.is_dir():
            yield from _walk(path, [*above, real])
        elif path.is_file():
            yield path
        elif not path.exists():
            raise InputError(f"{path} is a link to nothing. Mend or remove it.")


def _chunks(file: InputFile) -> Generator[bytes, None, None]:
    with file.open() as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk
