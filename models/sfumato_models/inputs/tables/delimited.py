"""CSV, TSV and SAP's lists between pipes.

Arrow splits a regular file. Any other goes row by row, which is slower but knows each line.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from sfumato_models.errors import InputError, UnsupportedFileError
from sfumato_models.inputs.tables.cells import Cells, matches
from sfumato_models.inputs.tables.header import HEAD_ROWS, Row, find_header, usual_width
from sfumato_models.inputs.tables.sheet import Sheet, Source, collect, make_sheet
from sfumato_models.inputs.tables.utf8 import read_utf8
from sfumato_models.runtime.cores import map_on_cores

_DELIMITERS = "\t;|,"  # at a tie, the one that is least likely to be part of a cell
_HEAD_BYTES = 1 << 20
_EXCEL_HINT = re.compile(rb'"?sep=([^\w\n"\x80-\xff])"?[,;\t]*\n', re.IGNORECASE)
_RULE = re.compile(r"[\s|+:]*[-=]{3}[-=\s|+:]*")
_RULE_LINE = re.compile(rb"^[-= ]{3}[-=,;|\t ]*$", re.MULTILINE)
_BINARY = re.compile(rb"%PDF-|[^\n]*[\0-\x08]")
_FRAME = re.compile(rb"^\|.*\| *\n *[|+ :]*-{3}", re.MULTILINE)

csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool = True
    escape: str | None = None
    framed: bool = False
    """Whether rows stand between pipes, among rules and page titles."""

    def split(self, lines: Iterator[str], *, strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )


def read_delimited(source: Source) -> list[Sheet]:
    data, given_delimiter = _read_text(source)
    dialect = _find_delimiter(data, given_delimiter)
    well_quoted = not dialect.framed and _is_well_quoted(data, dialect.delimiter)
    if not well_quoted:
        dialect = _find_quoting(data, dialect)
    head = _head(data, dialect)
    if not head:
        return []
    header = find_header(source, head)
    width = len(header.cells)
    source.check_size(0, width)
    split = _split_at_once(source, data, dialect, header) if well_quoted else None
    rows = iter(()) if split else _even_rows(source, data, dialect, header)
    del data  # it and each column's text are freed as early as can be
    if split:
        texts, lines = split
        columns = list(map_on_cores(Cells.of, (texts.pop(0) for _ in range(width))))
    else:
        columns, lines = collect(source, rows, width)
    decimal_hint = "." if dialect.delimiter == "," else None
    return [make_sheet(source, header.cells, columns, lines, decimal_hint)]


def _read_text(source: Source) -> tuple[bytes, str | None]:
    """The file as UTF-8, and its delimiter if the uploader or a first line `sep=;` names one."""
    data = read_utf8(source)
    if _BINARY.match(data):
        raise UnsupportedFileError(
            f"{source.name} is not a table: it is binary, or text in an encoding that needs "
            "the upload option `encoding`, such as `utf-16-le`."
        )
    data = data.replace(b"\0", b"")  # what fixed-width exports pad with
    if hint := _EXCEL_HINT.match(data):
        return data[hint.end() - 1 :], source.options.delimiter or hint[1].decode()
    return data, source.options.delimiter


def _find_delimiter(data: bytes, given: str | None) -> _Dialect:
    def fit(dialect: _Dialect) -> int:
        head = _head(data, dialect)
        widths = [len(row.cells) for row in head if len(row.cells) > 1]
        if not widths or (len(widths) * 2 < len(head) and len(head[0].cells) == 1):
            return 0
        return len(widths) + widths.count(usual_width(head))

    if given in (None, "|") and _is_framed(data):
        return _Dialect("|", quoted=False, framed=True)
    dialects = [_Dialect(delimiter) for delimiter in given or _DELIMITERS]
    return max(dialects, key=fit)


def _is_framed(data: bytes) -> bool:
    """A frame inside quotes is a table that someone pasted into a cell."""
    frame = _FRAME.search(data, 0, 8192)
    return frame is not None and data.count(b'"', 0, frame.start()) % 2 == 0


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Whether every quote that opens a cell also closes it. Arrow itself never complains."""
    if b'"' not in data:
        return True
    end = rf"\x{ord(delimiter):02x}\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^" {end}][^{end}]*)?)'
    bounds = pa.py_buffer(np.array([0, len(data)], np.int64))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, bounds, pa.py_buffer(data)])
    return bool(matches(whole, rf"{cell}(?:[{end}]{cell})*")[0])


