"""Excel workbooks. Each visible sheet is read as a file of its own would be."""

import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sfumato_models.errors import UnsupportedFileError
from sfumato_models.inputs.column_names import find_name
from sfumato_models.inputs.file import Skipped
from sfumato_models.inputs.tables.header import HEAD_ROWS, Row, find_header
from sfumato_models.inputs.tables.sheet import Sheet, Source, collect, make_sheet
from sfumato_models.inputs.tables.xlsx_size import check_xlsx_size


def read_workbook(source: Source) -> list[Sheet]:
    check_xlsx_size(source)
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(source.file.read())) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=True)
                for name in _wanted_names(source, workbook)
            }
    except CalamineError as error:
        raise UnsupportedFileError(
            f"{source.name} is damaged, needs a password, or is not an Excel workbook."
        ) from error
    sheets = {name: sheet for name, sheet in sheets.items() if any(_rows(sheet))}
    tables = {name: sheet for name, sheet in sheets.items() if sheet.width > 1} or sheets
    for name in sheets:
        if name not in tables:
            _skip_sheet(source, name, "one column of notes beside a table")
    return [
        _read_sheet(replace(source, name=_title(source, name, len(tables)), unit="row"), sheet)
        for name, sheet in tables.items()
    ]


def _wanted_names(source: Source, workbook: CalamineWorkbook) -> Iterator[str]:
    if source.options.sheet is not None:
        yield find_name(source.options.sheet, workbook.sheet_names, "sheet")
        return
    for sheet in workbook.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible:
            _skip_sheet(source, sheet.name, "hidden")
        elif sheet.typ == SheetTypeEnum.WorkSheet:
            yield sheet.name


def _skip_sheet(source: Source, name: str, reason: str) -> None:
    advice = "the upload option `sheet` reads it"
    source.skipped.append(Skipped(f"{source.name}, sheet {name}", f"{reason}; {advice}"))


def _title(source: Source, name: str, sheet_count: int) -> str:
    return source.name if sheet_count == 1 else f"{source.name}, sheet {name}"


def _read_sheet(source: Source, sheet: CalamineSheet) -> Sheet:
    source.check_size(0, sheet.width)
    columns, lines = collect(source, islice(_rows(sheet), HEAD_ROWS), sheet.width)
    head = [Row(int(line), [c.text(row) for c in columns]) for row, line in enumerate(lines)]
    header = find_header(source, head)
    body = _spread_merged(sheet, (row for row in _rows(sheet) if row[0] > header.line))
    return make_sheet(source, header.cells, *collect(source, body, sheet.width))


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, list[object]]]:
    """The rows that are not blank, numbered as Excel shows them."""
    if sheet.start is None:
        return
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield number, [cell.value if type(cell) is CellError else cell for cell in cells]


def _spread_merged(
    sheet: CalamineSheet, rows: Iterator[tuple[int, list[object]]]
) -> Iterator[tuple[int, Sequence[object]]]:
    """A cell that is merged downwards is stored once, and holds for each of its rows."""
    first_column = sheet.start[1] if sheet.start else 0
    starting: dict[int, dict[int, int]] = defaultdict(dict)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        if 0 <= left - first_column < sheet.width:
            starting[top + 1][left - first_column] = bottom + 1
    running: dict[int, tuple[int, object]] = {}
    for number, cells in rows:
        running |= {place: (end, cells[place]) for place, end in starting.pop(number, {}).items()}
        for place, (end, value) in running.items():
            if number <= end:
                cells[place] = value
        yield number, cells
