"""Chooses the terms that describe each group, and measures how well they do."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.topics.model import Floats
from sfumato_models.topics.words import han_characters

_CANDIDATES_PER_KEYWORD = 4


def choose_keywords(
    means: Floats, shares: Floats, count: int, spell: Callable[[int], str]
) -> list[dict[int, float]]:
    """For each topic, its terms and their weights, from 1 down. A term describes one topic only.

    `means` is (n_terms, n_topics). A term ranks by how much more it weighs in a topic than outside.
    Of overlapping pairs of Chinese characters the strongest is kept: the others span two words.
    """
    overall = (means @ shares)[:, None]
    outside = (overall - means * shares) / np.maximum(1 - shares, 1e-3)
    contrast = np.ascontiguousarray((means - outside).T)
    candidates = sorted(
        (-float(row[term]), topic, int(term))
        for topic, row in enumerate(contrast)
        for term in _largest(row, _CANDIDATES_PER_KEYWORD * count)
    )
    chosen: list[dict[int, float]] = [{} for _ in contrast]
    taken: set[int] = set()
    shown: list[set[str]] = [set() for _ in contrast]
    for negated, topic, term in candidates:
        if term in taken or len(chosen[topic]) == count:
            continue
        if shown[topic].isdisjoint(characters := han_characters(spell(term))):
            shown[topic] |= characters
            chosen[topic][term] = -negated
            taken.add(term)
    for topic, terms in enumerate(chosen):
        # Topics of nearly identical texts have no words of their own.
        terms = terms or {int(t): float(means[t, topic]) for t in _largest(means[:, topic], count)}
        strongest = max(terms.values(), default=1)
        chosen[topic] = {term: weight / strongest for term, weight in terms.items()}
    return chosen


def _largest(values: Floats, count: int) -> list[int]:
    """The places of the largest positive values, in falling order; of equal ones, the first."""
    floor = np.partition(values, -count)[-count] if count < len(values) else 0
    places = np.flatnonzero(values >= max(floor, 1e-6))
    return list(places[np.argsort(-values[places], kind="stable")[:count]])


def coherence(occurrences: csr_array) -> float:
    """The mean NPMI (Bouma 2009) of all pairs of columns in an (n_texts, n_keywords) matrix.

    It is 1 when the keywords only occur together, 0 when by chance, and -1 when never.
    """
    n_texts, n_keywords = occurrences.shape
    if n_keywords < 2:
        return 0.0
    present = (occurrences > 0).astype(np.float64)
    joint = (present.T @ present).toarray() / n_texts
    first, second = np.triu_indices(n_keywords, k=1)
    both, by_chance = joint[first, second], joint[first, first] * joint[second, second]
    sometimes = (both > 0) & (both < 1)
    npmi = np.where(both > 0, 1.0, -1.0)
    npmi[sometimes] = np.log(both[sometimes] / by_chance[sometimes]) / -np.log(both[sometimes])
    return float(npmi.mean())


def diversity(keywords: Sequence[Sequence[Hashable]]) -> float:
    """The share of all topics' keywords that are distinct."""
    listed = [keyword for topic in keywords for keyword in topic]
    return len(set(listed)) / len(listed) if listed else 0.0
