"""Writes Parquet, with each of the user's columns in the type that loses nothing of it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from sfumato_models.inputs.tables.cells import Cells, matches
from sfumato_models.runtime.cores import map_on_cores

_GROUP_BYTES = 32 << 20
_EXACT_TYPES = (pa.int64(), pa.bool_(), pa.date32())
_ID_LIKE = r"^(?:\+|-?0\d|-?\d{16,}$|\d+[eE]\d+$|\D*$)"
_MAYBE_THOUSANDS = r"-?(?:\d+|[1-9]\d{0,2}\.\d{3})"


class ParquetFile:
    """`encode` may run on many threads, and `write` takes blocks in order."""

    def __init__(self, path: Path, columns: Mapping[str, Cells]) -> None:
        self._path = path
        self._columns = columns
        self._types = list(map_on_cores(_type_of, columns.values()))
        self._writer: pq.ParquetWriter | None = None
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    def encode(self, rows: range, added: Mapping[str, pa.Array]) -> pa.RecordBatch:
        own = {
            name: _or_null(cells.values.take(cells.codes[rows.start : rows.stop])).cast(kind)
            for (name, cells), kind in zip(self._columns.items(), self._types, strict=True)
        }
        return pa.record_batch(own | dict(added))

    def write(self, encoded: pa.RecordBatch) -> None:
        self._waiting.append(encoded)
        self._waiting_bytes += encoded.nbytes
        if self._waiting_bytes >= _GROUP_BYTES:
            self._write_group()

    def close(self) -> None:
        if self._waiting:
            self._write_group()
        if self._writer:
            self._writer.close()

    def _write_group(self) -> None:
        group = pa.Table.from_batches(self._waiting)
        texts = [field.name for field in group.schema if field.type == pa.string()]
        self._writer = self._writer or pq.ParquetWriter(
            self._path, group.schema, use_dictionary=texts
        )
        self._writer.write_table(group)
        self._waiting, self._waiting_bytes = [], 0


def _or_null(texts: pa.StringArray) -> pa.StringArray:
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _type_of(cells: Cells) -> pa.DataType:
    """Text, unless every cell is plainly of one other type. `007` and `1,5` stay text."""
    texts = cells.values.filter(pc.not_equal(cells.values, ""))
    for kind in (*_EXACT_TYPES, pa.float64(), pa.timestamp("s")) if len(texts) else ():
        with suppress(pa.ArrowInvalid):
            texts[:16].cast(kind)  # Arrow takes long over a cast that fails for every value
            typed = texts.cast(kind)
            if kind in _EXACT_TYPES and not typed.cast(pa.string()).equals(texts):
                continue
            if kind == pa.float64() and _is_doubtful_float(texts, cells):
                continue
            return kind
    return pa.string()


def _is_doubtful_float(texts: pa.StringArray, cells: Cells) -> bool:
    """Ids, or a column in which every point, as in `12.500`, may set thousands apart."""
    if pc.any(pc.match_substring_regex(texts, _ID_LIKE)).as_py():
        return True
    return not cells.stored_as_number.any() and all(
        matches(part, _MAYBE_THOUSANDS).all() for part in (texts[:16], texts)
    )
