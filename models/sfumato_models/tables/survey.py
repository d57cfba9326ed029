"""What a table's columns hold, and which of them no model should use. It knows no target."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from sfumato_models.errors import InputError
from sfumato_models.inputs.tables import Table
from sfumato_models.inputs.tables.cells import Cells, matches
from sfumato_models.inputs.tables.dates import SERIAL
from sfumato_models.inputs.tables.values import DATE, NUMBER, SAMPLE_SIZE, AmbiguityError, Kind
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.tables.columns import LARGEST, Doubles, days_of, present
from sfumato_models.tables.options import ColumnType, PreparationOptions
from sfumato_models.tables.spelling import category_key, category_keys, merge_spellings, words_of
from sfumato_models.training.keys import Indices

_ROWS_TO_FIND_SPELLING = 20_000
_STRAY_SHARE = 0.05
_FEWEST_NUMBERS_BESIDE_WORDS = 10
_WORDS_IN_FREE_TEXT = 4
_UNIQUE_SHARE = 0.9
_MOST_ROWS_OF_AN_ID = 2.2
_WORD_IN_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ID_WORDS = re.compile(
    r"id|key|code|no|(\w{3,})?nr|num|number|\w*nummer|sku|ean|index"
    r"|\w*zip(code)?|\w*postcode|postal(code)?|plz|postleitzahl"
    r"|(customer|user|order|product|item|store|cust|row)(id|no)"
    r"|matkl|werks|bukrs|vkorg|ekorg|ekgrp|kostl|ebeln|vbeln"
)
_THINGS = {
    *("customer", "supplier", "vendor", "product", "material", "store", "plant", "region"),
    *("kunde", "lieferant", "filiale", "werk", "kostenstelle"),
}


class LeftOut(BaseModel):
    column: str
    reason: Literal["ignored", "empty", "constant", "duplicate", "id", "text", "leak"]
    detail: str


@dataclass(frozen=True)
class Found:
    """A column of the whole table."""

    name: str
    type: ColumnType
    values: Doubles
    """For each row its number, its days since 1970, or its place in `texts`."""
    texts: list[str] = field(default_factory=list)
    """For a category, each value in its commonest spelling. For a text, each distinct one."""
    spelling: str | None = None
    """The decimal mark or the order of dates, where the cells show one."""
    blanks: list[str] = field(default_factory=list)
    stray_cells: int = 0
    """Cells that are not of the column's type, and count as empty."""


@dataclass(frozen=True)
class Survey:
    table: Table
    columns: list[Found]
    left_out: list[LeftOut]

    @classmethod
    def of(cls, table: Table, options: PreparationOptions, without: Collection[str] = ()) -> Self:
        """`without` names columns that have another role, such as a target."""
        types = {table.find(name): given for name, given in options.types.items()}
        kept = {table.find(name) for name in options.keep} | types.keys()
        ignored = {table.find(name) for name in options.ignore}
        roles = {table.find(name) for name in without}
        names = [name for name in table.columns if name not in roles]

        def judge(name: str) -> Found | LeftOut:
            if name in ignored:
                return LeftOut(column=name, reason="ignored", detail="It is named in `ignore`.")
            try:
                found = find_column(table, name, types.get(name))
            except AmbiguityError as error:
                raise AmbiguityError(f"{error} Or name the column in `ignore`.") from error
            return _uselessness(found, name in kept) or found

        judged = list(map(partial(_unless_duplicate, {}), map_on_cores(judge, names)))
        columns = [column for column in judged if isinstance(column, Found)]
        return cls(table, columns, [column for column in judged if isinstance(column, LeftOut)])

    @property
    def notes(self) -> list[str]:
        return [
            f"{found.stray_cells:,} cells of {found.name!r} are not {found.type}s, such as "
            f"{found.blanks[0]!r}. They count as empty."
            for found in self.columns
            if found.stray_cells
        ]


def find_column(table: Table, name: str, given: ColumnType | None = None) -> Found:
    cells = table.cells(name)
    guess = given or _likely_type(cells)
    if guess in ("number", "date"):
        found = _parsed(table, name, cells, guess)
        if given and np.isnan(found.values).all():
            raise InputError(f"No cell of the column {name!r} is a {given}.")
        if given or (_is_mostly_readable(found) and not _holds_codes(found)):
            return found
    texts = cells.values.to_pylist()
    if given == "text" or (given is None and _is_free_text(texts, len(table))):
        return Found(name, "text", cells.codes.astype(np.float64), texts)
    return _categories(name, cells, texts)


def _likely_type(cells: Cells) -> ColumnType:
    """By the first distinct texts alone."""
    sample = cells.values[:SAMPLE_SIZE]
    sample = sample.filter(~matches(sample, NUMBER.empty))
    if not matches(sample, r".*\d.*").any():
        return "category"
    numeric = _readable_share(sample, NUMBER) >= 0.5
    if not numeric or matches(sample, r"\d{8}(?:\d{6})?").mean() >= 0.5:
        dates = sample.filter(~matches(sample, DATE.empty))
        if _readable_share(dates, DATE) - matches(dates, SERIAL).sum() / len(sample) >= 0.9:
            return "date"
    return "number" if numeric and not matches(sample, r"0\d+").any() else "category"


def _readable_share(texts: pa.StringArray, kind: Kind) -> float:
    readings = kind.read(texts).values() if len(texts) else ()
    return max((float(np.mean(~np.isnan(values))) for values in readings), default=0)


