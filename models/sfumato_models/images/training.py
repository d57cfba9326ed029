"""Trains a linear head on the vectors of labelled photos."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain, compress

import numpy as np

from sfumato_models.dataset import LISTED_SKIPS, Dataset
from sfumato_models.drift.photos import write_photo_reference
from sfumato_models.drift.reference import Scores
from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import LABEL
from sfumato_models.feedback.files import corrected_photos
from sfumato_models.files import ModelFiles, files_in, nest, part
from sfumato_models.images.backbone import ImageBackbone, preprocessing_of
from sfumato_models.images.classifier import BACKBONE, HEAD, SEEN
from sfumato_models.images.task import ImageOptions
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile, Skipped
from sfumato_models.inputs.folders import LabelledFile, read_folders
from sfumato_models.inputs.images import Preprocessing
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.tensors import Floats
from sfumato_models.task import Trained, TrainingContext
from sfumato_models.training.classification import (
    Classifier,
    Examples,
    HeldOut,
    encode_labels,
    train_classifier,
)
from sfumato_models.training.head import LinearHead
from sfumato_models.training.incumbent import Seen, compare_with_incumbent
from sfumato_models.training.keys import Indices, Keys, content_key
from sfumato_models.training.options import check_classes
from sfumato_models.training.splits import split_by_class
from sfumato_models.training.vector_cache import VectorCache

logger = logging.getLogger(__name__)

_EXTRACTION_SHARE = 0.95
_RICHER_MODEL = {
    "resnet-50": "The backbone dinov2-small sees finer differences.",
    "dinov2-small": "Crop the photos so that what matters fills the centre.",
}


def train(dataset: Dataset, options: ImageOptions, context: TrainingContext) -> Trained:
    backbone = context.pretrained(options.backbone)
    with unpack([upload.file for upload in dataset]) as unpacked:
        labelled, left_out = read_folders(unpacked, "images")
        photos = _read_photos(corrected_photos(labelled, context.corrections), backbone, context)
        skipped = photos.unreadable + left_out
        _log_contents(photos.items, skipped)
        check_classes(Counter(item.label for item in photos.items), "readable image")
        examples, scale = _examples(photos)
        parts = [item.part for item in photos.items]
        classifier = train_classifier(
            examples,
            split_by_class(examples.classes, examples.keys, options.seed, parts),
            options,
            lambda done: context.progress(
                _EXTRACTION_SHARE + done * (1 - _EXTRACTION_SHARE), "Training the classifier"
            ),
            richer_model=_RICHER_MODEL[options.backbone],
        )
        objection = _objection(classifier, examples, photos, context)
        _write_reference(classifier, photos, context)
    replace(classifier.head, weights=classifier.head.weights * scale).save(
        context.output_dir / HEAD
    )
    Seen.by(classifier, examples, cross_fit=True).save(context.output_dir / SEEN)
    return Trained(
        files=files_in(context.output_dir) | nest(BACKBONE, backbone),
        metrics=classifier.report.headline(),
        report={
            **classifier.report.model_dump(mode="json"),
            "backbone": options.backbone,
            "skipped": [asdict(skip) for skip in skipped[:LISTED_SKIPS]],
            "skipped_count": len(skipped),
        },
        worse_than_incumbent=objection,
    )


@dataclass(frozen=True)
class _Photos:
    items: list[LabelledFile]
    keys: Keys
    vectors: Floats
    unreadable: list[Skipped]
    preprocessing: Preprocessing


def _read_photos(
    items: Sequence[LabelledFile], backbone: ModelFiles, context: TrainingContext
) -> _Photos:
    context.progress(0, "Reading images")
    files = [item.file for item in items]
    keys = np.fromiter(map_on_cores(_key, files), np.uint64)
    vectors, faults = _extract(
        files,
        keys,
        backbone,
        context,
        lambda done: context.progress(done * _EXTRACTION_SHARE, "Extracting features"),
    )
    readable = np.array([fault is None for fault in faults], bool)
    return _Photos(
        list(compress(items, readable)),
        keys[readable],
        vectors if readable.all() else vectors[readable],
        [Skipped(file.name, fault) for file, fault in zip(files, faults, strict=True) if fault],
        preprocessing_of(backbone),
    )


def _key(file: InputFile) -> int:
    try:
        return content_key(file.read())
    except InputError:  # the image reader will meet the same damage, and name it
        return content_key(file.name)


def _extract(
    files: Sequence[InputFile],
    keys: Keys,
    backbone_files: ModelFiles,
    context: TrainingContext,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[Floats, list[str | None]]:
    """Each file's vector, and for a file that has none, why."""
    backbone = ImageBackbone(backbone_files, context.device)
    faults: dict[int, str] = {}

    def compute(rows: Indices) -> Iterator[Floats | None]:
        size = backbone.batch_size
        batches = ([files[row] for row in rows[at : at + size]] for at in range(0, len(rows), size))
        results = chain.from_iterable(map_on_cores(backbone.features, batches))
        for row, result in zip(rows, results, strict=True):
            if isinstance(result, InputError):
                faults[int(keys[row])] = str(result).removeprefix(f"{files[row].name} is ")
            yield None if isinstance(result, InputError) else result

    cache = VectorCache(context.cache_dir, backbone_files, backbone.dimensions)
    vectors, found = cache.vectors(keys, compute, progress)
    return vectors, [
        None if is_found else faults.get(int(key), "unreadable")
        for key, is_found in zip(keys, found, strict=True)
    ]


def _examples(photos: _Photos) -> tuple[Examples, np.float32]:
    """Vectors are scaled in place to a spread of 1, so that one range of `c` suits any backbone."""
    vectors = photos.vectors
    scale = np.float32(1 / max(np.sqrt(vectors.var(axis=0).sum()), 1e-3))
    vectors *= scale
    labels, classes = encode_labels([item.label for item in photos.items])
    names = [item.file.name for item in photos.items]
    return Examples(vectors, classes, labels, photos.keys, names.__getitem__), scale


def _objection(
    classifier: Classifier, examples: Examples, photos: _Photos, context: TrainingContext
) -> str | None:
    """Why the default version should stay. Its vectors come through the cache too."""
    incumbent = context.incumbent
    if incumbent is None or HEAD not in incumbent:
        return None

    def ask(rows: Indices) -> list[str]:
        context.progress(1, "Comparing with the default version")
        head = LinearHead.load(incumbent[HEAD])
        files = [photos.items[row].file for row in rows]
        vectors, _ = _extract(files, photos.keys[rows], part(BACKBONE, incumbent), context)
        return [head.labels[number] for number in head.logits(vectors).argmax(axis=1)]

    return compare_with_incumbent(classifier, examples, incumbent.get(SEEN), ask)


def _write_reference(classifier: Classifier, photos: _Photos, context: TrainingContext) -> None:
    held_out = HeldOut.joined([classifier.test, classifier.validation])
    write_photo_reference(
        context.output_dir,
        [item.file for item in photos.items],
        photos.keys,
        photos.vectors,
        photos.preprocessing,
        Scores(LABEL, classifier.head.labels, held_out.probabilities),
    )


def _log_contents(items: Sequence[LabelledFile], skipped: Sequence[Skipped]) -> None:
    counts = sorted(Counter(item.label for item in items).items())
    logger.info("Labels: %s", ", ".join(f"{label} ({count})" for label, count in counts))
    for skip in skipped[:LISTED_SKIPS]:
        logger.info("Skipped %s: %s", skip.name, skip.reason)
    if len(skipped) > LISTED_SKIPS:
        logger.info("Skipped %d more files.", len(skipped) - LISTED_SKIPS)
