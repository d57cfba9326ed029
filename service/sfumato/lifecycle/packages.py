"""Versions in and out as packages. The server never opens an upload: a child process does."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from sfumato.errors import ChildError
from sfumato.lifecycle.children import ChildLimits, run_in_child
from sfumato.lifecycle.names import check_name
from sfumato.lifecycle.package_check import Checked, CheckOrder, check
from sfumato.lifecycle.registry import NewVersion, Registry
from sfumato.settings import Settings
from sfumato.storage.tables import Json, Version
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.inputs.file import InputFile
from sfumato_models.packages.manifest import Manifest
from sfumato_models.packages.writing import write_package

# Each check may take its whole memory cap.
_one_check_at_a_time = threading.Lock()


def import_package(
    registry: Registry,
    settings: Settings,
    name: str,
    uploads: Sequence[InputFile],
    annotations: Json | None = None,
) -> Version:
    """Check an upload, and add it to a model as a version that is not yet deployed."""
    check_name(name, "model")
    if len(uploads) != 1:
        raise InputError("Send one `file`. To send a manifest with a model, zip the two together.")
    with TemporaryDirectory(dir=settings.scratch_dir) as scratch:
        checked = _check_in_child(uploads[0], Path(scratch), settings)
        manifest = checked.manifest
        seed = {} if manifest.seed is None else {"seed": manifest.seed}
        new = NewVersion(
            task=manifest.task,
            source="uploaded",
            files=checked.files,
            options=manifest.options | seed,
            metrics=manifest.metrics,
            report=manifest.report,
            dataset_sha256=manifest.dataset_hash,
            annotations=annotations or {},
        )
        return registry.add_version(name, new)


def export_package(registry: Registry, name: str, number: int) -> Iterator[bytes]:
    """Whatever can fail does so here, before the first chunk is asked for."""
    version = registry.version(name, number)
    files = registry.files(version)
    manifest = Manifest(
        task=version.task,
        options=version.options,
        seed=version.options.get("seed"),
        dataset_hash=version.dataset_sha256,
        metrics=version.metrics,
        report=registry.report(name, number),
        files={path: file.sha256 for path, file in files.items()},
    )
    return write_package(manifest, files)


def _check_in_child(upload: InputFile, scratch: Path, settings: Settings) -> Checked:
    order = CheckOrder(
        name=upload.name,
        upload=scratch / "upload",
        rules=settings.package_rules,
        folder=scratch / "files",
    )
    order.folder.mkdir()
    with upload.open() as source, order.upload.open("wb") as target:
        shutil.copyfileobj(source, target)
    # At full priority, or a busy server would starve a sound model into its time limit.
    limits = ChildLimits(settings.model_check_time_s, settings.model_check_memory_mb)
    try:
        with _one_check_at_a_time:
            result = run_in_child(
                f"{check.__module__}:check",
                order.model_dump(),
                limits,
                what="The check of the model",
            )
    except ChildError as error:  # a crash here is the upload's doing
        raise InvalidModelError(str(error)) from error
    return Checked.model_validate(result)