def _find_quoting(data: bytes, dialect: _Dialect) -> _Dialect:
    """Databases escape quotes with a backslash, and SAP writes them as any other character."""
    if dialect.framed:
        return dialect
    if b'\\"' in data and _is_well_quoted(re.sub(rb"\\.", b"_", data), dialect.delimiter):
        return replace(dialect, escape="\\")
    return replace(dialect, quoted=dialect.delimiter not in "\t|" or data.startswith(b'"'))


def _head(data: bytes, dialect: _Dialect) -> list[Row]:
    end = data.find(b"\n", _HEAD_BYTES)
    rows = _rows(data if end < 0 else data[:end], dialect)
    filled = (row for row in rows if not _is_blank(row[1]))
    return [Row(line, [c.strip() for c in cells]) for line, cells, _ in islice(filled, HEAD_ROWS)]


def _rows(data: bytes, dialect: _Dialect) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row's first line number, its cells, and the lines that it was read from."""
    read: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.BytesIO(data):
            read.append(text := line.decode())
            yield text

    number = 1
    for cells in dialect.split(lines()):
        yield number, cells, read
        number += len(read)
        read.clear()


def _is_blank(cells: Sequence[str]) -> bool:
    text = "".join(cells).strip()
    return not text or (text[0] in "-=+:" and len(text) > 4 and bool(_RULE.fullmatch(text)))


def _even_rows(
    source: Source, data: bytes, dialect: _Dialect, header: Row
) -> Iterator[tuple[int, list[str]]]:
    width = len(header.cells)
    named = len(header.cells) if not header.line else _last_filled(header.cells)
    for line, cells, read in _rows(data, dialect):
        if len(read) > 1:
            _check_quotes(source, line, read, dialect)
        if line <= header.line or _is_blank(cells):
            continue
        if dialect.framed and not read[0].startswith("|"):
            source.skip(line, "outside the list's frame")
        elif len(cells) == width:
            yield line, cells
        elif _last_filled(cells) <= width and (
            len(cells) >= named or source.options.ragged == "pad"
        ):
            yield line, (cells + [""] * width)[:width]
        elif source.options.ragged == "skip":
            source.skip(line, f"has {len(cells)} cells, not {width}")
        else:
            raise _ragged(source, line, len(cells), header)


def _last_filled(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _check_quotes(source: Source, line: int, read: list[str], dialect: _Dialect) -> None:
    """A stray quote would swallow the rows after it into one cell."""
    try:
        next(dialect.split(iter(read), strict=True))
    except csv.Error as error:
        raise InputError(
            f"{source.at(line)} has a quote that opens a cell and does not close it. "
            'Close it, and write a quote inside a quoted cell as "".'
        ) from error


def _ragged(source: Source, line: int, count: int, header: Row) -> InputError:
    width = len(header.cells)
    model = f"the header on line {header.line} has" if header.line else "most rows have"
    padding = "`pad` to fill short rows with empty cells, or to " if count < width else ""
    return InputError(
        f"{source.at(line)} has {count} {'cell' if count == 1 else 'cells'}, but {model} {width}. "
        f"Mend the line, or set the upload option `ragged` to {padding}`skip` to leave such rows "
        "out. If the header or the delimiter was mistaken, set `header` or `delimiter`."
    )


def _split_at_once(
    source: Source, data: bytes, dialect: _Dialect, header: Row
) -> tuple[list[pa.ChunkedArray], NDArray[np.int64]] | None:
    """The columns below the header and each row's line; None unless the rows are regular."""
    names = [str(place) for place in range(len(header.cells))]
    line_count = data.count(b"\n", 0, -1) + 1
    # Arrow would take a rule for a row, and fill any number of blank lines with cells.
    if _RULE_LINE.search(data, 0, 8192) or line_count * len(names) > source.max_cells:
        return None
    first_line = next((line for line, *_ in _rows(data, dialect) if line > header.line), None)
    if first_line is None:
        return None
    start = sum(map(len, islice(io.BytesIO(data), first_line - 1)))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data).slice(start)),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=4 << 20),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter, newlines_in_values=True, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        pa.default_memory_pool().release_unused()
        return None
    heights = np.ones(len(table), np.int64)
    if first_line + len(table) <= line_count:
        for column in table.columns:
            heights += pc.count_substring(column, "\n").to_numpy()
    return table.columns, first_line + np.cumsum(heights) - heights
