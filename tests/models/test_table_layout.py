"""Rows and columns of text tables."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.inputs.file import ReadingRules
from sfumato_models.inputs.tables import is_table, read_table, read_tables, summarise_tables
from tests.samples import FLOWER, zip_of
from tests.tables import contents, table_of, upload

CLEAN = "id,name,qty\n007,Müller,1\n008,Acme,2\n009,Öz,3\n"
EXPECTED = {"id": ["007", "008", "009"], "name": ["Müller", "Acme", "Öz"], "qty": ["1", "2", "3"]}
SAP_LIST = """31.01.2025     Dynamic List Display     1
---------------------
|id |name   |qty|
|-------------------|
|007|Müller |  1|
|008|Acme   |  2|
---------------------
31.01.2025     Dynamic List Display     2
---------------------
|id |name   |qty|
|-------------------|
|009|Öz     |  3|
|*  |       |  6|
---------------------
"""
SAVED_AS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Acme", '"Acme"'),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "bare CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "split accents": CLEAN.replace("ü", "u\u0308"),
    "padding with NUL": CLEAN.replace("Acme", "Acme\0\0"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Orders\n" + CLEAN,
    "padded title": "Orders,,\n,,\n" + CLEAN,
    "title in two cells": "Orders,March 2025,\n" + CLEAN,
    "title with a comma": "Orders, March 2025\n" + CLEAN,
    "title with commas": "Orders, north, east, 2025\n\n" + CLEAN,
    "facts above": "Plant:,1000,\nUser:,ME,\n" + CLEAN,
    "comment": "# made by a script, today\n" + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "delimiter after each line": CLEAN.replace("\n", ",\n"),
    "delimiter after the header": CLEAN.replace("qty", "qty,"),
    "delimiter after one row": CLEAN.replace(",2", ",2,"),
    "underlined header": CLEAN.replace("qty\n", "qty\n---,----,---\n"),
    "units": CLEAN.replace("qty\n", "qty\n,,m2\n"),
    "totals": CLEAN + "Total,,6\n",
    "header again": CLEAN.replace("009", "id,name,qty\n009"),
    "SAP list": SAP_LIST,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(form):
    assert contents(table_of(SAVED_AS[form])) == EXPECTED


def test_every_line_that_is_left_out_is_listed():
    assert [(skip.name, skip.reason) for skip in table_of(SAP_LIST).skipped] == [
        ("a.csv, line 1", "above the header"),
        ("a.csv, line 8", "outside the list's frame"),
        ("a.csv, line 10", "repeats the header"),
        ("a.csv, line 13", "holds totals"),
    ]


CELL = st.text('ab1 ,;|\t"\nü', max_size=6).map(lambda text: f"x{text}x")


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_comes_back(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("first", "second"), *rows])
    table = table_of(text.getvalue())
    assert list(zip(table.texts("first"), table.texts("second"), strict=True)) == rows


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text('a1,;|\t"\\\n\r -.#\0', max_size=30))
def test_any_text_gives_a_summary_or_a_message(text):
    try:
        tables = summarise_tables([upload(text)])
    except InputError:
        return
    assert tables[0].rows <= len(text.splitlines())


@pytest.mark.parametrize("irregular", ["", "  \n"])
def test_a_row_knows_its_line_past_titles_blank_rows_and_line_breaks(irregular):
    table = table_of(f'Title\na,b\nx,"one\ntwo"\n\ny,z\n{irregular}')
    assert table.texts("b") == ["one\ntwo", "z"]
    assert [table.where(0), table.where(1)] == ["a.csv, line 3", "a.csv, line 6"]


@pytest.mark.parametrize("row", ["010,Short", "010,Long,Inc,4"])
def test_a_ragged_row_is_named_with_the_option_that_settles_it(row):
    with pytest.raises(InputError, match=r"a\.csv, line 5 has \d cells.*has 3.*`ragged`"):
        table_of(CLEAN + row)


def test_short_rows_are_padded_on_request():
    assert table_of(CLEAN + "010,Short", ragged="pad").texts("qty") == ["1", "2", "3", ""]


def test_ragged_rows_are_skipped_and_listed_on_request():
    table = table_of(CLEAN + "010,Long,Inc,4", ragged="skip")
    assert contents(table) == EXPECTED
    assert table.skipped[0].name == "a.csv, line 5"


@pytest.mark.parametrize("later", ["plain", '"quoted"', '5" screen'])
def test_a_stray_quote_does_not_swallow_rows(later):
    with pytest.raises(InputError, match="line 2 has a quote that opens a cell"):
        table_of(f'a,b\nx,"open\ny,{later}\nz,last\n')


def test_quotes_are_plain_text_in_an_export_that_does_not_quote():
    assert table_of('a\tb\nx\t"open\ny\t5" screen\n').texts("b") == ['"open', '5" screen']


def test_quotes_escaped_with_a_backslash_are_read():
    assert table_of('a,b\nx,"say \\"hi\\", then"\n').texts("b") == ['say "hi", then']


def test_one_column_of_sentences_stays_one_column():
    assert table_of("text\nhello, you\nplain\nmore\nstill more\n").texts("text")[0] == "hello, you"


def test_a_cell_larger_than_a_parser_block_is_read():
    assert len(table_of(f'a,b\nx,"{"word " * 2_000_000}."\ny,z\n').texts("b")[0]) == 10_000_001


def test_a_file_without_a_header_does_not_lose_its_first_row():
    with pytest.raises(InputError, match=r"line 1 looks like data.*`header`"):
        table_of("7,a\n8,b\n")
    assert table_of("7,a\n8,b\n", header=0).texts("column_1") == ["7", "8"]


def test_the_header_and_the_delimiter_can_be_named():
    table = table_of("x~y\na~b\n1~2\n", header=2, delimiter="~")
    assert contents(table) == {"a": ["1"], "b": ["2"]}


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("MENGE,menge,x", ["MENGE (1)", "menge (2)", "x"]),
        ("a,a,a (1)", ["a (2)", "a (3)", "a (1)"]),
        (",a,b", ["column_1", "a", "b"]),
        ("a,,", ["a", "column_2", "column_3"]),
        ("plant,2023,2024", ["plant", "2023", "2024"]),
    ],
)
def test_every_column_gets_a_name_of_its_own(header, names):
    assert table_of(f"{header}\n1,2,3\n4,5,6\n").columns == names


def test_a_name_is_found_in_any_case_and_spacing():
    table = table_of(" Order  Date ,b\nx,y\n")
    assert table.find("order_date") == "Order Date"
    assert "ORDERDATE" in table


def test_an_unknown_name_lists_the_ones_that_exist():
    with pytest.raises(InputError, match=r"no column 'nme'\. The columns are 'id', 'name', 'qty'"):
        table_of(CLEAN).texts("nme")


def test_files_with_the_same_columns_are_one_table():
    more = zip_of({"more/b.tsv": "QTY\tName\tID\n4\tAcme\t010\n", "README.txt": "About it."})
    table = read_table([upload(CLEAN), upload(more, "more.zip")])
    codes, names = table.categories("name")
    assert (codes.tolist(), names) == ([0, 1, 2, 1], ["Müller", "Acme", "Öz"])
    assert (table.where(3), table.text("id", 3)) == ("more/b.tsv, line 2", "010")


def test_files_with_other_columns_are_other_tables():
    dataset = [upload(CLEAN), upload("id,name,price\n1,a,2\n", "b.csv")]
    assert [len(table) for table in read_tables(dataset)] == [3, 1]
    with pytest.raises(InputError, match=r"only a\.csv has 'qty'; only b\.csv has 'price'"):
        read_table(dataset)


@pytest.mark.parametrize(("content", "message"), [(" \n", "is empty"), ("a,b\n", "no rows")])
def test_a_file_without_rows_says_so(content, message):
    with pytest.raises(InputError, match=message):
        table_of(content)


@pytest.mark.parametrize("content", [FLOWER, CLEAN.encode("utf-16-le")], ids=["photo", "no mark"])
def test_what_is_not_text_points_to_the_encoding_option(content):
    with pytest.raises(UnsupportedFileError, match="`encoding`"):
        table_of(content)


def test_an_encoding_can_be_named():
    assert table_of("a,b\nŁódź,x\n".encode("cp1250"), encoding="cp1250").texts("a") == ["Łódź"]
    with pytest.raises(InputError, match="no `encoding` 'zip'"):
        table_of(CLEAN, encoding="zip")


def test_the_limit_holds_for_all_files_together():
    part = upload(CLEAN, rules=ReadingRules(max_unpacked_bytes=200))
    assert len(read_table([part] * 2)) == 6
    with pytest.raises(LimitError, match=r"With a\.csv, the tables"):
        read_table([part] * 3)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ({"max_table_columns": 2}, "more columns than the limit of 2"),
        ({"max_table_lines": 3}, "more lines than the limit of 3"),
        ({"max_table_bytes": 20}, "unpack to more than the limit"),
    ],
)
def test_each_limit_can_be_set(limit, message):
    with pytest.raises(LimitError, match=message):
        table_of(CLEAN, rules=ReadingRules(**limit))


def test_sparse_rows_count_against_the_limit():
    with pytest.raises(LimitError, match="more cells than the limit of 125"):
        table_of(
            "a,b,c,d\n" + "x\n" * 50, rules=ReadingRules(max_unpacked_bytes=1000), ragged="pad"
        )


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("A.CSV", "", True),
        ("ekko.txt", SAP_LIST, True),
        ("blob", CLEAN.encode("utf-16"), True),
        ("mail.txt", "Dear Sam,\nwell, it broke, again.\nThanks, Jo\n", False),
        ("photo", FLOWER, False),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 10 else "",
)
def test_tables_are_told_from_other_files(name, content, expected):
    assert is_table(upload(content, name).file) is expected


def test_a_pile_of_accents_is_kept_as_it_is():
    pile = "e" + "\u0301\u0316" * 100_000
    assert table_of(f"a,b\nx,{pile}\n").texts("b") == [pile]


def test_a_table_pasted_into_a_cell_is_not_the_files_frame():
    pasted = "see\n|a|b|\n|---|---|\n|1|2|"
    assert table_of(f'text,kind\n"{pasted}",x\nfine,y\n').texts("text") == [pasted, "fine"]


@pytest.mark.parametrize(
    "text",
    [
        "text,kind,,,\na,x,,,\nb,y,ask,Jo,today\nc,z,,,\n",
        'text,kind,\n"a\nb",x,\nb,y,ask\nc,z,\n',
    ],
)
def test_a_row_with_notes_beside_it_is_not_taken_for_the_header(text):
    assert table_of(text).texts("kind") == ["x", "y", "z"]


def test_a_word_that_stands_in_for_figures_elsewhere_too_is_no_unit():
    rows = ["A,open,open", *["B,1,2"] * 30, "C,open,open"]
    assert len(table_of("\n".join(["id,cost,days", *rows]))) == 32


@pytest.mark.parametrize("text", ['[\n  {"a": "x"}\n]', '\ufeff{"a": "x"}\n', '{ "a": "x" }'])
def test_json_is_known_under_any_name(text):
    assert contents(table_of(text)) == {"a": ["x"]}
