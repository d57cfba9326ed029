"""The image calls, for every dialect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sfumato.serving.outcomes import Outcome, as_json
from sfumato.serving.scheduler import Scheduler
from sfumato_models.errors import InputError
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import PutOffError, putting_off_huge_images
from sfumato_models.labels import best_labels
from sfumato_models.runtime.tensors import Floats

DEFAULT_IMAGE_MODEL = "resnet-50"

_Work = Callable[[Sequence[InputFile]], list[Floats | InputError]]


async def classify_images(
    scheduler: Scheduler, model: ImageClassifier, files: Sequence[InputFile], top_k: int
) -> list[Outcome]:
    if not model.labels:
        raise InputError("This model gives vectors, not labels. Retrain it, or ask for features.")
    results = await _in_turns(scheduler, model.classify, files, model.batch_size)
    return await as_json(
        scheduler, results, lambda scores: best_labels(model.labels, scores, top_k)
    )


async def extract_features(
    scheduler: Scheduler, model: ImageEncoder, files: Sequence[InputFile]
) -> list[Outcome]:
    results = await _in_turns(scheduler, model.features, files, model.batch_size)
    return await as_json(scheduler, results, lambda vector: vector)


async def _in_turns(
    scheduler: Scheduler, work: _Work, files: Sequence[InputFile], batch_size: int
) -> list[Floats | InputError]:
    """Huge images come last and on a thread of their own, where they hold up no other call."""
    results = await scheduler.map(_Turn(work), files, batch_size)
    for index, file in enumerate(files):
        if isinstance(results[index], PutOffError):
            (results[index],) = await scheduler.run_huge("image", partial(work, [file]))
    return results


@dataclass(frozen=True, slots=True)
class _Turn:
    """Equal for the same work, so that calls still share batches."""

    work: _Work

    def __call__(self, files: Sequence[InputFile]) -> list[Floats | InputError]:
        with putting_off_huge_images():
            return self.work(files)
