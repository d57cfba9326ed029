"""Which files are tables. It imports nothing heavy, since every upload passes through it."""

import re
import zipfile
from pathlib import PurePosixPath
from typing import Literal

from sfumato_models.inputs.file import InputFile

TableFormat = Literal["delimited", "workbook", "json", "parquet"]

_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
_TABLE_SUFFIXES = _JSON_SUFFIXES | {".csv", ".tsv", ".tab", ".psv", ".parquet", ".xlsx", ".xls"}
_OPEN_SUFFIXES = {"", ".txt", ".dat", ".data"}
_OLD_OFFICE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_HEAD_BYTES = 4096
_MAX_NAME_BYTES = 40


def is_table(file: InputFile) -> bool:
    """By its suffix or signature; a `.txt`, as SAP writes its lists, by the shape of its lines."""
    suffix = _suffix(file)
    if suffix in _TABLE_SUFFIXES:
        return True
    if table_format(file) in ("workbook", "parquet"):
        return suffix not in (".doc", ".ppt", ".msg")
    return suffix in _OPEN_SUFFIXES and _has_columns(file.read(_HEAD_BYTES))


def table_format(file: InputFile) -> TableFormat:
    """By content first: SAP, for one, saves tab-separated text as `.xls`."""
    head = file.read(64)
    if head.startswith(b"PAR1"):
        return "parquet"
    if head.startswith(_OLD_OFFICE_SIGNATURE) or (
        head.startswith(b"PK\x03\x04") and _is_xlsx(file)
    ):
        return "workbook"
    if _suffix(file) in _JSON_SUFFIXES or _JSON_START.match(head):
        return "json"
    return "delimited"


def _suffix(file: InputFile) -> str:
    return PurePosixPath(file.name).suffix.lower()


def _is_xlsx(file: InputFile) -> bool:
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _has_columns(head: bytes) -> bool:
    """Whether an early line is a row of short names, and nearly all after it are as wide."""
    lines = head.replace(b"\0", b"").splitlines()[: -1 if len(head) == _HEAD_BYTES else None]
    lines = [line for line in lines if line.strip(b" \t-|")]
    if lines and _JSON_START.match(lines[0]):
        return True
    for start, line in enumerate(lines[:8]):
        for delimiter in (b"\t", b";", b"|", b","):
            names = line.strip().split(delimiter)
            if len(names) < 2 or any(_is_prose(name, delimiter) for name in names):
                continue
            as_wide = [row.count(delimiter) >= len(names) - 1 for row in lines[start + 1 :]]
            if len(as_wide) > start and sum(as_wide) >= 0.8 * len(as_wide):
                return True
    return False


def _is_prose(name: bytes, delimiter: bytes) -> bool:
    punctuated = delimiter in b",;" and (name.startswith(b" ") or not name)
    return punctuated or len(name.strip()) > _MAX_NAME_BYTES
