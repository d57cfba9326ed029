"""The kinds of input column: what each stores, and how its cells become features."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sfumato_models.errors import InputError
from sfumato_models.stored import JsonFile
from sfumato_models.tables.spelling import (
    NO,
    NO_VALUE,
    YES,
    category_key,
    is_flag,
    is_yes_or_no,
    words_of,
)
from sfumato_models.training.keys import Indices

if TYPE_CHECKING:
    from sfumato_models.inputs.tables import Table

Doubles = NDArray[np.float64]
Cell = str | float | bool | None
Value = float | str | None
"""A feature as reports and answers show it."""
Errors = dict[int, str]
"""Why rows cannot be read, by their number."""

LARGEST = 1e30
"""Larger numbers count as this, so that their squares stay finite."""

_EPOCH = datetime(1970, 1, 1)
_SECONDS_A_DAY = 86_400
_LAST_DAY = 3e6
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?", re.ASCII)
_PLAIN_NUMBER = re.compile(r"-?\d{1,25}(?:\.\d+)?", re.ASCII)
_CATEGORIES_IN_PART = {"month": 13, "weekday": 8, "day": 0, "hour": 0}
"""The last code is for an empty cell."""

DatePart = Literal["month", "weekday", "day", "hour"]


class _Column(JsonFile):
    name: str
    shares: list[float]
    """The share of the training rows in each of the column's groups of values."""

    @property
    def categories(self) -> list[int]:
        """For each of the column's features, how many codes it has; 0 for a quantity."""
        return [0]


class _Quantity(_Column):
    """Its first feature is a number or NaN. Its groups are ranges, and lastly the empty cells."""

    edges: list[float]
    """Each range ends with its edge, and the last has none. Ranges hold about a tenth each."""
    median: float

    @model_validator(mode="after")
    def _has_a_share_for_each_group(self) -> Self:
        if len(self.shares) != len(self.edges) + 2 or self.edges != sorted(self.edges):
            raise ValueError(f"the ranges of {self.name!r} do not fit its shares")
        return self

    def groups_of(self, values: Doubles) -> Indices:
        """Takes the column's first feature, and gives places in `shares`."""
        return ranges_of(values, self.edges)


class _Parsed(_Quantity):
    blanks: list[str] | Literal["any"]
    """The keys of texts that stood for no value in training, such as `unknown`. Where they
    were many, any text that cannot be read does."""

    def _errors(self, table: "Table", unreadable: NDArray[np.bool_], noun: str) -> Errors:
        if self.blanks == "any" or not unreadable.any():
            return {}
        cells = table.cells(self.name)
        rows = np.flatnonzero(unreadable)
        codes = np.unique(cells.codes[rows])
        messages = {
            code: f"{self.name}: {text[:60]!r} is not a {noun}."
            for code, text in zip(codes.tolist(), cells.values.take(codes).to_pylist(), strict=True)
            if category_key(text) not in self.blanks
        }
        places = zip(rows.tolist(), cells.codes[rows].tolist(), strict=True)
        return {row: messages[code] for row, code in places if code in messages}

    def _is_blank(self, text: str) -> bool:
        return not text or (self.blanks != "any" and category_key(text) in self.blanks)

    def _parsed(self, parse: Callable[..., float], text: str, spelling: str | None) -> float:
        try:
            return math.nan if self._is_blank(text) else parse(text, self.name, spelling)
        except InputError:
            if self.blanks != "any":
                raise
            return math.nan


class NumberColumn(_Parsed):
    type: Literal["number"] = "number"
    decimal: Literal[".", ","] | None
    """The mark of the training table, which settles a text such as `1,234`."""

    def read(self, cell: Cell) -> Sequence[float]:
        if type(cell) is str:
            return (self._parse(cell),)
        if cell is None:
            return (math.nan,)
        number: Any = cell
        return (number if -LARGEST < number < LARGEST else _limited(number),)

    def read_all(self, table: "Table", features: Doubles) -> Errors:
        numbers, unreadable = table.lenient_numbers(self.name)
        np.clip(numbers, -LARGEST, LARGEST, out=features[:, 0])
        return self._errors(table, unreadable, "number")

    def shown(self, value: float) -> float | None:
        return None if math.isnan(value) else value

    def _parse(self, text: str) -> float:
        if _PLAIN_NUMBER.fullmatch(text) and (self.decimal != "," or "." not in text):
            return float(text)
        if (key := category_key(text)) in ("true", "false"):
            return float(key == "true")
        return self._parsed(_parse_number, text, self.decimal)


class DateColumn(_Parsed):
    """Its features are the days since 1970, and then its `parts`."""

    type: Literal["date"] = "date"
    order: Literal["dmy", "mdy", "ymd"] | None
    """That of the training table, which settles a text such as `03/04/25`."""
    parts: list[DatePart]

    @model_validator(mode="after")
    def _is_within_the_calendar(self) -> Self:
        if max(map(abs, [self.median, *self.edges])) > _LAST_DAY:
            raise ValueError(f"the dates of {self.name!r} are out of range")
        return self

    @property
    def categories(self) -> list[int]:
        return [0, *(_CATEGORIES_IN_PART[part] for part in self.parts)]

    def read(self, cell: Cell) -> Sequence[float]:
        days = self._parsed(_parse_days, _text(cell), self.order)
        return _features_of_day(days, tuple(self.parts))

    def read_all(self, table: "Table", features: Doubles) -> Errors:
        dates, unreadable = table.lenient_dates(self.name)
        features[:] = date_features(days_of(dates), self.parts)
        return self._errors(table, unreadable, "date")

    def shown(self, value: float) -> str | None:
        if math.isnan(value):
            return None
        return str(np.datetime64(round(value * _SECONDS_A_DAY), "s")).removesuffix("T00:00:00")


