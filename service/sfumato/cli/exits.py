"""Errors as one line and an exit code that a script can act on."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from sfumato.cli.output import say
from sfumato_models.errors import SfumatoError


class Exit(IntEnum):
    REFUSED = 1
    USAGE = 2
    UNAVAILABLE = 3
    KEY = 4
    NOT_FOUND = 5
    JOB = 6
    SOME_ITEMS = 7
    DRIFTED = 8
    INTERRUPTED = 130


_BY_STATUS = {401: Exit.KEY, 403: Exit.KEY, 404: Exit.NOT_FOUND} | dict.fromkeys(
    (408, 429, 502, 503, 504), Exit.UNAVAILABLE
)

_TABLE_OPTION = re.compile(r"`(header|sheet|decimal|date_order|encoding|delimiter|ragged)\b")


class UsageError(SfumatoError):
    """The command needs other arguments, and the message says which."""


@contextmanager
def exiting_on_errors(*, as_json: bool = False) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as after `| head`, which Typer ends quietly
        raise
    except KeyboardInterrupt:
        raise typer.Exit(Exit.INTERRUPTED) from None
    except (SfumatoError, OSError) as error:
        code, message = _code(error), _message(error)
        say(f"Error: {message}")
        if option := _TABLE_OPTION.search(message):
            say(f"Here, that option is --read {option[1]}=VALUE.")
        for note in getattr(error, "__notes__", ()):
            say(note)
        if as_json:
            job = {"job": error.job} if hasattr(error, "job") else {}
            typer.echo(json.dumps({"error": message, "exit_code": code, **job}))
        raise typer.Exit(code) from error


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _code(error: Exception) -> Exit:
    from sfumato.client.errors import ApiError, JobError, NoKeyError, UnreachableError

    if isinstance(error, ApiError):
        return _BY_STATUS.get(error.status, Exit.REFUSED)
    by_type: dict[type, Exit] = {
        UsageError: Exit.USAGE,
        UnreachableError: Exit.UNAVAILABLE,
        NoKeyError: Exit.KEY,
        JobError: Exit.JOB,
    }
    return by_type.get(type(error), Exit.REFUSED)
