"""What a version's training data looked like: a file that the version carries."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from sfumato_models.drift.signals import (
    OTHER,
    UNSEEN,
    Categories,
    Kind,
    Ranges,
    Signal,
    Values,
    Worry,
    class_signals,
    measure,
)
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import StoredFile

REFERENCE = "reference.json"

MAX_INPUTS = 200
_NAMED_CATEGORIES = 30
_NAMED_FROM_SHARE, _NAMED_FROM_COUNT = 0.01, 5
_LARGEST_EDGE = 1e30


@dataclass(frozen=True)
class Column:
    """One value an item, NaN when empty. With `categories`, the values are places among them."""

    name: str
    values: Values
    categories: Sequence[str] | None = None
    known_from: int = 1
    """How many items a value needed to become one of the `categories`."""
    ranges: Ranges | None = None
    """By default, the tenths of the values."""
    worry: Worry = "either"


@dataclass(frozen=True)
class Scores:
    """A classifier's answers to items that it had not learned, (n_items, n_labels)."""

    name: str
    labels: Sequence[str]
    probabilities: Values


class _Reference(BaseModel):
    signals: list[Signal]


def write_reference(
    folder: Path, inputs: Sequence[Column | None], answers: Sequence[Column | Scores] = ()
) -> None:
    """In the order that the model gives them to `Watch.record`. `None` skips a column."""
    watched = [(source, column) for source, column in enumerate(inputs) if column][:MAX_INPUTS]
    signals = [_column_signal(column, "input", source) for source, column in watched]
    for source, answer in enumerate(answers):
        if isinstance(answer, Column):
            signals.append(_column_signal(answer, "prediction", source))
            continue
        for signal in class_signals(answer.name, list(answer.labels), source):
            signal.training = signal.count(measure(signal.kind, answer.probabilities))
            signals.append(signal)
    (folder / REFERENCE).write_text(_Reference(signals=signals).model_dump_json(), encoding="utf-8")


def read_reference(file: StoredFile) -> list[Signal]:
    try:
        return _Reference.model_validate_json(file.path.read_bytes()).signals
    except ValidationError as error:
        raise InvalidModelError(f"{REFERENCE} is malformed: {error.errors()[0]['msg']}.") from error


def _column_signal(column: Column, kind: Kind, source: int) -> Signal:
    bins: Ranges | Categories
    barely_known = 0
    if column.categories is None:
        bins = column.ranges or _tenths(column.values)
    elif kind == "input":
        bins, barely_known = _commonest(column.values, column.categories, column.known_from)
    else:
        bins = Categories(named=dict(enumerate(column.categories)), known=len(column.categories))
    signal = Signal(name=column.name, kind=kind, source=source, bins=bins, worry=column.worry)
    counts = signal.count(column.values)
    # Held out, each of these items would be unseen. New items bring as many (Good 1953).
    counts.update({OTHER: -barely_known, UNSEEN: barely_known})
    signal.training = +counts
    return signal


def _tenths(values: Values) -> Ranges:
    """With rounded edges, and a bin each for what lies below and above all of the values."""
    finite = values[np.isfinite(values)].astype(np.float64).clip(-_LARGEST_EDGE, _LARGEST_EDGE)
    if not len(finite):
        return Ranges(edges=[0])
    low, *inner, high = np.quantile(finite, np.linspace(0, 1, 11), method="inverted_cdf").tolist()
    spread = inner[-1] - inner[0] or high - low or abs(low) or 1
    decimals = 2 - math.floor(math.log10(spread))
    if (finite == finite.round()).all():
        decimals = min(decimals, 0)
    step = 10.0**-decimals
    outer = ((math.ceil(low / step) - 1) * step, math.ceil(high / step) * step)
    return Ranges(edges=sorted({round(edge, decimals) + 0.0 for edge in (*inner, *outer)}))


def _commonest(codes: Values, categories: Sequence[str], known_from: int) -> tuple[Categories, int]:
    """Also gives the count of the items whose category has none to spare."""
    known = codes[(codes >= 0) & (codes < len(categories))].astype(np.intp)
    sizes = np.bincount(known, minlength=len(categories))
    least = max(_NAMED_FROM_COUNT, _NAMED_FROM_SHARE * len(codes))
    largest = np.argsort(-sizes, kind="stable")[:_NAMED_CATEGORIES].tolist()
    named = {code: categories[code] for code in largest if sizes[code] >= least}
    return Categories(named=named, known=len(categories)), int(sizes[sizes <= known_from].sum())
