import numpy as np
import pytest

from sfumato_models.analyses.forecast import forecast_column
from sfumato_models.analyses.tasks import ForecastOptions
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.tables import read_table
from sfumato_models.series.calendars import spell
from sfumato_models.series.reading import read_series


def days(start, end, weekmask="1111111"):
    every = np.arange(start, end, dtype="datetime64[D]")
    return spell(every[np.is_busday(every, weekmask)])


OFFICE_HOURS = [f"2025-03-0{day} {hour:02}:00" for day in (3, 4, 5) for hour in range(9, 17)]


@pytest.mark.parametrize(
    ("dates", "frequency", "following"),
    [
        (["2023-11-30", "2023-12-31", "2024-01-31"], "month", "2024-02-29"),
        (["2024-11-30", "2024-12-30", "2025-01-30", "2025-02-28"], "month", "2025-03-30"),
        (["2025-05-30", "2025-06-30", "2025-07-31"], "month", "2025-08-29"),
        (["Jan 2025", "Feb 2025", "März 2025"], "month", "2025-04-01"),
        (["Oct-25", "Nov-25", "Dez-25"], "month", "2026-01-01"),
        (["10.2025", "11.2025", "12.2025"], "month", "2026-01-01"),
        (["202510", "202511", "202512"], "month", "2026-01-01"),
        (["2025-Q2", "Q3 2025", "2025q4"], "quarter", "2026-01-01"),
        (["2025-01-01", "2025-01-15", "2025-02-01", "2025-02-15"], "half month", "2025-03-01"),
        (["2025-01-31", "2025-02-15", "2025-02-28", "2025-03-15"], "half month", "2025-03-31"),
        (["2025-02-01", "2025-02-15", "2025-03-01", "2025-03-15"], "2 weeks", "2025-03-29"),
        (["2022", "2023", "2024"], "year", "2025-01-01"),
        (["2020-W52", "2020-W53", "2021-W01"], "week", "2021-01-11"),
        (["2025-04-07", "2025-04-14", "2025-04-22"], "week", "2025-04-28"),
        (["01.02.2025", "01.03.2025", "01.04.2025"], "month", "2025-05-01"),
        (["1/11/2025", "1/12/2025", "1/13/2025"], "day", "2025-01-14"),
        (["11/1/2024", "12/1/2024", "1/1/2025"], "month", "2025-02-01"),
        (["45658", "45659", "45660"], "day", "2025-01-04"),
        (days("2025-03-03", "2025-03-15", "1111100"), "business day", "2025-03-17"),
        (days("2025-03-03", "2025-03-23", "1111110"), "day", "2025-03-24"),
        (OFFICE_HOURS, "hour", "2025-03-06T09:00:00"),
        (["2025-03-03T10:00Z", "2025-03-03T10:15Z"], "15 minutes", "2025-03-03T10:30:00"),
    ],
)
def test_the_calendar_is_found_and_continued(dates, frequency, following):
    series = read_series(range(len(dates)), dates)
    assert series.values.tolist() == [*range(len(dates))]
    assert series.calendar.name == frequency
    assert spell(series.dates_at(np.array([len(dates)]))) == [following]


def test_a_holiday_is_a_gap_among_business_days():
    dates = days("2025-04-07", "2025-05-03", "1111100")
    dates.remove("2025-04-18")
    series = read_series(range(len(dates)), dates)
    assert spell(series.dates[np.isnan(series.values)]) == ["2025-04-18"]


def test_readings_a_few_seconds_off_the_hour_are_hourly():
    late = np.random.default_rng(0).integers(0, 40, 50)
    dates = np.datetime64("2025-01-01", "s") + np.arange(50) * 3600 + late
    series = read_series(range(50), dates)
    assert (series.calendar.name, series.values.tolist()) == ("hour", [*range(50)])


def test_order_and_a_doubled_row_change_nothing():
    series = read_series([3, 1, 2, 1], ["2025-01-03", "2025-01-01", "2025-01-02", "2025-01-01"])
    assert series.values.tolist() == [1, 2, 3]


def test_two_values_of_one_date_need_a_way_to_join_them():
    values, dates = [1, 3, 5, 7], ["2025-01-01", "2025-01-01", "2025-01-02", "2025-01-05"]
    with pytest.raises(InputError, match=r"2025-01-01 has the values 1 and 3.*`aggregate`"):
        read_series(values, dates)
    assert read_series(values, dates, "sum").values.tolist() == [4, 5, 0, 0, 7]
    np.testing.assert_equal(read_series(values, dates, "mean").values, [2, 5, np.nan, np.nan, 7])


@pytest.mark.parametrize(
    ("dates", "words"),
    [
        (["01/02/2025", "01/03/2025", "01/04/2025"], "could be 2025-02-01 or 2025-01-02"),
        (["2025-01-01", "2025-01-02", "2052-01-03"], "from 2025-01-02 to 2052-01-03"),
        (["2025-01-01", "", "2025-01-03"], r"dates\[1\]"),
        (["Jan 24", "Jan 25", "Jan 26"], "'Jan 24', is not a date"),
        (["2025-02-28", "2025-02-29", "2025-03-01"], "'2025-02-29'"),
    ],
)
def test_doubtful_dates_are_named(dates, words):
    with pytest.raises(InputError, match=words):
        read_series([1, 2, 3], dates)


def test_a_few_dates_cannot_span_an_enormous_calendar():
    dates = ["2025-01-01T00:00:00", "2025-01-01T00:00:01", "9025-01-01T00:00:00"]
    with pytest.raises(LimitError, match="100,000"):
        read_series([1, 2, 3], dates, "sum")


def next_date_in_a_table(dates, after=None):
    lines = ["when,sales", *(f"{date},{at}" for at, date in enumerate(dates))]
    table = read_table([Upload(InputFile.from_bytes("sales.csv", "\n".join(lines).encode()))])
    options = ForecastOptions(target="sales", date_column="when", horizon=1, after=after)
    return forecast_column(table, options, None).steps[0].date


@pytest.mark.parametrize(
    ("dates", "after", "following"),
    [
        (["01/11/2024", "01/12/2024", "01/01/2025"], None, "2025-02-01"),
        (["202510", "202511", "202512"], "202511", "2025-12-01"),
        (["2022", "2023", "2024"], None, "2025-01-01"),
    ],
)
def test_a_table_may_spell_its_dates_as_a_call_does(dates, after, following):
    assert next_date_in_a_table(dates, after) == following


def test_a_wrong_date_in_a_table_is_named_with_its_line():
    with pytest.raises(InputError, match="line 3: 'soon'"):
        next_date_in_a_table(["2025-01-01", "soon", "2025-01-03"])
