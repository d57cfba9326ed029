"""A forecast of one column by the dates in another."""

import numpy as np

from sfumato_models.analyses.answers import Forecast, Step
from sfumato_models.analyses.tasks import ForecastOptions
from sfumato_models.errors import InputError
from sfumato_models.inputs.tables import Table, parse_date
from sfumato_models.series.calendars import Dates, spell
from sfumato_models.series.dates import first_day
from sfumato_models.series.forecasting import forecast
from sfumato_models.series.from_table import series_dates
from sfumato_models.series.limits import MAX_HORIZON
from sfumato_models.series.reading import Series, Values, read_series

LEVEL = 0.95


def forecast_column(table: Table, options: ForecastOptions, _: object) -> Forecast:
    values = table.numbers(options.target)
    is_known = ~np.isnan(values)
    dates = series_dates(table, options.date_column, is_known)
    if (undated := is_known & np.isnat(dates)).any():
        raise InputError(f"{table.where(int(undated.argmax()))} has a value but no date.")
    values, dates = values[is_known], dates[is_known]
    after = parse_date(first_day(options.after or ""), "The reference date")
    is_later = dates > after  # none is, without a reference date
    if len(dates) and is_later.all():
        raise InputError(f"The first value is later than the reference date, {options.after}.")
    series = read_series(values[~is_later], dates[~is_later], options.aggregate)
    skipped = int(np.sum(_dates_after(series, MAX_HORIZON) <= after))
    found = forecast(series, skipped + options.horizon, level=LEVEL)
    coming = _dates_after(series, skipped + options.horizon)
    actual = _actual(series, values[is_later], dates[is_later], options, len(coming))
    columns = zip(spell(coming), found.values, found.lower, found.upper, actual, strict=True)
    steps = [
        Step(date=date, value=value, lower=lower, upper=upper, actual=real)
        for date, value, lower, upper, real in columns
    ]
    mape = found.backtest.mape if found.backtest else None
    return Forecast(steps=steps[skipped:], mape=mape, notes=found.notes)


def _dates_after(series: Series, count: int) -> Dates:
    dates = series.dates_at(len(series.values) + np.arange(count))
    assert dates is not None
    return dates


def _actual(
    series: Series, values: Values, dates: Dates, options: ForecastOptions, count: int
) -> list[float | None]:
    """What the table holds for each of the steps after the series."""
    assert series.calendar
    steps = series.calendar.places(dates) - series.first_place - len(series.values)
    within = (steps >= 0) & (steps < count)
    sums = np.bincount(steps[within], values[within], count)
    rows = np.bincount(steps[within], minlength=count)
    joined = sums if options.aggregate == "sum" else sums / np.maximum(rows, 1)
    return [float(value) if number else None for value, number in zip(joined, rows, strict=True)]
