"""What the server says about a dataset's tables when they are uploaded."""

from functools import partial
from typing import Literal

from sfumato_models.dataset import ColumnSummary, Dataset, TableSummary
from sfumato_models.inputs.tables.cells import Cells, matches
from sfumato_models.inputs.tables.dates import SERIAL
from sfumato_models.inputs.tables.reading import read_tables
from sfumato_models.inputs.tables.table import Table
from sfumato_models.inputs.tables.values import DATE, NUMBER, SAMPLE_SIZE, AmbiguityError, could_be
from sfumato_models.runtime.cores import map_on_cores

ColumnType = Literal["text", "number", "date"]


def summarise_tables(uploads: Dataset) -> list[TableSummary]:
    return [summarise_table(table) for table in read_tables(uploads)]


def summarise_table(table: Table) -> TableSummary:
    return TableSummary(
        files=table.files,
        rows=len(table),
        columns=list(map_on_cores(partial(summarise_column, table), table.columns)),
        skipped=table.skipped,
    )


def summarise_column(table: Table, name: str) -> ColumnSummary:
    cells = table.cells(name)
    empty = int(cells.equal("").sum())
    column_type, ambiguity = _find_type(table, name, cells)
    return ColumnSummary(
        name=name,
        type=column_type,
        empty=empty,
        distinct=len(cells.values) - bool(empty),
        whole=column_type == "number" and _are_whole(cells),
        ambiguity=ambiguity,
    )


def _find_type(table: Table, name: str, cells: Cells) -> tuple[ColumnType, str | None]:
    """An ambiguous column does not stop the upload, since no job may ever need it."""
    column_type: ColumnType = "text"
    try:
        if could_be(cells, DATE) and not _could_be_amounts(cells):
            column_type = "date"
            if not table.lenient_dates(name)[1].any():
                return column_type, None
        if could_be(cells, NUMBER) and not matches(cells.values, r"0\d+").any():
            column_type = "number"
            if not table.lenient_numbers(name)[1].any():
                return column_type, None
    except AmbiguityError as error:
        return column_type, str(error)
    return "text", None


def _are_whole(cells: Cells) -> bool:
    """The first few settle it for most columns of amounts."""
    parts = cells.values[:SAMPLE_SIZE], cells.values[SAMPLE_SIZE:]
    return all(matches(part, r"|[-+]?\d+").all() for part in parts)


def _could_be_amounts(cells: Cells) -> bool:
    """45352 is a date only for a caller who asks for one."""
    return bool(could_be(cells, NUMBER) and matches(cells.values[:SAMPLE_SIZE], SERIAL).any())