class CategoryColumn(_Column):
    """Its feature is a place in `values`, or one past them for a rare or unseen value."""

    type: Literal["category"] = "category"
    values: list[str]
    """The commonest first. Where the training rows had empty cells, `""` is one of them."""

    @model_validator(mode="after")
    def _has_a_share_for_each_group(self) -> Self:
        if len(self.shares) != len(self.values) + 1:
            raise ValueError(f"the values of {self.name!r} do not fit its shares")
        return self

    @property
    def categories(self) -> list[int]:
        return [len(self.values) + 1]

    def groups_of(self, values: Doubles) -> Indices:
        return values.astype(np.intp)

    def read(self, cell: Cell) -> Sequence[float]:
        codes = self._codes
        return codes.get(cell) or codes.get(category_key(_text(cell))) or (len(self.values),)

    def read_all(self, table: "Table", features: Doubles) -> Errors:
        return _read_each_once(self.read, table, self.name, features)

    def shown(self, value: float) -> str | None:
        """`None` for a rare or unseen value."""
        return self.values[int(value)] if value < len(self.values) else None

    @cached_property
    def _codes(self) -> dict[Any, tuple[int]]:
        """By key, and by the usual spelling so that most cells need no key."""
        codes = {category_key(value): (code,) for code, value in enumerate(self.values)}
        if is_yes_or_no(set(codes)):
            for side in (YES, NO):
                codes = dict.fromkeys(side, codes[min(side & codes.keys())]) | codes
        elif is_flag(set(codes)):
            codes = dict.fromkeys(YES, codes[max(codes)]) | dict.fromkeys(NO | {""}, codes[""])
        if blanks := [codes[key] for key in NO_VALUE & codes.keys()]:
            codes = dict.fromkeys(NO_VALUE, min(blanks)) | codes
        return {**codes, **{value: (code,) for code, value in enumerate(self.values)}}


class TextColumn(_Quantity):
    """Its features are its count of words, and then 1 or 0 for each of `words`."""

    type: Literal["text"] = "text"
    words: list[str]

    @property
    def categories(self) -> list[int]:
        return [0] * (1 + len(self.words))

    def read(self, cell: Cell) -> Sequence[float]:
        words = words_of(_text(cell))
        return (len(words), *map(set(words).__contains__, self.words))

    def read_all(self, table: "Table", features: Doubles) -> Errors:
        return _read_each_once(self.read, table, self.name, features)

    def shown(self, value: float) -> float:
        return value


Column = NumberColumn | DateColumn | CategoryColumn | TextColumn
TaggedColumn = Annotated[Column, Field(discriminator="type")]


def present(values: Doubles) -> Doubles:
    return values[~np.isnan(values)]


def in_parts(rows: NDArray[Any], size: int) -> list[NDArray[Any]]:
    return np.split(rows, range(size, len(rows), size))


def ranges_of(values: Doubles, edges: Sequence[float]) -> Indices:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def days_of(dates: NDArray[np.datetime64]) -> Doubles:
    days: Doubles = (dates - np.datetime64(0, "s")) / np.timedelta64(_SECONDS_A_DAY, "s")
    return days


def date_features(days: Doubles, parts: Sequence[DatePart]) -> Doubles:
    seconds = np.rint(np.nan_to_num(days) * _SECONDS_A_DAY).astype(np.int64)
    dates = (seconds // _SECONDS_A_DAY).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    of_part = {
        "month": months.astype(np.int64) % 12,
        "weekday": (dates.astype(np.int64) + 3) % 7,
        "day": (dates - months).astype(np.int64) + 1,
        "hour": seconds // 3600 % 24,
    }
    features = np.column_stack([days, *(of_part[part] for part in parts)])
    codes = (_CATEGORIES_IN_PART[part] for part in parts)
    features[np.isnan(days)] = [np.nan, *(count - 1 if count else np.nan for count in codes)]
    return features


@lru_cache(4096)
def _features_of_day(days: float, parts: tuple[DatePart, ...]) -> Sequence[float]:
    return tuple(date_features(np.array([days]), parts)[0].tolist())


def _read_each_once(
    read: Callable[[str], Sequence[float]], table: "Table", name: str, features: Doubles
) -> Errors:
    codes, texts = table.categories(name)
    distinct = np.fromiter(map(read, texts), (np.float32, (features.shape[1],)), len(texts))
    features[:] = distinct[codes]
    return {}


def _text(cell: Cell) -> str:
    return "" if cell is None else str(cell)


def _limited(number: float) -> float:
    return min(max(number, -LARGEST), LARGEST)


def _parse_number(text: str, name: str, decimal: str | None) -> float:
    from sfumato_models.inputs.tables import parse_number

    return _limited(parse_number(_short(text, name), name, decimal))


def _parse_days(text: str, name: str, order: str | None) -> float:
    if _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            return (datetime.fromisoformat(text) - _EPOCH).total_seconds() / _SECONDS_A_DAY
    return _parse_spelled_days(_short(text, name), name, order)


@lru_cache(4096)
def _parse_spelled_days(text: str, name: str, order: str | None) -> float:
    from sfumato_models.inputs.tables import parse_date

    return float(days_of(np.array([parse_date(text, name, order)]))[0])


def _short(text: str, name: str) -> str:
    if len(text) > 200:
        raise InputError(f"{name}: {text[:60]!r}… is too long for a number or a date.")
    return text
