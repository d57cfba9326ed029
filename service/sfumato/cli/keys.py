"""`sfumato keys`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sfumato.cli import output
from sfumato.cli.arguments import Yes, confirm
from sfumato.cli.session import Session, group, remote

if TYPE_CHECKING:
    from sfumato.client.shapes import Key, NewKey

commands = group("keys", "List, create and revoke keys.")


@commands.command("list")
@remote
def list_keys(session: Session) -> None:
    """List the keys. Their secrets are not stored."""
    session.show(session.client.keys.list(), _show_list)


@commands.command()
@remote
def create(
    session: Session,
    name: str,
    role: Literal["infer", "admin"] = "infer",
    models: Annotated[
        list[str] | None,
        typer.Option("--model", "-m", help="A trained model that an infer key reaches."),
    ] = None,
) -> None:
    """Create a key, and print its secret."""
    session.show(session.client.keys.create(name, role=role, models=models or []), _show_secret)


@commands.command()
@remote
def revoke(session: Session, name: str, yes: Yes = False) -> None:
    """Revoke a key, and its tokens with it."""
    session.client.keys.get(name)
    confirm(f"Revoke the key {name}?", yes)
    session.client.keys.revoke(name)
    session.show({"revoked": name}, lambda _: output.line(f"Revoked {name}."))


def _show_list(keys: Sequence["Key"]) -> None:
    rows = [{**key, "created": output.local_time(key["created_at"])} for key in keys]
    output.records(rows, "name", "role", "models", "created")


def _show_secret(key: "NewKey") -> None:
    output.say(f"The secret of the {key['role']} key {key['name']} is shown only this once.")
    output.line(key["secret"])
