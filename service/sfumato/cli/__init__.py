"""The `sfumato` command. Each command imports what it needs, so that `--help` is quick."""

import typer

from sfumato.cli import server

app = typer.Typer(
    help="A self-hosted machine-learning service. Settings are SFUMATO_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(server.commands)
