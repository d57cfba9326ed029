"""JSON Lines and Parquet, which name their own columns."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic_core import from_json

from sfumato_models.errors import InputError, UnsupportedFileError
from sfumato_models.inputs.tables.cells import CellsBuilder
from sfumato_models.inputs.tables.sheet import Sheet, Source, batches, make_sheet
from sfumato_models.inputs.tables.utf8 import read_utf8


def read_json(source: Source) -> list[Sheet]:
    """One object a line, or one array of objects. A key that an object lacks is an empty cell."""
    builders: dict[str, CellsBuilder] = {}
    lines: list[int] = []
    for batch in batches(_objects(source)):
        for key in dict.fromkeys(key for _, record in batch for key in record):
            if key not in builders:
                source.check_size(len(lines), len(builders) + 1)
                builders[key] = CellsBuilder([pa.nulls(len(lines), pa.string())])
        lines += (line for line, _ in batch)
        source.check_size(len(lines), len(builders))
        for key, builder in builders.items():
            builder.add_objects([record.get(key) for _, record in batch])
    columns = [builder.build() for builder in builders.values()]
    return [make_sheet(source, list(builders), columns, np.array(lines, np.int64), ".")]


def _objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    data = read_utf8(source)
    items: Iterator[tuple[int, object]]
    if data[:1024].lstrip().startswith(b"["):
        source.unit = "item"
        items = enumerate(_parse(data, source.name), 1)
    else:
        lines = enumerate(io.BytesIO(data), 1)
        items = ((n, _parse(line, source.at(n))) for n, line in lines if line.strip())
    for number, item in items:
        if not isinstance(item, dict):
            raise InputError(f'{source.at(number)} is not an object such as {{"name": "value"}}.')
        yield number, item


def _parse(data: bytes, place: str) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError as error:
        raise InputError(
            f"{place} is not JSON: {error}. Send one object a line, or one array of objects."
        ) from error


def read_parquet(source: Source) -> list[Sheet]:
    source.unit = "row"
    try:
        names, builders, rows = _parquet_columns(source)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UnsupportedFileError(f"{source.name} is cut, damaged or not Parquet.") from error
    columns = [builder.build() for builder in builders]
    return [make_sheet(source, names, columns, np.arange(1, rows + 1), ".")]


def _parquet_columns(source: Source) -> tuple[list[str], list[CellsBuilder], int]:
    data = pa.BufferReader(source.file.read())
    metadata = pq.read_metadata(data)
    source.check_size(metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    source.check_bytes(sum(group.total_byte_size for group in groups))
    # Text is read as a dictionary, so that its full size is known before it is spelled out.
    file = pq.ParquetFile(data, read_dictionary=range(metadata.num_columns))
    names = file.schema_arrow.names
    builders, size, rows = [CellsBuilder() for _ in names], 0, 0
    for batch in file.iter_batches(use_threads=False):
        rows += len(batch)
        for builder, column in zip(builders, batch.columns, strict=True):
            if pa.types.is_dictionary(column.type):
                lengths = pc.binary_length(column.dictionary).take(column.indices)
                size += pc.sum(lengths, min_count=0).as_py()
                source.check_bytes(size)
                column = column.dictionary_decode()
            builder.add_array(column)
    return names, builders, rows
