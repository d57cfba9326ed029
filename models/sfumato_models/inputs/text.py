"""The one text decoder."""

import math
from collections.abc import Sequence

from charset_normalizer import from_bytes

from sfumato_models.errors import UnsupportedFileError

# Open-ended detection misreads most short Windows-1252 files; a short list does not.
DEFAULT_ENCODINGS = ("utf_8", "utf_16", "cp1252")


def decode_text(data: bytes, name: str, encodings: Sequence[str] = DEFAULT_ENCODINGS) -> str:
    # With nothing sampled, no text is judged by how much it looks like prose, which short or
    # symbol-heavy text does not: a byte order mark decides, then valid UTF-8, then the rest.
    match = from_bytes(
        data,
        cp_isolation=list(encodings),
        steps=1,
        chunk_size=0,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise UnsupportedFileError(f"{name} is not text in any of {', '.join(encodings)}.")
    return str(match)
