import io
import tarfile
import zipfile

import pytest

from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile, ReadingRules
from tests.samples import zip_of


def tar_of(members, mode="w:gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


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


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_zip_names_without_the_utf8_flag(encoding):
    raw = "Gemüse/Möhre.jpg".encode(encoding)
    placeholder = b"x" * len(raw)
    assert list(contents(zip_of({placeholder.decode(): b""}).replace(placeholder, raw))) == [
        "Gemüse/Möhre.jpg"
    ]


def test_a_workbook_stays_one_file():
    workbook = zip_of({"[Content_Types].xml": b"", "xl/workbook.xml": b""})
    assert zipfile.is_zipfile(io.BytesIO(workbook))
    assert list(contents(workbook)) == ["upload"]
