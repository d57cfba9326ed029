"""A table: the rows of all files that have the same columns, in upload order."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name, match_name
from sfumato_models.inputs.file import Skipped
from sfumato_models.inputs.tables.cells import Cells, Mask
from sfumato_models.inputs.tables.sheet import Sheet
from sfumato_models.inputs.tables.values import (
    DATE,
    NUMBER,
    Kind,
    Values,
    describe_cell,
    read_column,
)


class Table:
    """Columns are named in any letter case and spacing. Rows count from 0."""

    def __init__(self, sheets: Sequence[Sheet], skipped: Sequence[Skipped] = ()) -> None:
        self.sheets = sheets
        self._starts = np.cumsum([0, *(len(sheet.lines) for sheet in sheets)])
        self.columns = list(sheets[0].columns)
        self.files = [sheet.source.name for sheet in sheets]
        self.skipped = list(skipped)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __contains__(self, name: str) -> bool:
        return match_name(name, self.columns) is not None

    def find(self, name: str) -> str:
        """The name as the table spells it."""
        return find_name(name, self.columns)

    def where(self, row: int) -> str:
        """A row's file and line, such as `orders.csv, line 12`."""
        sheet, row = self._locate(row)
        return sheet.source.at(sheet.lines[row])

    def rows_at(self, where: str) -> Iterator[int]:
        """The rows of which `where` says this: several if files share a name."""
        line = where.rpartition(" ")[2]
        for sheet, start in zip(self.sheets, self._starts.tolist(), strict=False):
            if line.isdecimal() and sheet.source.at(int(line)) == where:
                yield from (start + np.flatnonzero(sheet.lines == int(line))).tolist()

    def text(self, name: str, row: int) -> str:
        sheet, row = self._locate(row)
        return sheet.columns[find_name(name, sheet.columns)].text(row)

    def texts(self, name: str) -> list[str]:
        """Each cell without the spaces around it; `""` when empty."""
        codes, values = self.categories(name)
        return list(np.array(values, object)[codes])

    def categories(self, name: str) -> tuple[NDArray[np.int32], list[str]]:
        """For each row, the place of its text among the distinct texts, and those texts."""
        cells = self.cells(name)
        return cells.codes.copy(), cells.values.to_pylist()

    def cells(self, name: str) -> Cells:
        return Cells.joined([sheet.columns[own_name] for sheet, own_name in self._parts(name)])

    def numbers(self, name: str) -> NDArray[np.float64]:
        """NaN when empty. A cell that is not a number is an error that names its line."""
        return self._strictly(name, NUMBER)

    def dates(self, name: str) -> NDArray[np.datetime64]:
        """In seconds, NaT when empty. A cell that is not a date is an error that names its line."""
        return self._strictly(name, DATE)

    def lenient_numbers(self, name: str) -> tuple[NDArray[np.float64], Mask]:
        """With a mask of the cells that are not numbers. An ambiguous column is still an error."""
        return self._read(name, NUMBER)

    def lenient_dates(self, name: str) -> tuple[NDArray[np.datetime64], Mask]:
        """With a mask of the cells that are not dates. An ambiguous column is still an error."""
        return self._read(name, DATE)

    def _strictly(self, name: str, kind: Kind) -> Values:
        values, unreadable = self._read(name, kind)
        if not unreadable.any():
            return values
        sheet, row = self._locate(int(unreadable.argmax()))
        cell = describe_cell(sheet, find_name(name, sheet.columns), row)
        given = getattr(sheet.source.options, kind.option)
        under = f" with `{kind.option}` set to {given!r}" if given else ""
        others = f" Nor are {unreadable.sum() - 1:,} more." if unreadable.sum() > 1 else ""
        raise InputError(f"{cell} is not a {kind.noun}{under}.{others}")

    def _read(self, name: str, kind: Kind) -> tuple[Values, Mask]:
        """Each file is judged by itself: an append may come from another program or country."""
        values, unreadable = [], []
        for sheet, own_name in self._parts(name):
            codes = sheet.columns[own_name].codes
            distinct_values, distinct_unreadable = read_column(sheet, own_name, kind)
            values.append(distinct_values[codes])
            unreadable.append(distinct_unreadable[codes])
        return np.concatenate(values), np.concatenate(unreadable)

    def _parts(self, name: str) -> Iterator[tuple[Sheet, str]]:
        return ((sheet, find_name(name, sheet.columns)) for sheet in self.sheets)

    def _locate(self, row: int) -> tuple[Sheet, int]:
        place = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self.sheets[place], int(row - self._starts[place])
