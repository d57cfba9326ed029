"""What the linear layer sees of a text: its meaning, its neighbours, its words and their spelling.

The weights of the four blocks were chosen by cross-validation on Banking77, CLINC150 and help-desk
mail. Stored models depend on them, and on the number of neighbours.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.tickets.neighbours import (
    Neighbours,
    as_stored,
    find_neighbours,
    load_vectors,
    save_vectors,
)
from sfumato_models.tickets.terms import Counts, Numbers, Words, pair_keys, row_of_each
from sfumato_models.tickets.vocabulary import Vocabulary
from sfumato_models.training.head import LinearHead
from sfumato_models.training.keys import Indices, Keys, positions
from sfumato_models.training.matrices import Joined

MOST_PAST_TICKETS = 16_384

_PHRASES, _GRAMS = "phrases.npz", "grams.npz"
_NEIGHBOUR_WEIGHT, _TERM_WEIGHT = 0.35, 0.45
_NEIGHBOURS = 33
_FAMILIAR_USES = 2
_MOST_TERMS = 65_536
_MOST_TERMS_WITH_SINGLETONS = 16_384
_MOST_WEIGHTS_A_BLOCK = 1 << 23


@dataclass(frozen=True)
class _Product:
    """`left @ right`, never multiplied out: that would hold ten times as many values."""

    left: csr_array
    right: csr_array

    @property
    def shape(self) -> tuple[int, int]:
        return self.left.shape[0], self.right.shape[1]

    @property
    def T(self) -> Self:  # noqa: N802
        return type(self)(self.right.T, self.left.T)

    def __getitem__(self, rows: Indices) -> Self:
        return type(self)(self.left[rows], self.right)

    def __matmul__(self, other: Floats) -> Floats:
        product: Floats = self.left @ (self.right @ other)
        return product


@dataclass(frozen=True)
class Terms:
    """What can be known of texts without the encoder."""

    phrases: csr_array
    spelling: _Product
    familiarity: Floats
    """For each text, the share of its phrases' weight that other tickets have used too."""

    @property
    def matrix(self) -> Joined:
        return Joined(self.phrases, self.spelling)

    def of(self, rows: Indices) -> Self:
        """`rows` ascend."""
        if len(rows) == len(self.familiarity):
            return self
        return type(self)(self.phrases[rows], self.spelling[rows], self.familiarity[rows])

    def emphasised(self, factor: float) -> Self:
        """With spelling multiplied by `factor`, and the sparser phrases by its root."""
        if factor == 1:
            return self
        spelling = replace(self.spelling, right=self.spelling.right * factor)
        return replace(self, phrases=self.phrases * factor**0.5, spelling=spelling)

    def absorb(self, factor: float, head: LinearHead) -> LinearHead:
        """Make a head that learned from `emphasised(factor)` answer the same from these.

        They are the last of its features.
        """
        weights = head.weights.copy()
        end = len(weights) - self.spelling.shape[1]
        weights[end - self.phrases.shape[1] : end] *= factor**0.5
        weights[end:] *= factor
        return replace(head, weights=weights)


@dataclass(frozen=True)
class Features:
    neighbours: Neighbours
    vectors: Floats
    nearness: csr_array
    terms: Terms

    @property
    def matrix(self) -> Joined:
        return Joined(self.vectors, self.nearness, self.terms.phrases, self.terms.spelling)

    def emphasised(self, factor: float) -> Self:
        return replace(self, terms=self.terms.emphasised(factor))


