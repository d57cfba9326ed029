"""From a dataset's uploads to its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import pyarrow as pa

from sfumato_models.dataset import Dataset
from sfumato_models.errors import InputError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.column_names import list_names, name_key
from sfumato_models.inputs.file import Skipped
from sfumato_models.inputs.table_files import TableFormat, is_table, table_format
from sfumato_models.inputs.tables.delimited import read_delimited
from sfumato_models.inputs.tables.records import read_json, read_parquet
from sfumato_models.inputs.tables.sheet import Sheet, Source
from sfumato_models.inputs.tables.table import Table
from sfumato_models.inputs.tables.workbook import read_workbook

_READERS: dict[TableFormat, Callable[[Source], list[Sheet]]] = {
    "delimited": read_delimited,
    "workbook": read_workbook,
    "json": read_json,
    "parquet": read_parquet,
}


def read_tables(dataset: Dataset) -> list[Table]:
    """Files with the same columns, in any order or letter case, are one table."""
    sheets: dict[frozenset[str], list[Sheet]] = defaultdict(list)
    skipped: dict[frozenset[str], list[Skipped]] = defaultdict(list)
    for source, found in _read_files(dataset):
        keys = [frozenset(map(name_key, sheet.columns)) for sheet in found]
        skipped[keys[0]] += source.skipped
        for key, sheet in zip(keys, found, strict=True):
            sheets[key].append(sheet)
    pa.default_memory_pool().release_unused()  # or a server keeps the parser's peak
    return [Table(sheets[key], skipped[key]) for key in sheets]


def read_table(dataset: Dataset) -> Table:
    """The dataset's one table, which has at least one row."""
    tables = read_tables(dataset)
    if not tables:
        raise InputError("The dataset holds no table: CSV, TSV, XLSX, JSON Lines or Parquet.")
    if len(tables) > 1:
        raise InputError(f"This takes one table, but {_difference(tables[0], tables[1])}")
    if not len(tables[0]):
        raise InputError(f"{tables[0].files[0]} has a header but no rows.")
    return tables[0]


def _read_files(dataset: Dataset) -> Iterator[tuple[Source, list[Sheet]]]:
    size = 0
    for upload in dataset:
        with unpack([upload.file]) as unpacked:
            for file in filter(is_table, unpacked.files):
                source = Source(file.name, file, upload.table_options, size)
                source.check_bytes(file.size)
                sheets = [sheet for sheet in _READERS[table_format(file)](source) if sheet.columns]
                if not sheets:
                    raise InputError(f"{file.name} is empty.")
                size += max(file.size, sum(sheet.size for sheet in sheets))
                yield source, sheets


def _difference(first: Table, second: Table) -> str:
    differences = [
        f"only {one.files[0]} has {list_names(own)}"
        for one, other in ((first, second), (second, first))
        if (own := [name for name in one.columns if name not in other])
    ]
    sheets = ", sheet " in first.files[0] + second.files[0]
    advice = (
        "Choose one with the upload option `sheet`." if sheets else "Give them the same columns."
    )
    return f"the dataset's files differ: {'; '.join(differences)}. {advice}"
