"""A few of a dataset's items, in a form that is safe and small enough to show on a page."""

import base64
import io
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING

from PIL import Image
from pydantic import BaseModel, Field

from sfumato_models.dataset import Dataset
from sfumato_models.errors import InputError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.documents import read_document
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.folders import Kind, label_files, pick_files
from sfumato_models.inputs.images import Preprocessing, read_image

if TYPE_CHECKING:
    from sfumato_models.inputs.tables import Table

_THUMBNAIL = Preprocessing(width=224, height=224)
_CHARACTERS_SHOWN = 500


class Item(BaseModel):
    """A photo, a document or a row. Texts are cut after 500 characters."""

    name: str = Field(examples=["orders.csv, line 2"])
    label: str | None = Field(None, description="That of its folder.")
    thumbnail: str | None = Field(None, description="The photo's centre, as a JPEG `data:` URL.")
    text: str | None = None
    table: int | None = Field(None, description="The place of a row's table in the summary.")
    cells: dict[str, str] | None = None
    error: str | None = Field(None, description="Why the file cannot be read.")


def sample_items(dataset: Dataset, kind: str, count: int) -> list[Item]:
    """The first `count` rows of each table, or as many files, taken from each label in turn."""
    if kind == "tables":
        return [
            _row(table, place, row)
            for place, table in enumerate(_tables(dataset))
            for row in range(min(count, len(table)))
        ]
    file_kind: Kind = "images" if kind == "images" else "texts"
    with unpack([upload.file for upload in dataset]) as unpacked:
        files, _ = pick_files(unpacked, file_kind)
        return [_file(file, kind, label) for file, label in islice(_in_turn(files), count)]


def named_items(dataset: Dataset, kind: str, names: Collection[str]) -> list[Item]:
    """A name that several items share is left out, since the wrong one might be shown."""
    if kind == "tables":
        rows = [
            (table, place, row)
            for place, table in enumerate(_tables(dataset))
            for name in names
            for row in table.rows_at(name)
        ]
        items = [_row(*row) for row in rows]
    else:
        with unpack([upload.file for upload in dataset]) as unpacked:
            items = [_file(file, kind) for file in unpacked.files if file.name in names]
    counts = Counter(item.name for item in items)
    return [item for item in items if counts[item.name] == 1]


def _tables(dataset: Dataset) -> "list[Table]":
    from sfumato_models.inputs.tables import read_tables

    return read_tables(dataset)


def _row(table: "Table", place: int, row: int) -> Item:
    cells = {name: _excerpt(table.text(name, row)) for name in table.columns}
    return Item(name=table.where(row), table=place, cells=cells)


def _in_turn(files: Sequence[InputFile]) -> Iterator[tuple[InputFile, str | None]]:
    by_label = defaultdict(list)
    for item in label_files(files)[0]:
        by_label[item.label].append((item.file, item.label))
    if not by_label:
        return ((file, None) for file in files)
    return filter(None, chain.from_iterable(zip_longest(*by_label.values())))


def _file(file: InputFile, kind: str, label: str | None = None) -> Item:
    try:
        if kind == "images":
            return Item(name=file.name, label=label, thumbnail=_thumbnail(file))
        return Item(name=file.name, label=label, text=_excerpt(read_document(file).strip()))
    except InputError as error:
        return Item(name=file.name, label=label, error=str(error))


def _thumbnail(file: InputFile) -> str:
    """Only pixels are passed on, so nothing else that a user's file holds reaches a browser."""
    jpeg = io.BytesIO()
    Image.fromarray(read_image(file, _THUMBNAIL)).save(jpeg, "JPEG", quality=80)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"


def _excerpt(text: str) -> str:
    return text if len(text) <= _CHARACTERS_SHOWN else f"{text[:_CHARACTERS_SHOWN]}…"
