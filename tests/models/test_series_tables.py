import pytest

from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.table_options import TableOptions
from sfumato_models.series.from_table import find_candidates, read_date_column, read_series_table

MONTHS = ["2025-01-01", "2025-02-01", "2025-03-01"]


def read(text, **options):
    file = InputFile.from_bytes("sales.txt", text.encode())
    table = read_series_table(Upload(file, TableOptions(**options)))
    numbers, dates = find_candidates(table)
    return table.numbers(numbers[-1]).tolist(), read_date_column(table, dates[0]) if dates else None


@pytest.mark.parametrize(
    ("text", "dates"),
    [
        ("1.5\n2\n3.25", None),
        ("1,5\n2\n3,25", None),
        ("Umsatz\n1,5\n2,0\n3,25", None),
        ("step,sales\n1,1.5\n2,2\n3,3.25", None),
        ("units;sales\n1500;1,5\n1200;2\n1800;3,25", None),
        ("2025-01,1.5\n2025-02,2\n2025-03,3.25", MONTHS),
        ("Jan 2025;$1.50\nFeb 2025;$2.00\nMar 2025;$3.25", MONTHS),
        ("202501\t1.5\n202502\t2\n202503\t3.25", MONTHS),
        ("Report\n\nMonth\tSales\n2025-01\t$1.50\n2025-02\t$2.00\n2025-03\t$3.25", MONTHS),
        ("Tag;Ort;Umsatz\n1.1.2025;A;1,5\n1.2.2025;A;2\n1.3.2025;A;3,25\nSumme;;6,75", MONTHS),
        ("Year,Sales\n2023,1.5\n2024,2\n2025,3.25", ["2023-01-01", "2024-01-01", "2025-01-01"]),
        ("2025-Q1;1.5\n2025-Q2;2\n2025-Q3;3.25", ["2025-01-01", "2025-04-01", "2025-07-01"]),
    ],
)
def test_a_series_is_found_however_it_was_saved(text, dates):
    assert read(text) == ([1.5, 2, 3.25], dates)


def test_a_comma_with_two_readings_is_refused_until_it_is_settled():
    with pytest.raises(InputError, match="'1,5' could be one number or two cells"):
        read("1,5\n2,5\n3,5")
    assert read("1,5\n2,5\n3,5", decimal=",") == ([1.5, 2.5, 3.5], None)
    assert read("step,sales\n1,5\n2,5\n3,5") == ([5, 5, 5], None)


def test_a_row_without_a_date_is_named():
    with pytest.raises(InputError, match="line 3 has no date"):
        read("day,sales\n2025-01-01,1\n,2\n2025-01-03,3")
