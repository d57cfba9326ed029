"""Topic detection as both dialects call it."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from sfumato.serving.scheduler import Scheduler
from sfumato.serving.texts import in_turns
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.documents import read_document
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.topics.limits import MAX_TERMS, check_sizes, check_topic_count

if TYPE_CHECKING:
    from sfumato_models.topics.detection import Detection

_MAX_ANSWER_VALUES = 10_000_000


async def read_collection(
    files: Sequence[InputFile], texts: Sequence[str]
) -> tuple[list[str], list[str | InputError]]:
    """Each document's name, and its text or why it has none. A text is named by its position."""
    names = [file.name for file in files] + list(map(str, range(len(texts))))
    check_sizes(names, [file.size for file in files] + list(map(len, texts)))
    read = await asyncio.to_thread(lambda: [_text_or_error(file) for file in files])
    return names, [*read, *texts]


def count_with_content(texts: Sequence[str]) -> int:
    return sum(1 for text in texts if text.strip())


def check_answer_size(values: int, remedy: str) -> None:
    if values > _MAX_ANSWER_VALUES:
        raise LimitError(
            f"The answer would hold more than the limit of {_MAX_ANSWER_VALUES:,} values. {remedy}"
        )


async def find_topics(
    scheduler: Scheduler,
    texts: Sequence[str],
    count: int | None,
    *,
    encoder: TextEncoder | None,
    keyword_count: int,
    max_terms: int = MAX_TERMS,
) -> "Detection":
    check_topic_count(count, len(texts))  # before minutes of encoding
    vectors = await _vectors(scheduler, encoder, texts) if encoder else None

    def detect() -> "Detection":
        from sfumato_models.topics.detection import detect_topics

        return detect_topics(
            texts, count, vectors=vectors, keyword_count=keyword_count, max_terms=max_terms
        )

    return await scheduler.run_long(detect)


async def _vectors(scheduler: Scheduler, encoder: TextEncoder, texts: Sequence[str]) -> Floats:
    vectors = np.stack(await in_turns(scheduler, encoder.encode, texts))
    vectors[[not text.strip() for text in texts]] = 0  # an empty text has no topic
    return vectors


def _text_or_error(file: InputFile) -> str | InputError:
    try:
        return read_document(file)
    except InputError as error:
        return error
