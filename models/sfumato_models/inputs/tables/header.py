"""Finds the row that names the columns, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sfumato_models.errors import InputError
from sfumato_models.inputs.tables.sheet import Source

HEAD_ROWS = 200
"""How many rows that are not blank are looked at."""

_FIGURE = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d(-\d\d)?")


class NoHeaderError(InputError):
    """The first row holds data."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def places(self) -> frozenset[int]:
        """Those of the cells that are not empty."""
        return frozenset(place for place, cell in enumerate(self.cells) if cell)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_header(source: Source, head: Sequence[Row]) -> Row:
    """`head` holds the first rows that are not blank. Line 0 stands for no header."""
    line = source.options.header
    if line == 0:
        return Row(0, [""] * usual_width(head))
    header = _guess(source, head) if line is None else _on_line(source, head, line)
    for row in head[: head.index(header)]:
        source.skip(row.line, "above the header")
    return header


def usual_width(rows: Sequence[Row]) -> int:
    """Wide rows weigh more, so that a long title does not outvote a short table."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: counts[width] * min(width, 3))


def _on_line(source: Source, head: Sequence[Row], line: int) -> Row:
    for row in head:
        if row.line == line:
            return row
    raise InputError(
        f"{source.at(line)} cannot be the header: it is empty, or not among the first "
        f"{HEAD_ROWS} rows. Change the upload option `header`."
    )


def _guess(source: Source, head: Sequence[Row]) -> Row:
    width = usual_width(head)
    fullest = max(row.filled for row in head if len(row.cells) == width)
    place = next((i for i in range(len(head)) if not _is_title(head[i:], width, fullest)), 0)
    if not _is_data(head[place], head[place + 1 :]):
        return head[place]
    if (
        place
        and len(head[place - 1].cells) == width
        and head[place - 1].line + 1 == head[place].line
    ):
        return head[place - 1]  # not a title after all, but a header that names few columns
    line = head[place].line
    raise NoHeaderError(
        f"{source.at(line)} looks like data, not like column names. Set the upload option "
        f"`header` to 0 if no line names the columns, or to the line that does."
    )


def _is_title(rows: Sequence[Row], width: int, fullest: int) -> bool:
    """Whether the first of these rows is a title, a comment or a line such as `Plant:;1000`."""
    row, first = rows[0], rows[0].cells[0]
    if first.startswith("#") and len(row.cells) != width:
        return True
    if row.filled >= fullest:
        return len(row.cells) != width and _is_set_apart(rows, width, fullest)
    if row.filled == 1:
        return bool(first) or fullest > 2  # `,price` heads an unnamed index and one column
    if first.endswith(":"):
        return True
    if _heads_most_rows(rows):
        return False
    if row.filled <= fullest / 2:
        return True
    if len(row.cells) == width and not first:
        return False
    return _is_set_apart(rows, width, fullest) or _names_figures(rows[1:], fullest)


def _heads_most_rows(rows: Sequence[Row]) -> bool:
    """Whether it names all that the next row and most others hold. A few may have side notes."""
    named = rows[0].places
    within = [row.places <= named for row in rows[1:]]
    return sum(within) > len(within) / 2 and within[0]


def _is_set_apart(rows: Sequence[Row], width: int, fullest: int) -> bool:
    """Whether a blank line comes between the first row and a full row of names."""
    for place, row in enumerate(rows[1:], 1):
        if len(row.cells) == width and row.filled >= fullest:
            return row.line - rows[0].line > place and not any(map(_FIGURE.fullmatch, row.cells))
    return False


def _names_figures(rows: Sequence[Row], fullest: int) -> bool:
    """Whether the first row is full, and has words above each column of figures."""
    if not rows or rows[0].filled < fullest:
        return False
    over_figures = _over_figures(rows[0], rows[1:])
    return bool(over_figures) and not any(map(_FIGURE.fullmatch, over_figures))


def _over_figures(row: Row, below: Sequence[Row]) -> list[str]:
    same_width = [other.cells for other in below if len(other.cells) == len(row.cells)]
    return [
        cell
        for cell, *column in zip(row.cells, *same_width, strict=True)
        if cell and any(column) and all(_FIGURE.fullmatch(other) for other in column if other)
    ]


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has figures in all those columns in which the rows below have them."""
    over_figures = _over_figures(row, below)
    counted_off = over_figures == [str(place) for place in range(max(2, len(over_figures)))]
    periods = len(over_figures) > 1 and all(map(_YEAR_OR_MONTH.fullmatch, over_figures))
    figures = bool(over_figures) and all(map(_FIGURE.fullmatch, over_figures))
    return figures and not counted_off and not periods
