"""The rows of one kind of table, read by role, with an account of what became of each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import match_name
from sfumato_models.inputs.tables import Table
from sfumato_models.suppliers.arrays import (
    Codes,
    Labels,
    Mask,
    Numbers,
    fold,
    fold_id,
    group_ids,
    is_last,
)
from sfumato_models.suppliers.options import ROLES, SupplierOptions
from sfumato_models.suppliers.roles import columns_by_role

_PADDED_FIELDS = {"EBELN", "EBELP", "ETENR", "LIFNR", "MATNR"}
_PADDED_ROLES = {"item", "schedule_line"}
_UNSET = ("", "0", "no", "n", "false", "-")
_REAL_DATES = np.datetime64("1900-01-02"), np.datetime64("9000-01-01")
_LARGEST_NUMBER = 1e15
_MOST_CODES, _FEWEST_AMOUNTS = 200, 12
_EXAMPLES = 5


class Sheet:
    """A field is a role or a column name. One that a table lacks is empty in that table's rows."""

    def __init__(self, kind: str, tables: Sequence[Table], options: SupplierOptions) -> None:
        self.kind = kind
        self._tables = tables
        self._roles = [columns_by_role(table.columns, options) for table in tables]
        self._starts = np.cumsum([0, *map(len, tables)])
        self.kept = np.ones(len(self), bool)
        self._set_aside: list[dict[str, Any]] = []
        self._unreadable: dict[str, Mask] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def has(self, field: str) -> bool:
        return any(column for _, column in self._columns(field))

    def rows_with(self, field: str) -> Mask:
        """The rows whose table has the field, and whose cell, once read, was not unreadable."""
        present = np.array([column is not None for _, column in self._columns(field)], bool)
        rows = np.repeat(present, np.diff(self._starts))
        return rows & ~self._unreadable[field] if field in self._unreadable else rows

    def labels(self, field: str) -> Labels:
        """Spellings that differ in case, spacing or SAP's leading zeros are one value."""
        names = {column.upper() for _, column in self._columns(field) if column}
        is_padded = field in _PADDED_ROLES or names & _PADDED_FIELDS
        return self._texts(field).merged(fold_id if is_padded else fold)

    def ids(self, field: str) -> Labels:
        """For keys with millions of values, which are not worth merging within one table."""
        return self._texts(field) if len(self._tables) == 1 else self.labels(field)

    def flags(self, field: str) -> Mask:
        return ~self.labels(field).among(*_UNSET)

    def numbers(self, field: str) -> Numbers:
        return self._read(field, _read_numbers)

    def days(self, field: str) -> Numbers:
        return self._read(field, _read_days)

    def context(self, column: str) -> Labels | Numbers:
        """Amounts as numbers; anything else, codes such as plant 1000 included, as labels."""
        labels = self.labels(column)
        values = labels.values[1:]
        are_codes = len(values) <= _MOST_CODES and (
            all(map(str.isdigit, values)) and len(set(map(len, values))) == 1
        )
        if len(values) < _FEWEST_AMOUNTS or are_codes:
            return labels
        numbers = self.numbers(column)
        if self._unreadable[column].sum() < np.isfinite(numbers).sum() / 9:
            return numbers
        days = self.days(column)
        if self._unreadable.pop(column).sum() < np.isfinite(days).sum():
            raise InputError(
                f"{column} holds dates, so it cannot be `context`. The time from `order_date` "
                "to `due_date` is used already."
            )
        return labels

    def whole_rows(self, rows: Mask) -> Codes:
        """An id for each chosen row, the same for those that are equal in every shared column."""
        ids = np.zeros(rows.sum(), np.int64)
        for column in self._tables[0].columns if len(ids) else ():
            if ids.max() + 1 < len(ids) and all(column in table for table in self._tables):
                ids = group_ids(ids, self.labels(column).codes[rows])
        return ids

    def set_aside(self, rows: Mask, reason: str) -> None:
        """The first reason that applies to a row is the one that the report gives."""
        new = rows & self.kept
        if new.any():
            self._set_aside.append({"reason": reason, "rows": int(new.sum()), **self._first(new)})
            self.kept = self.kept & ~new

    def set_aside_repeats(self, keys: Codes, among: Mask, reason: str) -> None:
        """Keep the last row of each key: a later export knows more than an earlier one."""
        rows = among & self.kept
        rows[rows] = ~is_last(keys[rows])
        self.set_aside(rows, reason)

    def set_aside_copies(self, keys: Codes, among: Mask, reason: str) -> None:
        """Where a key alone does not tell rows apart, a repeat is equal in every column."""
        rows = among & self.kept
        rows[rows] = np.bincount(keys[rows])[keys[rows]] > 1
        rows[rows] = ~is_last(self.whole_rows(rows))
        self.set_aside(rows, reason)

    def where(self, row: int) -> str:
        table = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self._tables[table].where(row - int(self._starts[table]))

    def account(self) -> dict[str, Any]:
        return {
            "table": self.kind,
            "files": [name for table in self._tables for name in table.files],
            "columns": {role: name for roles in self._roles for role, name in roles.items()},
            "rows": len(self),
            "used": int(self.kept.sum()),
            "set_aside": self._set_aside,
            "unreadable_cells": [
                {"field": field, "cells": int(cells.sum()), **self._first(cells)}
                for field, cells in self._unreadable.items()
                if cells.any()
            ],
        }

    def _first(self, rows: Mask) -> dict[str, list[str]]:
        return {"first": [self.where(row) for row in np.flatnonzero(rows)[:_EXAMPLES].tolist()]}

    def _columns(self, field: str) -> Iterator[tuple[Table, str | None]]:
        for table, roles in zip(self._tables, self._roles, strict=True):
            is_role = field in ROLES
            yield table, roles.get(field) if is_role else match_name(field, table.columns)

    def _texts(self, field: str) -> Labels:
        codes, values = np.zeros(len(self), np.int32), [""]
        for (table, column), start in zip(self._columns(field), self._starts, strict=False):
            if column:
                own_codes, own_values = table.categories(column)
                is_empty = own_codes == (own_values.index("") if "" in own_values else -1)
                codes[start : start + len(table)] = np.where(is_empty, 0, own_codes + len(values))
                values += own_values
        return Labels(codes, values)

    def _read(self, field: str, read: Callable[[Table, str], tuple[Numbers, Mask]]) -> Numbers:
        values, unreadable = np.full(len(self), np.nan), np.zeros(len(self), bool)
        for (table, column), start in zip(self._columns(field), self._starts, strict=False):
            if column:
                rows = slice(start, start + len(table))
                values[rows], unreadable[rows] = read(table, column)
        self._unreadable[field] = unreadable
        return values


def _read_numbers(table: Table, column: str) -> tuple[Numbers, Mask]:
    numbers, unreadable = table.lenient_numbers(column)
    absurd = np.abs(numbers) > _LARGEST_NUMBER
    return np.where(absurd, np.nan, numbers), unreadable | absurd


def _read_days(table: Table, column: str) -> tuple[Numbers, Mask]:
    """Systems write 1900-01-01 or 9999-12-31 for "no date"."""
    dates, unreadable = table.lenient_dates(column)
    is_real = (dates >= _REAL_DATES[0]) & (dates < _REAL_DATES[1])
    return np.where(is_real, dates.astype("datetime64[D]").astype(np.int64), np.nan), unreadable
