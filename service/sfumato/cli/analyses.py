"""The commands that need no trained model: `topics`, `forecast` and `change-points`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from sfumato.cli import output, reading
from sfumato.cli.arguments import Paths, Reading
from sfumato.cli.exits import Exit, UsageError
from sfumato.cli.session import Session, remote

if TYPE_CHECKING:
    from sfumato.client.shapes import ChangePoints, Forecast, Topics
    from sfumato_models.dataset import ColumnSummary
    from sfumato_models.inputs.tables import Table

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
    import numpy as np

    from sfumato_models.inputs.tables.summary import summarise_table

    table = reading.read_table([path], read)
    named = {table.find(name) for name in (value, date) if name}
    unnamed = [one for one in summarise_table(table).columns if one.name not in named]
    columns = {one.name: _likely_type(table, one) for one in unnamed}
    value = value or _only(columns, "number", "--value")
    date = date or _only(columns, "date", "--date")
    if value is None:
        raise UsageError(f"No column of {path} holds numbers. Name the one with --value.")
    if date is None:
        output.say("No column holds dates, so the rows count as even steps, oldest first.")
        return table.numbers(value).tolist(), None
    dates = table.dates(date)
    for row in np.flatnonzero(np.isnat(dates))[:1]:
        raise UsageError(f"{table.where(int(row))} has no date.")
    return table.numbers(value).tolist(), np.datetime_as_string(dates).tolist()


def _likely_type(table: "Table", column: "ColumnSummary") -> str:
    """A few wrong cells must not hide the column: reading it then names the first of them."""
    if column.type == "text":
        for kind, read in (("number", table.lenient_numbers), ("date", table.lenient_dates)):
            if 0 < 2 * read(column.name)[1].sum() < len(table) - column.empty:
                return kind
    return column.type


def _only(columns: Mapping[str, str], kind: str, flag: str) -> str | None:
    names = [name for name, found in columns.items() if found == kind]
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
