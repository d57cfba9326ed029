"""Splits texts into words and counts them. Unicode is consulted once for each distinct piece."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, count, pairwise

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.topics.limits import MAX_DISTINCT_WORDS, too_many_words
from sfumato_models.topics.pieces import count_pieces

_MAX_WORD_LENGTH = 40
_SLICE_LENGTH = 256
_LINK = re.compile(r"https?://[!-~]+")
# Thai, Lao, Burmese, Khmer, kana and Han put no spaces between words.
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# `\w` leaves out combining marks, which Arabic, Hebrew and the Indian scripts write inside words.
_MARKS = "".join(chr(code) for code in range(0x2000) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(rf"[\w{_MARKS}]+(?:'[\w{_MARKS}]+)*")
_KATAKANA_WORD = re.compile("([\u30a1-\u30fa\u30fc]{2,})")
_HAN = re.compile("[\u3400-\u9fff]")
# The dot is what lower-casing leaves of a Turkish capital I.
_SPELLING = str.maketrans(
    "\N{RIGHT SINGLE QUOTATION MARK}", "'", "\N{SOFT HYPHEN}\N{COMBINING DOT ABOVE}"
)


@dataclass(frozen=True)
class WordCounts:
    words: list[str]
    """In order of appearance, which settles ties between keywords."""
    matrix: csr_array
    """(n_texts, n_words)"""


def count_words(texts: Iterable[str]) -> WordCounts:
    pieces, piece_counts = count_pieces(_LINK.sub(" ", text) for text in texts)
    # Most pieces are words as they stand, and are numbered all at once.
    lengths = np.fromiter(map(len, pieces), np.intp)
    is_word = np.fromiter(map(bytes.isalpha, pieces), bool)
    is_word &= (lengths > 1) & (lengths <= _MAX_WORD_LENGTH)
    plain = b" ".join(compress(pieces, is_word.tolist())).decode().split()
    numbers = defaultdict(count(len(plain)).__next__, zip(plain, count()))
    rows, columns = array("i", np.flatnonzero(is_word).tolist()), array("i", range(len(plain)))
    for row in np.flatnonzero(~is_word).tolist():
        words = _words_in(pieces[row].decode())
        rows.extend([row] * len(words))
        columns.extend(map(numbers.__getitem__, words))
        if len(numbers) > MAX_DISTINCT_WORDS:
            raise too_many_words()
    ones = np.ones(len(columns), np.float32)
    spelling = csr_array((ones, (rows, columns)), shape=(len(pieces), len(numbers)))
    by_appearance = np.asarray(columns)[np.argsort(rows, kind="stable")]
    order = np.argsort(np.unique(by_appearance, return_index=True)[1])
    words = list(map(list(numbers).__getitem__, order.tolist()))
    return WordCounts(words, piece_counts @ spelling[:, order])


def han_characters(word: str) -> set[str]:
    return set(_HAN.findall(word))


def _words_in(piece: str) -> list[str]:
    if not piece.isascii():
        piece = _UNSPACED_RUN.sub(_spaced, _normalised(piece).lower().translate(_SPELLING))
    words = _WORD.findall(piece)
    return [word for word in words if 1 < len(word) <= _MAX_WORD_LENGTH and not word[0].isdigit()]


def _normalised(text: str) -> str:
    """In slices, since sorting a pile of accents takes quadratic time."""
    starts = range(0, len(text), _SLICE_LENGTH)
    return "".join([unicodedata.normalize("NFKC", text[at : at + _SLICE_LENGTH]) for at in starts])


def _spaced(run: re.Match[str]) -> str:
    """A run of katakana is a word. In the rest, overlapping pairs stand in for words."""
    parts = _KATAKANA_WORD.split(run[0])
    pairs = (first + second for part in parts[::2] for first, second in pairwise(part))
    return " ".join(["", *parts[1::2], *pairs, ""])
