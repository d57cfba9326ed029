"""Predictions as a table: a line for each item, or for each of its matches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sfumato.cli import output

Answer = Mapping[str, Any]
_Row = dict[str, object]

_FEW = 3


def show_answer(answer: Answer) -> None:
    predictions = answer["predictions"]
    rows = [
        {"item": _item(prediction, number), "id": prediction.get("id"), **row}
        | {"missing inputs": prediction.get("missing_inputs")}
        for number, prediction in enumerate(predictions, 1)
        for row in _rows(prediction)
    ]
    columns = dict.fromkeys(key for row in rows for key in row if key != "error")
    output.records(rows, *columns, "error")
    _say_who(answer)


def show_suppliers(answer: Answer) -> None:
    rows = [
        {
            **one,
            "name": one.get("supplier_name"),
            "score": f"{one['score']:.1f}" if "score" in one else None,
            "interval": " to ".join(f"{bound:.0f}" for bound in one.get("interval", ())),
            "late": output.percent(one.get("late_probability")),
            "lines": one.get("line_count"),
            "why": one.get("reasons", [])[:1],
        }
        for one in answer["predictions"]
    ]
    columns = ("rank", "supplier", "name", "score", "interval", "trend", "rating", "late", "lines")
    output.records(rows, *columns, "why", "error")
    _say_who(answer)


def _item(prediction: Answer, number: int) -> object:
    """Beside a `value`, a `name` is a cluster's."""
    return (
        prediction.get("source") or ("value" not in prediction and prediction.get("name")) or number
    )


def _say_who(answer: Answer) -> None:
    for note in answer.get("notes", ()):
        output.say(note)
    output.say(f"Answered by {answer['model']}:{answer['version']}.")


def _rows(prediction: Answer) -> Iterator[_Row]:
    if "error" in prediction:
        yield {"error": prediction["error"]}
    elif "vector" in prediction:
        vector = prediction["vector"]
        yield {"values": len(vector), "first values (--json has all)": vector[:_FEW]}
    elif "matches" in prediction:
        for match in prediction["matches"] or [{"score": None, "fields": {}}]:
            yield {"likeness": match["score"], **_own(match["fields"])}
    elif "clusters" in prediction:
        for one in prediction["clusters"]:
            yield {"cluster": one["id"], "score": one["score"], "keywords": one["keywords"]}
    elif "fields" in prediction:
        yield _ticket(prediction)
    elif "value" in prediction:
        yield _value(prediction)
    else:
        best, *others = prediction["results"]
        yield {"label": best["label"], "score": f"{best['score']:.3f}", "next": _labels(others)}


def _ticket(prediction: Answer) -> _Row:
    words = prediction.get("explanation", {}).get("words", {})
    return {
        **_own({name: _labels(labels[:1]) for name, labels in prediction["fields"].items()}),
        "needs review": prediction["needs_review"],
        "why": "; ".join(" ".join(one["word"] for one in found[:_FEW]) for found in words.values()),
    }


def _value(prediction: Answer) -> _Row:
    """A class, a number, a cluster or whether the row is an outlier."""
    best = (prediction.get("results") or [prediction])[0]
    parts = (prediction.get("explanation") or {}).get("contributions", ())
    contributions = [f"{part['column']} {part['contribution']:+.3g}" for part in parts[:_FEW]]
    sentences = [one["text"] for one in prediction.get("reasons", ())] or prediction.get(
        "traits", []
    )
    return {
        "value": prediction["value"],
        "score": f"{best['score']:.3f}" if "score" in best else None,
        "cluster": prediction.get("name"),
        "distance": prediction.get("distance"),
        "why": contributions or sentences[:1],
    }


def _own(fields: Mapping[str, object]) -> _Row:
    """The user's columns, kept apart from ours of the same name."""
    return {f"{name} ": value for name, value in fields.items()}


def _labels(labels: Sequence[Answer]) -> str:
    return ", ".join(f"{one['label']} ({one['score']:.3f})" for one in labels)
