"""Topic detection as both dialects call it."""

from collections.abc import Sequence

import numpy as np

from sfumato.serving.scheduler import Scheduler
from sfumato.serving.texts import in_turns, read_each
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.documents import read_document
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.topics.limits import check_sizes, check_topic_count
from sfumato_models.topics.overview import Findings, Question, summarise_topics

_MAX_ANSWER_VALUES = 10_000_000
_CHARACTERS_WORTH_A_PROCESS = 500_000


async def read_collection(
    scheduler: Scheduler, files: Sequence[InputFile], texts: Sequence[str]
) -> tuple[list[str], list[str | InputError]]:
    """Each document's name, and its text or why it has none. A text is named by its position."""
    names = [file.name for file in files] + list(map(str, range(len(texts))))
    check_sizes(names, [file.size for file in files] + list(map(len, texts)))
    return names, [*await read_each(scheduler, read_document, files), *texts]


def count_with_content(texts: Sequence[str]) -> int:
    return sum(1 for text in texts if text.strip())


def check_answer_size(values: int, remedy: str) -> None:
    if values > _MAX_ANSWER_VALUES:
        raise LimitError(
            f"The answer would hold more than the limit of {_MAX_ANSWER_VALUES:,} values. {remedy}"
        )


async def find_topics(
    scheduler: Scheduler, question: Question, encoder: TextEncoder | None
) -> Findings:
    texts = question["texts"]
    check_topic_count(question["count"], len(texts))  # before minutes of encoding
    if encoder:
        vectors = await _vectors(scheduler, encoder, texts)
        return await scheduler.run_long(summarise_topics, question, vectors)
    if sum(map(len, texts)) < _CHARACTERS_WORTH_A_PROCESS:
        return await scheduler.run_long(summarise_topics, question)
    return await scheduler.run_apart(summarise_topics, question)


async def _vectors(scheduler: Scheduler, encoder: TextEncoder, texts: Sequence[str]) -> Floats:
    vectors = np.stack(await in_turns(scheduler, encoder.encode, texts))
    vectors[[not text.strip() for text in texts]] = 0  # an empty text has no topic
    return vectors
