"""Settles how a column spells its numbers or dates, or says that it cannot be known."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sfumato_models.errors import InputError
from sfumato_models.inputs.tables.cells import Cells, Mask, matches, to_mask
from sfumato_models.inputs.tables.dates import is_dotted, read_dates
from sfumato_models.inputs.tables.numbers import currency_signs, read_numbers
from sfumato_models.inputs.tables.sheet import Sheet

Values = NDArray[Any]
Readings = Mapping[str, Values]
"""For each spelling, what a column's distinct texts would mean."""

SAMPLE_SIZE = 500
_MAJORITY = 20
"""A spelling is a slip, not a rival, when this many times more rows speak against it."""
_NEVER_THOUSANDS = r"-?(?:0\.\d+|\d+\.(?:\d\d?|\d{4,}))"
_NO_VALUE = r"(?i:|n/?a|#n/?[av]|n\.a\.|nan|nat|<na>|null|none|\\N|\?|-+|\x{2013}|\x{2014})"


class AmbiguityError(InputError):
    """A cell can be read in two ways, and nothing in its file says which."""


@dataclass(frozen=True)
class Kind:
    noun: str
    option: str
    read: Callable[[pa.StringArray], Readings]
    empty: str
    """The pattern of the texts that stand for no value."""


NUMBER = Kind("number", "decimal", read_numbers, _NO_VALUE)
DATE = Kind("date", "date_order", read_dates, rf"{_NO_VALUE}|0|0[0./-]{{7,9}}(?: 00:00:00)?|[ ./]+")


def read_column(sheet: Sheet, name: str, kind: Kind) -> tuple[Values, Mask]:
    """The value of each of the column's distinct texts, and which of them are unreadable."""
    cells = sheet.columns[name]
    given = getattr(sheet.source.options, kind.option)
    if kind is NUMBER and given != "," and (plain := _plain_numbers(cells)) is not None:
        return plain, np.zeros(len(plain), bool)
    readings = _readings(cells, kind)
    spellings = [given] if given else _likeliest(readings, np.bincount(cells.codes))
    if _disputed(readings, spellings).any():
        spellings = _narrow(sheet, cells, kind, readings, spellings)
    if (disputed := _disputed(readings, spellings)).any():
        row = int(disputed[cells.codes].argmax())
        meanings = _meanings(readings, spellings, cells.codes[row])
        raise AmbiguityError(
            f"{describe_cell(sheet, name, row)} could be {' or '.join(meanings)}. Upload the file "
            f"with the option `{kind.option}` set to {' or '.join(map(repr, meanings.values()))}."
        )
    values = _merge(readings, spellings)
    unreadable = np.isnan(values)
    if kind is NUMBER and len(signs := currency_signs(cells.values.filter(~unreadable))) > 1:
        raise AmbiguityError(
            f"{sheet.source.name} mixes {' and '.join(signs)} in the column {name!r}. "
            "Put the currency in a column of its own."
        )
    unreadable[unreadable] = ~matches(cells.values.filter(unreadable), kind.empty)
    return values, unreadable


def could_be(cells: Cells, kind: Kind) -> list[str]:
    """The spellings under which a column's first values are all of this kind."""
    sample = cells.values[:SAMPLE_SIZE]
    sample = sample.filter(~matches(sample, kind.empty))
    if not len(sample) or not matches(sample, r".*\d.*").all():
        return []
    readings = kind.read(sample).items()
    return [spelling for spelling, values in readings if not np.isnan(values).any()]


def describe_cell(sheet: Sheet, name: str, row: int) -> str:
    text = _shorten(sheet.columns[name].text(row))
    return f"{sheet.source.at(sheet.lines[row])}: {text} in the column {name!r}"


def parse_number(text: str, name: str, decimal: str | None = None) -> float:
    """A number typed in a request, NaN when empty. As in JSON, 1.234 is a little over one."""
    return float(_parse(text, name, NUMBER, decimal or ("." if "," not in text else None)))


def parse_date(text: str, name: str, order: str | None = None) -> np.datetime64:
    """A date typed in a request, NaT when empty."""
    usual = "dmy" if order != "ymd" and is_dotted(pa.array([text])) else order
    return np.datetime64(_parse(text, name, DATE, usual))


