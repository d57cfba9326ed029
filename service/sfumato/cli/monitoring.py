"""The commands for a deployed model: `traffic`, `drift`, `candidate` and `feedback`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sfumato.cli import output, reading
from sfumato.cli.arguments import (
    ModelName,
    Paths,
    Reading,
    Reference,
    Yes,
    assignments,
    confirm,
    split_reference,
)
from sfumato.cli.exits import Exit, UsageError
from sfumato.cli.session import Session, group, remote

if TYPE_CHECKING:
    from sfumato.client.shapes import Drift, Example, Traffic, Trial

commands = typer.Typer()
feedback = group("feedback", "List, add and delete corrected examples for a model.")

Hours = Annotated[int, typer.Option(min=1, help="How far to look back.")]

_FEW = 3


@commands.command()
@remote
def traffic(session: Session, reference: Reference, hours: Hours = 24) -> None:
    """Show each version's calls, errors and latency."""
    name, version = split_reference(reference)
    session.show(session.client.monitoring.traffic(name, version, hours=hours), _show_traffic)


@commands.command()
@remote
def drift(session: Session, reference: Reference, hours: Hours = 24) -> None:
    """Compare recent calls with the training data. Exits with 8 if they differ."""
    found = session.client.monitoring.drift(*split_reference(reference), hours=hours)
    session.show(found, _show_drift)
    if found["status"] == "drifted":
        raise typer.Exit(Exit.DRIFTED)


@commands.command()
@remote
def candidate(
    session: Session,
    name: ModelName,
    end: Annotated[bool, typer.Option("--end", help="Send it no more calls.")] = False,
) -> None:
    """Show the candidate beside the default. `deploy --share` names one."""
    if end:
        session.client.monitoring.end_trial(name)
        session.show({"ended": name}, lambda _: output.line(f"{name} has no candidate now."))
    else:
        session.show(session.client.monitoring.trial(name), _show_trial)


@feedback.command("list")
@remote
def list_feedback(
    session: Session, name: ModelName, limit: Annotated[int, typer.Option(min=1)] = 50
) -> None:
    """List a model's latest examples."""
    session.show(session.client.feedback.list(name, limit=limit), _show_examples)


@feedback.command()
@remote
def add(
    session: Session,
    name: ModelName,
    paths: Paths = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="COLUMN=VALUE", help="Part of one row, with its answer."),
    ] = None,
    label: Annotated[str | None, typer.Option(help="The right class of these photos.")] = None,
    new_labels: Annotated[
        bool, typer.Option("--new-labels", help="Accept classes that the model does not know.")
    ] = False,
    read: Reading = None,
) -> None:
    """Add photos with their --label, a table with its answers, or one row."""
    client = session.client
    if bool(paths) == bool(values) or (values and label):
        raise UsageError("Give photos and their --label, or a table, or one row with --set.")
    if paths and label:
        added = client.feedback.add_images(name, *paths, label=label, new_labels=new_labels)
    else:
        rows = [assignments(values)]
        if paths:
            table = reading.read_table(paths, read)
            types = {
                table.find(one["name"]): one["type"]
                for one in client.models.inputs(name)
                if one["name"] in table
            }
            rows = reading.rows_of(table, dict.fromkeys(table.columns, "text") | types)
        added = client.feedback.add(name, rows, new_labels=new_labels)
    news = f"Added {len(added):,}. To learn from them, pass --feedback to sfumato train."
    session.show(added, lambda _: output.line(news))


@feedback.command()
@remote
def delete(
    session: Session,
    name: ModelName,
    example: Annotated[str | None, typer.Argument(metavar="[ID]")] = None,
    yes: Yes = False,
) -> None:
    """Delete one example, or all."""
    what = f"the example {example}" if example is not None else "all feedback"
    confirm(f"Delete {what} of {name}?", yes)
    session.client.feedback.delete(name, example)
    session.show({"deleted": example or "all"}, lambda _: output.line(f"Deleted {what}."))


def _counts(side: Mapping[str, Any]) -> dict[str, Any]:
    latency = {f"{name} ms": value for name, value in (side["latency_ms"] or {}).items()}
    counts = {key: side[key] for key in ("version", "calls", "items", "errors", "refused")}
    return {**counts, **latency}


def _show_traffic(traffic: "Traffic") -> None:
    columns = ("version", "calls", "items", "errors", "refused", "p50 ms", "p95 ms", "p99 ms")
    output.records([_counts(version) for version in traffic["versions"]], *columns)


def _show_drift(drift: "Drift") -> None:
    output.line(f"{drift['model']}:{drift['version']}: {drift['summary']}")
    if drift["signals"]:
        output.line()
        output.records(drift["signals"], "name", "kind", "distance", "drifted", "message")


def _show_trial(trial: "Trial") -> None:
    def summary(side: Mapping[str, Any]) -> dict[str, Any]:
        values = {**_counts(side), "drift": side["drift"], **side["metrics"]}
        for one in side["outputs"]:
            commonest = sorted(one["predictions"], key=lambda label: -label["share"])[:_FEW]
            shares = [f"{label['label']} {label['share']:.0%}" for label in commonest]
            values |= {one["name"]: shares, f"{one['name']} confidence": one["mean_confidence"]}
        return values

    default, candidate = summary(trial["default"]), summary(trial["candidate"])
    rows = [(key, default.get(key), candidate.get(key)) for key in default | candidate]
    output.table(("", "default", f"candidate, on {trial['share'] * 100:g}% of the calls"), rows)


def _show_examples(examples: Sequence["Example"]) -> None:
    if not examples:
        output.say("There is no feedback. `sfumato feedback add` sends some.")
    rows = [
        {
            **one,
            "file": one["file"] and one["file"]["name"],
            "sent": output.local_time(one["created_at"]),
        }
        for one in examples
    ]
    output.records(rows, "id", "sent", "key", "answers", "file", "inputs")
