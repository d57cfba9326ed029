"""Numbers as people, spreadsheets and SAP write them, read under each decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sfumato_models.inputs.tables.cells import matches, to_mask

_CURRENCY = r"(?:(?:US|R|A|C)?\p{Sc}|EUR|USD|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|CZK|BRL)"
_USUAL_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "BRL": "R$"}
_GAP = r"[ \x{a0}\x{202f}\x{2009}]"
_MINUS = r"[-\x{2212}\x{2013}]"
_DRESSED = (
    rf"^(?P<before>\(?(?:\+|{_MINUS})?{_GAP}*(?:{_CURRENCY}{_GAP}*(?:\(|{_MINUS})?)?)"
    rf"(?P<digits>[.,]?\d(?:(?:[\d.,'\x{{2019}}]|{_GAP})*\d)?\.?(?:[eE][-+]?\d+)?)"
    rf"(?P<after>{_MINUS}?{_GAP}*(?:%|{_CURRENCY})?{_GAP}*{_MINUS}?\)?)$"
)


def read_numbers(texts: pa.StringArray) -> dict[str, NDArray[np.float64]]:
    """For each decimal mark, what the texts would mean; NaN for those that would mean nothing."""
    factors = np.ones(len(texts))
    dressed = ~matches(texts, r"-?[\d.,]*")
    if dressed.any():
        digits, factors[dressed] = _undress(texts.filter(dressed))
        texts = pc.replace_with_mask(texts, dressed, digits)
    return {".": _read(texts, ".", ",") / factors, ",": _read(texts, ",", ".") / factors}


def currency_signs(texts: pa.StringArray) -> list[str]:
    """The distinct currencies of these amounts."""
    priced = texts.filter(pc.match_substring_regex(texts, _CURRENCY))
    signs = pc.unique(pc.extract_regex(priced, f"(?P<sign>{_CURRENCY})").field(0)).to_pylist()
    return list(dict.fromkeys(_USUAL_SIGNS.get(sign, sign) for sign in signs))


def _undress(texts: pa.StringArray) -> tuple[pa.StringArray, NDArray[np.float64]]:
    """The digits, and what the signs, brackets and percent signs around them divide them by."""
    found = pc.extract_regex(texts, _DRESSED)
    before, digits, after = (part.fill_null("") for part in found.flatten())
    around = pc.binary_join_element_wise(before, after, "")
    opened, closed = (to_mask(pc.match_substring(around, bracket)) for bracket in "()")
    minuses = pc.count_substring_regex(around, _MINUS).to_numpy() + opened
    divisors = np.where(to_mask(pc.match_substring(after, "%")), 100.0, 1.0)
    divisors[minuses == 1] *= -1
    divisors[(minuses > 1) | (opened != closed)] = np.nan
    return pc.replace_substring_regex(digits, rf"{_GAP}|['\x{{2019}}]", " "), divisors


def _read(texts: pa.StringArray, decimal: str, thousands: str) -> NDArray[np.float64]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands} ]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"\d+|{grouped}|{indian}"
    valid = matches(texts, rf"-?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")
    plain = texts.filter(valid)
    for mark, replacement in ((thousands, ""), (" ", ""), (",", ".")):
        plain = pc.replace_substring(plain, mark, replacement)
    numbers = np.full(len(texts), np.nan)
    numbers[valid] = plain.cast(pa.float64()).to_numpy()
    numbers[np.isinf(numbers)] = np.nan
    return numbers
