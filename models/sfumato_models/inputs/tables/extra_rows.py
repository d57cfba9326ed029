"""Rows that dress a table up for people and are not its data."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from sfumato_models.inputs.tables.cells import Cells

_FIGURE = re.compile(r"\W{0,3}\d[\d.,:/'\sT-]*\W{0,3}")
_NO_VALUE = re.compile(r"|n/?a|#.*|nan|null|none|\?|-", re.IGNORECASE)
_TOTAL = re.compile(
    r"(grand |overall )?(totals?|sum)|summe|gesamt(summe|ergebnis)?|ergebnis|totale?( g\w+)?|\*+",
    re.IGNORECASE,
)
_ROWS_COMPARED = 20


def extra_rows(header: Sequence[str], columns: Sequence[Cells]) -> Iterator[tuple[int, str]]:
    """Each such row, with the reason. Blank rows must be gone already."""
    count = len(columns[0].codes) if len(columns) > 1 else 0
    if not count:
        return
    repeats = np.ones(count, bool)
    for name, cells in zip(header, columns, strict=True):
        repeats &= cells.equal(name)
    yield from ((int(row), "repeats the header") for row in np.flatnonzero(repeats))
    if count > 3 and not repeats[0] and _is_units(columns):
        yield 0, "holds units or further names, above columns of figures"
    if count > 2 and _is_total(columns):
        yield count - 1, "holds totals"


def _is_units(columns: Sequence[Cells]) -> bool:
    """Whether the first row has only words above figures: twice, or with nothing beside them."""
    words_above_figures, beside = 0, 0
    for cells in columns:
        first, *below = (cells.text(row) for row in range(min(len(cells.codes), _ROWS_COMPARED)))
        if _NO_VALUE.fullmatch(first):
            continue
        if not any(below) or not all(_FIGURE.fullmatch(text) for text in below if text):
            beside += 1
        elif _could_be_unit(first, cells):
            words_above_figures += 1
        else:
            return False
    return words_above_figures > bool(beside)


def _could_be_unit(text: str, cells: Cells) -> bool:
    """`m2` could. A word that recurs, such as `open`, stands in for a figure."""
    has_digits = any(map(str.isdigit, text.rstrip("23²³") or text))
    return not has_digits and bool(cells.equal(text).sum() == 1)


def _is_total(columns: Sequence[Cells]) -> bool:
    """Whether the last row is a word such as Total, seen nowhere else, and then only figures."""
    label, *figures = (cells for cells in columns if cells.text(-1))
    return (
        bool(figures and _TOTAL.fullmatch(label.text(-1).removesuffix(":")))
        and label.equal(label.text(-1)).sum() == 1
        and all(_FIGURE.fullmatch(cells.text(-1)) for cells in figures)
    )
