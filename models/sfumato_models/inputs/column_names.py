"""How a name that a user typed finds a column or a key. It imports nothing heavy."""

import re
import unicodedata
from collections.abc import Collection

from sfumato_models.errors import InputError

_SPACING = re.compile(r"[\s_\-\ufeff\u200b]+")
_MAX_LISTED = 100


def name_key(name: str) -> str:
    """What `Order Date`, `order_date` and `ORDERDATE` have in common."""
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()


def match_name(wanted: str, names: Collection[str]) -> str | None:
    if wanted in names:
        return wanted
    key = name_key(wanted)
    return next((name for name in names if name_key(name) == key), None)


def find_name(wanted: str, names: Collection[str], what: str = "column") -> str:
    """The name as `names` spells it."""
    name = match_name(wanted, names)
    if name is None:
        raise InputError(f"There is no {what} {wanted!r}. The {what}s are {list_names(names)}.")
    return name


def list_names(names: Collection[str]) -> str:
    listed = ", ".join(repr(name) for name in list(names)[:_MAX_LISTED])
    return listed if len(names) <= _MAX_LISTED else f"{listed} and {len(names) - _MAX_LISTED} more"
