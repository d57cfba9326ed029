"""Corrections among the rows of a table.

A correction changes the answers of the rows that have its inputs, and leaves their other cells.
So no copy keeps the old answer, and a dated row stays on its side of the split.
"""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import Correction, Value, text_key
from sfumato_models.feedback.files import log_corrections
from sfumato_models.inputs.column_names import find_name, list_names
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.inputs.tables import Table
from sfumato_models.inputs.tables.cells import Cells, CellsBuilder
from sfumato_models.inputs.tables.sheet import Sheet, Source
from sfumato_models.training.keys import Indices

logger = logging.getLogger(__name__)

Row = dict[str, Value]

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:T\d\d:\d\d:\d\d)?")


def corrected_table(
    table: Table,
    corrections: Sequence[Correction],
    key_of: Callable[[str], str] = text_key,
    most_copies: int | None = None,
) -> Table:
    """Later corrections win. `key_of` tells which texts are the same.

    Inputs that more than `most_copies` rows share do not identify an example, so such a correction
    is added as one more row.
    """
    if not corrections:
        return table
    # Each version that took feedback may have read other columns.
    for names, run in groupby(_usable(table, corrections), lambda one: set(one.inputs)):
        is_whole = all(name in table for name in names)
        table = _corrected(table, list(run), key_of, most_copies if is_whole else 1)
    return table


def _usable(table: Table, corrections: Sequence[Correction]) -> list[Correction]:
    """Those that have an answer in this table, and all of their inputs or one that is filled."""

    def is_usable(one: Correction) -> bool:
        inputs = _in_columns_of(table, one.inputs)
        says_enough = len(inputs) == len(one.inputs) or set(inputs.values()) - {None, ""}
        return bool(says_enough and _in_columns_of(table, one.answers))

    usable = list(filter(is_usable, corrections))
    if not usable:
        names = list_names([*corrections[-1].inputs, *corrections[-1].answers])
        raise InputError(f"The feedback has the columns {names}, and the dataset lacks some.")
    if left_out := len(corrections) - len(usable):
        logger.info("Feedback: %d examples have other columns, and are left out.", left_out)
    return usable


def _corrected(
    table: Table,
    corrections: Sequence[Correction],
    key_of: Callable[[str], str],
    most_copies: int | None,
) -> Table:
    inputs = [_in_columns_of(table, one.inputs) for one in corrections]
    answers = [_in_columns_of(table, one.answers) for one in corrections]
    groups = _groups(table, inputs, key_of)
    in_table, of_corrections = groups[: len(table)], groups[len(table) :].tolist()
    copies = np.bincount(in_table[in_table >= 0], minlength=max(of_corrections) + 1)
    changes: dict[int, Row] = {}
    added: dict[int, Row] = {}
    for group, given, right in zip(of_corrections, inputs, answers, strict=True):
        if 0 < copies[group] <= (most_copies or len(table)):
            changes.setdefault(group, {}).update(right)
        else:
            added.setdefault(group, dict(given)).update(right)
    log_corrections(len(changes), len(added))
    ends = np.cumsum([len(sheet.lines) for sheet in table.sheets])
    parts = zip(table.sheets, np.split(in_table, ends[:-1]), strict=True)
    sheets = [_changed(sheet, part, changes) for sheet, part in parts]
    if added:
        sheets.append(_sheet_of(table.columns, list(added.values())))
    return Table(sheets, table.skipped)


def _in_columns_of(table: Table, cells: Mapping[str, Value]) -> Row:
    return {table.find(name): value for name, value in cells.items() if name in table}


def _groups(table: Table, inputs: list[Row], key_of: Callable[[str], str]) -> Indices:
    """For the table's rows and then the corrections, a number that equal inputs share.

    It is -1 for the rows that equal no correction, which each column leaves fewer to look at.
    """
    both = Table([*table.sheets, _sheet_of(table.columns, inputs)])
    rows = np.arange(len(both))
    groups = np.zeros(len(both), np.intp)
    for name in inputs[0]:
        values = _comparable(both, name, rows, [given[name] for given in inputs], key_of)
        codes = np.unique(values, return_inverse=True)[1]
        groups = np.unique(groups * len(rows) + codes, return_inverse=True)[1]
        is_shared = np.isin(groups, groups[-len(inputs) :])
        rows, groups = rows[is_shared], groups[is_shared]
    found = np.full(len(both), -1)
    found[rows] = groups
    return found


def _comparable(
    table: Table, name: str, rows: Indices, given: Sequence[Value], key_of: Callable[[str], str]
) -> NDArray[np.generic]:
    """A file may spell a number or a date otherwise than a call does."""
    filled = [value for value in given if value not in (None, "")]
    if all(isinstance(value, float) for value in filled) and any(v != "" for v in given):
        return table.lenient_numbers(name)[0][rows]
    if filled and all(_ISO_DATE.fullmatch(str(value)) for value in filled):
        return table.lenient_dates(name)[0][rows]
    cells = table.cells(name)
    used, places = np.unique(cells.codes[rows], return_inverse=True)
    numbers: dict[str, int] = {}
    keys = map(key_of, cells.values.take(used).to_pylist())
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])[places]


def _changed(sheet: Sheet, groups: Indices, changes: Mapping[int, Row]) -> Sheet:
    columns = dict(sheet.columns)
    touched = np.flatnonzero(np.isin(groups, list(changes)))
    for name in {name for change in changes.values() for name in change}:
        rows = [row for row in touched if name in changes[groups[row]]]
        if rows:
            own_name = find_name(name, columns)
            new = _cells([changes[groups[row]][name] for row in rows])
            both = Cells.joined([columns[own_name], new])
            codes = both.codes[: len(groups)].copy()
            codes[rows] = both.codes[len(groups) :]
            columns[own_name] = replace(both, codes=codes).keep(np.ones(len(codes), bool))
    return replace(sheet, columns=columns, possible_spellings={})


def _sheet_of(names: Sequence[str], rows: Sequence[Row]) -> Sheet:
    source = Source("feedback", InputFile.from_bytes("feedback", b""), TableOptions(), unit="row")
    columns = {name: _cells([row.get(name) for row in rows]) for name in names}
    return Sheet(source, columns, np.arange(1, len(rows) + 1), decimal_hint=".")


def _cells(values: Sequence[Value]) -> Cells:
    builder = CellsBuilder()
    builder.add_objects(values)
    return builder.build()
