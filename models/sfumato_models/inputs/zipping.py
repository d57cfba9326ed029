"""Streams a zip, with no copy on disk and flat memory."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from sfumato_models.inputs.file import InputFile

_CHUNK_BYTES = 1 << 20


class _Outbox(io.RawIOBase):
    """Holds what a zip has written until it is taken."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []
        self.size = 0

    def write(self, chunk: Any) -> int:
        self._chunks.append(bytes(chunk))
        self.size += len(chunk)
        return len(chunk)

    def take(self) -> bytes:
        chunks, self._chunks, self.size = self._chunks, [], 0
        return b"".join(chunks)


def stream_zip(files: Iterable[InputFile]) -> Iterator[bytes]:
    """The same files always give the same bytes."""
    outbox = _Outbox()
    # Weights and photos barely compress, yet some readers take a streamed member only if deflated.
    with zipfile.ZipFile(outbox, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for file in files:
            is_large = file.size > zipfile.ZIP64_LIMIT // 2
            with (
                file.open() as stream,
                archive.open(file.name, "w", force_zip64=is_large) as member,
            ):
                while chunk := stream.read(_CHUNK_BYTES):
                    member.write(chunk)
                    if outbox.size >= _CHUNK_BYTES:
                        yield outbox.take()
    yield outbox.take()
