"""Fetches a pretrained model's weights once, and keeps what is built from them."""

import os
import shutil
from pathlib import Path

import orjson
from filelock import FileLock

from sfumato_models.catalog.entry import Pretrained
from sfumato_models.errors import ModelUnavailableError
from sfumato_models.files import ModelFiles, StoredFile, files_in

_INDEX = "index.json"

# The hub client would fetch large files by Xet, from hosts that no mirror stands in for.
os.environ["HF_HUB_DISABLE_XET"] = os.environ.get("HF_HUB_DISABLE_XET") or "1"


def pretrained_files(model: Pretrained, version: int, cache_dir: Path) -> ModelFiles:
    """A version's files, built if they are missing or damaged. A warm cache needs no network."""
    folder = cache_dir / "graphs" / f"{model.name}-{version}"
    if files := _intact(folder):
        return files
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            return _intact(folder) or _build(model, version, folder)
    except OSError as error:
        raise ModelUnavailableError(
            f"{model.name} cannot be written to the cache ({error}). Check SFUMATO_CACHE_DIR."
        ) from error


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
    """Build beside the folder and rename, so that nobody ever sees half a model."""
    from huggingface_hub.utils.tqdm import tqdm

    sources = hub_files(model)
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    title = f"Building {model.name}:{version}"
    with tqdm(desc=title, total=2, unit="step") as progress:  # type: ignore[no-untyped-call]
        model.versions[version].build(sources, draft)
        progress.update()
        files = files_in(draft)
        (draft / _INDEX).write_bytes(_index_of(files))
        progress.update()
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    return {name: StoredFile(folder / name, file.sha256) for name, file in files.items()}


def _fetch(model: Pretrained, name: str) -> Path:
    from huggingface_hub import try_to_load_from_cache

    known = try_to_load_from_cache(model.repository, name, revision=model.revision)
    if isinstance(known, str) and StoredFile.at(Path(known)).sha256 == model.sha256[name]:
        return Path(known)
    path = _download(model, name, replace=isinstance(known, str))
    if StoredFile.at(path).sha256 != model.sha256[name]:
        raise ModelUnavailableError(f"{name} of {model.repository} does not have the pinned hash.")
    return path


def _download(model: Pretrained, name: str, *, replace: bool) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # Fails at once and with the cause, where a download would retry for half a minute.
        get_hf_file_metadata(hf_hub_url(model.repository, name, revision=model.revision))
        return Path(
            hf_hub_download(model.repository, name, revision=model.revision, force_download=replace)
        )
    except Exception as error:  # the hub client lets its transport's errors through
        raise ModelUnavailableError(
            f"{model.name} is not cached, and {model.repository} cannot be fetched from the "
            f"model hub ({error}). Check the network, HTTPS_PROXY, SSL_CERT_FILE or HF_ENDPOINT."
        ) from error
