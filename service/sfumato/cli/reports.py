"""The parts of a version's report that say how good it is. `--json` and the console have all."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sfumato.cli import output

if TYPE_CHECKING:
    from sfumato.client.shapes import VersionDetail

Report = Mapping[str, Any]

_MOST_ROWS = 12
_FEW = 5


def show_version(version: "VersionDetail") -> None:
    report = version["report"]
    output.heading(f"{version['model']}:{version['version']}, {version['task']}")
    output.facts(version["metrics"] or version["options"])
    for name, part in report.get("outputs", {}).items() if version["job_id"] else ():
        output.heading(f"Output {name}")
        _show_sections(part)
    _show_sections(report)


def _show_sections(report: Report) -> None:
    for key, show in _SECTIONS.items():
        if report.get(key):
            show(report)


def _accuracy(report: Report) -> None:
    low, high = map(output.percent, report["accuracy_interval"])
    output.line()
    output.line(
        f"{output.percent(report['accuracy'])} right on {report['items']:,} "
        f"{report['measured_on']} items; on new ones expect {low} to {high}."
    )
    classes = sorted(report["classes"], key=lambda one: one["f1"] if one["support"] else 2)
    are_all = len(classes) <= _MOST_ROWS
    output.heading("Classes" if are_all else f"The weakest of {len(classes):,} classes")
    output.records(classes[:_MOST_ROWS], "label", "precision", "recall", "f1", "support")


def _automation(report: Report) -> None:
    rows = [
        [output.percent(point[key]) for key in ("target_accuracy", "share", "accuracy")]
        for point in report["automation"]
    ]
    output.heading("Answers that need no review")
    output.table(("target", "share", "right"), rows)


def _mistakes(report: Report) -> None:
    output.heading("The worst mistakes")
    output.records(report["mistakes"][:_FEW], "name", "label", "value", "predicted", "score")


def _influencers(report: Report) -> None:
    rows = [
        (one["column"], output.percent(one["importance"]), _extremes(one["groups"]))
        for one in report["influencers"][:_MOST_ROWS]
    ]
    output.heading("What matters most")
    about = f"share of {report['positive']}" if "positive" in report else report["target"]
    output.table(("column", "importance", f"lowest and highest {about}"), rows)


def _extremes(groups: list[Report]) -> str:
    ordered = sorted(groups, key=lambda group: group["target_mean"])
    return "; ".join(
        f"{group['label']}: {output.shown(group['target_mean'])}"
        for group in ordered[:1] + ordered[1:][-1:]
    )


def _clusters(report: Report) -> None:
    rows = [{**one, "share": output.percent(one["share"])} for one in report["clusters"]]
    output.heading("Clusters")
    output.records(rows, "id", "size", "rows", "share", "keywords", "name")


def _outliers(report: Report) -> None:
    rows = [
        (one["where"], one["score"], [reason["text"] for reason in one["reasons"][:1]])
        for one in report["outliers"][:_MOST_ROWS]
    ]
    output.heading("The most unusual rows")
    output.table(("row", "score", "why"), rows)


def _suppliers(report: Report) -> None:
    output.heading("Order lines")
    output.facts(report["lines"])
    output.heading("Suppliers by rating")
    output.facts(report["ratings"]["suppliers"])


def _left_out(report: Report) -> None:
    """A table's columns, or a supplier model's criteria."""
    output.heading("Left out")
    output.table(
        (),
        [
            (one, "There is no data for it.")
            if isinstance(one, str)
            else (one["column"], one["detail"])
            for one in report["left_out"]
        ],
    )


def _fit(report: Report) -> None:
    output.line()
    output.line(report["fit"]["advice"])


def _notes(report: Report) -> None:
    for note in report["notes"]:
        output.line(note)


def _skipped(report: Report) -> None:
    output.heading(f"Skipped in training: {report.get('skipped_count', len(report['skipped'])):,}")
    output.records(report["skipped"][:_FEW], "name", "reason")


_SECTIONS = {
    "accuracy_interval": _accuracy,
    "automation": _automation,
    "influencers": _influencers,
    "clusters": _clusters,
    "outliers": _outliers,
    "ratings": _suppliers,
    "mistakes": _mistakes,
    "left_out": _left_out,
    "skipped": _skipped,
    "fit": _fit,
    "notes": _notes,
}
