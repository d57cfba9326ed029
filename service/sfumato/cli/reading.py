"""Users' tables and documents, read here by the server's own readers, for calls that take JSON."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sfumato.cli.arguments import assignments
from sfumato.cli.exits import UsageError
from sfumato.cli.output import say
from sfumato_models.errors import InputError

if TYPE_CHECKING:
    from sfumato_models.inputs.file import InputFile
    from sfumato_models.inputs.tables import Table


def read_table(paths: Sequence[Path], read: Sequence[str] | None) -> "Table":
    from sfumato.errors import refusing_invalid
    from sfumato_models.dataset import Upload
    from sfumato_models.inputs import tables
    from sfumato_models.inputs.table_options import TableOptions

    given = assignments(read)
    for name in given.keys() - TableOptions.model_fields.keys():
        raise UsageError(f"--read takes {', '.join(TableOptions.model_fields)}, not {name!r}.")
    with refusing_invalid("read"):
        options = TableOptions(**given)
    table = tables.read_table([Upload(file, options) for file in _files(paths)])
    if table.skipped:
        first = table.skipped[0]
        say(f"Lines skipped: {len(table.skipped):,}, such as {first.name} ({first.reason}).")
    return table


def rows_of(table: "Table", types: Mapping[str, str]) -> list[dict[str, Any]]:
    """The columns that `types` names, and the id. How 1.500 or 03/04/25 is meant shows only in
    its whole column, so numbers and dates are settled here."""
    wanted = {**({"id": "text"} if "id" in table else {}), **types}
    columns = {name: _cells(table, name, kind) for name, kind in wanted.items() if name in table}
    if columns.keys().isdisjoint(types):
        table.find(next(iter(types)))  # raises, and lists the columns that there are
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def read_documents(paths: Sequence[Path]) -> list[tuple[str, str | InputError]]:
    """Each file's name with its text, or with why it has none."""
    from sfumato_models.inputs.archives import unpack
    from sfumato_models.inputs.documents import read_document

    def text_of(file: "InputFile") -> str | InputError:
        try:
            return read_document(file)
        except InputError as error:
            return error

    with unpack(_files(paths)) as unpacked:
        return [(file.name, text_of(file)) for file in unpacked.files]


def _files(paths: Sequence[Path]) -> "list[InputFile]":
    """The readers open a file more than once, which a pipe, of size 0, does not allow."""
    from sfumato.client.files import gather

    return [one if one.size else one.from_bytes(one.name, one.read()) for one in gather(paths)]


def _cells(table: "Table", name: str, kind: str) -> list[Any]:
    """A cell that is not of its type stays text, for the model to judge."""
    import numpy as np

    texts = table.texts(name)
    if kind == "number":
        numbers, _ = table.lenient_numbers(name)
        values, unknown = numbers.tolist(), np.isnan(numbers)
    elif kind == "date":
        dates, _ = table.lenient_dates(name)
        values, unknown = np.datetime_as_string(dates).tolist(), np.isnat(dates)
    else:
        return texts
    return [
        text if keep else value for text, value, keep in zip(texts, values, unknown, strict=True)
    ]
