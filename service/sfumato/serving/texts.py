"""The text calls, for every dialect."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from sfumato.serving.outcomes import Outcome, as_json
from sfumato.serving.scheduler import Scheduler
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.documents import read_document
from sfumato_models.inputs.file import InputFile
from sfumato_models.labels import ScoredLabel, best_labels
from sfumato_models.runtime.interruption import stop_if_abandoned
from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.language import Language, detect_language
from sfumato_models.text.network import MAX_CHARACTERS, check_length
from sfumato_models.text.protocols import LabelsTexts
from sfumato_models.text.zero_shot import ZeroShotClassifier, phrases

if TYPE_CHECKING:
    from sfumato_models.tickets.model import Ticket

T = TypeVar("T")
R = TypeVar("R")

DEFAULT_TEXT_MODEL = "minilm-en"
MULTILINGUAL_TEXT_MODEL = "minilm-multilingual"

MAX_TEXTS = 20_000
MAX_CALL_CHARACTERS = 10_000_000
MAX_RESULTS = 5_000_000

_CHARACTERS_A_TURN = 4_000
_LONG_TEXT_CHARACTERS = 20_000
_HUGE_TEXT_CHARACTERS = 100_000
_MAX_BYTES_A_CHARACTER = 4
_MANY_FILES = 200
_SURE_OF_LANGUAGE = 0.5


async def encode_texts(
    scheduler: Scheduler, model: TextEncoder, texts: Sequence[str]
) -> list[Outcome]:
    vectors = await in_turns(scheduler, model.encode, texts)
    return await as_json(scheduler, vectors, lambda vector: vector)


async def encode_documents(
    scheduler: Scheduler, model: TextEncoder, files: Sequence[InputFile]
) -> list[Outcome]:
    texts = [
        InputError(f"{file.name} is empty.") if isinstance(text, str) and not text.strip() else text
        for file, text in zip(files, await read_documents(scheduler, files), strict=True)
    ]
    readable = [text for text in texts if isinstance(text, str)]
    vectors = iter(await encode_texts(scheduler, model, readable))
    return [next(vectors) if isinstance(text, str) else text for text in texts]


async def classify_texts(
    scheduler: Scheduler,
    model: LabelsTexts,
    texts: Sequence[str],
    top_k: int,
    present: Callable[[ScoredLabel], Any] = lambda result: result,
) -> list[Outcome]:
    """The best labels of each text, each as `present` words it. An empty text has none."""
    if len(texts) * min(top_k, len(model.labels)) > MAX_RESULTS:
        raise LimitError(f"The answer would pass {MAX_RESULTS:,} labels. Send fewer texts.")

    def best(scores: Floats) -> list[Any]:
        return [present(result) for result in best_labels(model.labels, scores, top_k)]

    scores = await in_turns(scheduler, model.classify_texts, texts)
    results = [
        row if text.strip() else InputError(f"Text {number} is empty.")
        for number, (text, row) in enumerate(zip(texts, scores, strict=True), 1)
    ]
    return await as_json(scheduler, results, best)


async def encoder_for_labels(scheduler: Scheduler, descriptions: Mapping[str, str]) -> str:
    """The labels choose the encoder, since the texts of a call must not affect each other."""
    language = await scheduler.run(detect_language, " ".join(phrases(descriptions)))
    is_foreign = language.code != "en" and language.confidence >= _SURE_OF_LANGUAGE
    return MULTILINGUAL_TEXT_MODEL if is_foreign else DEFAULT_TEXT_MODEL


async def with_labels(
    scheduler: Scheduler, encoder: TextEncoder, descriptions: Mapping[str, str]
) -> LabelsTexts:
    length = sum(len(label) + len(meaning) for label, meaning in descriptions.items())
    return await _run_by_length(
        scheduler, length, partial(ZeroShotClassifier, encoder, descriptions)
    )


async def detect_languages(
    scheduler: Scheduler, texts: Sequence[str], among: Sequence[str] | None = None
) -> list[Language]:
    return await in_turns(
        scheduler, lambda some: [detect_language(text, among) for text in some], texts
    )


async def read_documents(
    scheduler: Scheduler, files: Sequence[InputFile]
) -> list[str | InputError]:
    """Each file's text, or why it has none."""
    _check_call(len(files), sum(file.size for file in files) // _MAX_BYTES_A_CHARACTER)
    return await read_each(scheduler, _read_within_limit, files)


async def read_each(
    scheduler: Scheduler, read: Callable[[InputFile], str], files: Sequence[InputFile]
) -> list[str | InputError]:
    def text_or_error(file: InputFile) -> str | InputError:
        stop_if_abandoned()
        try:
            return read(file)
        except InputError as error:
            return error

    def read_all() -> list[str | InputError]:
        return [text_or_error(file) for file in files]

    if len(files) < _MANY_FILES:
        return await asyncio.to_thread(read_all)
    # Threads that read side by side pass the interpreter's lock back and forth for every file.
    return await scheduler.run_huge("documents", read_all)


def _read_within_limit(file: InputFile) -> str:
    text = read_document(file)
    check_length(text, file.name)
    return text


async def in_turns(
    scheduler: Scheduler, work: Callable[[Sequence[str]], Any], texts: Sequence[str]
) -> list[Any]:
    """One result a text, for a call within the limits."""
    lengths = [len(text) for text in texts]
    _check_call(len(texts), sum(lengths))
    for number, text in enumerate(texts, 1):
        check_length(text, f"Text {number}")
    return await _map_by_length(scheduler, work, texts, lengths)


async def tickets_in_turns(
    scheduler: Scheduler, work: Callable[[Sequence["Ticket"]], Any], tickets: Sequence["Ticket"]
) -> list[Any]:
    lengths = [sum(map(len, ticket.values())) for ticket in tickets]
    return await _map_by_length(scheduler, work, tickets, lengths)


async def _map_by_length(
    scheduler: Scheduler,
    work: Callable[[Sequence[T]], Any],
    items: Sequence[T],
    lengths: Sequence[int],
) -> list[Any]:
    """One result an item, in turns short enough that other calls hardly wait."""
    # Texts of like length share a batch with the least padding.
    order = sorted(range(len(items)), key=lengths.__getitem__)
    short = [index for index in order if lengths[index] <= _LONG_TEXT_CHARACTERS]
    mean_length = 1 + sum(lengths[index] for index in short) // max(1, len(short))
    turn = max(1, min(_CHARACTERS_A_TURN // mean_length, TextEncoder.batch_size))
    results = await scheduler.map(work, [items[index] for index in short], turn)
    for index in order[len(short) :]:
        alone = partial(work, [items[index]])
        results.extend(await _run_by_length(scheduler, lengths[index], alone))
    by_index = dict(zip(order, results, strict=True))
    return [by_index[index] for index in range(len(items))]


async def _run_by_length(scheduler: Scheduler, n_characters: int, work: Callable[[], R]) -> R:
    if n_characters > _HUGE_TEXT_CHARACTERS:
        return await scheduler.run_huge("text", work)
    if n_characters > _LONG_TEXT_CHARACTERS:
        return await scheduler.run_long(work)
    return await scheduler.run(work)


def _check_call(n_texts: int, n_characters: int) -> None:
    if n_texts > MAX_TEXTS or n_characters > MAX_CALL_CHARACTERS:
        raise LimitError(
            f"A call takes up to {MAX_TEXTS:,} texts, with {MAX_CALL_CHARACTERS:,} characters in "
            f"all and {MAX_CHARACTERS:,} in each."
        )
