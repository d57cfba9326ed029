"""From values and dates as users have them to one value a step, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError, LimitError
from sfumato_models.series.calendars import Calendar, Dates, Places, find_calendar, spell
from sfumato_models.series.limits import MAX_MAGNITUDE, MAX_VALUES

Values = NDArray[np.float64]
Aggregate = Literal["sum", "mean"]

_MAX_STEPS_A_DATE = 5


@dataclass(frozen=True)
class Series:
    values: Values
    """NaN where one is missing."""
    sources: Places
    """For each step, the index of the input that gave it, or else that of the next step."""
    calendar: Calendar | None = None
    first_place: int = 0
    notes: list[str] = field(default_factory=list)
    """What was done to the input, in sentences."""

    @property
    def dates(self) -> Dates | None:
        return self.dates_at(np.arange(len(self.values)))

    def dates_at(self, steps: Places) -> Dates | None:
        return self.calendar.dates(self.first_place + steps) if self.calendar else None


def read_series(
    values: Sequence[float | None] | Values,
    dates: Sequence[str] | Dates | None = None,
    aggregate: Aggregate | None = None,
) -> Series:
    """`aggregate` joins the values of one date. With `sum`, a date that is left out counts as 0."""
    numbers = np.array(values, np.float64)
    if np.any(np.abs(numbers) > MAX_MAGNITUDE):
        raise LimitError(f"A value is larger than the limit of {MAX_MAGNITUDE:g}.")
    _check_count(numbers)
    if dates is None:
        _check_length(len(numbers), "has")
        return Series(numbers, np.arange(len(numbers)), notes=_missing(numbers))
    if len(dates) != len(numbers):
        raise InputError(f"There are {len(numbers):,} values but {len(dates):,} dates.")
    if not isinstance(dates, np.ndarray):
        from sfumato_models.series.dates import parse_dates

        dates = parse_dates(dates)
    if np.isnat(dates).any():
        raise InputError(f"Value {np.isnat(dates).argmax() + 1:,} has no date.")
    return _on_calendar(numbers, dates.astype("datetime64[s]"), aggregate)


def _on_calendar(numbers: Values, dates: Dates, aggregate: Aggregate | None) -> Series:
    distinct = np.unique(dates)
    if len(distinct) < 2:
        raise InputError("A series needs at least 2 different dates.")
    if aggregate is None:
        _refuse_contradictions(numbers, dates)
    calendar = find_calendar(distinct, sparse=aggregate == "sum")
    places = calendar.places(dates)
    first_place = int(places.min())
    steps = places - first_place
    length = int(steps.max()) + 1
    if length > _MAX_STEPS_A_DATE * len(distinct) and aggregate != "sum":
        raise _far_apart(distinct, calendar)
    _check_length(length, f"spans, at one step every {calendar.name},")

    values = _joined(numbers, steps, length, aggregate)
    _check_count(values)
    taken, firsts = np.unique(steps, return_index=True)
    sources = firsts[np.searchsorted(taken, np.arange(length))]
    notes = _missing(values)
    if moved := np.count_nonzero(calendar.dates(places) != dates):
        notes.append(f"Dates moved to the nearest step of one {calendar.name}: {moved:,}.")
    if len(taken) < len(steps):
        how = "added up" if aggregate == "sum" else "averaged"
        notes.append(f"Values {how} with another of the same step: {len(steps) - len(taken):,}.")
    return Series(values, sources, calendar, first_place, notes)


def _joined(numbers: Values, steps: Places, length: int, aggregate: Aggregate | None) -> Values:
    known = ~np.isnan(numbers)
    sums = np.bincount(steps[known], numbers[known], length)
    counts = np.bincount(steps[known], minlength=length)
    if aggregate == "sum":
        return np.where((counts == 0) & (np.bincount(steps) > 0), np.nan, sums)
    return np.where(counts > 0, sums / np.maximum(counts, 1), np.nan)


def _refuse_contradictions(numbers: Values, dates: Dates) -> None:
    """Two values of one day may be sales to add up or readings to average."""
    known = np.flatnonzero(~np.isnan(numbers))
    order = known[np.argsort(dates[known], kind="stable")]
    clashes = (np.diff(dates[order]).astype(int) == 0) & (np.diff(numbers[order]) != 0)
    if clashes.any():
        pair = order[clashes.argmax() :][:2]
        raise InputError(
            f"{spell(dates[pair])[0]} has the values {numbers[pair[0]]:g} and "
            f"{numbers[pair[1]]:g}. Send one value a date, or set `aggregate` to `sum` or `mean`."
        )


def _far_apart(dates: Dates, calendar: Calendar) -> InputError:
    before, after = spell(dates[np.diff(dates).argmax() :][:2])
    return InputError(
        f"At one step every {calendar.name}, most of the series is missing. The longest gap is "
        f"from {before} to {after}. Check these dates, or leave out the part before the gap."
    )


def _check_count(values: Values) -> None:
    if (count := np.count_nonzero(~np.isnan(values))) < 2:
        raise InputError(f"A series needs at least 2 values, and this one has {count}.")


def _check_length(length: int, verb: str) -> None:
    if length > MAX_VALUES:
        raise LimitError(f"The series {verb} {length:,} values. The limit is {MAX_VALUES:,}.")


def _missing(values: Values) -> list[str]:
    count = np.count_nonzero(np.isnan(values))
    return [f"Steps without a value: {count:,} of {len(values):,}."] if count else []
