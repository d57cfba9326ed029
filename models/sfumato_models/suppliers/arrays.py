"""The few array idioms that the package is built from. NaN stands for "not known" throughout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Self
from unicodedata import normalize

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.floating[Any]]
Codes = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_EPOCH = date(1970, 1, 1)


def to_day(when: date) -> float:
    """Dates are held as days since 1970."""
    return float((when - _EPOCH).days)


def to_date(day: float) -> date | None:
    return None if np.isnan(day) else _EPOCH + timedelta(days=int(day))


def fold(text: str) -> str:
    """What `Acme Ltd.` and `ACME  LTD` have in common."""
    return " ".join(normalize("NFKC", text).casefold().split()).removesuffix(".")


def fold_id(text: str) -> str:
    """SAP pads numeric ids with zeros, spreadsheets strip them, and data frames write 101.0."""
    digits = text.removesuffix(".0")
    return (digits.lstrip("0") or "0") if digits.isdigit() else fold(text)


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of texts, as codes into its distinct values. Code 0 is the empty text."""

    codes: Codes
    values: Sequence[str]

    @classmethod
    def empty(cls, length: int) -> Self:
        return cls(np.zeros(length, np.int32), [""])

    def __getitem__(self, rows: Codes | Mask) -> Self:
        return type(self)(self.codes[rows], self.values)

    def merged(self, key: Callable[[str], str]) -> Self:
        """Make one value of those with the same key, in its commonest spelling."""
        counts = np.bincount(self.codes, minlength=len(self.values))
        code_of, values = {"": 0}, [""]
        recode = [0] * len(self.values)
        for old in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
            recode[old] = code_of.setdefault(key(self.values[old]), len(values))
            if recode[old] == len(values):
                values.append(self.values[old])
        return type(self)(np.array(recode, np.int32)[self.codes], values)

    def sorted(self) -> Self:
        """Drop unused values and sort the others, so that the order of rows does not matter."""
        used = np.union1d(np.flatnonzero(np.bincount(self.codes)), [0]).tolist()
        used.sort(key=self.values.__getitem__)
        recode = np.zeros(len(self.values), np.int32)
        recode[used] = np.arange(len(used))
        return type(self)(recode[self.codes], [self.values[code] for code in used])

    def map(self, convert: Callable[[str], Any]) -> NDArray[Any]:
        return np.array([convert(value) for value in self.values])[self.codes]

    def among(self, *wanted: str) -> Mask:
        return self.map(lambda value: fold_id(value) in wanted)

    def codes_in(self, other: "Labels") -> Codes:
        """Each row's code in another column of ids, or -1."""
        code_of = {fold_id(value): code for code, value in enumerate(other.values) if value}
        return self.map(lambda value: code_of.get(fold_id(value), -1))


def group_ids(*columns: NDArray[Any]) -> Codes:
    """Number the distinct rows of some columns from 0, in sorted order. NaN equals NaN."""
    ids: Codes = np.zeros(len(columns[0]), np.int64)
    size = 1
    for column in columns:
        is_code = column.dtype.kind in "ib" and column.min(initial=0) >= 0
        codes = column if is_code else np.unique(column, return_inverse=True)[1]
        width = int(codes.max(initial=0)) + 1
        if size * width >= 2**62:
            ids, size = group_ids(ids), len(ids)
        ids, size = ids * width + codes, size * width
    return np.unique(ids, return_inverse=True)[1]


def sum_by(groups: Codes, values: ArrayLike, size: int = 0) -> Numbers:
    return np.bincount(groups, np.asarray(values, float), size).astype(float, copy=False)


def mean_by(groups: Codes, values: Numbers, size: int = 0) -> Numbers:
    known = ~np.isnan(values)
    return divide(sum_by(groups, np.where(known, values, 0), size), sum_by(groups, known, size))


def max_by(groups: Codes, values: Numbers, size: int) -> Numbers:
    largest = np.full(size, np.nan)
    np.fmax.at(largest, groups, values)
    return largest


def running_sum_by(sorted_groups: Codes, values: Numbers) -> Numbers:
    total = np.cumsum(values)
    return total - (total - values)[np.searchsorted(sorted_groups, sorted_groups)]


def is_last(groups: Codes) -> Mask:
    last = np.zeros(groups.max(initial=0) + 1, np.int64)
    np.maximum.at(last, groups, np.arange(len(groups)))
    return np.asarray(last[groups] == np.arange(len(groups)))


def divide(above: ArrayLike, below: Numbers) -> Numbers:
    """NaN where the divisor is not positive."""
    return np.divide(above, np.where(below > 0, below, np.nan))


def first_known(*columns: Numbers | float) -> Numbers:
    result = np.asarray(columns[0], float)
    for column in columns[1:]:
        result = np.where(np.isnan(result), column, result)
    return result


def pair(first: Codes | int, second: Codes | int) -> Codes:
    """One key from two codes below 2³¹. It is negative when either is."""
    return np.asarray(first, np.int64) << 31 | second


def second_of(pairs: Codes) -> Codes:
    return pairs & (2**31 - 1)


@dataclass(frozen=True, slots=True)
class Lookup:
    """A sparse table: sorted keys, and a value or a row of values for each."""

    keys: Codes
    values: NDArray[Any]

    @classmethod
    def of(cls, keys: Codes, values: NDArray[Any]) -> Self:
        order = np.argsort(keys, kind="stable")
        return cls(keys[order], values[order])

    def get(self, keys: Codes, default: ArrayLike = 0) -> NDArray[Any]:
        if not len(self.keys):
            return np.full(keys.shape + self.values.shape[1:], default, self.values.dtype)
        places = np.searchsorted(self.keys[:-1], keys)
        is_found = (self.keys[places] == keys).reshape(-1, *[1] * (self.values.ndim - 1))
        return np.where(is_found, self.values.take(places, axis=0), default)
