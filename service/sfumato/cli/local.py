"""The installation on this machine, as its `SFUMATO_*` variables describe it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from sfumato_models.errors import InputError, SfumatoError

if TYPE_CHECKING:
    from sfumato.settings import Settings


@contextmanager
def local_settings() -> Iterator["Settings"]:
    """The settings, and a one-line exit for whatever the user can put right."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError

    from sfumato.settings import Settings

    try:
        try:
            settings = Settings()
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"SFUMATO_{str(problem['loc'][0]).upper()}: {problem['msg']}."
            ) from error
        yield settings
    except (SfumatoError, SettingsError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from error
