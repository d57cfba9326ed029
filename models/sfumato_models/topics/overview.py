"""Topic detection from plain JSON values to plain JSON values. It imports nothing heavy."""

from collections.abc import Sequence
from typing import TypedDict

from sfumato_models.runtime.tensors import Floats


class Question(TypedDict):
    texts: Sequence[str]
    count: int | None
    top_k: int
    keyword_count: int
    max_terms: int


class TopicSummary(TypedDict):
    id: int
    keywords: list[str]
    share: float
    size: int
    coherence: float


class Overview(TypedDict):
    topics: list[TopicSummary]
    languages: list[str]
    coherence: float
    diversity: float


class Findings(TypedDict):
    overview: Overview
    best: list[list[int]]
    """Each text's `top_k` best topics."""
    scores: list[list[float]]


def summarise_topics(question: Question, vectors: Floats | None = None) -> Findings:
    from sfumato_models.topics.detection import detect_topics

    found = detect_topics(
        question["texts"],
        question["count"],
        vectors=vectors,
        keyword_count=question["keyword_count"],
        max_terms=question["max_terms"],
    )
    topics = [
        TopicSummary(
            id=topic.id,
            keywords=[word for word, _ in topic.keywords],
            share=topic.share,
            size=topic.size,
            coherence=topic.coherence,
        )
        for topic in found.topics
    ]
    overview = Overview(
        topics=topics,
        languages=found.languages,
        coherence=found.coherence,
        diversity=found.diversity,
    )
    best, scores = found.ranking(question["top_k"])
    return Findings(overview=overview, best=best, scores=scores)
