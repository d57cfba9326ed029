"""Finds the topics of a collection of texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sfumato_models.errors import InputError
from sfumato_models.topics.grouping import Labels, choose_count, find_centres
from sfumato_models.topics.keywords import choose_keywords, coherence, diversity
from sfumato_models.topics.languages import languages_of
from sfumato_models.topics.limits import MAX_TERMS, check_topic_count
from sfumato_models.topics.model import Floats, TopicModel
from sfumato_models.topics.vocabulary import choose_vocabulary
from sfumato_models.topics.words import count_words

NO_TOPIC = -1
_JUDGED_KEYWORDS = 10


class Keyword(NamedTuple):
    word: str
    weight: float


@dataclass(frozen=True)
class Topic:
    id: int
    keywords: list[Keyword]
    size: int
    """The texts whose best topic this is."""
    share: float
    """Of the texts that have a topic."""
    cohesion: float
    """The mean score of its texts."""
    coherence: float
    """The NPMI of its first ten keywords, from -1 to 1."""


@dataclass(frozen=True)
class Detection:
    topics: list[Topic]
    """Largest first; a topic's id is its place."""
    scores: Floats
    """(n_texts, n_topics), from 0 to 1."""
    labels: Labels
    """Each text's best topic, or `NO_TOPIC` for a text with no word to go by."""
    languages: list[str]
    model: TopicModel

    def ranking(self, count: int) -> tuple[list[list[int]], list[list[float]]]:
        """Each text's `count` best topics, and their scores."""
        best = np.argsort(-self.scores, axis=1, kind="stable")[:, :count]
        scores = np.take_along_axis(self.scores, best, axis=1).astype(np.float64)
        return best.tolist(), scores.round(6).tolist()

    @property
    def coherence(self) -> float:
        return sum(topic.coherence for topic in self.topics) / len(self.topics)

    @property
    def diversity(self) -> float:
        return diversity(
            [[word for word, _ in topic.keywords[:_JUDGED_KEYWORDS]] for topic in self.topics]
        )


def detect_topics(
    texts: Sequence[str],
    count: int | None = None,
    *,
    vectors: Floats | None = None,
    keyword_count: int = 10,
    max_terms: int = MAX_TERMS,
    seed: int = 0,
) -> Detection:
    """Find `count` topics, or as many as there seem to be. `vectors` is (n_texts, n_dimensions).

    There are fewer topics than `count` only when fewer texts have a word to go by.
    """
    check_topic_count(count, len(texts))
    languages = languages_of(texts)
    vocabulary = choose_vocabulary(count_words(texts), languages, min(max_terms, MAX_TERMS))
    n_terms = vocabulary.counts.shape[1]
    if not n_terms:
        raise InputError("The texts hold only numbers and words such as 'the', so no topic shows.")
    points = vocabulary.space.points(vocabulary.counts, vectors)
    has_words = np.diff(points.indptr) > 0
    usable = _nonzero_rows(points)

    if count is None:
        # All encoder vectors are somewhat alike, so with them distinct topics would be merged.
        by_words = points if vectors is None else vocabulary.space.points(vocabulary.counts)
        count = choose_count(_nonzero_rows(by_words), seed)
    count = min(count, usable.shape[0])
    centres = find_centres(usable, count, seed)
    sizes = np.bincount((usable @ centres).argmax(axis=1), minlength=count)
    model = TopicModel(vocabulary.space, centres[:, np.argsort(-sizes, kind="stable")])
    scores = model.score_points(points)
    labels = np.where(has_words, scores.argmax(axis=1), NO_TOPIC)

    best = labels[has_words]
    sizes = np.bincount(best, minlength=count)
    shares = (sizes / len(best)).astype(np.float32)
    cohesions = np.bincount(best, scores[has_words, best], count) / np.maximum(sizes, 1)
    # A centre times the mean cosine of its texts is their mean.
    means = model.centres[:n_terms] * np.where(sizes, cohesions, 1).astype(np.float32)
    by_term = vocabulary.counts.tocsc()
    topics = [
        Topic(
            id=topic,
            keywords=[Keyword(vocabulary.spell(term), weight) for term, weight in terms.items()],
            size=int(sizes[topic]),
            share=int(sizes[topic]) / len(best),
            cohesion=float(cohesions[topic]),
            coherence=coherence(by_term[:, list(terms)[:_JUDGED_KEYWORDS]]),
        )
        for topic, terms in enumerate(
            choose_keywords(means, shares, keyword_count, vocabulary.spell)
        )
    ]
    return Detection(topics, scores, labels, languages, model)


def _nonzero_rows(points: csr_array) -> csr_array:
    filled = np.diff(points.indptr) > 0
    return points if filled.all() else points[filled]
