"""What an uploader can say about a table that leaves something open."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class TableOptions(BaseModel):
    model_config = ConfigDict(frozen=True)

    header: int | None = Field(
        None, ge=0, description="The line that names the columns, from 1; 0 when there is none."
    )
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="How to read a date such as 03/04/25."
    )
    encoding: str | None = Field(None, description="The text encoding, such as `cp1250`.")
