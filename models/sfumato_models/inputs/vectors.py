"""Reads vectors from JSON one at a time, so that millions of numbers are never Python objects."""

import codecs
import re
import struct
from collections.abc import Sequence

import numpy as np
import orjson
from numpy.typing import NDArray

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.file import InputFile

Vector = NDArray[np.float64]

MAX_DIMENSIONS = 65_536
MAX_VECTORS = 200_000
MAX_VALUES = 64_000_000

_MAX_VECTOR_BYTES = 64 * MAX_DIMENSIONS
_MAX_OUTLINE_BYTES = 32 << 20
_VECTOR_START = re.compile(rb'"vector"\s*:\s*(?=\[)')


class VectorReader:
    """Holds the vectors of one call, and keeps them within the limits."""

    def __init__(self) -> None:
        self._vectors: list[Vector] = []
        self._values = 0

    def outline(self, document: bytes) -> bytes:
        """The JSON with each `"vector": [...]` read, and replaced by a ticket for `redeem`."""
        pieces, position = [], 0
        while match := _VECTOR_START.search(document, position):
            end = document.find(b"]", match.end()) + 1 or len(document)
            pieces += [document[position : match.end()], b"[%d]" % len(self._vectors)]
            name = f"Vector {len(self._vectors) + 1}"
            _check_size(end - match.end(), name)
            self._add(document[match.end() : end], name)
            position = end
        if sum(map(len, pieces)) + len(document) - position > _MAX_OUTLINE_BYTES:
            raise LimitError(
                f'Apart from its "vector" lists, the JSON may have {_MAX_OUTLINE_BYTES >> 20} MB.'
            )
        return b"".join([*pieces, document[position:]]).removeprefix(codecs.BOM_UTF8)

    def redeem(self, ticket: Sequence[float]) -> Vector:
        if len(ticket) != 1 or not 0 <= ticket[0] < len(self._vectors):
            raise InputError('Write the key "vector" plainly, with no escapes.')
        return self._vectors[int(ticket[0])]

    def read_file(self, file: InputFile) -> Vector:
        """A file that holds one JSON list, or the bare numbers with commas or spaces between."""
        _check_size(file.size, file.name)
        text = file.text().strip()
        if not text.startswith("["):
            text = f"[{text if ',' in text else ','.join(text.split())}]"
        return self._add(text, file.name)

    def _add(self, text: bytes | str, name: str) -> Vector:
        try:  # orjson refuses NaN and infinity, and `struct` anything but numbers
            numbers = orjson.loads(text)
            vector = np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
        except (orjson.JSONDecodeError, struct.error) as error:
            raise InputError(
                f"{name} is not a flat list of finite numbers, such as [0.1, 0.9]."
            ) from error
        if not len(vector):
            raise InputError(f"{name} is empty.")
        self._vectors.append(vector)
        self._values += len(vector)
        if len(vector) > MAX_DIMENSIONS:
            raise _too_long(name)
        if len(self._vectors) > MAX_VECTORS or self._values > MAX_VALUES:
            raise LimitError(
                f"A call takes up to {MAX_VECTORS:,} vectors, with {MAX_VALUES:,} values in all."
            )
        return vector


def _check_size(size: int, name: str) -> None:
    if size > _MAX_VECTOR_BYTES:
        raise _too_long(name)


def _too_long(name: str) -> LimitError:
    return LimitError(f"{name} is past the limit of {MAX_DIMENSIONS:,} values.")
