"""Values as an analyst reads them."""

import math

from sfumato_models.tables.columns import Column

RARE = "a rare value"

_LONGEST = 60


def figure(column: Column, value: float, digits: int = 3) -> str:
    """A number or a date, rounded to `digits` but never before its decimal point."""
    if column.type == "date":
        return str(rounded(column, value))
    if not value or not 1e-6 < abs(value) < 1e15:
        return f"{value:z.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0)
    text = f"{value:{',' if abs(value) >= 10_000 else ''}.{decimals}f}"  # a year has no comma
    return text.rstrip("0").rstrip(".") if decimals else text


def span(column: Column, low: float, high: float) -> str:
    """With as many digits as it takes to tell close ends apart."""
    closeness = max(abs(low), abs(high)) / (high - low) if high > low else 1
    digits = 3 + min(int(math.log10(max(closeness, 1))), 5)
    return " to ".join(dict.fromkeys(figure(column, end, digits) for end in (low, high)))


def rounded(column: Column, value: float) -> float | str | None:
    """An estimate for JSON: a number to six digits, or a day."""
    if column.type != "date":
        return float(f"{value:.6g}") if abs(value) < 1e6 else float(round(value))
    return column.shown(math.floor(min(max(value, -700_000), 2_900_000)))


def cell(column: Column, value: float) -> str:
    """What a row holds."""
    shown = column.shown(value)
    if column.type == "category":
        return RARE if shown is None else quoted(str(shown))
    if shown is None:
        return "empty"
    return shown if isinstance(shown, str) else figure(column, shown, 10)


def quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…") if text else "empty"


def percent(share: float) -> str:
    """Near 0% and 100% it keeps a decimal, so that a few do not read as none."""
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.01 else f"{share:.0%}"
