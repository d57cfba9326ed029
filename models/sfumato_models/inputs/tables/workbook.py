"""Excel workbooks. Each visible sheet is read as a file of its own would be."""

import io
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


def read_workbook(source: Source) -> list[Sheet]:
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(source.file.read())) as workbook:
            names = _sheet_names(source, workbook)
            return [
                sheet
                for name in names
                for sheet in _read_sheet(
                    _sheet_source(source, name, len(names)), workbook.get_sheet_by_name(name)
                )
            ]
    except CalamineError as error:
        raise UnsupportedFileError(
            f"{source.name} is damaged, needs a password, or is not an Excel workbook."
        ) from error


def _sheet_names(source: Source, workbook: CalamineWorkbook) -> list[str]:
    if source.options.sheet is not None:
        return [find_name(source.options.sheet, workbook.sheet_names, "sheet")]
    names = []
    for sheet in workbook.sheets_metadata:
        if sheet.visible != SheetVisibleEnum.Visible:
            source.skipped.append(Skipped(f"{source.name}, sheet {sheet.name}", "a hidden sheet"))
        elif sheet.typ == SheetTypeEnum.WorkSheet:
            names.append(sheet.name)
    return names


def _sheet_source(source: Source, name: str, sheet_count: int) -> Source:
    full_name = source.name if sheet_count == 1 else f"{source.name}, sheet {name}"
    return replace(source, name=full_name, unit="row")


def _read_sheet(source: Source, sheet: CalamineSheet) -> list[Sheet]:
    first_rows = list(islice(_rows(sheet), HEAD_ROWS))
    if not first_rows:
        return []
    width = len(first_rows[0][1])
    columns, lines = collect(source, first_rows, width)
    head = [Row(int(line), [c.text(row) for c in columns]) for row, line in enumerate(lines)]
    header = find_header(source, head)
    body = (row for row in _rows(sheet) if row[0] > header.line)
    return [make_sheet(source, header.cells, *collect(source, body, width))]


def _rows(sheet: CalamineSheet) -> Iterator[tuple[int, Sequence[object]]]:
    if sheet.start is None:
        return
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if any(cell is not None and str(cell).strip() for cell in cells):
            yield number, [cell.value if type(cell) is CellError else cell for cell in cells]
