"""`sfumato demo`."""

from collections.abc import Mapping
from typing import Annotated

import typer

from sfumato.cli import output
from sfumato.cli.progress import watch_own
from sfumato.cli.session import Session, remote

commands = typer.Typer()

_TO_TRY = (
    'sfumato predict -m simulated-helpdesk --text "I cannot sign in since this morning"',
    "sfumato predict -m simulated-suppliers --set material_group=Fasteners --set quantity=500",
    "sfumato models simulated-churn:1",
    "sfumato drift simulated-churn",
)


@commands.command()
@remote
def demo(
    session: Session,
    remove: Annotated[bool, typer.Option("--remove", help="Delete the examples again.")] = False,
) -> None:
    """Load simulated examples, with trained models."""
    from sfumato.demo.loading import Demo

    client = session.client
    if remove:
        return session.show({"removed": Demo(client).remove()}, _show_removed)

    def wait(job_id: str, model: str) -> None:
        output.say(f"Training {model}.")
        watch_own(client, job_id, quiet=True)

    models = Demo(client).load(wait)
    return session.show({"models": models, "console": f"{client.url}/"}, _show_loaded)


def _show_loaded(result: Mapping[str, object]) -> None:
    output.line(f"These models know simulated data only: {output.shown(result['models'])}.")
    output.line(f"See them in the console at {result['console']}, or try:")
    output.line()
    for command in _TO_TRY:
        output.line(f"  {command}")


def _show_removed(result: dict[str, list[str]]) -> None:
    output.line(f"Removed {output.shown(result['removed']) or 'nothing'}.")
