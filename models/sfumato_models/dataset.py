"""What a user uploaded under one dataset name, and what was found in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from sfumato_models.inputs.file import InputFile, Skipped
from sfumato_models.inputs.table_options import TableOptions


@dataclass(frozen=True, slots=True)
class Upload:
    """An archive, a table or a loose file. Appends may each have their own table options."""

    file: InputFile
    table_options: TableOptions = field(default_factory=TableOptions)


Dataset = Sequence[Upload]

LISTED_SKIPS = 100


class ColumnSummary(BaseModel):
    name: str
    type: Literal["text", "number", "date"]
    empty: int = Field(description="Rows with no value.")
    distinct: int
    whole: bool = Field(False, description="It holds only numbers written as integers.")
    ambiguity: str | None = Field(
        None, description="Why a job could not read this column, and the option that settles it."
    )


class TableSummary(BaseModel):
    """Files with the same columns count as one table."""

    files: list[str]
    rows: int
    columns: list[ColumnSummary]
    skipped: list[Skipped] = Field([], exclude=True)
    """Lines that are not data. There may be very many, so only the dataset's summary lists some."""


class DatasetSummary(BaseModel):
    kind: Literal["images", "texts", "tables"]
    rows: int = Field(description="Images, documents or table rows.")
    columns: list[str] = Field([], description="The column names of all tables.")
    tables: list[TableSummary] = []
    classes: dict[str, int] = Field({}, description="Files in each label folder.")
    splits: dict[str, int] = Field({}, description="Files in the dataset's own split folders.")
    skipped: list[Skipped] = Field([], description="The first 100 things left out, and why.")
    skipped_count: int = 0