def _parsed(table: Table, name: str, cells: Cells, found_type: ColumnType) -> Found:
    is_date = found_type == "date"
    values, unreadable = table.lenient_dates(name) if is_date else table.lenient_numbers(name)
    sample, rows = np.unique(cells.codes[:_ROWS_TO_FIND_SPELLING], return_index=True)
    readings = (DATE if is_date else NUMBER).read(cells.values.take(sample))
    fitting = [
        spelling
        for spelling, read in readings.items()
        if np.array_equal(read, values[rows], equal_nan=True)
    ]
    codes, counts = np.unique(cells.codes[unreadable], return_counts=True)
    strays = cells.values.take(codes[np.argsort(-counts, kind="stable")][:SAMPLE_SIZE])
    return Found(
        name,
        found_type,
        days_of(values) if is_date else values.clip(-LARGEST, LARGEST),  # type: ignore[arg-type]
        spelling=fitting[0] if 0 < len(fitting) < len(readings) else None,
        blanks=list(dict.fromkeys(map(category_key, strays.to_pylist()))),
        stray_cells=int(unreadable.sum()),
    )


def _is_mostly_readable(found: Found) -> bool:
    """`unknown` among amounts is an empty cell, while `3+` beside 1 and 2 is a category."""
    if not found.stray_cells:
        return True
    known = present(found.values)
    are_few = found.stray_cells <= _STRAY_SHARE * len(known)
    are_remarks = len(found.blanks) <= 2 or (
        found.stray_cells < len(known)
        and all(map(words_of, found.blanks))
        and np.mean([" " in blank for blank in found.blanks]) > 0.5
    )
    return bool(are_few or are_remarks) and len(np.unique(known)) >= _FEWEST_NUMBERS_BESIDE_WORDS


def _holds_codes(found: Found) -> bool:
    """Whether whole numbers name things, by the column's name or by the look of postcodes."""
    known = present(found.values)
    if found.type != "number" or not len(known) or (known % 1).any() or known.min() < 0:
        return False
    if is_named_like_id(found.name):
        return True
    low, high = int(known.min()), int(known.max())
    if low < 1000 or len(str(low)) != len(str(high)) or _are_years(low, high):
        return False
    distinct = np.unique(known)
    scattered = len(distinct) <= min(len(known), high - low) / 10
    return bool(scattered and np.isin(distinct % 10, (0, 5, 9)).mean() < 0.6)


def is_named_like_id(name: str) -> bool:
    words = [word.lower() for word in _WORD_IN_NAME.findall(name)]
    if len(words) == 1 and words[0] in _THINGS:
        return True
    if not words or "of" in words:
        return False
    is_count = words[-1] in ("num", "number", "index") and len(words) > 1
    names_a_thing = not is_count or words[-2] in _THINGS | {"order", "invoice", "account", "row"}
    return words[0] == "id" or bool(_ID_WORDS.fullmatch(words[-1]) and names_a_thing)


def _are_years(low: float, high: float) -> bool:
    return low >= 1800 and high <= 2100


def _is_free_text(texts: list[str], rows: int) -> bool:
    words = np.mean([len(words_of(text)) for text in texts[:SAMPLE_SIZE]])
    return bool(words >= _WORDS_IN_FREE_TEXT and len(texts) > min(max(rows / 4, 20), 1000))


def _categories(name: str, cells: Cells, texts: list[str]) -> Found:
    counts = np.bincount(cells.codes, minlength=len(texts)).tolist()
    places, values = merge_spellings(texts, category_keys(texts), counts)
    return Found(name, "category", np.array(places, np.float64)[cells.codes], values)


def _uselessness(found: Found, is_kept: bool) -> LeftOut | None:
    distinct, counts = np.unique(found.values, return_counts=True)
    if len(distinct) == 1:
        if found.texts == [""] or np.isnan(distinct[0]):
            return LeftOut(column=found.name, reason="empty", detail="It has no values.")
        return LeftOut(column=found.name, reason="constant", detail="All rows have one value.")
    if not is_kept and _is_id(found, distinct, counts):
        detail = "Hardly any rows share a value, so it looks like an id."
        return LeftOut(column=found.name, reason="id", detail=detail)
    return None


def _is_id(found: Found, distinct: Doubles, counts: Indices) -> bool:
    """An id may come twice, since rows get repeated, but none of its values is common."""
    if found.type not in ("number", "category"):
        return False
    is_filled = np.array(found.texts, object) != "" if found.texts else ~np.isnan(distinct)
    distinct, counts = distinct[is_filled], counts[is_filled]
    is_unique = len(distinct) > max(_UNIQUE_SHARE * counts.sum(), 5)
    is_rare = counts.mean() < _MOST_ROWS_OF_AN_ID and counts.max() <= max(5, counts.sum() / 100)
    if found.type == "category":
        return bool(is_unique or (is_rare and len(distinct) > 30))
    low, high = distinct[0], distinct[-1]
    if (distinct % 1).any() or _are_years(low, high):
        return False
    counts_up = high - low < (1.2 if counts.max() == 1 else 1.02) * len(distinct)
    is_long = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}") and (distinct % 10).any()
    return bool((counts_up or is_long) and (is_unique or (is_rare and len(distinct) > 200)))


def _unless_duplicate(seen: dict[bytes, str], found: Found | LeftOut) -> Found | LeftOut:
    if isinstance(found, LeftOut):
        return found
    content = hashlib.sha256(found.values.data)
    content.update("\0".join(found.texts).encode())
    if (first := seen.setdefault(content.digest(), found.name)) == found.name:
        return found
    return LeftOut(column=found.name, reason="duplicate", detail=f"It repeats {first!r}.")
