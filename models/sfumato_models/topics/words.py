"""Splits texts into words and counts them.

Python touches each occurrence only to look it up. Texts are cut at ASCII spaces and punctuation by
`bytes` methods, and all that needs Unicode is done once for each distinct piece.
"""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, pairwise
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

Item = TypeVar("Item")

_MAX_WORD_LENGTH = 40
_LOWER_AND_BLANK_PUNCTUATION = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "'" else ord(" ")
    for byte in bytes(range(256)).lower()
)
# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# `\w` leaves out combining marks, which Arabic, Hebrew and the Indian scripts write inside words.
_MARKS = "".join(chr(code) for code in range(0x2000) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(rf"[\w{_MARKS}]+(?:'[\w{_MARKS}]+)*")
_SPELLING = str.maketrans({"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{SOFT HYPHEN}": None})


@dataclass(frozen=True)
class WordCounts:
    words: list[str]
    matrix: csr_array
    """(n_texts, n_words)"""


def count_words(texts: Iterable[str]) -> WordCounts:
    pieces, piece_counts = _tally(
        text.encode(errors="replace").translate(_LOWER_AND_BLANK_PUNCTUATION).split()
        for text in texts
    )
    words, words_in_pieces = _tally(map(_words_in, pieces))
    return WordCounts(words, piece_counts @ words_in_pieces)


def _tally(rows: Iterable[Iterable[Item]]) -> tuple[list[Item], csr_array]:
    """Number the items in order of appearance. A repeated item stays a repeated matrix entry."""
    numbers: defaultdict[Item, int] = defaultdict(count().__next__)
    columns, row_ends = array("i"), array("i", [0])
    for row in rows:
        columns.fromlist(list(map(numbers.__getitem__, row)))
        row_ends.append(len(columns))
    ones = np.ones(len(columns), np.float32)
    shape = (len(row_ends) - 1, len(numbers))
    return list(numbers), csr_array((ones, np.asarray(columns), np.asarray(row_ends)), shape=shape)


def _words_in(piece: bytes) -> Sequence[str]:
    if piece.isalpha():
        words = [piece.decode()]
    else:
        text = unicodedata.normalize("NFKC", piece.decode()).lower().translate(_SPELLING)
        words = _WORD.findall(_UNSPACED_RUN.sub(_character_pairs, text))
    return [word for word in words if 1 < len(word) <= _MAX_WORD_LENGTH and not word[0].isdigit()]


def _character_pairs(run: re.Match[str]) -> str:
    """Overlapping pairs stand in for words where a script does not mark them."""
    return "".join(f" {first}{second} " for first, second in pairwise(run[0]))
