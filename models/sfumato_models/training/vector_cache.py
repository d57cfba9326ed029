"""Vectors kept between jobs, by the hash of the item and of the model that made them.

A shard is written under a temporary name, renamed, and never changed. So jobs need no lock, a
killed job loses seconds of work, and a shard that fails its checksum is simply computed again.
"""

import hashlib
import logging
import os
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Indices, Keys, positions

logger = logging.getLogger(__name__)

MAX_CACHE_BYTES = 2 << 30
_SHARD_ROWS = 4_096
_SHARD_SECONDS = 5


class VectorCache:
    """Beyond `max_bytes` for all models together, the shards longest unused are deleted."""

    def __init__(
        self, cache_dir: Path, model: ModelFiles, dimensions: int, max_bytes: int = MAX_CACHE_BYTES
    ) -> None:
        identity = "".join(f"{name}={model[name].sha256};" for name in sorted(model))
        self._root = cache_dir / "vectors"
        self._folder = self._root / hashlib.sha256(identity.encode()).hexdigest()[:32]
        self._dimensions = dimensions
        self._max_bytes = max_bytes

    def vectors(
        self,
        keys: Keys,
        compute: Callable[[Indices], Iterable[Floats | None]],
        progress: Callable[[float], None] = lambda share: None,
    ) -> tuple[Floats, NDArray[np.bool_]]:
        """One vector a key, and which rows have one. The others are zero.

        `compute` takes the rows that are not cached, one for each distinct key, and yields their
        vectors in order as it goes: `None` for an item that cannot be read.
        """
        vectors = np.zeros((len(keys), self._dimensions), np.float32)
        found = np.zeros(len(keys), bool)
        distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
        for shard in self._folder.glob("*.npz"):
            self._read(shard, distinct, first, vectors, found)
        missing = np.sort(first[~found[first]])
        logger.info("%d vectors are cached, and %d are computed.", found.sum(), len(missing))
        if len(missing):
            computed = zip(missing, compute(missing), strict=True)
            self._fill(computed, keys, vectors, found, lambda done: progress(done / len(missing)))
        copies = np.flatnonzero(first[group] != np.arange(len(keys)))
        vectors[copies] = vectors[first[group[copies]]]
        return vectors, found[first[group]]

    def _read(
        self, shard: Path, wanted: Keys, rows: Indices, vectors: Floats, found: NDArray[np.bool_]
    ) -> None:
        try:
            with shard.open("rb") as stream, np.load(stream, allow_pickle=False) as stored:
                at = positions(stored["keys"], wanted)
                if not (hits := at >= 0).any():
                    return
                vectors[rows[at[hits]]] = stored["vectors"][hits]
        except Exception:  # damaged in any of many ways, or just deleted by another job
            with suppress(OSError):
                shard.unlink()
            return
        found[rows[at[hits]]] = True
        with suppress(OSError):
            os.utime(shard)

    def _fill(
        self,
        computed: Iterable[tuple[int, Floats | None]],
        keys: Keys,
        vectors: Floats,
        found: NDArray[np.bool_],
        count_done: Callable[[int], None],
    ) -> None:
        unsaved: list[int] = []
        saved_at = time.monotonic()
        try:
            for done, (row, vector) in enumerate(computed, 1):
                if vector is not None and np.isfinite(vector).all():
                    vectors[row], found[row] = vector, True
                    unsaved.append(row)
                if len(unsaved) >= _SHARD_ROWS or time.monotonic() - saved_at > _SHARD_SECONDS:
                    self._write(keys[unsaved], vectors[unsaved])
                    unsaved, saved_at = [], time.monotonic()
                count_done(done)
        finally:
            self._write(keys[unsaved], vectors[unsaved])
            self._trim()

    def _write(self, keys: Keys, vectors: Floats) -> None:
        if not len(keys):
            return
        partial = self._folder / f"{uuid.uuid4().hex}.partial"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as stream:
                np.savez(stream, keys=keys, vectors=vectors)
            partial.replace(partial.with_suffix(".npz"))
        except OSError as error:
            logger.warning("Vectors could not be cached: %s", error.strerror)
            with suppress(OSError):
                partial.unlink()

    def _trim(self) -> None:
        shards = []
        for shard in self._root.glob("*/*"):
            with suppress(OSError):
                status = shard.stat()
                shards.append((status.st_mtime_ns, status.st_size, shard))
        kept = 0
        for _, size, shard in sorted(shards, reverse=True):
            kept += size
            if kept > self._max_bytes:
                with suppress(OSError):
                    shard.unlink()
