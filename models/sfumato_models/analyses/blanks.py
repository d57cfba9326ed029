"""A table with some of its cells emptied."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from sfumato_models.inputs.column_names import find_name
from sfumato_models.inputs.tables import Table
from sfumato_models.inputs.tables.cells import Cells, Mask
from sfumato_models.tables.spelling import category_key


def without_markers(table: Table, markers: Mapping[str, str]) -> Table:
    """Empties the cells that hold their column's marker for no value, such as `99999`."""
    for name, marker in markers.items():
        codes, texts = table.categories(name)
        key = category_key(marker)
        table = emptied(table, name, np.array([category_key(text) == key for text in texts])[codes])
    return table


def emptied(table: Table, name: str, rows: Mask) -> Table:
    ends = np.cumsum([len(sheet.lines) for sheet in table.sheets])
    sheets = []
    for sheet, own_rows in zip(table.sheets, np.split(rows, ends[:-1]), strict=True):
        own_name = find_name(name, sheet.columns)
        columns = sheet.columns | {own_name: _emptied(sheet.columns[own_name], own_rows)}
        sheets.append(replace(sheet, columns=columns, possible_spellings={}))
    return Table(sheets, table.skipped)


def _emptied(cells: Cells, rows: Mask) -> Cells:
    longer = Cells.joined([cells, Cells.of(pa.chunked_array([[""]]))])
    longer.codes[:-1][rows] = longer.codes[-1]
    return longer.keep(np.arange(len(longer.codes)) < len(rows))
