"""Turns an upload into the checked files of a version. Run it where it can do no harm."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import ConfigDict

from sfumato_models.custom.adoption import adopt, adopt_again
from sfumato_models.custom.description import ARRAYS_NAME, GRAPH_NAME
from sfumato_models.errors import InvalidModelError, LimitError
from sfumato_models.files import ModelFiles, StoredFile
from sfumato_models.inputs.archives import is_archive, unpack
from sfumato_models.inputs.file import InputFile
from sfumato_models.packages.formats import refuse_pickle, refuse_tensorflow
from sfumato_models.packages.manifest import FORMAT, MANIFEST_NAME, Manifest, json_object, validated
from sfumato_models.packages.vetting import vet
from sfumato_models.task import TaskOptions
from sfumato_models.tasks import load_model

MAX_MANIFEST_BYTES = 32 << 20

Members = Mapping[str, InputFile]


@dataclass(frozen=True)
class Package:
    manifest: Manifest
    files: ModelFiles


class _StoredOptions(TaskOptions):
    """Options only record how a version was made, and another release may have had other ones."""

    model_config = ConfigDict(extra="allow")

    precision: str | None = None


def read_package(upload: InputFile, folder: Path) -> Package:
    """Unpack a package or a lone ONNX file into an empty folder, vet it, and load it once."""
    if is_archive(upload):
        with unpack([upload]) as unpacked:
            package = _from_archive(unpacked.files, folder)
    else:
        refuse_tensorflow(upload)
        refuse_pickle(upload)
        package = _hand_written(upload, GRAPH_NAME, {}, folder)
    load_model(package.manifest.task, package.files, "cpu")
    return package


def _from_archive(files: Sequence[InputFile], folder: Path) -> Package:
    for file in files:
        refuse_pickle(file)
    fields, members = _open_manifest(files)
    if "files" in fields:
        return _exported(validated(Manifest, fields, MANIFEST_NAME), members, folder)
    model = _only_model(files)
    if isinstance(labels := fields.get("labels"), str):
        lines = _member(members, labels).text().splitlines()
        fields["labels"] = [line.strip() for line in lines if line.strip()]
        if not fields["labels"]:
            raise InvalidModelError(f"{labels} is empty. It should have one label a line.")
    name = ARRAYS_NAME if model.name.lower().endswith(".npz") else GRAPH_NAME
    return _hand_written(model, name, fields, folder)


def _open_manifest(files: Sequence[InputFile]) -> tuple[dict[str, Any], Members]:
    """The manifest's fields, and the files by their names from the manifest's folder."""
    found = [file for file in files if PurePosixPath(file.name).name.lower() == MANIFEST_NAME]
    if not found:
        return {}, {}
    manifest = min(found, key=lambda file: file.name.count("/"))
    if manifest.size > MAX_MANIFEST_BYTES:
        raise LimitError(f"{manifest.name} is over the limit of {MAX_MANIFEST_BYTES >> 20} MB.")
    fields = json_object(manifest.text(), manifest.name)
    if (found_format := fields.pop("format", FORMAT)) != FORMAT:
        raise InvalidModelError(
            f"The package has format {found_format!r}, and this release reads format {FORMAT}. "
            "If a newer release wrote it, upgrade this server."
        )
    root = manifest.name[: -len(MANIFEST_NAME)]
    return fields, {file.name.removeprefix(root): file for file in files}


def _exported(manifest: Manifest, members: Members, folder: Path) -> Package:
    validated(_StoredOptions, manifest.options, f"options in {MANIFEST_NAME}")
    files = {}
    for number, (name, sha256) in enumerate(manifest.files.items()):
        files[name] = _extract(_member(members, name), name, folder / str(number))
        if files[name].sha256 != sha256:
            raise InvalidModelError(
                f"{name} does not have the hash that {MANIFEST_NAME} gives it, so it is damaged or "
                "was edited."
            )
    if manifest.task == "custom":
        return _packaged(manifest, adopt_again(files, folder / "adopted"))
    return Package(manifest, files)


def _hand_written(model: InputFile, name: str, fields: Mapping[str, Any], folder: Path) -> Package:
    _extract(model, name, folder / name)
    return _packaged(Manifest(task="custom", files={}), adopt(folder, fields))


def _packaged(manifest: Manifest, files: ModelFiles) -> Package:
    hashes = {name: file.sha256 for name, file in files.items()}
    return Package(manifest.model_copy(update={"files": hashes}), files)


def _only_model(files: Sequence[InputFile]) -> InputFile:
    models = [file for file in files if file.name.lower().endswith((".onnx", ".npz"))]
    if len(models) == 1:
        return models[0]
    if models:
        names = ", ".join(model.name for model in models[:5])
        raise InvalidModelError(f"A package holds one model, but this one has several: {names}.")
    for file in files:
        refuse_tensorflow(file)
    if files and all(file.name.endswith(".npy") for file in files):
        raise InvalidModelError(
            f"An .npz file does not say how its arrays make a network. Zip it with a "
            f'{MANIFEST_NAME} that lists its "layers".'
        )
    raise InvalidModelError("The package holds no .onnx or .npz file.")


def _member(members: Members, name: str) -> InputFile:
    if name not in members:
        raise InvalidModelError(f"{MANIFEST_NAME} names {name}, which is not in the package.")
    return members[name]


def _extract(file: InputFile, name: str, path: Path) -> StoredFile:
    """`name` is what the version will call the file."""
    with file.open() as source, path.open("wb") as target:
        shutil.copyfileobj(source, target)
    vet(InputFile.from_path(file.name, path, file.rules), PurePosixPath(name).suffix)
    return StoredFile.at(path)
