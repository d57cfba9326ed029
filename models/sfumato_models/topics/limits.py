"""Limits that a caller can check without loading the method."""

from sfumato_models.errors import InputError, LimitError

MAX_TOPICS = 200
MAX_KEYWORDS = 1000
MAX_TERMS = 50_000


def check_topic_count(count: int | None, n_texts: int) -> None:
    if count is None:
        return
    if not 1 <= count <= n_texts:
        raise InputError(
            f"The number of topics must be from 1 to the number of texts, {n_texts:,}, not {count}."
        )
    if count > MAX_TOPICS:
        raise LimitError(f"{count:,} topics are more than the limit of {MAX_TOPICS}.")
