"""The installation on this machine, as its `SFUMATO_*` variables describe it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from sfumato_models.errors import SfumatoError

if TYPE_CHECKING:
    from sfumato.settings import Settings


@contextmanager
def local_settings() -> Iterator["Settings"]:
    """The settings, and a one-line exit for whatever the user can put right."""
    from sfumato.settings import read_settings

    try:
        yield read_settings()
    except (SfumatoError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
