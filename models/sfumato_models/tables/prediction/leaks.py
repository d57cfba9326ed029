"""Finds columns that give the target away, such as a refund date when predicting refunds."""

from dataclasses import replace

import numpy as np

from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.target import Target
from sfumato_models.tables.survey import Found, LeftOut, Survey
from sfumato_models.training.keys import Indices

_LEAK = {"classes": 0.95, "number": 0.99}
_SUSPICIOUS = {"classes": 0.85, "number": 0.95}
_COPY = 1 - 1e-9
# In so few rows, a mere cause often reaches the limits by chance.
_FEW_ROWS, _LEAK_IN_FEW_ROWS = 50, 0.999
_NEIGHBOURS = 8
_SOME_SKILL = 0.02
_SAMPLE_ROWS = 20_000


def without_leaks(
    survey: Survey, target: Target, rows: Indices, keep: set[str]
) -> tuple[Survey, list[str]]:
    """`rows` are training rows without copies. Also gives notes on strong columns that stay.

    A near-perfect column stays when no other tells anything, unless it is the target over again:
    then it is most likely the one real cause, and a model without it would be worthless.
    """
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    skills = {
        found.name: _skill(found, target.rows[rows], target.points[rows], not target.labels)
        for found in survey.columns
    }
    kind = "classes" if target.labels else "number"
    others = [skill for skill in skills.values() if skill < _LEAK[kind]]
    others_tell = max(others, default=0) > _SOME_SKILL + 4 / len(rows)
    usual = _LEAK[kind] if len(rows) >= _FEW_ROWS else _LEAK_IN_FEW_ROWS
    limit = usual if others_tell else _COPY
    leaks = {name for name, skill in skills.items() if skill >= limit and name not in keep}
    left_out = [
        LeftOut(
            column=name,
            reason="leak",
            detail=f"It alone explains {skills[name]:.1%} of the target, so it is most likely "
            "filled in once the target is known.",
        )
        for name in skills
        if name in leaks
    ]
    notes = [
        f"{name!r} alone explains {skill:.1%} of the target. If it is not known at the time of a "
        "prediction, name it in `ignore`."
        for name, skill in skills.items()
        if skill >= _SUSPICIOUS[kind] and name not in leaks | keep
    ]
    columns = [found for found in survey.columns if found.name not in leaks]
    return replace(survey, columns=columns, left_out=survey.left_out + left_out), notes


def _skill(found: Found, rows: Indices, points: Doubles, is_number: bool) -> float:
    """The share of the target's variance that the column explains in rows that it has not seen."""
    values = found.values[rows]
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if found.texts:
        # Texts that are each one of a kind, such as reasons for leaving, tell by being there.
        return _skill_of_groups(np.where(sizes[groups] > 1, groups, len(sizes)), points)
    ranks = (sizes.cumsum() - sizes)[groups]
    is_known = ~np.isnan(values)
    neighbours = np.where(sizes[groups] < _NEIGHBOURS, ranks - ranks % _NEIGHBOURS, ranks)
    skills = [
        _skill_of_groups(groups, points),
        _skill_of_groups(np.where(is_known, neighbours, len(rows)), points),
    ]
    if is_number and is_known.mean() > 0.9:
        numbers = points[is_known, 0]
        skills.append(_squared_correlation(values[is_known], numbers))
    return max(skills)


def _skill_of_groups(groups: Indices, points: Doubles) -> float:
    """Predicts each row by the mean of the others in its group, or of all rows if it is alone."""
    centred = points - points.mean(axis=0)
    sums = np.column_stack([np.bincount(groups, axis)[groups] for axis in centred.T])
    others = np.maximum(np.bincount(groups)[groups] - 1, 1)[:, None]
    errors, total = ((centred - (sums - centred) / others) ** 2).sum(), (centred**2).sum()
    return float(1 - errors / total) if total else 0.0


def _squared_correlation(first: Doubles, second: Doubles) -> float:
    first, second = first - first.mean(), second - second.mean()
    spreads = (first @ first) * (second @ second)
    return float((first @ second) ** 2 / spreads) if spreads else 0.0
