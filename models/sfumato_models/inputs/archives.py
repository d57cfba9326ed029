"""The one archive reader: zip and tar, known by their content."""

import errno
import io
import lzma
import re
import shutil
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, Self

from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.inputs.file import InputFile, Skipped
from sfumato_models.inputs.spool import Spool
from sfumato_models.inputs.text import decode_text

_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ARCHIVE = re.compile(rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|BZh\d1AY|\xfd7zXZ|.{257}ustar", re.DOTALL)
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".7z", ".rar")
_OFFICE_MARKERS = {"[Content_Types].xml", "mimetype"}
_LITTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}
_UTF8_NAME_FLAG = 0x800
_ENCRYPTED_FLAG = 0x1
_MADE_ON_WINDOWS = 0
# Beside each file an archive may list a folder, a macOS twin and the twin's folder.
_ENTRIES_PER_FILE = 4
_MAX_TAR_HEADER_BYTES = 32 << 10
_USUAL_TAR_OVERHEAD = 4 * tarfile.BLOCKSIZE  # an entry's headers, and the padding of its content
# `zipfile` unpacks all of the bzip2 or LZMA data that it reads, and 64 bytes can hold 90 MB.
_SIP_BYTES = 64
USUAL_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    OverflowError,
    OSError,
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
    return bool(_ARCHIVE.match(file.read(262)))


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
    archive = _open_zip(unpacked, upload)
    if _OFFICE_MARKERS.intersection(archive.namelist()):  # a workbook is a zip, yet one file
        _add(unpacked, upload)
        return
    members = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    spool = unpacked.resources.enter_context(closing(Spool()))
    for member, name in zip(members, _zip_names(members, upload), strict=True):
        if member.flag_bits & _ENCRYPTED_FLAG:
            raise InputError(f"{upload.name} needs a password. Send an archive without one.")
        in_place = partial(_open_zip_member, archive, member, name)
        is_usual = member.compress_type in USUAL_ZIP_METHODS
        opener = in_place if is_usual else partial(spool.open, spool.size, member.file_size)
        _add_member(unpacked, InputFile(_tidy(name), member.file_size, opener, upload.rules))
        if not is_usual:
            with in_place() as stream:
                stream.MIN_READ_SIZE = _SIP_BYTES  # type: ignore[attr-defined]
                shutil.copyfileobj(stream, spool, _SIP_BYTES)


def _open_zip(unpacked: Unpacked, upload: InputFile) -> zipfile.ZipFile:
    """`ZipFile` parses the whole directory at once, and never looks at its stated length."""
    stream = unpacked.resources.enter_context(upload.open())
    end_record = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    stated = end_record[zipfile._ECD_ENTRIES_TOTAL] if end_record else 0  # type: ignore[attr-defined]
    _check_entry_count(stated, upload)
    archive = unpacked.resources.enter_context(zipfile.ZipFile(stream))
    if (len(archive.infolist()) - stated) % 2**16:  # macOS lets the count wrap around
        raise zipfile.BadZipFile
    return archive


def _zip_names(members: Sequence[zipfile.ZipInfo], upload: InputFile) -> list[str]:
    """Python takes unflagged names for CP437. Decoding them together gives more to go on."""
    unflagged = [
        member
        for member in members
        if not member.flag_bits & _UTF8_NAME_FLAG
        and not member.filename.isascii()
        and member.filename == member.orig_filename
    ]
    encodings = upload.rules.encodings
    if unflagged and unflagged[0].create_system == _MADE_ON_WINDOWS:
        encodings = ("utf_8", upload.rules.windows_zip_encoding)
    raw = b"\n".join(member.filename.encode("cp437").replace(b"\n", b" ") for member in unflagged)
    text = decode_text(raw, f"A file name in {upload.name}", encodings)
    decoded = dict(zip(unflagged, text.split("\n"), strict=False))
    return [decoded.get(member, member.filename) for member in members]


@contextmanager
def _open_zip_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str
) -> Iterator[IO[bytes]]:
    with _naming_damage(name), archive.open(member) as stream:
        # Asked for everything, it would unpack a gigabyte before it looked at the stated size.
        stream.MAX_N = member.file_size + 1  # type: ignore[attr-defined]
        yield stream


def _add_tar(unpacked: Unpacked, upload: InputFile) -> None:
    # A compressed tar can only be read from its start, so members are copied out in one pass.
    spool = unpacked.resources.enter_context(closing(Spool()))
    with (
        upload.open() as stream,
        tarfile.open(fileobj=stream, encoding="utf-8", tarinfo=_TarEntry) as archive,
    ):
        for count, member in enumerate(archive, 1):
            _check_entry_count(count, upload)
            _check_size(archive.offset - count * _USUAL_TAR_OVERHEAD, upload)
            raw_name = member.name.encode(errors="surrogateescape")
            name = decode_text(raw_name, f"A file name in {upload.name}", upload.rules.encodings)
            if member.isfile():
                opener = partial(spool.open, spool.size, member.size)
                _add_member(unpacked, InputFile(_tidy(name), member.size, opener, upload.rules))
                shutil.copyfileobj(archive.extractfile(member) or io.BytesIO(), spool)
            elif not member.isdir():
                unpacked.skipped.append(Skipped(name, "a link, not a file"))
        _check_tar_end(archive)


class _TarEntry(tarfile.TarInfo):
    """`tarfile` reads headers into memory, however long they say they are."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        stream = archive.fileobj
        archive.fileobj = _Rationed(stream, _MAX_TAR_HEADER_BYTES)
        try:
            entry = super().fromtarfile(archive)
        finally:
            archive.fileobj = stream
        if entry.size < 0:
            raise tarfile.ReadError
        return entry


class _Rationed:
    def __init__(self, stream: IO[bytes], ration: int) -> None:
        self.tell = stream.tell
        self._stream = stream
        self._ration = ration

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self._ration:
            raise tarfile.ReadError
        self._ration -= size
        return self._stream.read(size)


def _check_tar_end(archive: tarfile.TarFile) -> None:
    """`tarfile` takes a damaged header for the end. Reading on also checks gzip's checksum."""
    padding = archive.fileobj.read(1 << 20)
    if not padding or padding.strip(b"\0"):
        raise tarfile.ReadError


def _check_entry_count(count: int, upload: InputFile) -> None:
    if count > _ENTRIES_PER_FILE * upload.rules.max_files:
        raise LimitError(
            f"{upload.name} lists more files than the limit of {upload.rules.max_files:,}."
        )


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
    _check_size(unpacked.size, file)


def _check_size(unpacked_bytes: int, file: InputFile) -> None:
    if unpacked_bytes > file.rules.max_unpacked_bytes:
        limit_mb = file.rules.max_unpacked_bytes >> 20
        raise LimitError(f"The files unpack to more than the limit of {limit_mb:,} MB.")


def _tidy(name: str) -> str:
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise UnsupportedFileError(
            f"{name} is compressed in a way that cannot be read, such as the Deflate64 that "
            "Windows uses for large zips. Pack it with another program, or as a tar."
        ) from error
    except _DAMAGE as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # our disk, not their file
            raise
        raise UnsupportedFileError(f"{name} is cut or damaged, or is not a zip or tar.") from error
