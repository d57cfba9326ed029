"""Streams a package, with no copy on disk and flat memory."""

import io
import json
import zipfile
from collections.abc import Iterator
from typing import Any

from sfumato_models.files import ModelFiles
from sfumato_models.packages.manifest import MANIFEST_NAME, Manifest

_CHUNK_BYTES = 1 << 20


class _Outbox(io.RawIOBase):
    """Holds what a zip has written until it is taken."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, chunk: Any) -> int:
        self._chunks.append(bytes(chunk))
        return len(chunk)

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def write_package(manifest: Manifest, files: ModelFiles) -> Iterator[bytes]:
    """The same version always gives the same bytes."""
    outbox = _Outbox()
    # Weights barely compress, yet some readers take a streamed member only if it is deflated.
    with zipfile.ZipFile(outbox, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        with archive.open(MANIFEST_NAME, "w") as member:
            member.write(json.dumps(manifest.model_dump(), indent=2).encode())
        for name, file in sorted(files.items()):
            is_large = file.path.stat().st_size > zipfile.ZIP64_LIMIT // 2
            with (
                file.path.open("rb") as stream,
                archive.open(name, "w", force_zip64=is_large) as member,
            ):
                while chunk := stream.read(_CHUNK_BYTES):
                    member.write(chunk)
                    yield outbox.take()
    yield outbox.take()
