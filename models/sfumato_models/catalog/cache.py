"""Fetches a pretrained model's weights once, and keeps what is built from them."""

import shutil
from pathlib import Path

import orjson
from filelock import FileLock

from sfumato_models.catalog.entry import Pretrained
from sfumato_models.errors import ModelUnavailableError
from sfumato_models.files import ModelFiles, StoredFile, files_in

_INDEX = "index.json"


def pretrained_files(model: Pretrained, version: int, cache_dir: Path) -> ModelFiles:
    """A version's files, built if they are missing or damaged. A warm cache needs no network."""
    folder = cache_dir / "graphs" / f"{model.name}-{version}"
    if files := _intact(folder):
        return files
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        return _intact(folder) or _build(model, version, folder)


def hub_files(model: Pretrained) -> dict[str, Path]:
    """The model's files in the hub client's own cache, each checked against its pinned hash."""
    return {name: _fetch(model, name) for name in model.sha256}


def _intact(folder: Path) -> ModelFiles:
    files = files_in(folder)
    index = files.pop(_INDEX, None)
    return files if index and index.path.read_bytes() == _index_of(files) else {}


def _index_of(files: ModelFiles) -> bytes:
    return orjson.dumps({name: file.sha256 for name, file in files.items()})


def _build(model: Pretrained, version: int, folder: Path) -> ModelFiles:
    sources = hub_files(model)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    model.versions[version].build(sources, folder)
    files = files_in(folder)
    # Written last: a folder without a matching index counts as not built.
    (folder / _INDEX).write_bytes(_index_of(files))
    return files


def _fetch(model: Pretrained, name: str) -> Path:
    from huggingface_hub import hf_hub_download

    for force in (False, True):
        try:
            path = Path(
                hf_hub_download(
                    model.repository, name, revision=model.revision, force_download=force
                )
            )
        except Exception as error:  # the hub client lets its transport's errors through
            raise ModelUnavailableError(
                f"{model.name} is not cached, and {model.repository} cannot be fetched from the "
                f"model hub ({error}). Check the network, HTTPS_PROXY or HF_ENDPOINT."
            ) from error
        if StoredFile.at(path).sha256 == model.sha256[name]:
            return path
    raise ModelUnavailableError(f"{name} of {model.repository} does not have the pinned hash.")
