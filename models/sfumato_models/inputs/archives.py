"""The one archive reader: zip and tar, known by their content."""

import io
import lzma
import shutil
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Self

from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.inputs.file import InputFile, Skipped
from sfumato_models.inputs.spool import Spool
from sfumato_models.inputs.text import decode_text

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSED_TAR_SIGNATURES = (b"\x1f\x8b", b"BZh91AY", b"\xfd7zXZ")
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar")
_OFFICE_MARKERS = {"[Content_Types].xml", "mimetype"}
_LITTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}
_UTF8_NAME_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
)


@dataclass
class Unpacked:
    """Files in upload order, then archive order. They can be read until this is closed."""

    files: list[InputFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    size: int = 0
    resources: ExitStack = field(default_factory=ExitStack)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resources.close()


def is_archive(file: InputFile) -> bool:
    head = file.read(262)
    return head.startswith(_ZIP_SIGNATURES + _COMPRESSED_TAR_SIGNATURES) or head[257:] == b"ustar"


def unpack(uploads: Sequence[InputFile]) -> Unpacked:
    """Replace each archive by its members. Limits are checked on headers, before any content."""
    unpacked = Unpacked()
    try:
        for upload in uploads:
            if not is_archive(upload):
                _add(unpacked, upload)
                continue
            with _naming_damage(upload.name):
                is_zip = upload.read(4) in _ZIP_SIGNATURES
                (_add_zip if is_zip else _add_tar)(unpacked, upload)
    except BaseException:
        unpacked.resources.close()
        raise
    return unpacked


def _add_zip(unpacked: Unpacked, upload: InputFile) -> None:
    stream = unpacked.resources.enter_context(upload.open())
    archive = unpacked.resources.enter_context(zipfile.ZipFile(stream))
    if _OFFICE_MARKERS.intersection(archive.namelist()):  # a workbook is a zip, yet one file
        _add(unpacked, upload)
        return
    members = [member for member in archive.infolist() if not member.is_dir()]
    for member, name in zip(members, _zip_names(members, upload), strict=True):
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise InputError(f"{upload.name} needs a password. Send an archive without one.")
        opener = partial(_open_zip_member, archive, member, name)
        _add_member(unpacked, InputFile(_tidy(name), member.file_size, opener, upload.rules))


def _zip_names(members: Sequence[zipfile.ZipInfo], upload: InputFile) -> list[str]:
    """Python takes unflagged names for CP437. Decoding them together gives more to go on."""
    unflagged = [
        member
        for member in members
        if not member.flag_bits & _UTF8_NAME_FLAG
        and not member.filename.isascii()
        and member.filename == member.orig_filename
    ]
    raw = b"\n".join(member.filename.encode("cp437").replace(b"\n", b" ") for member in unflagged)
    text = decode_text(raw, f"A file name in {upload.name}", upload.rules.encodings)
    decoded = dict(zip(unflagged, text.split("\n"), strict=False))
    return [decoded.get(member, member.filename) for member in members]


@contextmanager
def _open_zip_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str
) -> Iterator[IO[bytes]]:
    with _naming_damage(name), archive.open(member) as stream:
        yield stream


def _add_tar(unpacked: Unpacked, upload: InputFile) -> None:
    # A compressed tar can only be read from its start, so members are copied out in one pass.
    spool = unpacked.resources.enter_context(closing(Spool()))
    with upload.open() as stream, tarfile.open(fileobj=stream, encoding="utf-8") as archive:
        for member in archive:
            if member.isdir():
                continue
            raw_name = member.name.encode(errors="surrogateescape")
            name = member.name
            if not name.isascii():
                name = decode_text(
                    raw_name, f"A file name in {upload.name}", upload.rules.encodings
                )
            if not member.isfile():
                unpacked.skipped.append(Skipped(name, "a link, not a file"))
                continue
            opener = partial(spool.open, spool.size, member.size)
            _add_member(unpacked, InputFile(_tidy(name), member.size, opener, upload.rules))
            shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), spool)


def _add_member(unpacked: Unpacked, member: InputFile) -> None:
    parts = member.name.lower().split("/")
    if _LITTER.intersection(parts) or parts[-1].startswith("._"):
        _count(unpacked, member)
        unpacked.skipped.append(Skipped(member.name, "left by the operating system"))
    elif parts[-1].endswith(_ARCHIVE_SUFFIXES):
        raise InputError(f"{member.name} is an archive inside an archive. Unpack it first.")
    else:
        _add(unpacked, member)


def _add(unpacked: Unpacked, file: InputFile) -> None:
    if len(unpacked.files) >= file.rules.max_files:
        raise LimitError(f"There are more files than the limit of {file.rules.max_files:,}.")
    _count(unpacked, file)
    unpacked.files.append(file)


def _count(unpacked: Unpacked, file: InputFile) -> None:
    unpacked.size += file.size
    if unpacked.size > file.rules.max_unpacked_bytes:
        limit_mb = file.rules.max_unpacked_bytes >> 20
        raise LimitError(f"The files unpack to more than the limit of {limit_mb:,} MB.")


def _tidy(name: str) -> str:
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UnsupportedFileError(f"{name} is cut, damaged or not a zip or tar.") from error
