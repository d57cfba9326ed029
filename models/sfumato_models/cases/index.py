"""Scores past tickets against a new one: by meaning, by words, and by codes that both name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import arrays_of
from sfumato_models.tickets.neighbours import as_stored, blocks, load_vectors, save_vectors
from sfumato_models.tickets.terms import Words
from sfumato_models.tickets.vocabulary import Vocabulary

_WORDS, _POSTINGS = "words.npz", "postings.npz"
_WORD_SHARE = 0.25
_CODE_SHARE = 0.6
# E42, 00942 or 0x80070005, but no ordinal, time of day or round amount.
_CODE = re.compile(r"(?!\d+(?:st|nd|rd|th|am|pm)$|[1-9]\d?00+$)(?=.*\d).{3,}")


@dataclass(frozen=True, eq=False)
class TicketIndex:
    vectors: Floats
    vocabulary: Vocabulary
    postings: csr_array
    """(n_words, n_past): TF-IDF, with columns of length 1."""

    @classmethod
    def of(cls, texts: Sequence[str], vectors: Floats) -> Self:
        counts = Words(texts).singles()
        frequencies = counts.rows_with(np.arange(len(texts)))
        vocabulary = Vocabulary.learn(counts.keys, frequencies, len(texts))
        return cls(as_stored(vectors), vocabulary, vocabulary.weigh(counts).T.tocsr())

    def __len__(self) -> int:
        return len(self.vectors)

    def scores(self, texts: Sequence[str], vectors: Floats) -> Iterator[Floats]:
        """Blocks of (n_texts, n_past), from 0 to 1."""
        for rows in blocks(len(texts), len(self)):
            words = Words(texts[rows])
            counts = words.singles()
            scores = (1 - _WORD_SHARE) * (vectors[rows] @ self.vectors.T)
            scores += _WORD_SHARE * (self.vocabulary.weigh(counts) @ self.postings).toarray()
            scores.clip(0, 1, out=scores)
            self._reward_codes(scores, words, counts.matrix)
            yield scores

    def _reward_codes(self, scores: Floats, words: Words, counts: csr_array) -> None:
        """A code is a speck in a long text's cosine, so the rarest shared one counts by itself."""
        columns = self.vocabulary.columns(words.keys)
        codes = [at for at, word in enumerate(words.distinct) if _CODE.fullmatch(word)]
        known = [at for at in codes if columns[at] >= 0]
        if not known:
            return
        rarity = np.zeros_like(scores)
        idf, starts = self.vocabulary.idf, self.postings.indptr
        for row, code in zip(*counts[:, known].nonzero(), strict=True):
            word = columns[known[code]]
            holders = self.postings.indices[starts[word] : starts[word + 1]]
            rarity[row, holders] = np.maximum(rarity[row, holders], idf[word] / idf[-1])
        scores += _CODE_SHARE * rarity * (1 - scores)

    def save(self, folder: Path) -> None:
        save_vectors(folder, self.vectors)
        self.vocabulary.save(folder / _WORDS)
        np.savez(
            folder / _POSTINGS,
            weights=self.postings.data,
            tickets=self.postings.indices,
            starts=self.postings.indptr,
        )

    @classmethod
    def load(cls, files: ModelFiles, dimensions: int) -> Self:
        vectors = load_vectors(files, dimensions)
        vocabulary = Vocabulary.load(files, _WORDS)
        parts = arrays_of(files, _POSTINGS, "weights", "tickets", "starts")
        kinds = [(array.dtype.kind, array.ndim) for array in parts]
        try:
            if kinds != [("f", 1), ("i", 1), ("i", 1)] or not (abs(parts[0]) < 2).all():
                raise ValueError("wrong kinds of values")
            postings = csr_array(tuple(parts), (len(vocabulary), len(vectors)), np.float32)
            postings.check_format(full_check=True)
        except ValueError as error:
            raise InvalidModelError(f"{_POSTINGS} is malformed: {error}.") from error
        return cls(vectors, vocabulary, postings)
