"""What the service raises, beside the library's errors. `api.failures` gives each its status."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from sfumato_models.errors import InputError, LimitError, SfumatoError


class UnauthenticatedError(SfumatoError):
    """The call carries no valid key or token."""


class MissingKeyError(UnauthenticatedError):
    """The call carries no credentials at all."""


class ForbiddenError(SfumatoError):
    """The key is valid, but does not reach this."""


class NotFoundError(SfumatoError):
    """There is no such dataset, job, model, version, deployment or key."""


class ConflictError(SfumatoError):
    """The call is well formed, but the present state forbids it."""


class SlowClientError(SfumatoError):
    """The client stopped sending in the middle of its request."""


class OverloadedError(SfumatoError):
    """The queue is full; the same call can succeed later."""


class StorageError(SfumatoError):
    """The database or the blob store cannot be used, or holds a damaged file."""


class OutageError(StorageError):
    """The database or the blob store does not answer; the same call can succeed later."""


class DiskFullError(StorageError):
    def __init__(self) -> None:
        super().__init__("The server's disk is full, so nothing was saved. Free space and retry.")


class StartupError(SfumatoError):
    """The server cannot start with these settings or this data folder."""


class JobLostError(SfumatoError):
    """The job was cancelled, deleted or taken over by another worker."""


class ChildError(SfumatoError):
    """A child process crashed."""


class ChildLimitError(LimitError):
    """A child process ran past its time or memory limit."""


def is_disk_full(error: BaseException) -> bool:
    """Python, SQLite and obstore each have their own type for it, but keep the system's words."""
    cause = str(getattr(error, "orig", error))
    return any(words in cause for words in ("No space left", "disk is full", "quota exceeded"))


@contextmanager
def refusing_invalid(under: str) -> Iterator[None]:
    """Turn pydantic's complaints about the part of a request named `under` into an `InputError`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(explain_invalid(error.errors(include_input=False), under)) from error


def explain_invalid(problems: Sequence[Mapping[str, Any]], under: str = "") -> str:
    """Pydantic's first few complaints as sentences. The input is not echoed: it may be huge."""
    sentences = []
    for problem in problems[:5]:
        steps = map(str, [under, *problem["loc"]] if under else problem["loc"])
        place = ".".join(step for step in steps if "[" not in step)  # a union's branch, by type
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        sentences.append(f"{place.removeprefix('body.') or 'body'}: {message}.")
    return " ".join(sentences)
