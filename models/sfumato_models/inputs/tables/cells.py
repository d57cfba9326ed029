"""A column's cells as text, whatever the format stored them as."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

_UNTIDY = r"[\x{a0}\x{300}-\x{36f}\x{1160}-\x{11ff}\x{3099}\x{309a}]"
_PILE_OF_MARKS = r"\pM{8}"  # no language has one, and Python sorts it in quadratic time


@dataclass(frozen=True)
class Cells:
    """Each distinct text is kept, and later parsed, once."""

    codes: NDArray[np.int32]
    """For each row, its place in `values`."""
    values: pa.StringArray
    stored_as_number: Mask
    """For each value, whether the file held it as a number, so that its spelling is ours."""

    @classmethod
    def of(cls, texts: pa.ChunkedArray, numbers: pa.ChunkedArray | None = None) -> Self:
        codes, values = _encode(texts.fill_null(""))
        if not (tidy := _tidy(values)).equals(values):
            merged, values = _encode(pa.chunked_array([tidy]))
            codes = merged[codes]
        stored = np.zeros(len(values), bool)
        if numbers is not None and len(numbers):
            stored = to_mask(pc.is_in(values, numbers))
        return cls(codes, values, stored)

    @classmethod
    def joined(cls, parts: Sequence["Cells"]) -> "Cells":
        if len(parts) == 1:
            return parts[0]
        merged, values = _encode(pa.chunked_array([part.values for part in parts]))
        starts = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
        places = [part.codes + start for part, start in zip(parts, starts, strict=True)]
        stored = np.zeros(len(values), bool)
        stored[merged] = np.concatenate([part.stored_as_number for part in parts])
        return cls(merged[np.concatenate(places)], values, stored)

    def text(self, row: int) -> str:
        return str(self.values[self.codes[row]].as_py())

    def equal(self, text: str) -> Mask:
        return np.asarray(self.codes == pc.index(self.values, text).as_py())

    def keep(self, rows: Mask) -> "Cells":
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.values)) > 0
        renumbered = (np.cumsum(used, dtype=np.int32) - 1)[codes]
        return Cells(renumbered, self.values.filter(used), self.stored_as_number[used])


@dataclass
class CellsBuilder:
    """Collects a column batch by batch, so that no file is held as Python objects."""

    texts: list[pa.StringArray] = field(default_factory=list)
    numbers: list[pa.StringArray] = field(default_factory=list)

    def add_array(self, array: pa.Array) -> None:
        self.texts.append(self._spell(array))

    def add_objects(self, objects: Sequence[object]) -> None:
        kinds = set(map(type, objects)) - {type(None)}
        if len(kinds) <= 1:
            self.add_array(_to_array(objects))
            return
        by_kind = ([cell if type(cell) is kind else None for cell in objects] for kind in kinds)
        self.texts.append(pc.coalesce(*(self._spell(_to_array(cells)) for cells in by_kind)))

    def build(self) -> Cells:
        texts, numbers = (pa.chunked_array(c, pa.string()) for c in (self.texts, self.numbers))
        self.texts, self.numbers = [], []
        return Cells.of(texts, numbers)

    def _spell(self, array: pa.Array) -> pa.StringArray:
        texts = spell(array)
        if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
            self.numbers.append(texts)
        return texts


def spell(array: pa.Array) -> pa.StringArray:
    """Whole numbers without `.0`, dates as ISO 8601, and nested values as JSON."""
    if pa.types.is_floating(array.type):
        exact = array.cast(pa.float64())
        is_whole = pc.and_(pc.equal(pc.floor(exact), exact), pc.less(pc.abs(exact), 1e18))
        whole = pc.if_else(is_whole, exact, None).cast(pa.int64()).cast(pa.string())
        return pc.if_else(pc.is_nan(exact), None, pc.coalesce(whole, array.cast(pa.string())))
    if pa.types.is_timestamp(array.type):
        seconds = pc.local_timestamp(array).cast(pa.timestamp("s"), safe=False)
        return pc.replace_substring(seconds.cast(pa.string()), " 00:00:00", "")
    if pa.types.is_time(array.type):
        return pc.utf8_slice_codeunits(array.cast(pa.string()), 0, 8)
    try:
        return array.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        return _as_text(array.to_pylist())


def to_mask(array: pa.BooleanArray) -> Mask:
    return np.array(array.fill_null(False).to_numpy(zero_copy_only=False), dtype=bool)


def matches(texts: pa.StringArray, pattern: str) -> Mask:
    """RE2 does the matching, so the time is linear in the text whatever a cell holds."""
    return to_mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def _encode(texts: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.StringArray]:
    encoded = pc.dictionary_encode(texts).combine_chunks()
    return encoded.indices.to_numpy(), encoded.dictionary


def _tidy(texts: pa.StringArray) -> pa.StringArray:
    """Texts that look the same become the same: a Mac's split accents, no-break spaces."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        odd = pc.match_substring_regex(texts, _UNTIDY)
        if pc.any(odd).as_py():
            odd = pc.and_not(odd, pc.match_substring_regex(texts, _PILE_OF_MARKS))
        plain = [normalize("NFC", t).replace("\xa0", " ") for t in texts.filter(odd).to_pylist()]
        texts = pc.replace_with_mask(texts, odd, pa.array(plain, pa.string()))
    return pc.utf8_trim_whitespace(texts)


def _to_array(objects: Sequence[Any]) -> pa.Array:
    first = next((cell for cell in objects if cell is not None), None)
    if isinstance(first, list | dict) or hasattr(first, "total_seconds"):
        return _as_text(objects)
    try:
        return pa.array(objects)
    except OverflowError:
        return _as_text(objects)


def _as_text(objects: Sequence[object]) -> pa.StringArray:
    def text(cell: object) -> str:
        nested = isinstance(cell, list | dict)
        return json.dumps(cell, ensure_ascii=False, default=str) if nested else str(cell)

    return pa.array([None if cell is None else text(cell) for cell in objects], pa.string())
