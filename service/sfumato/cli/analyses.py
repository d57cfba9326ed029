"""The commands that need no trained model: `topics`, `forecast` and `change-points`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sfumato.cli import output, reading
from sfumato.cli.arguments import Paths, Reading
from sfumato.cli.exits import Exit, UsageError
from sfumato.cli.session import Session, remote

if TYPE_CHECKING:
    from sfumato.client.shapes import ChangePoints, Forecast, Topics

commands = typer.Typer()

Series = Annotated[Path, typer.Argument(metavar="TABLE", help="With a row for each point in time.")]
ValueColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="By default, the only column of numbers.")
]
DateColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="By default, the only column of dates.")
]
Period = Annotated[int | None, typer.Option(help="Steps in a season. By default it is found.")]
Aggregate = Annotated[
    Literal["sum", "mean"] | None, typer.Option(help="What to do with rows of the same date.")
]


@commands.command()
@remote
def topics(
    session: Session,
    paths: Paths = None,
    count: Annotated[int | None, typer.Option(min=1, help="By default it is found.")] = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="An encoder, to go by meaning too.")
    ] = None,
) -> None:
    """Find the topics of a collection of documents."""
    answer = session.client.texts.topics(*paths or [], num_topics=count, model=model)
    session.show(answer, _show_topics)
    if errors := [one["error"] for one in answer["predictions"] if "error" in one]:
        output.say(f"Files that could not be read: {len(errors):,}. {errors[0]}")
        raise typer.Exit(Exit.SOME_ITEMS)


@commands.command()
@remote
def forecast(
    session: Session,
    path: Series,
    horizon: Annotated[int, typer.Option(min=1, help="Steps to look ahead.")],
    value: ValueColumn = None,
    date: DateColumn = None,
    period: Period = None,
    aggregate: Aggregate = None,
    level: Annotated[float | None, typer.Option(help="Of the interval; by default 0.8.")] = None,
    read: Reading = None,
) -> None:
    """Forecast a column of numbers."""
    values, dates = _read_series(path, value, date, read)
    answer = session.client.series.forecast(
        values, dates=dates, horizon=horizon, period=period, aggregate=aggregate, level=level
    )
    session.show(answer, _show_forecast)


@commands.command()
@remote
def change_points(
    session: Session,
    path: Series,
    value: ValueColumn = None,
    date: DateColumn = None,
    period: Period = None,
    aggregate: Aggregate = None,
    read: Reading = None,
) -> None:
    """Find where a series changed its level, trend or spread."""
    values, dates = _read_series(path, value, date, read)
    answer = session.client.series.change_points(
        values, dates=dates, period=period, aggregate=aggregate
    )
    session.show(answer, _show_change_points)


def _read_series(
    path: Path, value: str | None, date: str | None, read: Sequence[str] | None
) -> tuple[list[float], list[str] | None]:
    from sfumato_models.series.from_table import find_candidates, read_date_column

    table = reading.read_table([path], read)
    named = {table.find(name) for name in (value, date) if name}
    candidates = find_candidates(table)
    numbers, dates = ([name for name in names if name not in named] for names in candidates)
    value = value or _only(numbers, "number", "--value")
    date = date or _only(dates, "date", "--date")
    if value is None:
        raise UsageError(f"No column of {path} holds numbers. Name the one with --value.")
    if date is None:
        output.say("No column holds dates, so the rows count as even steps, oldest first.")
        return table.numbers(value).tolist(), None
    return table.numbers(value).tolist(), read_date_column(table, date)


def _only(names: Sequence[str], kind: str, flag: str) -> str | None:
    if len(names) > 1:
        raise UsageError(f"Several columns hold {kind}s: {', '.join(names)}. Choose with {flag}.")
    return names[0] if names else None


def _show_topics(answer: "Topics") -> None:
    rows = [{**topic, "share": output.percent(topic["share"])} for topic in answer["topics"]]
    output.records(rows, "id", "size", "share", "keywords")


def _show_forecast(answer: "Forecast") -> None:
    rows = [{"step": step, **point} for step, point in enumerate(answer["predictions"], 1)]
    output.records(rows, "step", "date", "value", "lower", "upper")
    output.say(f"The interval should hold {answer['level']:.0%} of the values.")
    if backtest := answer["backtest"]:
        output.say(f"Tried on the past, it was off by {output.shown(backtest['mae'])} on average.")
    _say_notes(answer)


def _show_change_points(answer: "ChangePoints") -> None:
    output.records(answer["predictions"], "index", "date", "kind", "before", "after", "score")
    if not answer["predictions"]:
        output.say("Nothing changed.")
    _say_notes(answer)


def _say_notes(answer: Any) -> None:
    for note in answer["notes"]:
        output.say(note)
