"""Many files in one temporary file, so that neither memory nor open files grow with them."""

import io
import os
import tempfile
from typing import IO, Any

_MEMORY_BYTES = 6 << 20  # holds a phone's photo


class Spool:
    """Written once from start to end, then read by any number of threads."""

    def __init__(self) -> None:
        self.size = 0
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115

    def write(self, data: bytes | memoryview) -> int:
        self.size += len(data)
        return self._file.write(data)

    def open(self, start: int, size: int) -> IO[bytes]:
        return io.BufferedReader(_Span(self, start, size), buffer_size=1 << 16)

    def read(self, start: int, size: int) -> bytes:
        if self.size <= _MEMORY_BYTES:
            memory: Any = self._file._file  # documented as a BytesIO until the file rolls over
            return bytes(memory.getvalue()[start : start + size])
        self._file.flush()
        return os.pread(self._file.fileno(), size, start)

    def close(self) -> None:
        self._file.close()


class _Span(io.RawIOBase):
    def __init__(self, spool: Spool, start: int, size: int) -> None:
        self._spool = spool
        self._start = start
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self._take(self._size), b""))

    def _take(self, wanted: int) -> bytes:
        size = min(wanted, self._size - self._position)
        data = self._spool.read(self._start + self._position, size) if size > 0 else b""
        self._position += len(data)
        return data
