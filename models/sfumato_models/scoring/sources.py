"""Pairs a dataset with a model: the user's own columns, and a way to score a block of rows."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.column_names import find_name, list_names, match_name
from sfumato_models.inputs.documents import read_document
from sfumato_models.inputs.file import InputFile, is_hidden
from sfumato_models.inputs.tables import Table, read_table
from sfumato_models.inputs.tables.cells import Cells
from sfumato_models.scoring.answers import Answering, answering
from sfumato_models.scoring.task import ScoringOptions
from sfumato_models.tables.model import TableModel
from sfumato_models.task import Model
from sfumato_models.text.network import MAX_CHARACTERS
from sfumato_models.tickets.model import TicketModel

logger = logging.getLogger(__name__)

_TABLE_ROWS_AT_ONCE = 8_192
_LEAST_ITEMS_AT_ONCE = 16
_DATASET_KINDS = {"images": ["images"], "texts": ["texts", "tables"], "tickets": ["tables"]}


class Block(NamedTuple):
    answers: list[tuple[str, pa.Array]]
    """Null in the rows that have an error."""
    errors: Sequence[str | None]


@dataclass(frozen=True)
class Source:
    row_count: int
    columns: dict[str, Cells]
    score: Callable[[range], Block]
    block_size: int


def check_fit(model: Model, summary: DatasetSummary, options: ScoringOptions) -> str | None:
    """Refuse a dataset that the model could not read. Returns a text model's column, if any."""
    takes = "rows" if isinstance(model, TableModel) else answering(model, 1).takes
    if summary.kind not in (kinds := _DATASET_KINDS.get(takes, ["tables"])):
        raise InputError(
            f"The model scores {' or '.join(kinds)}, but the dataset holds {summary.kind}."
        )
    if options.text and takes != "texts":
        raise InputError("The option `text` is for text models. Others know their columns.")
    if takes == "texts":
        return _text_column(summary.columns, options) if summary.kind == "tables" else None
    if isinstance(model, TableModel | TicketModel):
        for field in model.input_fields():
            find_name(field.name, summary.columns)
    return None


@contextmanager
def open_source(dataset: Dataset, model: Model, options: ScoringOptions) -> Iterator[Source]:
    if isinstance(model, TableModel):
        yield _rows(_read(dataset), model, options)
        return
    how = answering(model, options.top_k)
    block_size = max(how.batch_size, _LEAST_ITEMS_AT_ONCE)
    if how.takes == "tickets" or options.text:
        table = _read(dataset)
        score = partial(_score_items, how, _row_reader(table, model, options))
        yield Source(len(table), _kept(table, options), score, block_size)
        return
    with unpack([upload.file for upload in dataset]) as unpacked:
        files = [file for file in unpacked.files if not is_hidden(file.name)]
        names = pa.array([file.name for file in files], pa.string())
        cells = Cells(np.arange(len(files), dtype=np.int32), names, np.zeros(len(files), bool))
        read = files.__getitem__ if how.takes == "images" else lambda row: _document(files[row])
        yield Source(len(files), {"file": cells}, partial(_score_items, how, read), block_size)


def _read(dataset: Dataset) -> Table:
    table = read_table(dataset)
    if table.skipped:
        first = table.skipped[0]
        logger.info(
            "Lines that are not data, and not in the result: %d. The first is %s (%s).",
            *(len(table.skipped), first.name, first.reason),
        )
    return table


def _kept(table: Table, options: ScoringOptions) -> dict[str, Cells]:
    names = table.columns if options.keep is None else map(table.find, options.keep)
    return {name: table.cells(name) for name in names}


def _rows(table: Table, model: TableModel, options: ScoringOptions) -> Source:
    features, errors = model.preparation.of_table(table)

    def score(rows: range) -> Block:
        block = np.ascontiguousarray(features[rows.start : rows.stop])
        results = model.results(block, lambda name, row: table.text(name, rows[row]))
        messages = [*map(errors.get, rows)]
        failed = np.array(messages, bool) if any(messages) else None
        answers = [(name, pa.array(values, mask=failed)) for name, values in results.items()]
        texts = [(name, _never_null_type(values)) for name, values in answers]
        return Block(texts, messages)

    return Source(len(table), _kept(table, options), score, _TABLE_ROWS_AT_ONCE)


def _never_null_type(values: pa.Array) -> pa.Array:
    """Arrow cannot tell that a block of nothing but failed rows would have held text."""
    return values.cast(pa.string()) if pa.types.is_null(values.type) else values


def _text_column(columns: Collection[str], options: ScoringOptions) -> str:
    if name := match_name(options.text or "text", columns):
        return name
    if len(columns) == 1:
        return next(iter(columns))
    raise InputError(f"Set the option `text` to the column to score: {list_names(columns)}.")


def _row_reader(table: Table, model: Model, options: ScoringOptions) -> Callable[[int], Any]:
    if options.text:
        texts = table.cells(options.text)
        return lambda row: _checked(texts.text(row))
    assert isinstance(model, TicketModel)
    inputs = {name: table.cells(name) for name in model.inputs}

    def ticket(row: int) -> dict[str, str]:
        fields = {name: cells.text(row) for name, cells in inputs.items()}
        model.text_of(fields)
        return fields

    return ticket


def _document(file: InputFile) -> str:
    if file.size > 4 * MAX_CHARACTERS:
        raise LimitError(f"The text has more than the limit of {MAX_CHARACTERS:,} characters.")
    return _checked(read_document(file))


def _checked(text: str) -> str:
    if not text.strip():
        raise InputError("There is no text.")
    return text


def _run(how: Answering, items: Sequence[Any]) -> list[Any]:
    """An item that the model refuses fails only its own row."""
    try:
        return list(how.run(items))
    except InputError as error:
        return [error] if len(items) == 1 else [_run(how, [item])[0] for item in items]


def _score_items(how: Answering, read: Callable[[int], Any], rows: range) -> Block:
    outcomes: dict[int, Any] = {}
    items = {}
    for row in rows:
        try:
            items[row] = read(row)
        except InputError as error:
            outcomes[row] = error
    readable = list(items)
    for start in range(0, len(readable), how.batch_size):
        batch = readable[start : start + how.batch_size]
        outcomes.update(zip(batch, _run(how, [items[row] for row in batch]), strict=True))

    errors = {row: str(one) for row, one in outcomes.items() if isinstance(one, InputError)}
    cells = [[] if row in errors else how.cells(outcomes[row]) for row in rows]
    answers = [
        (name, pa.array(column, kind)) for (name, kind), *column in zip_longest(how.columns, *cells)
    ]
    return Block(answers, [*map(errors.get, rows)])
