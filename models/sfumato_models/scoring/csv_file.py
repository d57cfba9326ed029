"""Writes CSV that a spreadsheet can open without running any of it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sfumato_models.inputs.tables.cells import Cells

_FORMULA = r"^(?:[\t\r]|[\s\p{Z}\p{Cf}]*[-+=@\x{ff0d}\x{ff0b}\x{ff1d}\x{ff20}])"
_NUMBER = (
    r"^(?:-+|(?:-\p{Sc}? ?(?:\d[\d.,' ]*|[.,]\d+)|\+(?:\d[\d.,]*|[.,]\d+))"
    r"(?:[eE][-+]?\d+)? ?[%\p{Sc}]?)$"
)
# Where the list separator is a semicolon or a tab, a spreadsheet splits lines at those.
_NEEDS_QUOTES = r'[",;\t\r\n]'


class CsvFile:
    """UTF-8 with commas. `encode` may run on many threads, and `write` takes blocks in order."""

    def __init__(self, path: Path, columns: Mapping[str, Cells]) -> None:
        self._columns = columns
        self._stream = path.open("wb")

    def encode(self, rows: range, added: Mapping[str, pa.Array]) -> list[pa.Buffer]:
        span = slice(rows.start, rows.stop)
        own = (cells.values.take(cells.codes[span]) for cells in self._columns.values())
        body = _lines([*map(_as_cells, own), *(_as_cells(_spelled(c)) for c in added.values())])
        if rows.start:
            return [body]
        return [_lines([_as_cells(pa.array([name])) for name in (*self._columns, *added)]), body]

    def write(self, encoded: list[pa.Buffer]) -> None:
        self._stream.writelines(encoded)

    def close(self) -> None:
        self._stream.close()


def _spelled(values: pa.Array) -> pa.StringArray:
    if pa.types.is_list(values.type):
        numbers = pc.binary_join(values.cast(pa.list_(pa.string())), ",")
        return pc.binary_join_element_wise("[", numbers, "]", "").fill_null("")
    return values.cast(pa.string()).fill_null("")


def _as_cells(texts: pa.StringArray) -> pa.StringArray:
    """An apostrophe before what would be a formula, and quotes around what needs them."""
    if _are_plain_numbers(texts):
        return texts
    is_formula = pc.match_substring_regex(texts, _FORMULA)
    if pc.any(is_formula).as_py():
        is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _NUMBER))
        texts = pc.if_else(is_formula, pc.binary_join_element_wise("'", texts, ""), texts)
    needs_quotes = pc.match_substring_regex(texts, _NEEDS_QUOTES)
    if not pc.any(needs_quotes).as_py():
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, texts)


def _are_plain_numbers(texts: pa.StringArray) -> bool:
    """Only digits, points and leading minuses. Bytes tell that far faster than a pattern does."""
    offsets, data = _parts(texts)
    characters = np.frombuffer(data, np.uint8)
    if not len(characters):
        return True
    if characters.min() < ord("-") or characters.max() > ord("9") or ord("/") in characters:
        return False
    starts = offsets[:-1][offsets[:-1] < offsets[1:]] - offsets[0]
    is_minus = characters == ord("-")
    return bool(np.count_nonzero(is_minus) == np.count_nonzero(is_minus[starts]))


def _lines(columns: list[pa.StringArray]) -> pa.Buffer:
    last = pc.binary_join_element_wise(columns[-1], "\r\n", "")
    return _parts(pc.binary_join_element_wise(*columns[:-1], last, ","))[1]


def _parts(texts: pa.StringArray) -> tuple[np.ndarray, pa.Buffer]:
    """Where each text begins, and all their bytes."""
    _, offsets, data = texts.buffers()
    offsets = np.frombuffer(offsets, np.int32)[texts.offset :][: len(texts) + 1]
    return offsets, data[offsets[0] : offsets[-1]]
