"""What a job's child process does: files in, files out, and no database."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import read_corrections
from sfumato_models.files import ModelFiles, StoredFile
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.runtime.onnx import Device
from sfumato_models.task import Result, Trained, TrainingContext
from sfumato_models.tasks import find_result_task, find_task, load_model

Emit = Callable[[dict[str, Any]], None]

_PROGRESS_INTERVAL_S = 0.5


class PinnedUpload(BaseModel):
    name: str
    path: Path
    table_options: TableOptions


class AppliedVersion(BaseModel):
    task: str
    files: dict[str, StoredFile]


class TrainingOrder(BaseModel):
    task: str
    options: dict[str, Any]
    uploads: list[PinnedUpload]
    feedback: list[PinnedUpload] = []
    rules: ReadingRules
    output_dir: Path
    cache_dir: Path
    device: Device
    pretrained_defaults: dict[str, int]
    incumbent: dict[str, StoredFile] | None
    applied: AppliedVersion | None = None


def train(argument: Any, emit: Emit) -> Trained | Result:
    order = TrainingOrder.model_validate(argument)
    library_log = logging.getLogger("sfumato_models")
    library_log.setLevel(logging.INFO)
    library_log.addHandler(_JobLog(emit))

    def pretrained(name: str) -> ModelFiles:
        if name not in order.pretrained_defaults:
            raise InputError(f"{name!r} is not one of {', '.join(order.pretrained_defaults)}.")
        return pretrained_files(CATALOG[name], order.pretrained_defaults[name], order.cache_dir)

    dataset = [
        Upload(InputFile.from_path(upload.name, upload.path, order.rules), upload.table_options)
        for upload in order.uploads
    ]
    context = TrainingContext(
        order.output_dir,
        order.cache_dir,
        order.device,
        pretrained,
        _Progress(emit),
        order.incumbent,
        corrections=read_corrections(
            [InputFile.from_path(one.name, one.path, order.rules) for one in order.feedback]
        ),
    )
    if applied := order.applied:
        load = partial(load_model, applied.task, applied.files, order.device)
        context = replace(context, applied_model=load)
    if result_task := find_result_task(order.task):
        return result_task.run(dataset, result_task.options.model_validate(order.options), context)
    task = find_task(order.task)
    return task.train(dataset, task.options.model_validate(order.options), context)


class _JobLog(logging.Handler):
    def __init__(self, send: Emit) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send({"log": record.getMessage()})


class _Progress:
    """Each report is a database write, so most are dropped."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._next_at = 0.0

    def __call__(self, share: float, stage: str) -> None:
        if time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + _PROGRESS_INTERVAL_S
            self._emit({"progress": float(share), "stage": stage})
