"""The signals of texts: their length, and how many of their words training never saw."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from zlib import crc32

import numpy as np

from sfumato_models.drift.reference import Column, Scores, write_reference
from sfumato_models.drift.signals import Ranges, Values
from sfumato_models.drift.watch import Watch
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.numpy import read_arrays
from sfumato_models.tickets.terms import split_words

_WORDS = "reference-words.npz"
_OPENING_CHARACTERS = 200
_MOST_TEXTS = 50_000
_UNSEEN_SHARES = Ranges(edges=[0, 10, 20, 30, 50], unit="%")


class TextWatch(Watch):
    def __init__(self, files: ModelFiles, classes: Mapping[str, Sequence[str]] | None = None):
        super().__init__(files, classes)
        words = np.empty(0, np.uint32)
        if _WORDS in files:
            words = read_arrays(files[_WORDS]).get("words", np.empty(0))
        if words.dtype != np.uint32 or words.ndim != 1:
            raise InvalidModelError(f"{_WORDS} does not hold a list of hashes.")
        self._known = frozenset(words.tolist())

    def record_texts(self, texts: Sequence[str], *answers: Values) -> None:
        if self.is_on and texts:
            inputs = [(len(text), _unseen(_opening_words(text), self._known)) for text in texts]
            self.record(np.array(inputs), *answers)


def write_text_reference(
    folder: Path, texts: Sequence[str], answers: Sequence[Column | Scores] = ()
) -> None:
    """A training text's word counts as unseen when no other text has it."""
    rows = np.random.default_rng(0).permutation(len(texts))[:_MOST_TEXTS]
    openings = [list(_opening_words(texts[row])) for row in rows]
    frequencies = Counter(word for words in openings for word in words)
    shared = {word for word, count in frequencies.items() if count > 1}
    np.savez(folder / _WORDS, words=np.array(sorted(frequencies), np.uint32))
    lengths = np.array([len(text) for text in texts])
    unseen = np.array([_unseen(set(words), shared) for words in openings])
    inputs = [
        Column("length in characters", lengths),
        Column("share of unseen words", unseen, ranges=_UNSEEN_SHARES, worry="rise"),
    ]
    write_reference(folder, inputs, answers)


def _opening_words(text: str) -> set[int]:
    """As hashes. The opening alone keeps a long text as cheap as a short one."""
    return set(map(crc32, map(str.encode, split_words(text[:_OPENING_CHARACTERS]))))


def _unseen(words: set[int], known: Set[int]) -> float:
    return 100 * len(words - known) / max(len(words), 1)
