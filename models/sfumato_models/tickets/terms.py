"""Counts words, pairs of words and the character n-grams inside words, in any script.

A term is known by a 64-bit hash. Python touches each word of a text once, to number it; all else
is done in NumPy, and n-grams are cut once for each distinct word. Stored models depend on how
words are split and hashed, so neither may change.
"""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Keys

Numbers = NDArray[np.integer]

# Words are what lies between breaks, because `\w` would split them at combining marks.
_BREAKS = r"\s\x00-/:-@\[-`{-\xbf\u060c\u061f\u0964\u2000-\u206f\u3000-\u303f\ud800-\udfff"
# From Thai to Burmese, Khmer, kana, Han and emoji mark no words, so each character counts as one.
_UNSPACED = r"\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U0001f000-\U0003ffff"
_LONGEST_WORD = 40
_WORD = re.compile(f"[^{_BREAKS}{_UNSPACED}]{{1,{_LONGEST_WORD}}}|[{_UNSPACED}]")
_GRAM_LENGTHS = range(2, 6)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def split_words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True)
class Counts:
    """How often each term occurs in each of some texts or words.

    It holds the parts of a sparse matrix, since making one costs more than counting a short text.
    """

    keys: Keys
    values: Floats
    columns: Numbers
    starts: Numbers

    @classmethod
    def of(cls, rows: Numbers, keys: Keys, n_rows: int) -> Self:
        distinct, columns = np.unique(keys, return_inverse=True)
        return cls.tally(distinct, rows, columns, n_rows)

    @classmethod
    def tally(cls, keys: Keys, rows: Numbers, columns: Numbers, n_rows: int) -> Self:
        """From the row and the place among `keys` of each occurrence."""
        cells, counts = np.unique(rows.astype(np.int64) << 32 | columns, return_counts=True)
        starts = cells.searchsorted(np.arange(n_rows + 1) << 32)
        return cls(keys, counts.astype(np.float32), cells.astype(np.int32), starts.astype(np.int32))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, len(self.keys)

    @property
    def matrix(self) -> csr_array:
        return csr_array((self.values, self.columns, self.starts), shape=self.shape)

    def rows_with(self, rows: Numbers) -> Numbers:
        """For each term, how many of `rows` hold it."""
        return np.bincount(self.matrix[rows].indices, minlength=len(self.keys))


class Words:
    """Some texts as one run of word numbers."""

    def __init__(self, texts: Iterable[str]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        run, lengths = array("i"), array("i")
        for words in map(split_words, texts):
            run.fromlist(list(map(numbers.__getitem__, words)))
            lengths.append(len(words))
        self.distinct = list(numbers)
        self.keys = word_keys(self.distinct)
        self.n_texts = len(lengths)
        self.run = np.asarray(run)
        self._rows = row_of_each(lengths)

    def singles(self) -> Counts:
        """The words in each text, in the order of `distinct`."""
        return Counts.tally(self.keys, self._rows, self.run, self.n_texts)

    def phrases(self) -> Counts:
        """The words and the pairs of neighbouring words in each text."""
        singles = self.keys[self.run]
        paired = self._rows[:-1] == self._rows[1:]
        pairs = pair_keys(singles)[paired]
        rows = np.concatenate([self._rows, self._rows[1:][paired]])
        return Counts.of(rows, np.concatenate([singles, pairs]), self.n_texts)

    def grams(self) -> Counts:
        """The character n-grams in each distinct word, with a space at either end of it."""
        spelled = "".join(f" {word} " for word in self.distinct).encode("utf-32-le")
        characters = np.frombuffer(spelled, "<u4").astype(np.uint64)
        owners = row_of_each([len(word) + 2 for word in self.distinct])
        rows, keys, hashes = [], [], characters
        for length in _GRAM_LENGTHS:
            hashes = hashes[:-1] * _MULTIPLIER + characters[length - 1 :]
            last_owners = owners[length - 1 :]
            inside = owners[: len(hashes)] == last_owners
            rows.append(last_owners[inside])
            keys.append(hashes[inside])
        return Counts.of(np.concatenate(rows), np.concatenate(keys), len(self.distinct))


def word_keys(words: Sequence[str]) -> Keys:
    digests = b"".join(blake2b(word.encode(), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, "<u8")


def pair_keys(singles: Keys) -> Keys:
    return singles[:-1] * _MULTIPLIER + singles[1:]


def row_of_each(lengths: Sequence[int] | Numbers) -> Numbers:
    return np.arange(len(lengths), dtype=np.int32).repeat(lengths)
