import io
import zipfile

import pytest

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile, ReadingRules
from tests.samples import tar_of, zip_of


def contents(data, **rules):
    with unpack([InputFile.from_bytes("upload", data, ReadingRules(**rules))]) as unpacked:
        return {file.name: file.read() for file in unpacked.files}


@pytest.fixture(params=[zip_of, tar_of, lambda members: tar_of(members, "w")])
def pack(request):
    return request.param


def test_members_keep_their_order_and_lose_the_litter(pack):
    members = {"./b/2": b"two", "__MACOSX/b/._2": b"x", "a/.DS_Store": b"x", "a/1": b"", "ü": b"u"}
    assert list(contents(pack(members)).items()) == [("b/2", b"two"), ("a/1", b""), ("ü", b"u")]


def test_limits_are_named(pack):
    with pytest.raises(LimitError, match="limit of 2"):
        contents(pack({"a": b"", "b": b"", "c": b""}), max_files=2)
    with pytest.raises(LimitError, match="limit of 1 MB"):
        contents(pack({"a": bytes(2 << 20)}), max_unpacked_bytes=1 << 20)


def test_a_nested_archive_is_refused(pack):
    with pytest.raises(InputError, match=r"inner\.zip is an archive inside"):
        contents(pack({"inner.zip": zip_of({"a": b"a"})}))


def test_a_cut_archive_is_named(pack):
    whole = pack({"a": bytes(range(256)) * 40, "b": b"b"})
    with pytest.raises(InputError, match="upload is cut"):
        contents(whole[: len(whole) // 3])


@pytest.mark.parametrize(
    ("system", "encoding"), [(3, "utf-8"), (3, "cp1252"), (0, "utf-8"), (0, "cp850")]
)
def test_zip_names_without_the_utf8_flag(system, encoding):
    raw = "Äpfel/Tür.jpg".encode(encoding)
    entry = zipfile.ZipInfo("x" * len(raw))
    entry.create_system = system
    assert list(contents(zip_of({entry: b""}).replace(b"x" * len(raw), raw))) == ["Äpfel/Tür.jpg"]


def test_windows_folder_entries_are_not_files():
    assert contents(zip_of({"a\\": b"", "a\\1": b"one"})) == {"a/1": b"one"}


def test_folders_count_towards_the_limit_before_they_are_listed():
    with pytest.raises(LimitError, match="lists more files"):
        contents(zip_of({f"{number}/": b"" for number in range(9)}), max_files=2)


@pytest.mark.parametrize("damage", [b"", b"?" * 2048], ids=["cut", "overwritten"])
def test_a_tar_that_is_damaged_between_members_loses_none_silently(damage):
    with pytest.raises(InputError, match="cut or damaged"):
        contents(tar_of({"a": b"1", "b": b"2"}, "w")[:1024] + damage)


def test_a_wrong_gzip_checksum_is_found():
    whole = tar_of({"a": b"1"})
    with pytest.raises(InputError, match="cut or damaged"):
        contents(whole[:-8] + bytes(4) + whole[-4:])


def test_a_workbook_stays_one_file():
    workbook = zip_of({"[Content_Types].xml": b"", "xl/workbook.xml": b""})
    assert zipfile.is_zipfile(io.BytesIO(workbook))
    assert list(contents(workbook)) == ["upload"]
