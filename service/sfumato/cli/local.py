"""The installation on this machine, as its `SFUMATO_*` variables describe it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sfumato.cli.exits import exiting_on_errors

if TYPE_CHECKING:
    from sfumato.settings import Settings


@contextmanager
def local_settings(*, as_json: bool = False) -> Iterator["Settings"]:
    """The settings, and a one-line exit for whatever the user can put right."""
    from sfumato.settings import read_settings

    with exiting_on_errors(as_json=as_json):
        yield read_settings()
