"""The image calls, for every dialect."""

from collections.abc import Sequence

from sfumato.serving.outcomes import Outcome, as_json
from sfumato.serving.scheduler import Scheduler
from sfumato_models.errors import InputError
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.inputs.file import InputFile
from sfumato_models.labels import best_labels

DEFAULT_IMAGE_MODEL = "resnet-50"


async def classify_images(
    scheduler: Scheduler, model: ImageClassifier, files: Sequence[InputFile], top_k: int
) -> list[Outcome]:
    if not model.labels:
        raise InputError("This model gives vectors, not labels. Retrain it, or ask for features.")
    results = await scheduler.map(model.classify, files, model.batch_size)
    return await as_json(
        scheduler, results, lambda scores: best_labels(model.labels, scores, top_k)
    )


async def extract_features(
    scheduler: Scheduler, model: ImageEncoder, files: Sequence[InputFile]
) -> list[Outcome]:
    results = await scheduler.map(model.features, files, model.batch_size)
    return await as_json(scheduler, results, lambda vector: vector)
