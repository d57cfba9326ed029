"""What every format is read into: the rows of one file, or of one sheet of a workbook."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import LimitError
from sfumato_models.inputs.column_names import name_key
from sfumato_models.inputs.file import InputFile, Skipped
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.inputs.tables.cells import Cells, CellsBuilder, Mask
from sfumato_models.inputs.tables.extra_rows import extra_rows

T = TypeVar("T")

_BYTES_A_CELL = 8
_BATCH_ROWS = 2_048


@dataclass
class Source:
    """Where rows come from, for messages, and what was left out of it."""

    name: str
    file: InputFile
    options: TableOptions
    bytes_before: int = 0
    """What the dataset's earlier files take of the limit."""
    unit: str = "line"
    skipped: list[Skipped] = field(default_factory=list)

    def at(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def skip(self, line: int, reason: str) -> None:
        self.skipped.append(Skipped(self.at(line), reason))

    @property
    def max_bytes(self) -> int:
        """For all tables of a dataset. Unlike images, they are held in memory whole."""
        return min(self.file.rules.max_table_bytes, self.file.rules.max_unpacked_bytes)

    @property
    def max_cells(self) -> int:
        return (self.max_bytes - self.bytes_before) // _BYTES_A_CELL

    def check_bytes(self, unpacked_bytes: int) -> None:
        if self.bytes_before + unpacked_bytes > self.max_bytes:
            raise LimitError(
                f"With {self.name}, the tables unpack to more than the limit of "
                f"{self.max_bytes >> 20:,} MB."
            )

    def check_size(self, rows: int, columns: int) -> None:
        """Empty cells cost a file next to nothing, so its size does not bound the table's."""
        max_columns, max_lines = self.file.rules.max_table_columns, self.file.rules.max_table_lines
        if columns > max_columns:
            raise LimitError(f"{self.name} has more columns than the limit of {max_columns:,}.")
        if rows > max_lines:
            raise LimitError(f"{self.name} has more {self.unit}s than the limit of {max_lines:,}.")
        if rows * columns > self.max_cells:
            raise LimitError(
                f"With {self.name}, the tables have more cells than the limit of "
                f"{self.max_bytes // _BYTES_A_CELL:,}."
            )


@dataclass(frozen=True)
class Sheet:
    source: Source
    columns: dict[str, Cells]
    lines: NDArray[np.int64]
    decimal_hint: str | None = None
    """The decimal mark that the format makes likely."""
    possible_spellings: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each kind of value, those of each column. Filled in when first needed."""

    @property
    def size(self) -> int:
        """In bytes, as the limit counts them."""
        text = sum(cells.values.nbytes for cells in self.columns.values())
        return max(text, len(self.lines) * len(self.columns) * _BYTES_A_CELL)


def make_sheet(
    source: Source,
    header: Sequence[str],
    columns: Sequence[Cells],
    lines: NDArray[np.int64],
    decimal_hint: str | None = None,
) -> Sheet:
    """Leave out rows that are not data, and columns with neither a name nor a value."""
    blank = np.ones(len(lines), bool)
    for cells in columns:
        blank &= cells.equal("")
    columns, lines = _without(blank, columns, lines)
    extra = np.zeros(len(lines), bool)
    for row, reason in extra_rows(header, columns):
        extra[row] = True
        source.skip(lines[row], reason)
    columns, lines = _without(extra, columns, lines)
    named = {
        name: cells
        for name, given, cells in zip(_distinct_names(header), header, columns, strict=True)
        if given or not cells.equal("").all()
    }
    return Sheet(source, named, lines, decimal_hint)


def _without(
    rows: Mask, columns: Sequence[Cells], lines: NDArray[np.int64]
) -> tuple[Sequence[Cells], NDArray[np.int64]]:
    if not rows.any():
        return columns, lines
    return [cells.keep(~rows) for cells in columns], lines[~rows]


def collect(
    source: Source, rows: Iterable[tuple[int, Sequence[object]]], width: int
) -> tuple[list[Cells], NDArray[np.int64]]:
    """Turn numbered rows of one width into columns."""
    builders = [CellsBuilder() for _ in range(width)]
    lines: list[int] = []
    for batch in batches(rows):
        lines += (line for line, _ in batch)
        source.check_size(len(lines), width)
        columns = zip(*(cells for _, cells in batch), strict=True)
        for builder, column in zip(builders, columns, strict=True):
            builder.add_objects(column)
    return [builder.build() for builder in builders], np.array(lines, np.int64)


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, _BATCH_ROWS)):
        yield batch


def _distinct_names(header: Sequence[str]) -> list[str]:
    """Every one of several equal names is numbered, so that none is picked by mistake."""
    names = [" ".join(name.split()) or f"column_{place}" for place, name in enumerate(header, 1)]
    counts = Counter(map(name_key, names))
    taken, numbers = set(counts), Counter[str]()
    for place, name in enumerate(names):
        key = name_key(name)
        if counts[key] > 1:
            while name_key(names[place]) in taken:
                numbers[key] += 1
                names[place] = f"{name} ({numbers[key]})"
            taken.add(name_key(names[place]))
    return names
