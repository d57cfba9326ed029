"""Numbers and dates, and what happens when a file leaves their spelling open."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sfumato_models.errors import InputError
from sfumato_models.inputs.tables import parse_date, parse_number, read_table, summarise_tables
from tests.tables import table_of, upload


def column(*cells, **options):
    return table_of("key;x\n" + "".join(f"k;{cell}\n" for cell in cells), **options)


def days(*texts):
    return np.array(texts, "datetime64[s]")


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("1234.5", 1234.5),
        ("1234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1'234.5", 1234.5),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
        ("0,125", 0.125),
        ("1.234,50-", -1234.5),
        ("(12.5)", -12.5),
        ("\u221212", -12),
        ("+.5", 0.5),
        ("1,5E+03", 1500),
        ("-$1,234.50", -1234.5),
        ("12,50 EUR", 12.5),
        ("12.5%", 0.125),
        ("", np.nan),
        ("N/A", np.nan),
    ],
)
def test_number_spellings(text, number):
    assert_array_equal(column(text).numbers("x"), [number])
    assert_array_equal(parse_number(text, "x"), number)


@pytest.mark.parametrize(
    "text", ["about 5", "1,2,3", "1.2.2024", "-5-", "(5", "inf", "1e999", "0x1"]
)
def test_what_is_not_a_number_is_named_with_its_line(text):
    table = column("1", text)
    with pytest.raises(InputError, match=r"a\.csv, line 3: .* in the column 'x' is not a number"):
        table.numbers("x")
    numbers, unreadable = table.lenient_numbers("x")
    assert_array_equal(numbers, [1, np.nan])
    assert unreadable.tolist() == [False, True]


@pytest.mark.parametrize("text", ["1,234", "1.234"])
def test_an_ambiguous_number_names_its_line_and_the_option(text):
    with pytest.raises(InputError, match=r"line 3: .* could be 1\.?234 or 1\.?234.*`decimal`"):
        column("12", text).lenient_numbers("x")
    assert column(text, decimal=text[1]).numbers("x") == [1.234]


def test_the_column_settles_its_decimal_mark():
    assert column("1.234", "2,5").numbers("x").tolist() == [1234, 2.5]


def test_other_columns_settle_the_decimal_mark():
    assert table_of("qty;price\n1.234;2,50\n").numbers("qty") == [1234]


def test_three_decimals_in_a_comma_separated_file_are_decimals():
    assert table_of("key,x\nk,1.234\n").numbers("x") == [1.234]


def test_a_column_that_mixes_marks_settles_nothing():
    assert column("1.5", "2,5").numbers("x").tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="line 4"):
        column("1.5", "2,5", "1,234").numbers("x")


@pytest.mark.parametrize("amounts", [("$5", "5 €"), ("5 USD", "5 EUR"), ("$5", "EUR 5")])
def test_amounts_in_several_currencies_are_not_one_column_of_numbers(amounts):
    with pytest.raises(InputError, match=r"mixes \$ and €"):
        column(*amounts).numbers("x")


def test_a_currencys_sign_and_its_code_go_together():
    assert list(column("5 €", "6 EUR").numbers("x")) == [5, 6]


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14",
        "2025/3/14",
        "20250314",
        "14.03.2025",
        "14. 3. 25",
        "14/03/25",
        "3/14/2025",
        "14-03-2025",
        "14-Mar-25",
        "14MAR2025",
        "Friday, March 14th, 2025",
        "14. März 2025",
        "14 de marzo de 2025",
        "45730",
    ],
)
def test_date_spellings(text):
    assert column(text).dates("x") == days("2025-03-14")
    assert parse_date(text, "x") == days("2025-03-14")


@pytest.mark.parametrize(
    "text",
    [
        "2025-03-14 00:30",
        "2025-03-14T00:30:00.250Z",
        "2025-03-14T00:30:00+02:00",
        "3/14/2025 12:30 AM",
        "Fri, 14 Mar 2025 00:30:00 -0500",
        "20250314003000",
    ],
)
def test_a_time_is_kept_as_written_so_that_its_day_stays(text):
    assert column(text).dates("x") == days("2025-03-14T00:30")


@pytest.mark.parametrize("text", ["", "00000000", "00.00.0000", "0000-00-00", "NULL"])
def test_no_date(text):
    assert_array_equal(column(text, "99991231").dates("x"), days("NaT", "9999-12-31"))


@pytest.mark.parametrize("text", ["2025-02-30", "soon", "14.03.2025 25:00", "Mar 14", "123"])
def test_what_is_not_a_date_is_named_with_its_line(text):
    with pytest.raises(InputError, match=r"line 3: .* is not a date"):
        column("2025-03-14", text).dates("x")


def test_an_ambiguous_date_names_its_line_and_the_option():
    with pytest.raises(InputError, match=r"line 3: '03/04/25'.*2025-04-03 or 2025-03-04.*`date_o"):
        column("01/01/25", "03/04/25").dates("x")


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2025-04-03"), ("mdy", "2025-03-04"), ("ymd", "2003-04-25")]
)
def test_the_option_settles_a_date(order, day):
    assert column("03/04/25", date_order=order).dates("x") == days(day)


def test_one_late_row_settles_the_order():
    assert column(*["03/04/25"] * 3000, "04/13/25").dates("x")[0] == days("2025-03-04")


def test_another_column_settles_the_order():
    assert table_of("a,b\n03/04/2025,13/04/2025\n").dates("a") == days("2025-04-03")


def test_dotted_dates_start_with_the_day():
    assert column("03.04.25").dates("x") == days("2025-04-03")


def test_one_slip_among_many_dates_is_one_unreadable_cell():
    _, unreadable = column(*["13/04/2025"] * 50, "03/04/2025", "04/13/2025").lenient_dates("x")
    assert np.flatnonzero(unreadable).tolist() == [51]


def test_each_file_has_its_own_spelling():
    german, american = upload("a;b\n13.04.2025;1,5\n"), upload("a,b\n4/13/2025,1.5\n")
    table = read_table([german, american])
    assert_array_equal(table.dates("a"), days("2025-04-13", "2025-04-13"))
    assert table.numbers("b").tolist() == [1.5, 1.5]


def test_a_request_cannot_be_ambiguous():
    assert parse_number("1.234", "quantity") == 1.234
    with pytest.raises(InputError, match=r"quantity: '1,234' could be 1234 or 1\.234"):
        parse_number("1,234", "quantity")
    with pytest.raises(InputError, match="due: '03/04/25' could be"):
        parse_date("03/04/25", "due")
    with pytest.raises(InputError, match="due: 'soon' is not a date"):
        parse_date("soon", "due")


def test_the_summary_gives_types_and_says_what_is_ambiguous():
    text = "id,amount,day,open,note\n007,45000,20250314,03/04/25,\n008,45000,00000000,,x\n"
    columns = summarise_tables([upload(text)])[0].columns
    assert [(column.type, column.empty, column.distinct) for column in columns] == [
        ("text", 0, 2),
        ("number", 0, 1),
        ("date", 0, 2),
        ("date", 1, 1),
        ("text", 1, 1),
    ]
    assert [column.name for column in columns if column.ambiguity] == ["open"]
