"""Which columns drive the predictions, and what each group of their values does to the target."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.tables.columns import CategoryColumn, Column, Doubles, TextColumn, in_parts
from sfumato_models.tables.prediction.learner import Lesson
from sfumato_models.tables.prediction.predictor import Predictor
from sfumato_models.tables.prediction.report.fields import GroupEffect, Influencer

Members = NDArray[np.bool_]
Described = tuple[dict[str, Any], Members]
"""The fields that name a `Group`, and which rows are in it."""

_MOST_INFLUENCERS = 50
_MOST_CATEGORIES = 20
_MOST_WORDS = 10
_MOST_EXPLAINED_ROWS = 2_000
_MOST_TURNS = 64


def find_influencers(predictor: Predictor, lesson: Lesson) -> list[Influencer]:
    preparation, target, step = predictor.preparation, lesson.target, predictor.rows_in_a_turn
    sample = np.argsort(lesson.keys, kind="stable")[: min(_MOST_EXPLAINED_ROWS, _MOST_TURNS * step)]

    def explain(positive: int | None) -> Doubles:
        def part(rows: Any) -> Doubles:
            classes = None if positive is None else np.full(len(rows), positive)
            return predictor.explained(lesson.features[rows], classes)[1]

        return np.concatenate(list(map_on_cores(part, in_parts(sample, step))))

    contributions = explain(target.positive)
    sizes = np.abs(explain(None) if target.outputs > 1 else contributions).mean(axis=0)
    mean = target.amounts.mean()

    def effect(place: int, fields: dict[str, Any], members: Members) -> GroupEffect:
        own_mean, explained = target.amounts[members].mean(), contributions[members[sample], place]
        return GroupEffect(
            **fields,
            target_mean=own_mean,
            effect=own_mean - mean,
            contribution=explained.mean() if len(explained) else None,
        )

    def influencer(place: int) -> Influencer:
        column, start = preparation.columns[place], preparation.starts[place]
        features = lesson.features[:, start : start + len(column.categories)]
        groups = [effect(place, *group) for group in groups_of(column, features, _MOST_CATEGORIES)]
        if column.type == "text":
            groups.sort(key=lambda group: -abs(group.effect) * group.share**0.5)
            del groups[_MOST_WORDS:]
        importance = sizes[place] / sizes.sum()
        return Influencer(
            column=column.name, type=column.type, importance=importance, groups=groups
        )

    places = np.argsort(-sizes, kind="stable")[:_MOST_INFLUENCERS]
    return [influencer(place) for place in places if sizes[place] > 0]


def groups_of(column: Column, features: Doubles, most_categories: int) -> Iterator[Described]:
    """The groups that have rows. Those of a text overlap."""
    if isinstance(column, CategoryColumn):
        groups = _categories(column, features[:, 0].copy(), most_categories)
    elif isinstance(column, TextColumn) and column.words:
        named = zip(column.words, features[:, 1:].T, strict=True)
        groups = (({"label": word, "word": word}, flags > 0) for word, flags in named)
    else:
        groups = _ranges(column, features[:, 0])
    for fields, members in groups:
        if rows := np.count_nonzero(members):
            yield fields | {"rows": rows, "share": rows / len(members)}, members


def _categories(column: CategoryColumn, codes: Doubles, most: int) -> Iterator[Described]:
    named = column.values[:most]
    for code, value in enumerate(named):
        fields = {"categories": [value]} if value else {"categories": [], "missing": True}
        yield {"label": value or "(empty)", **fields}, codes == code
    yield {"label": "(others)"}, codes >= len(named)


def _ranges(column: Any, values: Doubles) -> Iterator[Described]:
    places = column.groups_of(values)
    bounds = [None, *map(column.shown, column.edges), None]
    for place in range(len(column.edges) + 1):
        if (members := places == place).any():
            inside = values[members]
            ends = dict.fromkeys(_short(column.shown(end)) for end in (inside.min(), inside.max()))
            label = " to ".join(ends) + (" words" if column.type == "text" else "")
            yield {"label": label, "lower": bounds[place], "upper": bounds[place + 1]}, members
    yield {"label": "(empty)", "missing": True}, np.isnan(values)


def _short(end: float | str) -> str:
    return end if isinstance(end, str) else f"{end:.10g}"
