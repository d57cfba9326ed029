"""Chooses a collection's terms. A term is all the forms of one word."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from sfumato_models.topics.languages import stems_of, without_clitics
from sfumato_models.topics.model import TermSpace, merge_columns
from sfumato_models.topics.words import WordCounts

_SMALL_COLLECTION = 100
_USUAL_FORM_SHARE = 0.25


@dataclass(frozen=True)
class Vocabulary:
    space: TermSpace
    counts: csr_array
    """(n_texts, n_terms)"""
    _words: Sequence[str]
    _forms: csr_array
    """(n_terms, n_words): how often each form of a term occurs."""

    def spell(self, term: int) -> str:
        """The shortest of a term's usual forms: `invoice`, not `invoices` or the stem `invoic`."""
        row = slice(*self._forms.indptr[term : term + 2])
        forms, totals = self._forms.indices[row], self._forms.data[row]
        usual = forms[totals >= _USUAL_FORM_SHARE * totals.max()]
        return min((without_clitics(self._words[form]) for form in usual), key=len)


def choose_vocabulary(counted: WordCounts, languages: Sequence[str], max_terms: int) -> Vocabulary:
    numbers: dict[str | None, int] = defaultdict(count().__next__, {None: -1})
    stems = stems_of(counted.words, languages)
    stem_of_word = np.fromiter(map(numbers.__getitem__, stems), np.int32)
    counts = merge_columns(counted.matrix, stem_of_word, len(numbers) - 1)
    n_texts, n_stems = counts.shape
    frequencies = np.bincount(counts.indices, minlength=n_stems)

    kept = _commonest(frequencies, n_texts, max_terms)
    term_of_stem = np.full(n_stems + 1, -1, np.int32)  # the last place is where stem -1 looks
    term_of_stem[kept] = np.arange(len(kept))
    term_of_word = term_of_stem[stem_of_word]

    terms = {
        word: term
        for word, term in zip(counted.words, term_of_word.tolist(), strict=True)
        if term >= 0
    }
    idf = 1 + np.log((1 + n_texts) / (1 + frequencies[kept]), dtype=np.float32)
    totals = diags_array(counted.matrix.sum(axis=0), format="csr")
    forms = merge_columns(totals, term_of_word, len(kept)).T.tocsr()
    return Vocabulary(TermSpace(terms, idf), counts[:, kept], counted.words, forms)


def _commonest(frequencies: NDArray[np.intp], n_texts: int, limit: int) -> NDArray[np.intp]:
    """A word of one text alone links nothing, but in a small collection it may be a keyword."""
    shared = np.count_nonzero(frequencies > 1)
    if n_texts > _SMALL_COLLECTION and shared:
        limit = min(limit, int(shared))
    return np.sort(np.argsort(-frequencies, kind="stable")[:limit])
