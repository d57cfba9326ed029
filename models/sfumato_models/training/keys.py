"""Items known by their content, so that duplicates and repeats are recognised across jobs."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Indices = NDArray[np.intp]


def content_key(content: bytes | str) -> int:
    """The first 64 bits of SHA-256. Versions store these, so the definition is fixed."""
    data = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    return int.from_bytes(hashlib.sha256(data).digest()[:8], "big")


def content_keys(contents: Iterable[bytes | str]) -> Keys:
    return np.fromiter(map(content_key, contents), np.uint64)


def positions(wanted: Keys, known: Keys) -> Indices:
    """Where each wanted key stands among the known ones, which ascend, or -1."""
    if not len(known):
        return np.full(len(wanted), -1, np.intp)
    nearest = np.searchsorted(known, wanted).clip(max=len(known) - 1)
    return np.where(known[nearest] == wanted, nearest, -1)
