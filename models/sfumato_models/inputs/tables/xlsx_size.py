"""Refuses a small workbook that would fill the memory when opened."""

import re
import zipfile
import zlib
from typing import IO

from sfumato_models.errors import LimitError, UnsupportedFileError
from sfumato_models.inputs.archives import USUAL_ZIP_METHODS
from sfumato_models.inputs.tables.sheet import Source

_BYTES_A_CELL = 32  # Calamine's, for each cell between A1 and the farthest value
_FILLED_CELL = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,3})(\d{1,10})["'][^<>]{0,200}+(?<!/)>""")
_BLOCK_BYTES = 1 << 20


def check_xlsx_size(source: Source) -> None:
    if source.file.read(2) != b"PK":
        return  # the older format has few rows and columns, and no compression
    try:
        with source.file.open() as stream, zipfile.ZipFile(stream) as archive:
            source.check_bytes(sum(member.file_size for member in archive.infolist()))
            cells = 0
            for member in archive.infolist():
                if member.compress_type not in USUAL_ZIP_METHODS:
                    raise UnsupportedFileError(f"{source.name} is not compressed as Excel does it.")
                with archive.open(member) as content:
                    cells += _spanned_cells(content)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise UnsupportedFileError(f"{source.name} is cut or damaged.") from error
    limit = source.max_bytes // _BYTES_A_CELL
    if cells > limit:
        raise LimitError(
            f"The sheets of {source.name} span more cells than the limit of {limit:,}. Delete "
            "any stray value far from the table, or save it as CSV."
        )


def _spanned_cells(content: IO[bytes]) -> int:
    height, width, overlap = 0, 0, b""
    while block := content.read(_BLOCK_BYTES):
        if found := _FILLED_CELL.findall(overlap + block):
            columns, rows = map(set, zip(*found, strict=True))
            width = max(width, *map(_column_number, columns))
            height = max(height, *map(int, rows))
        overlap = block[-256:]
    return height * width


def _column_number(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters.upper())))
