"""The task table. Entries are import paths, so that a server loads only what it serves."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.task import Model, ResultTask, Task


class _Entry(NamedTuple):
    load: str
    """A callable that takes a version's files and a device, and returns a warm `Model`."""
    task: str | None = None
    """The `Task` that trains such a model. Pretrained and uploaded ones have none."""


_TABLE = {
    "image-backbone": _Entry("images.backbone:ImageBackbone"),
    "text-encoder": _Entry("text.encoder:TextEncoder"),
    "text-sentiment": _Entry("text.sentiment:SentimentModel"),
    "custom": _Entry("custom.model:load"),
    "image-classification": _Entry("images.classifier:RetrainedClassifier", "images.task:TASK"),
    "text-classification": _Entry("tickets.texts:TextClassifier", "tickets.tasks:TEXTS"),
    "ticket-classification": _Entry(
        "tickets.classifier:TicketClassifier", "tickets.tasks:CLASSIFICATION"
    ),
    "ticket-recommendation": _Entry("cases.recommender:Recommender", "cases.tasks:RECOMMENDATION"),
    "ticket-clustering": _Entry("cases.clusters:TicketClusters", "cases.tasks:CLUSTERING"),
    "supplier-ranking": _Entry("suppliers.ranker:SupplierRanker", "suppliers.task:TASK"),
    "table-classification": _Entry(
        "tables.prediction.predictor:TablePredictor", "tables.prediction.tasks:CLASSIFICATION"
    ),
    "table-regression": _Entry(
        "tables.prediction.predictor:TablePredictor", "tables.prediction.tasks:REGRESSION"
    ),
    "table-clustering": _Entry(
        "tables.clusters.model:TableClusters", "tables.unlabelled.tasks:CLUSTERING"
    ),
    "table-outliers": _Entry(
        "tables.outliers.model:TableOutliers", "tables.unlabelled.tasks:OUTLIERS"
    ),
}

TRAINABLE = tuple(name for name, entry in _TABLE.items() if entry.task)

SCORING = "batch-scoring"
_RESULT_TASKS = {
    SCORING: "scoring.task:TASK",
    "table-influencers": "analyses.tasks:INFLUENCERS",
    "table-misses": "analyses.tasks:OUTLIERS",
    "table-forecast": "analyses.tasks:FORECAST",
}


def find_task(name: str) -> Task[Any]:
    if name not in TRAINABLE:
        known = ", ".join([*TRAINABLE, SCORING])
        raise InputError(f"There is no task {name!r}. The tasks are {known}.")
    task: Task[Any] = resolve_name(f"sfumato_models.{_TABLE[name].task}")
    return task


def find_result_task(name: str) -> ResultTask[Any] | None:
    path = _RESULT_TASKS.get(name)
    return resolve_name(f"sfumato_models.{path}") if path else None


def load_model(task: str, files: ModelFiles, device: Device) -> Model:
    if task not in _TABLE:
        raise InvalidModelError(f"This release cannot serve a model of the task {task!r}.")
    model: Model = resolve_name(f"sfumato_models.{_TABLE[task].load}")(files, device)
    return model
