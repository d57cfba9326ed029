"""The series in a user's table: which columns could hold it, and their values and dates."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sfumato_models.dataset import ColumnSummary, Upload
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.tables import Table, parse_number, read_table
from sfumato_models.inputs.tables.cells import Mask
from sfumato_models.inputs.tables.header import NoHeaderError
from sfumato_models.inputs.tables.summary import summarise_table
from sfumato_models.inputs.tables.values import AmbiguityError
from sfumato_models.series.calendars import Dates, spell
from sfumato_models.series.dates import parse_dates
from sfumato_models.series.limits import MAX_VALUES

_HEAD_BYTES = 4096
_DECIMAL_COMMA = re.compile(rb"[-+]?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?")


class Candidates(NamedTuple):
    numbers: list[str]
    dates: list[str]


def read_series_table(upload: Upload) -> Table:
    """Unlike a dataset, a series often has no header, or only one column."""
    if upload.file.name.lower().endswith(".txt"):  # with one column it would pass for a document
        upload = replace(upload, file=replace(upload.file, name=f"{upload.file.name[:-4]}.csv"))
    if upload.table_options.delimiter is None and _has_only_decimal_commas(upload):
        upload = _with(upload, delimiter=";")
    table = _read_with_header(upload) or read_table([_with(upload, header=0)])
    if len(table) > MAX_VALUES:
        raise LimitError(f"The table has {len(table):,} rows. The limit is {MAX_VALUES:,}.")
    return table


def find_candidates(table: Table) -> Candidates:
    types = {one.name: _likely_type(table, one) for one in summarise_table(table).columns}
    first, *others = types
    if "date" not in types.values() and "number" in map(types.get, others):
        types[first] = "date" if _holds_periods(table, first) else types[first]
    return Candidates(
        numbers=[name for name, kind in types.items() if kind == "number"],
        dates=[name for name, kind in types.items() if kind == "date"],
    )


def series_dates(table: Table, name: str, is_needed: Mask) -> Dates:
    """A series may also have years or quarters, and its even steps tell the day from the month."""
    try:
        return table.dates(name)
    except InputError:
        if (periods := _as_periods(table, name, is_needed)) is None:
            raise  # the table's own message names the line
        return periods


def read_date_column(table: Table, name: str) -> list[str]:
    dates = series_dates(table, name, np.ones(len(table), bool))
    for row in np.flatnonzero(np.isnat(dates))[:1]:
        raise InputError(f"{table.where(int(row))} has no date.")
    return spell(dates)


def _with(upload: Upload, **options: object) -> Upload:
    return replace(upload, table_options=upload.table_options.model_copy(update=options))


def _read_with_header(upload: Upload) -> Table | None:
    try:
        table = read_table([upload])
    except NoHeaderError:
        return None
    is_data = upload.table_options.header is None and all(map(_is_figure, table.columns))
    return None if is_data else table


def _is_figure(text: str) -> bool:
    with suppress(InputError):
        return not np.isnan(parse_number(text, "A name"))
    with suppress(InputError):
        return not np.isnat(parse_dates([text])[0])
    return False


def _has_only_decimal_commas(upload: Upload) -> bool:
    """Whether the file is one column, which the table reader would split at its numbers' commas."""
    lines = [line.strip() for line in upload.file.read(_HEAD_BYTES).splitlines()]
    lines = [line for line in lines[: -1 if upload.file.size > _HEAD_BYTES else None] if line]
    if len(lines) < 2 or not all(map(_DECIMAL_COMMA.fullmatch, lines[1:])):
        return False
    if upload.table_options.decimal == "," or not all(b"," in line for line in lines):
        return True
    if _DECIMAL_COMMA.fullmatch(lines[0]):
        raise AmbiguityError(
            f"In {upload.file.name}, {lines[0].decode()!r} could be one number or two cells. "
            "Put a line of column names above it, or set the option `decimal` to ','."
        )
    return False


def _likely_type(table: Table, column: ColumnSummary) -> str:
    """A few wrong cells must not hide the column: reading it then names the first of them."""
    if column.type == "text":
        for kind, read in (("number", table.lenient_numbers), ("date", table.lenient_dates)):
            if 0 < 2 * read(column.name)[1].sum() < len(table) - column.empty:
                return kind
    return column.type


def _holds_periods(table: Table, name: str) -> bool:
    """Amounts can look like years too, but are not in order."""
    dates = _as_periods(table, name, np.ones(len(table), bool))
    if dates is None:
        return False
    gaps = np.diff(dates).astype(np.int64)
    return bool(np.all(gaps >= 0) or np.all(gaps <= 0))


def _as_periods(table: Table, name: str, is_needed: Mask) -> Dates | None:
    if any(sheet.source.options.date_order for sheet in table.sheets):
        return None
    codes, texts = table.categories(name)
    needed = np.unique(codes[is_needed])
    dates = np.full(len(texts), np.datetime64("NaT", "s"))
    with suppress(InputError):
        dates[needed] = parse_dates([texts[code] for code in needed])
        return dates[codes]
    return None
