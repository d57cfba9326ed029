"""Arguments that several commands take, and how their values are read."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from sfumato.cli.exits import UsageError
from sfumato.cli.output import inert


def nonempty_path(text: str) -> Path:
    """An unset variable must not upload the working folder, which is what `Path("")` means."""
    if not text:
        raise typer.BadParameter("it is empty.")
    return Path(text)


Paths = Annotated[
    list[Path] | None, typer.Argument(parser=nonempty_path, help="Files, archives or folders.")
]
ModelName = Annotated[str, typer.Argument(metavar="MODEL")]
Reference = Annotated[str, typer.Argument(metavar="MODEL[:VERSION]")]
Reading = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="NAME=VALUE",
        help="How to read a table: header, sheet, decimal, date_order, encoding, delimiter or "
        "ragged.",
    ),
]
TopK = Annotated[int | None, typer.Option(min=1, help="Results for each item.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def split_reference(reference: str) -> tuple[str, int | None]:
    name, colon, version = reference.partition(":")
    if colon and not version.isdecimal():
        raise UsageError(f"{reference!r} should be a model's name, or name:version as in parts:2.")
    return name, int(version) if colon else None


def assignments(pairs: Sequence[str] | None) -> Any:
    """`a=1` as {"a": "1"}. Values stay text, so that 007 is not 7."""
    for pair in pairs or ():
        if "=" not in pair:
            raise UsageError(f"{pair!r} should have the form NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def nested(pairs: Sequence[str] | None, read: Callable[[str], object] = str) -> Any:
    """`a.b=1` as {"a": {"b": "1"}}. Only the first dot counts: a column's name may hold more."""
    result: dict[str, Any] = {}
    for name, text in assignments(pairs).items():
        outer, dot, inner = name.partition(".")
        if not dot:
            result[name] = read(text)
        elif isinstance(result.setdefault(outer, {}), dict):
            result[outer][inner] = read(text)
        else:
            raise UsageError(f"{outer!r} is set twice.")
    return result


def json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def check_target(path: Path, force: bool) -> None:
    """Before the work, so that none of it is in vain."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent}.")
    if path.exists() and not (force and path.is_file()):
        raise UsageError(f"{path} exists. Name another file, or pass --force to replace it.")


def confirm(question: str, yes: bool) -> None:
    """A script cannot be asked, so it must say --yes."""
    if yes:
        return
    if not typer.get_text_stream("stdin").isatty():
        raise UsageError(f"{question} Pass --yes to go ahead.")
    typer.confirm(inert(question), abort=True, err=True)
