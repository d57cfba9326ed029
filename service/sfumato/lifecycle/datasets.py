"""Datasets: a name for a list of uploaded files, and a summary of what they hold."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import orjson
import sqlalchemy as sa

from sfumato.errors import ConflictError, NotFoundError
from sfumato.lifecycle.names import check_dataset_name
from sfumato.settings import MB, Settings
from sfumato.storage.blobs import Blobs
from sfumato.storage.database import EVERYTHING, Database, Page, Window
from sfumato.storage.tables import BlobRef, Dataset, Json, Version, now
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.table_options import TableOptions


class Datasets:
    def __init__(self, database: Database, blobs: Blobs, settings: Settings) -> None:
        self._database = database
        self._blobs = blobs
        self._settings = settings

    def put(self, name: str, uploads: Sequence[Upload], annotations: Json | None = None) -> Dataset:
        """Create or replace a dataset."""
        with self._turn(name):
            return self._save(name, None, uploads, annotations or {})

    def append(self, name: str, uploads: Sequence[Upload]) -> Dataset:
        """Add files to a dataset, or begin one with them."""
        with self._turn(name):
            earlier = self.find(name)
            return self._save(name, earlier, uploads, earlier.annotations if earlier else {})

    def find(self, name: str) -> Dataset | None:
        with self._database.read() as session:
            return session.get(Dataset, name)

    def get(self, name: str) -> Dataset:
        if dataset := self.find(name):
            return dataset
        raise _unknown(name)

    def behind(self, version: Version) -> Dataset:
        """The dataset that a version was trained on, if it has at most been appended to since."""
        dataset = self.find(version.dataset) if version.dataset else None
        if dataset and version.dataset_sha256 in set(_hashes_so_far(dataset.uploads)):
            return dataset
        raise NotFoundError(
            f"The data behind {version.model}:{version.version} is not on this server, or has "
            "been replaced or deleted."
        )

    def page(self, window: Window = EVERYTHING) -> Page[Dataset]:
        return self._database.page(sa.select(Dataset).order_by(Dataset.name), window)

    def annotate(self, name: str, annotations: Json) -> None:
        with self._database.write() as session:
            dataset = session.get(Dataset, name)
            if dataset is None:
                raise _unknown(name)
            dataset.annotations = dataset.annotations | annotations

    def delete(self, name: str) -> None:
        with self._turn(name), self._database.write() as session:
            dataset = session.get(Dataset, name)
            if dataset is None:
                raise _unknown(name)
            session.delete(dataset)

    def open(self, uploads: Sequence[BlobRef]) -> list[Upload]:
        """A dataset's stored files, ready for the library's readers."""
        rules = self._settings.dataset_rules
        return [
            Upload(
                InputFile.from_path(blob["name"], self._blobs.local(blob).path, rules),
                TableOptions(**blob.get("table_options", {})),
            )
            for blob in uploads
        ]

    def _turn(self, name: str) -> AbstractContextManager[None]:
        return self._database.turn(f"dataset {name!r}")

    def _save(
        self, name: str, earlier: Dataset | None, uploads: Sequence[Upload], annotations: Json
    ) -> Dataset:
        from sfumato_models.summary import summarise

        check_dataset_name(name)
        kept = earlier.uploads if earlier else []
        self._check_size(kept, uploads)
        rules = self._settings.dataset_rules
        added = [replace(upload, file=replace(upload.file, rules=rules)) for upload in uploads]
        # Read first: an upload that cannot be used changes nothing and leaves nothing behind.
        summary = summarise([*self.open(kept), *added])
        blobs = kept + [self._store(upload) for upload in added]
        with self._database.write() as session:
            current = session.get(Dataset, name)
            if earlier and (current is None or current.sha256 != earlier.sha256):
                raise ConflictError(f"The dataset {name!r} changed meanwhile. Append again.")
            return session.merge(
                Dataset(
                    name=name,
                    sha256=_content_hash(blobs),
                    uploads=blobs,
                    summary=summary.model_dump(mode="json"),
                    annotations=annotations,
                    updated_at=now(),
                )
            )

    def _check_size(self, kept: Sequence[BlobRef], uploads: Sequence[Upload]) -> None:
        if not uploads:
            raise InputError("There are no files. Send an archive or a table as `files`.")
        size = sum(blob["size"] for blob in kept) + sum(upload.file.size for upload in uploads)
        limit_mb = self._settings.max_dataset_mb
        if size > limit_mb * MB:
            raise LimitError(f"The dataset would be larger than the limit of {limit_mb:,} MB.")

    def _store(self, upload: Upload) -> BlobRef:
        blob = self._blobs.put(upload.file)
        blob["table_options"] = upload.table_options.model_dump(exclude_none=True)
        return blob


def _content_hash(blobs: Sequence[BlobRef]) -> str:
    return hashlib.sha256(orjson.dumps(blobs, option=orjson.OPT_SORT_KEYS)).hexdigest()


def _hashes_so_far(blobs: Sequence[BlobRef]) -> Iterator[str]:
    """The `_content_hash` of the first blob, of the first two, and so on, in one pass."""
    digest = hashlib.sha256()
    for number, blob in enumerate(blobs):
        digest.update((b"," if number else b"[") + orjson.dumps(blob, option=orjson.OPT_SORT_KEYS))
        closed = digest.copy()
        closed.update(b"]")
        yield closed.hexdigest()


def _unknown(name: str) -> NotFoundError:
    return NotFoundError(f"There is no dataset {name!r}. Upload it with PUT /v1/datasets/<name>.")
