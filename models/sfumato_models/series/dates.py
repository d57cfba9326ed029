"""The dates of a request: all that a table may hold, and also years, quarters and weeks."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa

from sfumato_models.errors import InputError
from sfumato_models.inputs.tables.dates import is_dotted, read_dates
from sfumato_models.series.calendars import Dates

_YEAR = re.compile(r"[12]\d{3}", re.ASCII)
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})[-/ ]?(?P<unit>[QWM]?)(?P<count>\d\d?)", re.ASCII | re.I)
_YEAR_LAST = re.compile(r"(?P<unit>[QW]?)(?P<count>\d\d?)[-/. ](?P<year>\d{4})", re.ASCII | re.I)
_MONTH_AND_SHORT_YEAR = re.compile(r"[^\W\d]{3,10}\.?[- ]\d\d")
_QUARTER = np.timedelta64(92, "D")


def parse_dates(texts: Sequence[str]) -> Dates:
    """All in one order of day and month: that under which they are dates, and evenly spaced."""
    if (months := _excel_months(texts)) is not None:
        return months
    column = pa.array(map(first_day, texts), pa.string())
    readings = read_dates(column)
    unread = {order: np.isnat(dates) for order, dates in readings.items()}
    orders = [order for order in readings if not unread[order].any()]
    if not orders:
        place = int(min(unread.values(), key=np.count_nonzero).argmax())
        raise InputError(
            f"dates[{place}], {texts[place][:60]!r}, is not a date, or is not written as the "
            "others are. Write them as 2025-12-31."
        )
    if orders[0] == "dmy" and is_dotted(column):
        return readings["dmy"]
    unevenness = {order: _is_uneven(readings[order]) for order in orders}
    first, *rivals = (order for order in orders if unevenness[order] == min(unevenness.values()))
    for rival in rivals:
        if (differ := readings[rival] != readings[first]).any():
            place = int(differ.argmax())
            one, other = (str(readings[order][place])[:10] for order in (first, rival))
            raise InputError(
                f"dates[{place}], {texts[place]!r}, could be {one} or {other}. "
                "Write the dates with the year first."
            )
    return readings[first]


def _excel_months(texts: Sequence[str]) -> Dates | None:
    """`Jan-25`, `Feb-25`. Days with no year look the same, but would lie a year apart."""
    if not all(_MONTH_AND_SHORT_YEAR.fullmatch(text.strip()) for text in texts):
        return None
    dates = read_dates(pa.array([f"1 {text.strip()}" for text in texts], pa.string()))["dmy"]
    gaps = np.diff(np.unique(dates))
    return dates if not np.isnat(dates).any() and np.all(gaps <= _QUARTER) else None


def _is_uneven(dates: Dates) -> bool:
    gaps = np.diff(np.unique(dates))
    return bool(len(gaps) and gaps.max() > 5 * gaps.min())


def first_day(text: str) -> str:
    """Of a year, a quarter, an ISO week or a month such as `202512`. Other texts stay."""
    text = text.strip()
    if _YEAR.fullmatch(text):
        return f"{text}-01-01"
    found = _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text)
    if found and not (len(text) == 5 and text.isdigit()):  # Excel's count of days
        year, count, unit = int(found["year"]), int(found["count"]), found["unit"].upper()
        with suppress(ValueError):
            if unit == "W":
                return date.fromisocalendar(year, count, 1).isoformat()
            return date(year, 3 * count - 2 if unit == "Q" else count, 1).isoformat()
    return text
