"""Finds the calendar that a series keeps, so that its dates can be counted and continued."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Dates = NDArray[np.datetime64]
Places = NDArray[np.int64]

_MINUTE, _HOUR, _DAY, _WEEK, _YEAR = 60, 3_600, 86_400, 604_800, 31_557_600
_UNITS = {"week": _WEEK, "day": _DAY, "hour": _HOUR, "minute": _MINUTE, "second": 1}
_ROUND_STEPS = [
    *(count * unit for unit in (1, _MINUTE) for count in (1, 2, 5, 10, 15, 30)),
    *(hours * _HOUR for hours in (1, 2, 3, 4, 6, 12)),
    *(days * _DAY for days in range(1, 367)),
]
_MONDAY = np.datetime64("1970-01-05", "s")
_WORKING_DAYS = {day * _DAY for day in range(5)}
_FILLED_SHARE = 0.8
"""Of the open days or hours, for the others to count as closed and not as missed."""


@dataclass(frozen=True)
class Slots:
    """Times that repeat: one in every cycle, or the working days of every week."""

    origin: np.datetime64
    cycle_s: int
    offsets_s: Places
    name: str

    @property
    def natural_periods(self) -> list[float]:
        """The steps in an hour, a day, a week and a year."""
        spans = [span for span in (_HOUR, _DAY, _WEEK, _YEAR) if span >= self.cycle_s]
        periods = [len(self.offsets_s) * span / self.cycle_s for span in spans]
        open_days = len(np.unique(self.offsets_s // _DAY))
        periods.append(len(self.offsets_s) / open_days)
        return sorted({period for period in periods if period >= 2})

    def places(self, dates: Dates) -> Places:
        """A date that falls between two slots gets the nearer one."""
        cycles, within = np.divmod((dates - self.origin).astype(np.int64), self.cycle_s)
        ends = np.append(self.offsets_s[1:], self.offsets_s[0] + self.cycle_s)
        slots = np.searchsorted((self.offsets_s + ends) / 2, within)
        return np.asarray(cycles * len(self.offsets_s) + slots)

    def dates(self, places: Places) -> Dates:
        cycles, slots = np.divmod(places, len(self.offsets_s))
        return np.asarray(self.origin + (cycles * self.cycle_s + self.offsets_s[slots]))


@dataclass(frozen=True)
class Months:
    origin: np.datetime64
    step: int
    day: int
    """From 0. A month that is too short for it gives its last day."""
    time_s: int = 0
    weekends: Literal["forward", "backward"] | None = None
    """Where a date moves that would fall on a weekend."""

    @property
    def name(self) -> str:
        return {1: "month", 3: "quarter", 12: "year"}.get(self.step, f"{self.step} months")

    @property
    def natural_periods(self) -> list[float]:
        return [12 / self.step] if self.step <= 6 else []

    def places(self, dates: Dates) -> Places:
        months: Places = (dates.astype("datetime64[M]") - self.origin).astype(np.int64)
        return months // self.step

    def dates(self, places: Places) -> Dates:
        months = self.origin + places * self.step
        first, next_first = (month.astype("datetime64[D]") for month in (months, months + 1))
        days = np.minimum(first + self.day, next_first - 1)
        if self.weekends:
            days = np.busday_offset(days, 0, roll=self.weekends)
        return np.asarray(days.astype("datetime64[s]") + self.time_s)


@dataclass(frozen=True)
class HalfMonths:
    """Two days of every month, such as the 1st and the 15th. Both rules have one origin."""

    first: Months
    second: Months
    name = "half month"

    @property
    def natural_periods(self) -> list[float]:
        return [2, 24]

    def places(self, dates: Dates) -> Places:
        months = self.first.places(dates)
        return 2 * months + (dates >= self.second.dates(months))

    def dates(self, places: Places) -> Dates:
        return np.where(places % 2, self.second.dates(places // 2), self.first.dates(places // 2))


Calendar = Slots | Months | HalfMonths


def find_calendar(dates: Dates, *, sparse: bool) -> Calendar:
    """`dates` are two or more, distinct and sorted. `sparse` ones skip days with no events."""
    gaps = np.diff(dates).astype(np.int64)
    usual, common = int(np.sort(gaps)[(len(gaps) - 1) // 2]), int(np.gcd.reduce(gaps))
    is_monthly = np.diff(dates.astype("datetime64[M]")).astype(int).all() and usual >= 28 * _DAY
    if is_monthly and not (len(gaps) > 2 and common == usual == 4 * _WEEK):
        return _months(dates)
    if 2 * _WEEK - _DAY <= usual <= 17 * _DAY and common % _WEEK and (halves := _halves(dates)):
        return halves
    if sparse and common % _DAY == 0 and np.mean(gaps == usual) < _FILLED_SHARE:
        usual = common
    if common != usual:
        return _every(dates, min(_ROUND_STEPS, key=lambda step: abs(np.log(step / usual))))
    return _opening_times(dates, usual) or _every(dates, usual)


def _months(dates: Dates) -> Months:
    months, days = dates.astype("datetime64[M]"), dates.astype("datetime64[D]")
    step = int(np.gcd.reduce(np.diff(months).astype(np.int64)))
    usual_day = int(np.bincount((days - months).astype(np.int64)).argmax())
    time_s = int((dates[-1] - days[-1]).astype(np.int64))
    rules = [
        Months(months[0], step, 30, time_s),
        Months(months[0], step, usual_day, time_s),
        Months(months[0], step, 30, time_s, "backward"),
        Months(months[0], step, 0, time_s, "forward"),
    ]
    return max(rules, key=lambda rule: int(np.sum(rule.dates(rule.places(dates)) == dates)))


def _halves(dates: Dates) -> HalfMonths | None:
    months = dates.astype("datetime64[M]")
    days = (dates - months).astype(np.int64)
    is_late = days > (days.min() + days.max()) / 2
    parts = dates[~is_late], dates[is_late]
    if min(map(len, parts)) < 2 or any(np.diff(part).min() < 26 * _DAY for part in parts):
        return None
    halves = HalfMonths(*(replace(_months(part), origin=months[0], step=1) for part in parts))
    return halves if (halves.dates(halves.places(dates)) == dates).all() else None


def _every(dates: Dates, step_s: int) -> Slots:
    """Anchored where most dates fall, so that a holiday does not move the dates that follow."""
    phases, counts = np.unique((dates - dates[-1]).astype(np.int64) % step_s, return_counts=True)
    return Slots(dates[-1] + phases[counts.argmax()], step_s, np.zeros(1, np.int64), _name(step_s))


def _opening_times(dates: Dates, step_s: int) -> Slots | None:
    """The days of the week, or hours of the day, that the series has, if it never has others."""
    seconds = (dates - _MONDAY).astype(np.int64)
    for cycle_s in (_WEEK, _DAY):
        offsets = np.unique(seconds % cycle_s)
        if cycle_s % step_s or len(offsets) == cycle_s // step_s:
            continue
        is_business = step_s == _DAY and set(offsets - offsets[0] % _DAY) == _WORKING_DAYS
        name = "business day" if is_business else _name(step_s)
        slots = Slots(_MONDAY, cycle_s, offsets, name)
        span = np.ptp(slots.places(dates[[0, -1]])) + 1
        has_repeated = span > len(offsets) if is_business else span >= 2 * len(offsets)
        if has_repeated and len(dates) >= _FILLED_SHARE * span:
            return slots
    return None


def _name(step_s: int) -> str:
    unit, size = next((unit, size) for unit, size in _UNITS.items() if step_s % size == 0)
    return unit if step_s == size else f"{step_s // size} {unit}s"


def spell(dates: Dates) -> list[str]:
    """ISO 8601, with times only if one is not midnight."""
    days = dates.astype("datetime64[D]")
    return [str(date) for date in (days if (days == dates).all() else dates)]