@dataclass(frozen=True)
class _Counted:
    singles: Counts
    phrases: Counts
    grams: Counts

    @classmethod
    def of(cls, words: Words) -> Self:
        return cls(words.singles(), words.phrases(), words.grams())


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    past: Floats
    """The vectors of the tickets that can be neighbours."""
    phrases: Vocabulary
    grams: Vocabulary

    @classmethod
    def learn(
        cls, words: Words, vectors: Floats, keys: Keys, rows: Indices, most_classes: int
    ) -> tuple[Self, Features, Indices]:
        """The space of the texts in `rows`, the features of all texts, and the rows in `past`."""
        most = _MOST_WEIGHTS_A_BLOCK // most_classes
        counted = _Counted.of(words)
        gram_frequencies = counted.singles.rows_with(rows) @ counted.grams.matrix
        # Keys are hashes, so the lowest are a fair sample that an append hardly changes.
        past_keys, first = np.unique(keys[rows], return_index=True)
        past_rows = rows[first[: min(MOST_PAST_TICKETS, most)]]
        space = cls(
            as_stored(vectors[past_rows]),
            _vocabulary(counted.phrases.keys, counted.phrases.rows_with(rows), len(rows), most),
            _vocabulary(counted.grams.keys, gram_frequencies, len(rows), most),
        )
        own_places = positions(keys, past_keys[: len(past_rows)])
        terms = space._terms(counted, own_uses=np.bincount(rows, minlength=len(keys)))
        return space, space.features(terms, vectors, own_places), past_rows

    @property
    def width(self) -> int:
        return sum(self.past.shape) + self.term_count

    @property
    def term_count(self) -> int:
        return len(self.phrases) + len(self.grams)

    def terms(self, words: Words) -> Terms:
        return self._terms(_Counted.of(words))

    def features(
        self, terms: Terms, vectors: Floats, own_places: Indices | None = None
    ) -> Features:
        count = min(_NEIGHBOURS, len(self.past) // 4 + 1)
        neighbours = find_neighbours(vectors, self.past, count, own_places)
        nearness = neighbours.features(len(self.past))
        nearness.data *= _NEIGHBOUR_WEIGHT
        return Features(neighbours, vectors, nearness, terms)

    def word_gains(self, text: str, weights: Floats) -> tuple[list[str], Floats]:
        """The text's words, and what each adds to each column of `weights`: (n_words, n_columns).

        A word earns by itself, by its spelling, and half of what its pairs earn.
        """
        words = Words([text])
        counted = _Counted.of(words)
        terms = _TERM_WEIGHT * weights[len(weights) - self.term_count :]
        columns = self.phrases.columns(counted.phrases.keys)
        by_phrase = self.phrases.weigh_all(counted.phrases).toarray().T * terms[columns]
        by_phrase[columns < 0] = 0
        by_spelling = self.grams.weigh(counted.grams) @ terms[len(self.phrases) :]
        gains = self.phrases.weigh_all(counted.singles).toarray().T * by_spelling
        gains += by_phrase[positions(words.keys, counted.phrases.keys)]
        pairs, starts = np.unique(pair_keys(words.keys[words.run]), return_index=True)
        for side in (starts, starts + 1):
            np.add.at(gains, words.run[side], by_phrase[positions(pairs, counted.phrases.keys)] / 2)
        return words.distinct, gains

    def _terms(self, counted: _Counted, own_uses: Numbers | int = 0) -> Terms:
        """`own_uses` is 1 for a text that the vocabulary has counted, and 0 for any other."""
        phrases = self.phrases.weigh(counted.phrases)
        rows = row_of_each(np.diff(phrases.indptr))
        uses = self.phrases.uses[phrases.indices] - np.take(own_uses, rows, mode="clip")
        known = np.bincount(rows, phrases.data**2 * (uses >= _FAMILIAR_USES), phrases.shape[0])
        singles = self.phrases.weigh_all(counted.singles)
        phrases.data *= _TERM_WEIGHT
        singles.data *= _TERM_WEIGHT
        spelling = _Product(singles, self.grams.weigh(counted.grams))
        return Terms(phrases, spelling, known.astype(np.float32))

    def save(self, folder: Path) -> None:
        save_vectors(folder, self.past)
        self.phrases.save(folder / _PHRASES)
        self.grams.save(folder / _GRAMS)

    @classmethod
    def load(cls, files: ModelFiles, dimensions: int) -> Self:
        return cls(
            load_vectors(files, dimensions),
            Vocabulary.load(files, _PHRASES),
            Vocabulary.load(files, _GRAMS),
        )


def _vocabulary(keys: Keys, frequencies: Numbers, n_texts: int, most: int) -> Vocabulary:
    """A term of one text alone is worth its weights only while there is little else."""
    size = max(_MOST_TERMS_WITH_SINGLETONS, int(np.sum(frequencies > 1)))
    return Vocabulary.learn(keys, frequencies, n_texts, min(size, most, _MOST_TERMS))
