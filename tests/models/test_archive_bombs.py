"""Small archives whose headers lie, or that hide their bulk outside their files."""

import gzip
import io
import struct
import tarfile
import tracemalloc
import zipfile

import pytest

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile, ReadingRules
from tests.tables import table_of

BULK = 8 << 20


def read_all(data):
    rules = ReadingRules(max_unpacked_bytes=1 << 20)
    with unpack([InputFile.from_bytes("upload", data, rules)]) as unpacked:
        return [file.read() for file in unpacked.files]


def peak_of_refusal(data):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="damaged"):
            read_all(data)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def zip_with(content, method):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.txt", content)
    return buffer.getvalue()


def tar_with(content=b"", **fields):
    entry = tarfile.TarInfo("a.txt")
    for field, value in ({"size": len(content)} | fields).items():
        setattr(entry, field, value)
    return entry.tobuf() + content + bytes(-len(content) % 512)


def packed(*blocks):
    return gzip.compress(b"".join([*blocks, bytes(1024)]), 1)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_the_rarer_kinds_of_zip_are_read(method):
    assert read_all(zip_with(b"A note. " * 999, method)) == [b"A note. " * 999]


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_a_zip_member_is_not_unpacked_past_its_stated_size(method):
    honest = zip_with(bytes(4 * BULK), method)
    lying = honest.replace(struct.pack("<I", 4 * BULK), struct.pack("<I", 100))
    assert peak_of_refusal(lying) < 2 * BULK  # LZMA's dictionary alone takes 8 MB


def test_a_workbook_is_not_unpacked_by_a_method_that_excel_lacks():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        for name in ("[Content_Types].xml", "xl/workbook.xml"):
            archive.writestr(name, "")
    with pytest.raises(InputError, match="not compressed as Excel"):
        table_of(buffer.getvalue(), "a.xlsx")


@pytest.mark.parametrize("kind", [tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_huge_tar_header_is_not_read(kind):
    assert peak_of_refusal(packed(tar_with(b"x" * BULK, type=kind), tar_with())) < BULK / 4


@pytest.mark.parametrize(
    "blocks",
    [
        [tar_with(type=tarfile.XHDTYPE)] * 2000,
        [tar_with(pax_headers={"GNU.sparse.map": "no numbers"})],
        [tar_with(pax_headers={"GNU.sparse.realsize": "-9999999"})],
    ],
    ids=["a chain of headers", "words for numbers", "a negative size"],
)
def test_a_tar_with_senseless_headers_is_damaged(blocks):
    with pytest.raises(InputError, match="damaged"):
        read_all(packed(*blocks, tar_with()))


@pytest.mark.parametrize(
    "blocks",
    [[tar_with(bytes(2 << 20), type=b"?")], [tar_with(name="x" * 30_000)] * 50],
    ids=["an unknown kind of entry", "long names"],
)
def test_what_a_tar_holds_beside_files_counts_towards_the_limit(blocks):
    with pytest.raises(LimitError, match="limit of 1 MB"):
        read_all(packed(*blocks))
