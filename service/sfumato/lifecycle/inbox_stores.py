"""The two places an inbox can be: a folder, or a bucket. Names have `/` between folders."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, Protocol

import obstore
from obstore.store import S3Store
from pydantic import SecretStr

from sfumato_models.errors import InputError

if TYPE_CHECKING:
    from obstore.store import S3Credential


class Entry(NamedTuple):
    name: str
    size: int
    stamp: str
    """Changes whenever the content does."""


class InboxStore(Protocol):
    def entries(self, name: str) -> Iterator[Entry]:
        """All files under a folder, or the one file of that name, or nothing."""

    def copy(self, name: str, target: IO[bytes]) -> None: ...

    def write(self, name: str, content: IO[bytes]) -> None: ...


class FolderStore:
    """Others write here, so every step is opened from the one before, and never through a link.

    obstore's own folder store follows links.
    """

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        self._root = root

    def entries(self, name: str) -> Iterator[Entry]:
        *folders, last = name.split("/")
        try:
            with self._folder(folders) as parent:
                yield from _walk(parent, last, name)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                raise

    def copy(self, name: str, target: IO[bytes]) -> None:
        *folders, last = name.split("/")
        with self._folder(folders) as parent, _opened(parent, last) as descriptor:
            shutil.copyfileobj(os.fdopen(descriptor, "rb", closefd=False), target)

    def write(self, name: str, content: IO[bytes]) -> None:
        *folders, last = name.split("/")
        with self._folder(folders, create=True) as parent:
            with suppress(FileNotFoundError):
                os.unlink(last, dir_fd=parent)
            with _opened(parent, last, os.O_WRONLY | os.O_CREAT | os.O_EXCL) as descriptor:
                with os.fdopen(descriptor, "wb", closefd=False) as stream:
                    shutil.copyfileobj(content, stream)
                os.fsync(descriptor)
            os.fsync(parent)

    @contextmanager
    def _folder(self, names: Sequence[str], *, create: bool = False) -> Iterator[int]:
        if not names:
            descriptor = os.open(self._root, os.O_RDONLY)
            try:
                yield descriptor
            finally:
                os.close(descriptor)
            return
        with self._folder(names[:-1], create=create) as parent:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(names[-1], dir_fd=parent)
                os.fsync(parent)
            with _opened(parent, names[-1]) as descriptor:
                yield descriptor


def _walk(parent: int, last: str, name: str) -> Iterator[Entry]:
    try:
        status = os.stat(last, dir_fd=parent, follow_symlinks=False)
    except FileNotFoundError:
        return
    if stat.S_ISLNK(status.st_mode):
        raise _link_error(name)
    if stat.S_ISREG(status.st_mode):
        yield Entry(name, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")
    elif stat.S_ISDIR(status.st_mode):
        with _opened(parent, last) as folder:
            for child in os.listdir(folder):  # noqa: PTH208
                yield from _walk(folder, child, f"{name}/{child}")


@contextmanager
def _opened(parent: int, name: str, flags: int = os.O_RDONLY) -> Iterator[int]:
    try:
        descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=parent)
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise _link_error(name) from error
        raise
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _link_error(name: str) -> InputError:
    return InputError(f"{name!r} in the inbox is a link. Put the files themselves there.")


@dataclass(frozen=True)
class Bucket:
    """How to reach the inbox bucket."""

    url: str
    endpoint: str
    region: str
    access_key: str
    secret_key: SecretStr

    def credentials(self) -> "S3Credential":
        return {
            "access_key_id": self.access_key,
            "secret_access_key": self.secret_key.get_secret_value(),
            "token": None,
            "expires_at": None,
        }


class BucketStore:
    def __init__(self, bucket: Bucket) -> None:
        self._store = S3Store.from_url(
            bucket.url,
            endpoint=bucket.endpoint,
            region=bucket.region,
            virtual_hosted_style_request=False,
            # Keys given as settings would be mixed with the blob store's `AWS_SESSION_TOKEN`.
            credential_provider=bucket.credentials,
            client_options={
                "allow_http": bucket.endpoint.startswith("http://"),
                "read_timeout": timedelta(seconds=30),
                "timeout": timedelta(hours=6),
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=30)},
        )

    def entries(self, name: str) -> Iterator[Entry]:
        found = False
        for batch in obstore.list(self._store, name, chunk_size=1000):
            found = found or bool(batch)
            # Some tools mark a folder with an empty object, which cannot be fetched by name.
            yield from (_entry(item) for item in batch if item["size"])
        if not found:
            with suppress(FileNotFoundError):
                yield _entry(obstore.head(self._store, name))

    def copy(self, name: str, target: IO[bytes]) -> None:
        for chunk in obstore.get(self._store, name).stream(min_chunk_size=1 << 20):
            target.write(chunk)

    def write(self, name: str, content: IO[bytes]) -> None:
        obstore.put(self._store, name, content)


def _entry(item: "obstore.ObjectMeta") -> Entry:
    return Entry(item["path"], item["size"], f"{item['e_tag']} {item['last_modified']}")
