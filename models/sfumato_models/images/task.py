"""The task `image-classification`."""

from typing import Literal

from pydantic import Field

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError
from sfumato_models.task import Task, Trained, TrainingContext
from sfumato_models.training.options import SearchOptions, check_classes


class ImageOptions(SearchOptions):
    backbone: Literal["dinov2-small", "resnet-50"] = Field(
        "dinov2-small", description="`dinov2-small` is more accurate, `resnet-50` faster."
    )


def _check(summary: DatasetSummary, options: ImageOptions) -> None:
    if summary.kind != "images":
        raise InputError(
            f"This task trains on images in label folders, and the dataset holds {summary.kind}."
        )
    check_classes(summary.classes, "image")


def _train(dataset: Dataset, options: ImageOptions, context: TrainingContext) -> Trained:
    from sfumato_models.images.training import train

    return train(dataset, options, context)


TASK = Task(ImageOptions, _check, _train, dataset_kind="images")
