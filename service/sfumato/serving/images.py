"""The image calls, for every dialect."""

from collections.abc import Callable, Sequence
from typing import Any

import orjson

from sfumato.serving.scheduler import Scheduler
from sfumato_models.errors import InputError
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.inputs.file import InputFile
from sfumato_models.labels import best_labels
from sfumato_models.runtime.tensors import Floats

DEFAULT_IMAGE_MODEL = "resnet-50"

Outcome = orjson.Fragment | InputError
"""One image's result as finished JSON, so that a large answer is not encoded on the event loop."""


async def classify_images(
    scheduler: Scheduler, model: ImageClassifier, files: Sequence[InputFile], top_k: int
) -> list[Outcome]:
    if not model.labels:
        raise InputError("This model gives vectors, not labels. Retrain it, or ask for features.")
    results = await scheduler.map(model.classify, files, model.batch_size)
    return await _encode(
        scheduler, results, lambda scores: best_labels(model.labels, scores, top_k)
    )


async def extract_features(
    scheduler: Scheduler, model: ImageEncoder, files: Sequence[InputFile]
) -> list[Outcome]:
    results = await scheduler.map(model.features, files, model.batch_size)
    return await _encode(scheduler, results, lambda vector: vector)


async def _encode(
    scheduler: Scheduler, results: Sequence[Floats | InputError], present: Callable[[Floats], Any]
) -> list[Outcome]:
    def encode() -> list[Outcome]:
        return [
            result
            if isinstance(result, InputError)
            else orjson.Fragment(orjson.dumps(present(result), option=orjson.OPT_SERIALIZE_NUMPY))
            for result in results
        ]

    return await scheduler.finish(len(results), encode)
