"""Cuts texts at ASCII spaces and punctuation, and counts the pieces, mostly without Python."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.interruption import stop_if_abandoned
from sfumato_models.topics.limits import MAX_DISTINCT_WORDS, too_many_words

Places = NDArray[np.intp]

_SPACE = ord(" ")
_LOWER_AND_BLANK_PUNCTUATION = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "'" else _SPACE
    for byte in bytes(range(256)).lower()
)
_BLOCK_BYTES = 1 << 20
_COMPARED_BYTES = 16
_FIRST_BYTES = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class _Cut(NamedTuple):
    """A block of texts in pieces."""

    listed: bytes
    """The pieces with a space behind each. Few are listed more than once."""
    places: Places
    """Of each occurrence, in that list."""
    row_lengths: Places


def count_pieces(texts: Iterable[str]) -> tuple[list[bytes], csr_array]:
    """Pieces in order of appearance, and (n_texts, n_pieces) with an entry for each occurrence."""
    numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
    columns, row_lengths = [np.empty(0, np.int32)], [np.zeros(1, np.intp)]
    blocks = _blocks(texts)
    first = list(islice(blocks, 2))
    for cut in (map_on_cores if len(first) > 1 else map)(_cut, chain(first, blocks)):
        numbered = np.fromiter(map(numbers.__getitem__, cut.listed.split()), np.int32)
        if len(numbers) > MAX_DISTINCT_WORDS:
            raise too_many_words()
        stop_if_abandoned()
        columns.append(numbered[cut.places])
        row_lengths.append(cut.row_lengths)
    indices = np.concatenate(columns)
    row_ends = np.cumsum(np.concatenate(row_lengths), dtype=np.int32)
    ones = np.ones(len(indices), np.float32)
    shape = (len(row_ends) - 1, len(numbers))
    return list(numbers), csr_array((ones, indices, row_ends), shape=shape)


def _cut(block: list[bytes]) -> _Cut:
    joined = b" ".join([b"", *block, b" " * _COMPARED_BYTES])
    joined = joined.translate(_LOWER_AND_BLANK_PUNCTUATION)
    starts, ends = _spans(joined)
    twins = _earlier_twins(joined, starts, ends - starts)
    firsts = np.flatnonzero(twins == np.arange(len(twins)))
    places = np.empty(len(twins), np.intp)
    places[firsts] = np.arange(len(firsts))
    sizes = ends[firsts] - starts[firsts] + 1
    offsets = np.arange(sizes.sum()) + np.repeat(starts[firsts] - sizes.cumsum() + sizes, sizes)
    text_ends = np.cumsum([len(text) + 1 for text in block])
    return _Cut(
        np.frombuffer(joined, np.uint8)[offsets].tobytes(),
        places[twins],
        np.diff(np.searchsorted(starts, text_ends), prepend=0),
    )


def _blocks(texts: Iterable[str]) -> Iterator[list[bytes]]:
    """Small enough for the work on one to stay in the processor's cache."""
    block: list[bytes] = []
    size = 0
    for text in texts:
        block.append(text.encode(errors="replace"))
        size += len(block[-1])
        if size >= _BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block


def _spans(joined: bytes) -> tuple[Places, Places]:
    is_space = np.frombuffer(joined, np.uint8) == _SPACE
    edges = np.flatnonzero(is_space[:-1] != is_space[1:]) + 1
    return edges[::2], edges[1::2]


def _earlier_twins(joined: bytes, starts: Places, lengths: Places) -> Places:
    """For each piece, the first one that is equal to it, or itself where that cannot be told.

    A piece is read as two integers and hashed to a slot, then compared with the slot's first.
    """
    eight_bytes_at = np.ndarray((len(joined) - 7,), "<u8", joined, strides=(1,))
    head = eight_bytes_at[starts] & _FIRST_BYTES.take(lengths, mode="clip")
    tail = eight_bytes_at[starts + 8] & _FIRST_BYTES.take(lengths - 8, mode="clip")
    bits = len(starts).bit_length() + 1
    slots = (((head * _GOLDEN_RATIO + tail) * _GOLDEN_RATIO) >> np.uint64(64 - bits)).view(np.int64)
    places = np.arange(len(starts))
    first_in_slot = np.full(1 << bits, len(starts))
    np.minimum.at(first_in_slot, slots, places)
    twins = first_in_slot[slots]
    is_equal = (head == head[twins]) & (tail == tail[twins]) & (lengths < _COMPARED_BYTES)
    return np.where(is_equal, twins, places)
