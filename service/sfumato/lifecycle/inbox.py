"""The folder or bucket where SAP's retraining clients put their data and find a job's log."""

import hashlib
import io
import logging
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path, PurePosixPath

from sfumato.errors import NotFoundError, StartupError, StorageError
from sfumato.lifecycle.datasets import Datasets
from sfumato.lifecycle.inbox_stores import Bucket, BucketStore, Entry, FolderStore, InboxStore
from sfumato.lifecycle.jobs import Jobs
from sfumato.lifecycle.names import check_dataset_name
from sfumato.lifecycle.retraining_log import retraining_log
from sfumato.settings import MB, Settings
from sfumato.storage.blobs import storage_errors
from sfumato.storage.tables import Dataset, Job
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import is_archive
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.text import decode_text

logger = logging.getLogger(__name__)

LOG_WANTED = "inbox_log"
"""The annotation of a job whose log goes to the inbox."""

_IMPORTED = "inbox"
_LOG_OWED = "inbox_log_owed"
_FETCHING_THREADS, _FETCHED_AHEAD = 8, 64


class Inbox:
    def __init__(self, settings: Settings, datasets: Datasets, jobs: Jobs) -> None:
        self._settings = settings
        self._datasets = datasets
        self._jobs = jobs
        self._late_logs: set[str] = set()
        self.location = settings.inbox_url or str(settings.inbox_dir)
        self.bucket = _bucket(settings)
        self._store = inbox_store(settings)
        jobs.before_finish.append(self._log_the_end)

    def dataset(self, name: str) -> Dataset:
        """The dataset uploaded under a name, or a copy of the inbox's folder of that name."""
        check_dataset_name(name)
        existing = self._datasets.find(name)
        try:
            entries = self._entries(name)
        except StorageError:
            if existing and not _is_imported(existing):
                return existing
            raise
        if not entries:
            if existing:
                return existing
            raise NotFoundError(
                f"There is no dataset {name!r}. Upload it with PUT /v1/datasets/<name>, "
                "or put a folder of that name in the inbox."
            )
        listing = hashlib.sha256(ascii(entries).encode()).hexdigest()
        if existing and existing.annotations.get(_IMPORTED, {}).get("listing") == listing:
            return existing
        self._check_replaceable(name)
        with tempfile.TemporaryDirectory(dir=self._settings.scratch_dir) as scratch:
            with storage_errors("The inbox"):
                uploads = self._gather(name, entries, Path(scratch))
            self._check_replaceable(name)  # copying can take minutes
            origin = {"listing": listing, "uploads": len(uploads)}
            return self._datasets.put(name, uploads, {_IMPORTED: origin})

    def ensure_log(self, job: Job) -> None:
        """Make up for a log that could not be written when its job ended."""
        if job.annotations.get(_LOG_OWED) and job.id not in self._late_logs:
            self._write_log(job)
            self._late_logs.add(job.id)

    def _check_replaceable(self, name: str) -> None:
        if (dataset := self._datasets.find(name)) and not _is_imported(dataset):
            raise InputError(
                f"{name!r} names both an uploaded dataset and a folder in the inbox. Rename the "
                "folder, or delete the dataset with DELETE /v1/datasets/<name>."
            )

    def _log_the_end(self, job: Job) -> None:
        if not job.annotations.get(LOG_WANTED):
            return
        try:
            self._write_log(job)
        except (StorageError, InputError) as error:
            logger.warning("The log of job %s is not in the inbox yet: %s", job.id, error)
            self._jobs.update(job.id, annotations=job.annotations | {_LOG_OWED: True})

    def _write_log(self, job: Job) -> None:
        text = retraining_log(job, self._jobs.log(job.id).items)
        with storage_errors("The inbox"):
            self._store.write(f"{job.id}/retraining.log", io.BytesIO(text.encode()))

    def _entries(self, name: str) -> list[Entry]:
        max_files, max_mb = self._settings.max_dataset_files, self._settings.max_dataset_mb
        with storage_errors("The inbox"):
            entries = sorted(islice(self._store.entries(name), max_files + 1))
        if len(entries) > max_files:
            raise LimitError(f"{name!r} holds more files than the limit of {max_files:,}.")
        if sum(entry.size for entry in entries) > max_mb * MB:
            raise LimitError(f"{name!r} is larger than the limit of {max_mb:,} MB.")
        return entries

    def _gather(self, folder: str, entries: Sequence[Entry], scratch: Path) -> list[Upload]:
        """Archives that lie in the folder stay whole. All else is packed, to become one blob."""
        files = []
        with zipfile.ZipFile(scratch / "packed", "w") as packed:
            for entry, path in self._fetched(entries, scratch):
                file = InputFile.from_path(self._name_within(folder, entry), path)
                if "/" not in file.name and is_archive(file):
                    files.append(file)
                    continue
                member = zipfile.ZipInfo(file.name)  # undated, so the same files make the same blob
                member.file_size = file.size
                with file.open() as content, packed.open(member, "w") as target:
                    shutil.copyfileobj(content, target)
                path.unlink()
        if len(files) < len(entries):
            name = f"{PurePosixPath(folder).name}.zip"
            files.append(InputFile.from_path(name, scratch / "packed"))
        return [Upload(file) for file in files]

    def _fetched(self, entries: Sequence[Entry], scratch: Path) -> Iterator[tuple[Entry, Path]]:
        """Copies that no one can change, in order. A bucket is slow one file at a time."""

        def fetch(number: int) -> tuple[Entry, Path]:
            path = scratch / str(number)
            with path.open("wb") as target:
                self._store.copy(entries[number].name, target)
            return entries[number], path

        numbers = range(len(entries))
        with ThreadPoolExecutor(_FETCHING_THREADS) as pool:
            for start in numbers[::_FETCHED_AHEAD]:
                yield from pool.map(fetch, numbers[start : start + _FETCHED_AHEAD])

    def _name_within(self, folder: str, entry: Entry) -> str:
        name = entry.name[len(folder) + 1 :] or PurePosixPath(folder).name
        raw = name.encode(errors="surrogateescape")
        return decode_text(raw, f"A file name in {folder!r}", self._settings.encodings)


def inbox_store(settings: Settings) -> InboxStore:
    bucket = _bucket(settings)
    return (
        BucketStore(bucket)
        if bucket
        else FolderStore(Path(settings.inbox_url or settings.inbox_dir))
    )


def _is_imported(dataset: Dataset) -> bool:
    """Once something is appended to a copy, it is the user's own and is never replaced."""
    origin = dataset.annotations.get(_IMPORTED)
    return origin is not None and origin["uploads"] == len(dataset.uploads)


def _bucket(settings: Settings) -> Bucket | None:
    if "://" not in (url := settings.inbox_url or ""):
        return None
    if not url.startswith("s3://"):
        raise StartupError("SFUMATO_INBOX_URL must be a folder's path or s3://<bucket>.")
    if not (settings.inbox_access_key and settings.inbox_secret_key):
        raise StartupError(
            "An inbox bucket needs credentials of its own. "
            "Set SFUMATO_INBOX_ACCESS_KEY and SFUMATO_INBOX_SECRET_KEY."
        )
    endpoint = settings.inbox_endpoint or f"https://s3.{settings.inbox_region}.amazonaws.com"
    if not endpoint.startswith(("http://", "https://")):
        raise StartupError("SFUMATO_INBOX_ENDPOINT must begin with https:// or http://.")
    return Bucket(
        url, endpoint, settings.inbox_region, settings.inbox_access_key, settings.inbox_secret_key
    )
