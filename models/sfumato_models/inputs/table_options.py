"""What an uploader can say about a table that leaves something open."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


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
    delimiter: str | None = Field(
        None, description="The character between the cells of a text file, or `tab`."
    )
    ragged: Literal["pad", "skip"] | None = Field(
        None,
        description="For rows that are not as wide as the header: `pad` fills short ones with "
        "empty cells, `skip` leaves them all out and lists them.",
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", "\\t"):
            return "\t"
        if delimiter is not None and (
            len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\\\r\n\0'
        ):
            raise ValueError("The delimiter is one ASCII character, such as ; or |, or `tab`.")
        return delimiter
