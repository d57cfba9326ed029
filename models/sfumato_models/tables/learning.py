"""Learns a preparation from the training rows of a surveyed table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.tables.columns import (
    CategoryColumn,
    Column,
    DateColumn,
    DatePart,
    Doubles,
    NumberColumn,
    TextColumn,
    date_features,
    present,
    ranges_of,
)
from sfumato_models.tables.preparation import Preparation
from sfumato_models.tables.spelling import words_of
from sfumato_models.tables.survey import Found, LeftOut, Survey
from sfumato_models.training.keys import Indices

_RANGES = 10
_MOST_BLANKS = 20
_MOST_CATEGORIES = 10_000
_MOST_WORDS = 200
_MOST_WORD_CELLS = 30_000_000
_TEXTS_TO_FIND_WORDS = 20_000
_FEWEST_TEXTS_WITH_WORD = 5


@dataclass(frozen=True)
class Learned:
    preparation: Preparation
    features: Doubles
    """Of all the table's rows, as `Preparation.of_table` would give them."""
    left_out: list[LeftOut]


def learn(survey: Survey, rows: Indices | None = None, *, plain: bool = False) -> Learned:
    """`rows` are those to learn from. `plain` gives one feature a column, and leaves out texts."""
    rows = np.arange(len(survey.table)) if rows is None else rows
    text_cells = len(survey.table) * sum(found.type == "text" for found in survey.columns)
    most_words = min(_MOST_WORDS, _MOST_WORD_CELLS // max(text_cells, 1))

    def learn_one(found: Found) -> Column | LeftOut:
        if found.type == "category":
            return _category(found, rows)
        if found.type != "text":
            return _date(found, rows, plain) if found.type == "date" else _number(found, rows)
        if plain:
            return LeftOut(column=found.name, reason="text", detail="It holds free text.")
        return _text(found, rows, most_words)

    learned = list(map_on_cores(learn_one, survey.columns))
    left_out = survey.left_out + [column for column in learned if isinstance(column, LeftOut)]
    columns = [column for column in learned if not isinstance(column, LeftOut)]
    if not columns:
        raise InputError(nothing_left(left_out))
    preparation = Preparation(columns=columns)
    return Learned(preparation, _features(preparation, survey), left_out)


def nothing_left(left_out: Sequence[LeftOut]) -> str:
    reasons = "".join(f" {left.column!r}: {left.detail}" for left in left_out[:10])
    can_keep = any(left.reason in ("id", "leak") for left in left_out)
    advice = " To use a column all the same, name it in `keep`." if can_keep else ""
    return f"No column is left to learn from.{reasons}{advice}"


def _features(preparation: Preparation, survey: Survey) -> Doubles:
    """Takes the numbers and dates that the survey has already parsed."""
    values = {found.name: found.values for found in survey.columns}
    features = np.empty((len(survey.table), len(preparation.categories)))
    blocks = np.split(features, preparation.starts[1:], axis=1)
    for column, block in zip(preparation.columns, blocks, strict=True):
        if column.type == "number":
            block[:, 0] = values[column.name]
        elif column.type == "date":
            block[:] = date_features(values[column.name], column.parts)
        else:
            column.read_all(survey.table, block)
    return features


def _profile(name: str, values: Doubles) -> dict[str, Any]:
    known = np.sort(present(values)) if not np.isnan(values).all() else np.zeros(1)
    edges = _edges(known)
    counts = np.bincount(ranges_of(values, edges), minlength=len(edges) + 2)
    shares = (counts / len(values)).tolist()
    return {"name": name, "edges": edges, "shares": shares, "median": known[len(known) // 2]}


def _edges(ascending: Doubles) -> list[float]:
    """Few values get a range each. What a very common value leaves is still cut into some."""
    distinct = np.unique(ascending)
    if len(distinct) <= _RANGES:
        return list(distinct[:-1].tolist())
    edges: list[float] = []
    start, smallest = 0, len(ascending) // (4 * _RANGES)
    for left in range(_RANGES, 1, -1):
        edge = ascending[
            min(start + max((len(ascending) - start) // left, smallest), len(ascending) - 1)
        ]
        start = int(np.searchsorted(ascending, edge, side="right"))
        if len(ascending) - start <= smallest:
            break
        edges.append(float(edge))
    return edges


def _blanks(found: Found) -> list[str] | str:
    return found.blanks if len(found.blanks) <= _MOST_BLANKS else "any"


def _number(found: Found, rows: Indices) -> NumberColumn:
    profile = _profile(found.name, found.values[rows])
    return NumberColumn.model_validate(
        profile | {"blanks": _blanks(found), "decimal": found.spelling}
    )


def _date(found: Found, rows: Indices, plain: bool) -> DateColumn:
    days = found.values[rows]
    parts: list[DatePart] = [] if plain else ["month", "weekday", "day", "hour"]
    known = date_features(present(days), parts)[:, 1:]
    varying = [part for part, values in zip(parts, known.T, strict=True) if len(set(values)) > 1]
    own = {"blanks": _blanks(found), "order": found.spelling, "parts": varying}
    return DateColumn.model_validate(_profile(found.name, days) | own)


def _category(found: Found, rows: Indices) -> CategoryColumn:
    """A value that occurs once teaches nothing, and shows what to expect of unseen ones."""
    counts = np.bincount(found.values[rows].astype(np.intp), minlength=len(found.texts))
    common = np.argsort(-counts, kind="stable")[: min((counts > 1).sum(), _MOST_CATEGORIES)]
    shares = np.append(counts[common], len(rows) - counts[common].sum()) / len(rows)
    values = [found.texts[place] for place in common]
    return CategoryColumn(name=found.name, values=values, shares=shares.tolist())


def _text(found: Found, rows: Indices, most_words: int) -> TextColumn:
    sample = found.values[rows[:: len(rows) // _TEXTS_TO_FIND_WORDS + 1]].astype(np.intp)
    texts = [words_of(found.texts[place]) for place in sample]
    counts = Counter(word for words in texts for word in set(words))
    # A word in nearly every text tells as little as a rare one.
    evenness = {word: min(count, len(texts) - count) for word, count in counts.items()}
    words = sorted(evenness, key=lambda word: (-evenness[word], word))[:most_words]
    return TextColumn(
        words=[word for word in words if evenness[word] >= _FEWEST_TEXTS_WITH_WORD],
        **_profile(found.name, np.array(list(map(len, texts)), np.float64)),
    )
