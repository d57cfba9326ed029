import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfumato_models.errors import UnsupportedFileError
from sfumato_models.inputs.text import decode_text

WESTERN = ["é", "ß", "Müller", "Größe", "£5", "€", "naïve café", "ÄÖÜ", "½;§;°;±\n1;2;3;4", "“a”–"]  # noqa: RUF001


@pytest.mark.parametrize("text", WESTERN)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_and_symbol_heavy_text_is_read_in_each_default_encoding(text, encoding):
    assert decode_text(text.encode(encoding), "a.txt") == text


def test_big_endian_utf16_is_known_by_its_mark():
    assert decode_text(codecs.BOM_UTF16_BE + "Größe".encode("utf-16-be"), "a.txt") == "Größe"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_valid_utf8_is_never_misread_or_refused(text):
    assert decode_text(text.encode(), "a.txt") == text


@pytest.mark.parametrize("start", ["\x1b[32m", "\0", "+/v8", '<meta charset="windows-1252">'])
def test_nothing_at_the_start_turns_utf8_into_another_encoding(start):
    assert decode_text(f"{start}Müller".encode(), "a.txt") == f"{start}Müller"


def test_one_windows_character_at_the_end_of_a_long_file_is_read():
    text = "plain words " * 100_000 + "£"
    assert decode_text(text.encode("cp1252"), "a.txt") == text


def test_the_list_of_encodings_can_be_changed():
    assert decode_text("Łódź".encode("cp1250"), "a.txt", ["utf_8", "cp1250"]) == "Łódź"


def test_bytes_that_fit_no_encoding_are_refused_by_name():
    with pytest.raises(UnsupportedFileError, match=r"a\.txt is not text in any of utf_8"):
        decode_text(b"\x81\x8d\x90", "a.txt")
