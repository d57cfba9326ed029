"""What the commands that call a server share: `--url`, `--key` and `--json`."""

import inspect
import json
from collections.abc import Callable
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, TypeVar

import typer
from typer.core import TyperGroup

from sfumato.cli.exits import exiting_on_errors

if TYPE_CHECKING:
    from sfumato.client import Client

T = TypeVar("T")

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
_Url = Annotated[
    str | None,
    typer.Option(metavar="URL", help="By default SFUMATO_URL, or else this machine's server."),
]
_Key = Annotated[
    str | None,
    typer.Option(metavar="SECRET", help="By default SFUMATO_KEY, or else the local admin key."),
]


class Session:
    def __init__(self, url: _Url = None, key: _Key = None, as_json: AsJson = False) -> None:
        self._url, self._key, self.as_json = url, key, as_json

    @cached_property
    def client(self) -> "Client":
        from sfumato.client import Client

        return Client(self._url, self._key)

    def show(self, result: T, render: Callable[[T], None]) -> None:
        if self.as_json:
            typer.echo(json.dumps(result))
        else:
            render(result)

    def close(self) -> None:
        if "client" in vars(self):
            self.client.close()


def remote(command: "Callable[Concatenate[Session, ...], None]") -> Callable[..., None]:
    """Shows Typer the session's options in place of the command's first parameter."""
    shared = inspect.signature(Session).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**arguments: Any) -> None:
        session = Session(**{name: arguments.pop(name) for name in shared})
        with exiting_on_errors(as_json=session.as_json):
            try:
                command(session, **arguments)
            finally:
                session.close()

    parameters = [*own, *shared.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


class _ListsAndShows(TyperGroup):
    """`sfumato jobs` is `sfumato jobs list`, and `sfumato jobs ID` is `sfumato jobs show ID`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        first = args[0] if args else "-"
        if first not in (*self.commands, *ctx.help_option_names):
            is_name = not first.startswith("-")
            args = [("show" if "show" in self.commands else "list") if is_name else "list", *args]
        return super().parse_args(ctx, args)


def group(name: str, description: str) -> typer.Typer:
    return typer.Typer(name=name, help=description, cls=_ListsAndShows)
