"""Names that a buyer types, and figures that a buyer reads."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import repeat

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import list_names
from sfumato_models.suppliers.arrays import Numbers, fold, fold_id

_SUGGESTIONS = 5
_MOST_COMPARED = 20_000
_LONGEST_COMPARED = 100
_REMEMBERED_FIGURES = 4096


class Directory:
    """Finds a name whatever its case, spacing or leading zeros. Code 0 is "not found"."""

    def __init__(self, what: str, names: Sequence[str], aliases: Sequence[str] = ()) -> None:
        self.names = names
        self._what = what
        self._codes: dict[str, int] = {}
        for spellings, key in ((names, str), (names, fold_id), (aliases, fold_id)):
            for code, name in enumerate(spellings):
                self._codes.setdefault(key(name), code if name else 0)

    def get(self, name: str) -> int:
        return self._codes.get(name) or self._codes.get(fold_id(name.strip()), 0)

    def find(self, name: str) -> int:
        if code := self.get(name):
            return code
        if len(self.names) == 1:
            raise InputError(f"There is no {self._what} {name!r}: the training data had none.")
        if near := self.near(name):
            raise InputError(f"There is no {self._what} {name!r}. Did you mean {list_names(near)}?")
        raise InputError(
            f"There is no {self._what} {name!r}. There are {list_names(self.names[1:])}."
        )

    def near(self, name: str) -> list[str]:
        wanted = fold(name[:_LONGEST_COMPARED])
        known = {fold(other): other for other in self.names[1:_MOST_COMPARED]}
        keys = get_close_matches(wanted, known, _SUGGESTIONS) + [
            key for key in known if wanted in key
        ]
        return [known[key] for key in list(dict.fromkeys(keys))[:_SUGGESTIONS]]


def count(number: float, noun: str) -> str:
    return f"1 {noun}" if round(number) == 1 else f"{number:,.0f} {noun}s"


def counts(numbers: Numbers, noun: str) -> list[str]:
    return list(map(_count, numbers.round().tolist(), repeat(noun)))


def wholes(numbers: Numbers) -> list[str]:
    return list(map(_whole, numbers.astype(int).tolist()))


def percents(shares: Numbers) -> list[str]:
    """Near 0% and 100% they keep a decimal, so that a rare fault does not read as none."""
    has_decimal = ((shares > 0) & (shares < 0.095)) | ((shares > 0.99) & (shares < 1))
    points = np.where(has_decimal, np.rint(1000 * shares) / 10, np.rint(100 * shares))
    return list(map(_percent, points.tolist(), has_decimal.tolist()))


# Formatting is most of the cost of a long ranking, and rounded figures repeat.
_count = lru_cache(_REMEMBERED_FIGURES)(count)
_whole = lru_cache(_REMEMBERED_FIGURES)("{:,}".format)


@lru_cache(_REMEMBERED_FIGURES)
def _percent(points: float, has_decimal: bool) -> str:
    return f"{points:z.1f}%" if has_decimal else f"{points:z.0f}%"
