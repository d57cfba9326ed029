"""Reads form bodies with flat memory. Starlette's reader holds up to 1 MB of every file."""

import asyncio
import email.policy
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl

from fastapi import UploadFile
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.datastructures import FormData

from sfumato.serving.scheduler import FEW
from sfumato.settings import MB
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.inputs.spool import Spool
from sfumato_models.inputs.text import decode_text

# Up to here a write only reaches the page cache; later ones may have to wait for the disk.
_INLINE_BYTES = 32 * MB
_MAX_OTHER_FIELDS = 100


class SpooledUpload(UploadFile):
    """A file part. It holds no buffer and no descriptor of its own."""

    def __init__(self, name: str, spool: Spool, start: int, size: int) -> None:
        self.filename, self.size = name, size
        self._spool, self._start, self._length = spool, start, size

    def as_input(self, rules: ReadingRules) -> InputFile:
        spool, start, size = self._spool, self._start, self._length
        return InputFile(self.filename or "file", size, lambda: spool.open(start, size), rules)

    async def close(self) -> None:
        """The spool is closed when the call ends."""


class BodyLimits(NamedTuple):
    max_mb: int
    max_text_mb: int
    """Whatever is not a file is held in memory."""
    max_parts: int


async def read_multipart(
    content_type: str, body: AsyncIterator[bytes], spool: Spool, limits: BodyLimits
) -> FormData:
    boundary = parse_options_header(content_type)[1].get(b"boundary")
    if not boundary:
        raise InputError("The Content-Type has no boundary. Let the HTTP library set that header.")
    parts = _Parts(spool, limits)
    try:
        parser = parts.parser(boundary)
        async for chunk in body:
            if spool.size < _INLINE_BYTES and len(parts.items) <= FEW:
                parser.write(chunk)
            else:
                await asyncio.to_thread(parser.write, chunk)
    except FormParserError as error:
        raise InputError(f"The multipart body is malformed: {error}") from error
    if parts.is_open:
        raise InputError("The multipart body ends in the middle of a part.")
    return _without_blanks(parts.items)


def read_url_encoded(body: bytes, max_fields: int) -> FormData:
    if body.count(b"&") > max_fields:
        raise LimitError(f"There are more fields than the limit of {max_fields:,}.")
    # Latin-1 carries the bytes through unchanged, for the one text decoder to read.
    pairs = parse_qsl(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    return _without_blanks(
        [(name, decode_text(value.encode("latin-1"), "A form field")) for name, value in pairs]
    )


def _without_blanks(items: Sequence[tuple[str, str | UploadFile]]) -> FormData:
    """Pages send fields left alone as empty. Among repeated values an empty one keeps its place."""
    counts = Counter(name for name, _ in items)
    return FormData([(name, value) for name, value in items if value != "" or counts[name] > 1])


def _parameters(disposition: bytes) -> dict[bytes, bytes]:
    if b"filename*=" not in disposition:
        return parse_options_header(disposition)[1]
    # .NET encodes a name as mail does, which only the slower parser reads.
    header = email.policy.HTTP.header_factory("Content-Disposition", disposition.decode("latin-1"))
    return {key.encode(): value.encode(errors="replace") for key, value in header.params.items()}


class _Parts:
    def __init__(self, spool: Spool, limits: BodyLimits) -> None:
        self.items: list[tuple[str, str | UploadFile]] = []
        self.is_open = False
        self._spool = spool
        self._limits = limits
        self._text_bytes = 0
        self._file_count = 0
        self._header = bytearray()
        self._text = bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._start = 0

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_header,
                "on_header_end": self._on_header_end,
                "on_headers_finished": self._on_begin,
                "on_part_data": self._on_data,
                "on_part_end": self._on_end,
            },
        )

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        name = b"content-disposition"
        if self._header[: len(name)].lower() == name:
            self._disposition = _parameters(bytes(self._header[len(name) :]))
        self._header.clear()

    def _on_begin(self) -> None:
        self._file_count += b"filename" in self._disposition
        limit = self._limits.max_parts
        if self._file_count > limit or len(self.items) > limit + _MAX_OTHER_FIELDS:
            raise LimitError(f"There are more files or texts than the limit of {limit:,}.")
        self.is_open, self._start = True, self._spool.size

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if b"filename" in self._disposition:
            self._spool.write(memoryview(data)[start:end])
            return
        self._text += data[start:end]
        self._text_bytes += end - start
        if self._text_bytes > self._limits.max_text_mb * MB:
            raise LimitError(f"Text fields are past the limit of {self._limits.max_text_mb:,} MB.")

    def _on_end(self) -> None:
        field = self._disposition.get(b"name", b"").decode("latin-1")
        file_name, size = self._disposition.get(b"filename"), self._spool.size - self._start
        if file_name is None:
            problem = f"The field {field!r} was sent without a file name, and"
            self.items.append((field, decode_text(bytes(self._text), problem)))
        elif file_name or size:  # a browser sends an empty part for a picker left alone
            name = decode_text(file_name, "A file name")
            self.items.append((field, SpooledUpload(name, self._spool, self._start, size)))
        self.is_open, self._disposition = False, {}
        self._text.clear()