def _parse(text: str, name: str, kind: Kind, usual: str | None) -> Any:
    texts = pa.array([text.strip()])
    readings = kind.read(texts)
    spellings = [spelling for spelling in readings if spelling != "ymd"]
    meanings = _meanings(readings, spellings, 0)
    if len(meanings) > 1 and usual is None:
        raise AmbiguityError(
            f"{name}: {_shorten(text)} could be {' or '.join(meanings)}. Write it as one of these."
        )
    if not meanings and not matches(texts, kind.empty)[0]:
        raise InputError(f"{name}: {_shorten(text)} is not a {kind.noun}.")
    return _merge(readings, [usual, *spellings] if usual else spellings)[0]


def _plain_numbers(cells: Cells) -> Values | None:
    """A column as programs write it, with nothing to settle, needs only one cast."""
    sample = cells.values[:SAMPLE_SIZE]
    is_empty = matches(sample, _NO_VALUE)
    if not (is_empty | matches(sample, r"[-\d.eE+]+")).all():
        return None
    empty = pc.is_in(cells.values, pa.array(["", *sample.filter(is_empty).to_pylist()]))
    try:
        numbers = pc.if_else(empty, None, cells.values).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    typed = sample.filter(~cells.stored_as_number[:SAMPLE_SIZE])
    if not matches(typed, _NEVER_THOUSANDS).any():
        dotted = to_mask(pc.match_substring(cells.values, "."))
        if (dotted & ~cells.stored_as_number).any():
            return None
    values: Values = numbers.to_numpy(zero_copy_only=False, writable=True)
    return values if np.isfinite(values).sum() + numbers.null_count == len(values) else None


def _readings(cells: Cells, kind: Kind) -> Readings:
    readings = kind.read(cells.values)
    if kind is NUMBER:
        readings[","][cells.stored_as_number] = readings["."][cells.stored_as_number]
    return readings


def _likeliest(readings: Readings, counts: NDArray[np.int64]) -> list[str]:
    """The spelling that reads the most rows, and those that the column does not rule out."""
    readable = {spelling: ~np.isnan(values) for spelling, values in readings.items()}
    best = max(readable, key=lambda spelling: counts[readable[spelling]].sum())
    return [
        spelling
        for spelling, rival in readable.items()
        if counts[readable[best] & ~rival].sum()
        <= _MAJORITY * counts[rival & ~readable[best]].sum()
    ]


def _disputed(readings: Readings, spellings: list[str]) -> Mask:
    values = np.stack([readings[spelling] for spelling in spellings])
    return np.asarray(np.fmin.reduce(values) < np.fmax.reduce(values))


def _narrow(
    sheet: Sheet, cells: Cells, kind: Kind, readings: Readings, spellings: list[str]
) -> list[str]:
    """Ask the other columns and then custom, unless the column itself mixes spellings."""
    disputed = cells.values.filter(_disputed(readings, spellings))
    if kind is DATE and matches(disputed, r"\d+[/.].*").all():
        spellings = [spelling for spelling in spellings if spelling != "ymd"] or spellings
    if len({np.isnan(readings[spelling]).tobytes() for spelling in spellings}) > 1:
        return spellings
    if kind is DATE and "dmy" in spellings and is_dotted(disputed):
        return ["dmy"]
    shown = set(_shown_by_columns(sheet, kind, spellings))
    if len(shown) == 1:
        return list(shown)
    if kind is NUMBER and sheet.decimal_hint and not matches(disputed, ".*,.*").any():
        return [sheet.decimal_hint]
    return spellings


def _shown_by_columns(sheet: Sheet, kind: Kind, spellings: list[str]) -> Iterator[str]:
    if kind.noun not in sheet.possible_spellings:
        typed = (cells for cells in sheet.columns.values() if not cells.stored_as_number.any())
        sheet.possible_spellings[kind.noun] = [could_be(cells, kind) for cells in typed]
    for possible in sheet.possible_spellings[kind.noun]:
        if len(left := [spelling for spelling in possible if spelling in spellings]) == 1:
            yield left[0]


def _merge(readings: Readings, spellings: list[str]) -> Values:
    values = readings[spellings[0]]
    for spelling in spellings[1:]:
        values = np.where(np.isnan(values), readings[spelling], values)
    return values


def _meanings(readings: Readings, spellings: list[str], place: int) -> dict[str, str]:
    """Each thing that a text could mean, with the first spelling under which it does."""
    meanings: dict[str, str] = {}
    for spelling in spellings:
        if not np.isnan(value := readings[spelling][place]):
            meanings.setdefault(str(value).removesuffix("T00:00:00").removesuffix(".0"), spelling)
    return meanings


def _shorten(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}…")
