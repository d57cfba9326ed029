"""The `sfumato` command. Each command imports what it needs, so that `--help` is quick."""

from typing import Annotated

import typer

from sfumato import __version__
from sfumato.cli import (
    analyses,
    backup,
    datasets,
    demo,
    jobs,
    keys,
    models,
    monitoring,
    predict,
    score,
    server,
    train,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)
for commands in (
    server.commands,
    demo.commands,
    train.commands,
    predict.commands,
    score.commands,
    analyses.commands,
    models.deploying,
    monitoring.commands,
    models.commands,
    jobs.commands,
    datasets.commands,
    keys.commands,
    monitoring.feedback,
    backup.commands,
):
    app.add_typer(commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"Sfumato {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A self-hosted machine-learning service. Settings are SFUMATO_* variables.

    Commands call the server on this machine, or the one at SFUMATO_URL with SFUMATO_KEY.
    """
