"""Dates in the usual spellings, read under each order of day, month and year."""

import re
import unicodedata
from contextlib import suppress
from datetime import date
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sfumato_models.inputs.tables.cells import matches

Dates = NDArray[np.datetime64]

_ORDERS = ("dmy", "mdy", "ymd")
_LAST_TWO_DIGIT_YEAR = 2068  # as POSIX has it
_MAX_DAY_CHARACTERS = 48
_ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?)?"
_DAY_AND_TIME = (
    rf"(?i)^(?P<day>.{{1,{_MAX_DAY_CHARACTERS}}}?)"
    r"(?:(?:T|,? +(?:at |um )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"[ \x{a0}\x{202f}]?(?:(?P<half>[ap])\.?m\.?)? ?(?:Z|[a-z]{3,4})?(?:[-+]\d\d?(?::?\d\d)?)?)?$"
)
_COMPACT_TIME = r"^(\d{8})[T ]?(\d\d)(\d\d)(\d\d)Z?$"
_NUMERIC = re.compile(r"(\d{1,4})([-/. ]) ?(\d\d?)\2 ?(\d{1,4})\.?", re.ASCII)
_COMPACT = re.compile(r"((?:19|2\d|99)\d\d)(\d\d)(\d\d)(?:\.0)?", re.ASCII)
SERIAL = r"[2-7]\d{4}(?:[.,]\d+)?"
"""Excel's count of days, which shows when a cell has lost its date format: 1954 to 2119."""
_SERIAL_ORIGIN = np.datetime64("1899-12-30", "s")
_YEAR_MONTH = re.compile(r"(?P<y>\d{4})[-/](?P<m>\d\d?)", re.ASCII)
_MONTH_YEAR = re.compile(r"(?P<m>\d\d?)[-/](?P<y>\d{4})", re.ASCII)
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*|(?<=\d)(?:st|nd|rd|th|er)\b"
    r"|\b(?:of|de)\b"
)
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz maerz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)


def read_dates(texts: pa.StringArray) -> dict[str, Dates]:
    """For each order, what the texts would mean; NaT for those that would mean nothing.

    A time is kept as written, without its zone, so that a date stays on its day.
    """
    dates = np.full((len(_ORDERS), len(texts)), np.datetime64("NaT", "s"))
    rest = np.ones(len(texts), bool)
    with suppress(pa.ArrowInvalid):
        iso = matches(texts, _ISO)
        dates[:, iso] = texts.filter(iso).cast(pa.timestamp("s")).to_numpy()
        rest = ~iso
    if rest.any() and (serial := matches(texts, SERIAL)).any():
        days = pc.replace_substring(texts.filter(serial), ",", ".").cast(pa.float64()).to_numpy()
        dates[:, serial] = _SERIAL_ORIGIN + np.rint(days * 86_400).astype("timedelta64[s]")
        rest &= ~serial
    if rest.any():
        dates[:, rest] = _read_spelled(texts.filter(rest))
    return dict(zip(_ORDERS, dates, strict=True))


def is_dotted(texts: pa.StringArray) -> bool:
    """Whether dates are written as 03.04.2025, which no country uses with the month first."""
    return bool(matches(texts, r"\d\d?\. ?\d\d?\..*").any())


def _read_spelled(texts: pa.StringArray) -> Dates:
    """There are far fewer days than times, so only days are read in Python."""
    texts = pc.replace_substring_regex(texts, _COMPACT_TIME, r"\1 \2:\3:\4")
    day, *clock = (part.fill_null("") for part in pc.extract_regex(texts, _DAY_AND_TIME).flatten())
    days = pc.dictionary_encode(day)
    readings = np.array([_read_day(text) for text in days.dictionary.to_pylist()], "datetime64[D]")
    return np.asarray(readings.T[:, days.indices.to_numpy()] + _time_of_day(*clock))


def _time_of_day(*clock: pa.StringArray) -> NDArray[np.timedelta64]:
    hour, minute, second = (
        pc.utf8_lpad(part, 1, "0").cast(pa.int64()).to_numpy() for part in clock[:3]
    )
    before_noon, after_noon = matches(clock[3], "[aA]"), matches(clock[3], "[pP]")
    hour = hour - 12 * (before_noon & (hour == 12)) + 12 * (after_noon & (hour < 12))
    seconds = hour * 3600 + minute * 60 + second
    valid = (seconds <= 24 * 3600) & (minute < 60) & (second <= 60)
    return np.where(valid, seconds.astype("timedelta64[s]"), np.timedelta64("NaT", "s"))


def _read_day(text: str) -> list[date | None]:
    if found := _NUMERIC.fullmatch(text):
        first, _, second, third = found.groups()
        if len(first) < 4:
            return [
                _day(third, second, first),
                _day(third, first, second),
                _day(first, second, third),
            ]
        day = _day(first, second, third)
    elif found := _COMPACT.fullmatch(text):
        day = _day(*found.groups())
    elif found := _YEAR_MONTH.fullmatch(text) or _MONTH_YEAR.fullmatch(text):
        day = _day(found["y"], found["m"], "1")
    else:
        day = _read_named_month(text)
    return [day] * len(_ORDERS)


def _read_named_month(text: str) -> date | None:
    plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    plain = _FILLER.sub("", plain)
    words, figures = re.findall("[a-z]+", plain), re.findall(r"\d+", plain)
    month = _months().get(words[0]) if len(words) == 1 else None
    match figures:
        case [year, day] if month and len(year) == 4:
            return _day(year, month, day)
        case [day, year] if month:
            return _day(year, month, day)
        case [year] if month and len(year) == 4:
            return _day(year, month, "1")
    return None


@cache
def _months() -> dict[str, str]:
    """Each name and each of its abbreviations. `jui` could be two months, and is left out."""
    months = {
        name[:length]: str(number)
        for number, names in enumerate(_MONTH_NAMES, 1)
        for name in names.split()
        for length in range(3, len(name) + 1)
    }
    del months["jui"]
    return months


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    number = int(year)
    if len(year) == 2:
        number += 2000 if number + 2000 <= _LAST_TWO_DIGIT_YEAR else 1900
    try:
        return date(number, int(month), int(day))
    except ValueError:
        return None
