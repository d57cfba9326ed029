"""What makes two cells the same category, and what the words of a text are.

Stored versions read their rows by these definitions, so a change here changes their answers.
"""

import re
from collections.abc import Sequence

from sfumato_models.inputs.folders import label_key

YES = frozenset({"yes", "y", "true", "t", "1", "x", "ja", "j", "wahr", "oui", "si", "sí", "sim"})
NO = frozenset({"no", "n", "false", "f", "0", "nein", "falsch", "non", "não", "nee"})
NO_VALUE = frozenset(
    {"", "-", "--", "?", "n/a", "#n/a", "#nv", "nan", "null", "unknown", "k.a.", "unbekannt"}
)

_LONGEST_KEY = 1_000  # composing accents can take quadratic time
_LONGEST_TEXT = 20_000
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:\.0+)?")
_WORD = re.compile(r"[^\W\d_]{2,}")


def category_key(text: str) -> str:
    """What `North` and `NORTH ` have in common, or `007`, `7` and `7.0`."""
    key = " ".join(label_key(text[:_LONGEST_KEY]).split())
    whole = _WHOLE_NUMBER.fullmatch(key)
    return (whole[1].lstrip("0") or "0") if whole else key


def category_keys(texts: list[str]) -> list[str]:
    """The keys of a column's distinct texts. Where all say yes or no, any spelling does."""
    keys = list(map(category_key, texts))
    if not (is_yes_or_no(set(keys)) or is_flag(set(keys))):
        return keys
    return ["yes" if key in YES else "no" if key in NO else key for key in keys]


def is_yes_or_no(keys: set[str]) -> bool:
    """One letter beside another may be a code: `X`, `Y` and `N` are three."""
    words = keys - NO_VALUE
    sides = words & YES, words & NO
    letters = (sum(len(word) == 1 and word.isalpha() for word in side) for side in sides)
    return words <= YES | NO and all(sides) and max(letters) <= 1


def is_flag(keys: set[str]) -> bool:
    """Whether cells say yes or are empty, as with SAP's `X`."""
    return "" in keys and keys <= YES | {""} and is_yes_or_no(keys | {"no"})


def merge_spellings(
    texts: Sequence[str], keys: Sequence[str], counts: Sequence[int]
) -> tuple[list[int], list[str]]:
    """Each text's place among the sorted keys, and the commonest spelling of each of those."""
    commonest = {key: text for _, text, key in sorted(zip(counts, texts, keys, strict=True))}
    places = {key: place for place, key in enumerate(sorted(commonest))}
    return [places[key] for key in keys], [commonest[key] for key in places]


def words_of(text: str) -> list[str]:
    is_short = len(text) <= _LONGEST_KEY
    return _WORD.findall(label_key(text) if is_short else text[:_LONGEST_TEXT].casefold())
