"""Limits that a caller can check without loading the method."""

from collections.abc import Sequence

from sfumato_models.errors import InputError, LimitError

MAX_TOPICS = 200
MAX_KEYWORDS = 1000
MAX_TERMS = 50_000
MAX_DISTINCT_WORDS = 2_000_000
MAX_DOCUMENT_MB = 5
MAX_COLLECTION_MB = 128


def check_sizes(names: Sequence[str], sizes: Sequence[int]) -> None:
    if sum(sizes) > MAX_COLLECTION_MB << 20:
        raise LimitError(f"The documents are larger than the limit of {MAX_COLLECTION_MB} MB.")
    for name, size in zip(names, sizes, strict=True):
        if size > MAX_DOCUMENT_MB << 20:
            raise LimitError(f"Document {name!r} is larger than the limit of {MAX_DOCUMENT_MB} MB.")


def too_many_words() -> LimitError:
    return LimitError(
        f"The texts hold more than the limit of {MAX_DISTINCT_WORDS:,} distinct words."
    )


def check_topic_count(count: int | None, n_texts: int) -> None:
    if count is None:
        return
    if not 1 <= count <= n_texts:
        raise InputError(
            f"The number of topics must be from 1 to the number of texts, {n_texts:,}, not {count}."
        )
    if count > MAX_TOPICS:
        raise LimitError(f"{count:,} topics are more than the limit of {MAX_TOPICS}.")
