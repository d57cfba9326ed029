"""Workbooks, JSON and Parquet."""

import io
from datetime import UTC, date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from sfumato_models.errors import InputError, LimitError, UnsupportedFileError
from sfumato_models.inputs.file import ReadingRules
from sfumato_models.inputs.tables import read_tables
from tests.samples import zip_of
from tests.tables import contents, saved, table_of, upload, workbook_of

ORDERS = [["id", "qty"], ["007", 1], ["008", 2]]


def parquet_of(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
def test_a_workbook_keeps_its_numbers_dates_and_ids(epoch):
    workbook = workbook_of(
        data=[
            ["id", "price", "day", "other"],
            ["007", 1.234, date(2025, 3, 4), True],
            [45000000012, "2,5", datetime(2025, 3, 4, 8, 30), time(8, 30)],
        ]
    )
    workbook.epoch = epoch
    table = table_of(saved(workbook), "a.xlsx", decimal=",")
    assert table.texts("id") == ["007", "45000000012"]
    assert table.numbers("price").tolist() == [1.234, 2.5]
    assert table.dates("day").tolist() == [datetime(2025, 3, 4), datetime(2025, 3, 4, 8, 30)]
    assert table.texts("other") == ["true", "08:30:00"]


def test_a_formula_error_is_named_with_the_row_that_excel_shows():
    rows = [[], [None, "Orders"], [], *([None, *row] for row in [*ORDERS, ["009", "#DIV/0!"]])]
    with pytest.raises(InputError, match=r"a\.xlsx, row 7: '#DIV/0!' in the column 'qty'"):
        table_of(saved(workbook_of(data=rows)), "a.xlsx").numbers("qty")


def test_a_merged_cell_holds_for_each_of_its_rows():
    workbook = workbook_of(data=[["supplier", "qty"], ["Acme", 1], [None, 2], [None, 3]])
    workbook["data"].merge_cells("A2:A3")
    assert table_of(saved(workbook), "a.xlsx").texts("supplier") == ["Acme", "Acme", ""]


def test_sheets_with_the_same_columns_are_one_table_and_notes_are_listed():
    workbook = workbook_of(notes=[["Read me"]], jan=ORDERS, feb=ORDERS, old=ORDERS, blank=[])
    workbook["old"].sheet_state = "hidden"
    table = table_of(saved(workbook), "a.xlsx")
    assert (len(table), table.where(2)) == (4, "a.xlsx, sheet feb, row 2")
    assert {skip.name for skip in table.skipped} == {"a.xlsx, sheet old", "a.xlsx, sheet notes"}


def test_one_of_several_different_sheets_is_chosen_by_name():
    data = saved(workbook_of(EKPO=ORDERS, EKKO=[["id", "supplier"], ["007", "Acme"]]))
    assert len(read_tables([upload(data, "a.xlsx")])) == 2
    assert table_of(data, "a.xlsx", sheet="ekko").columns == ["id", "supplier"]
    with pytest.raises(InputError, match="option `sheet`"):
        table_of(data, "a.xlsx")
    with pytest.raises(InputError, match="The sheets are 'EKPO', 'EKKO'"):
        table_of(data, "a.xlsx", sheet="EKET")


def test_a_workbook_is_known_by_its_content_and_read_inside_an_archive():
    assert len(table_of(zip_of({"export": saved(workbook_of(data=ORDERS))}), "a.zip")) == 2


def test_text_that_sap_saves_as_xls_is_read():
    assert table_of("id\tqty\n007\t1\n".encode("utf-16"), "a.xls").texts("id") == ["007"]


def test_one_far_cell_is_refused_before_it_fills_the_memory():
    workbook = workbook_of(data=ORDERS)
    workbook["data"]["CA1000000"] = "stray"
    with pytest.raises(LimitError, match="stray value far from the table"):
        table_of(saved(workbook), "a.xlsx")


def test_json_lines_keep_every_key_and_value():
    text = '{"id": "007", "n": 1.234}\n\n{"id": 12345678901234567890123, "n": NaN, "tags": ["é"]}\n'
    table = table_of(text, "a.jsonl")
    assert table.texts("id") == ["007", "12345678901234567890123"]
    assert table.texts("tags") == ["", '["é"]']
    assert_array_equal(table.numbers("n"), [1.234, np.nan])
    assert table.where(1) == "a.jsonl, line 3"


def test_a_key_that_first_appears_late_is_a_column():
    table = table_of('{"a": 1}\n' * 3000 + '{"a": 2, "b": "x"}', "a.jsonl")
    assert table.texts("b") == [""] * 3000 + ["x"]


def test_a_json_array_is_a_table():
    assert contents(table_of(' [{"a": 1},\n {"a": "x"}]', "a.json")) == {"a": ["1", "x"]}


@pytest.mark.parametrize("line", ['{"a": 2,}', "7"])
def test_a_bad_json_line_is_named(line):
    with pytest.raises(InputError, match=r"a\.jsonl, line 2 is not"):
        table_of('{"a": 1}\n' + line, "a.jsonl")


def test_parquet_types_become_what_a_csv_would_hold():
    data = parquet_of(
        id=["007", None],
        kind=pa.array([3, 4]).dictionary_encode(),
        price=[Decimal("1.234"), None],
        whole=[45000000012.0, float("nan")],
        at=pa.array([datetime(2025, 3, 3, 23, 30, 0, 5, UTC), None], pa.timestamp("us", "+01:00")),
        nested=[{"a": [1]}, None],
    )
    table = table_of(data, "a.parquet")
    first_row = [table.text(name, 0) for name in table.columns]
    assert first_row == ["007", "3", "1.234", "45000000012", "2025-03-04 00:30:00", '{"a": [1]}']
    assert_array_equal(table.numbers("price"), [1.234, np.nan])


def test_parquet_that_unpacks_past_the_limit_is_refused():
    data = parquet_of(text=["x" * 1000] * 1000)
    with pytest.raises(LimitError, match="unpack to more than"):
        table_of(data, "a.parquet", rules=ReadingRules(max_unpacked_bytes=100_000))


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_cut_file_is_refused_by_name(name):
    data = parquet_of(a=[1, 2]) if name == "a.parquet" else saved(workbook_of(data=ORDERS))
    with pytest.raises(UnsupportedFileError, match=f"{name} is cut"):
        table_of(data[: len(data) // 2], name)
