"""The encoder that suits a job's texts, and their vectors by way of the cache."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sfumato_models.files import ModelFiles, files_in, nest
from sfumato_models.runtime.tensors import Floats
from sfumato_models.task import TrainingContext
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.language import detect_language
from sfumato_models.tickets.model import COLUMNS, ENCODER, Columns
from sfumato_models.tickets.options import Encoder
from sfumato_models.training.keys import Indices, Keys, content_keys
from sfumato_models.training.vector_cache import VectorCache

logger = logging.getLogger(__name__)

_MULTILINGUAL_FROM = 0.03
_SAMPLED_TEXTS = 2_000
_CLEAR_CONFIDENCE = 0.9
_LISTED_FROM = 0.01
_CHARACTERS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Encoded:
    """A job's texts, each with its key and its vector."""

    texts: Sequence[str]
    keys: Keys
    vectors: Floats
    languages: dict[str, float]
    encoder: Encoder
    encoder_files: ModelFiles

    @classmethod
    def of(
        cls, texts: Sequence[str], encoder: Encoder | None, context: TrainingContext, share: float
    ) -> Self:
        """`share` is how much of the job's time this is likely to take."""
        keys = content_keys(texts)
        shares = language_shares(texts, keys)
        languages = {code: round(part, 3) for code, part in shares.items() if part >= _LISTED_FROM}
        foreign = 1 - shares.get("en", 0)
        if encoder is None:
            encoder = "minilm-multilingual" if foreign >= _MULTILINGUAL_FROM else "minilm-en"
        logger.info("Encoder: %s, with %.1f%% of the texts not in English.", encoder, 100 * foreign)
        files = context.pretrained(encoder)
        vectors = cached_vectors(
            texts, files, context, lambda done: context.progress(done * share, "Reading the texts")
        )
        return cls(texts, keys, vectors, languages, encoder, files)

    def report(self) -> dict[str, Any]:
        return {"rows": len(self.texts), "encoder": self.encoder, "languages": self.languages}

    def model_files(
        self, inputs: list[str], outputs: list[str], context: TrainingContext
    ) -> ModelFiles:
        """All that the job has written, with what every `TicketModel` needs."""
        columns = Columns(inputs=inputs, outputs=outputs, languages=self.languages)
        columns.save(context.output_dir / COLUMNS)
        return files_in(context.output_dir) | nest(ENCODER, self.encoder_files)


def cached_vectors(
    texts: Sequence[str],
    encoder_files: ModelFiles,
    context: TrainingContext,
    progress: Callable[[float], None] = lambda share: None,
) -> Floats:
    encoder = TextEncoder(encoder_files, context.device)

    def compute(rows: Indices) -> Iterator[Floats]:
        runs = np.cumsum([len(texts[row]) for row in rows]) // _CHARACTERS_AT_ONCE
        for run in np.split(rows, np.flatnonzero(np.diff(runs)) + 1):
            yield from encoder.encode([texts[row] for row in run])

    cache = VectorCache(context.cache_dir, encoder_files, encoder.dimensions)
    vectors, _ = cache.vectors(content_keys(texts), compute, progress)
    return vectors


def language_shares(texts: Sequence[str], keys: Keys) -> dict[str, float]:
    """The share of each language in a sample of the texts, the largest first.

    Short texts are often misjudged, so only the texts that leave no doubt count.
    """
    sample = [texts[row] for row in np.argsort(keys)[:_SAMPLED_TEXTS]]
    found = map(detect_language, sample)
    clear = Counter(code for code, _, confidence in found if confidence >= _CLEAR_CONFIDENCE)
    if clear.total() < len(sample) / 4:
        clear[detect_language(" ".join(sample)).code] += len(sample) - clear.total()
    return {code: count / clear.total() for code, count in clear.most_common()}
