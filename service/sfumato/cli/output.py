"""Plain lines and columns. Whatever a text holds, it is shown and never obeyed by the terminal."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import typer

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST_ALIGNED = 60


def inert(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """To standard error, so that standard output holds the result alone."""
    typer.echo(inert(message), err=True)


def line(text: str = "") -> None:
    typer.echo(inert(text))


def heading(text: str) -> None:
    typer.secho(f"\n{inert(text)}", bold=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Nothing is cut or wrapped, so that each row stays one line for other programs."""
    from rich.cells import cell_len

    cells = [[inert(shown(value)) for value in row] for row in (header, *rows) if row]
    widths = [
        min(max(map(cell_len, column)), _WIDEST_ALIGNED) for column in zip(*cells, strict=True)
    ]
    lines = [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    ]
    if header:
        lines[0] = typer.style(lines[0], bold=True)
    if lines:
        typer.echo("\n".join(lines))


def records(items: Sequence[Mapping[str, object]], *keys: str) -> None:
    """A table of the named fields, without those that no item has."""
    filled = [key for key in keys if any(shown(item.get(key)) for item in items)]
    table(list(map(title, filled)), ([item.get(key) for key in filled] for item in items))


def facts(values: Mapping[str, object]) -> None:
    table((), ((title(name), value) for name, value in values.items() if shown(value)))


def title(key: str) -> str:
    return key.replace("_", " ")


def shown(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{round(value, 2):.15g}" if abs(value) >= 100 else f"{value:.4g}"
        case Mapping():
            return ", ".join(f"{name} {shown(item)}" for name, item in value.items() if shown(item))
        case list() | tuple():
            return ", ".join(map(shown, value))
    return str(value)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def local_time(moment: str | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}" if moment else ""


def file_size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
