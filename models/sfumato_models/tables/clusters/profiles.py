"""Describes each cluster by what sets it apart from the whole table."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from sfumato_models.tables.clusters.space import Axes, NumberAxis
from sfumato_models.tables.columns import Column, Doubles
from sfumato_models.tables.unlabelled import words
from sfumato_models.tables.unlabelled.measures import present
from sfumato_models.training.keys import Indices

_MAX_TRAITS, _TRAITS_IN_NAME = 5, 3
_LEAST_STRENGTH = 0.3

Value = float | str | None


class Trait(BaseModel):
    column: str
    label: str = Field(examples=["high income"])
    text: str = Field(examples=["income is high: typically 84,000 (all rows: 41,000)."])
    strength: float = Field(description="How far from all rows, in standard deviations.")
    value: Value = Field(description="The cluster's median, or the category.")
    overall: Value = Field(None, description="The median of all rows.")
    low: Value = Field(None, description="Half of the cluster lies between `low` and `high`.")
    high: Value = None
    share: float | None = Field(None, description="Of the cluster, in the category.")
    overall_share: float | None = None


class Profile(BaseModel):
    id: int
    name: str
    rows: int
    share: float
    traits: list[Trait] = Field(description="The strongest first.")
    typical: dict[str, Value] = Field(description="Each column's median or commonest value.")


def describe(
    columns: Sequence[Column], space: Sequence[Axes], features: Doubles, labels: Indices
) -> list[Profile]:
    members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    by_column = [
        _numbers(column, axes, values, members)
        if isinstance(axes, NumberAxis)
        else _categories(column, values.astype(np.intp), members)
        for column, axes, values in zip(columns, space, features.T, strict=True)
    ]
    profiles = []
    for label, (rows, *found) in enumerate(zip(members, *by_column, strict=True)):
        traits = _strongest([trait for _, trait in found if trait])
        profile = Profile(
            id=label,
            name=", ".join(trait.label for trait in traits[:_TRAITS_IN_NAME]) or "like all rows",
            rows=len(rows),
            share=len(rows) / len(labels),
            traits=traits,
            typical={one.name: value for one, (value, _) in zip(columns, found, strict=True)},
        )
        profiles.append(profile)
    return profiles


def _strongest(traits: list[Trait]) -> list[Trait]:
    traits.sort(key=lambda trait: -trait.strength)
    least = min(_LEAST_STRENGTH, traits[0].strength) if traits else 0
    return [trait for trait in traits[:_MAX_TRAITS] if trait.strength >= least]


def _numbers(
    column: Column, axis: NumberAxis, values: Doubles, members: list[Indices]
) -> list[tuple[Value, Trait | None]]:
    """For each cluster, its typical value and its trait."""
    overall = float(np.median(present(values)))
    found: list[tuple[Value, Trait | None]] = []
    for own in (present(values[rows]) for rows in members):
        trait = _number_trait(column, axis, own, overall) if len(own) else None
        found.append((words.rounded(column, float(np.median(own))) if len(own) else None, trait))
    return found


def _number_trait(column: Column, axis: NumberAxis, own: Doubles, overall: float) -> Trait | None:
    low, median, high = np.quantile(own, [0.25, 0.5, 0.75]).tolist()
    scaled = axis.standardise(own)
    shift = float(scaled.mean())
    if (median - overall) * shift > 0 and not low < overall < high:
        levels = ("early", "late") if column.type == "date" else ("low", "high")
        level, strength = levels[shift > 0], abs(shift)
    elif scaled.std() < 0.5:
        # Near the middle of a wide range, or at the value that most rows have.
        lowest, highest = axis.standardise(np.array([axis.low, axis.high]))
        is_at_an_end = min(shift - lowest, highest - shift) < 0.1 * (highest - lowest)
        level = ("low", "high")[shift > 0] if is_at_an_end else "medium"
        strength = max(abs(shift), 0.5 - float(scaled.std()))
    else:
        return None
    return Trait(
        column=column.name,
        label=f"{level} {column.name}",
        text=f"{column.name} is {level}: typically {words.span(column, low, high)} "
        f"(median of all rows: {words.figure(column, overall, 4)}).",
        strength=round(strength, 3),
        value=words.rounded(column, median),
        overall=words.rounded(column, overall),
        low=words.rounded(column, low),
        high=words.rounded(column, high),
    )


def _categories(
    column: Column, codes: Indices, members: list[Indices]
) -> list[tuple[Value, Trait | None]]:
    overall = np.bincount(codes) / len(codes)
    found: list[tuple[Value, Trait | None]] = []
    for rows in members:
        shares = np.bincount(codes[rows], minlength=len(overall)) / len(rows)
        found.append((column.shown(shares.argmax()), _category_trait(column, shares, overall)))
    return found


def _category_trait(column: Column, shares: Doubles, overall: Doubles) -> Trait | None:
    code = int((shares - overall).argmax())
    share, usual = float(shares[code]), float(overall[code])
    if share <= usual:
        return None
    value = words.cell(column, code)
    # Cohen's h, which is on the scale of a difference in standard deviations.
    strength = 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(usual)))
    return Trait(
        column=column.name,
        label=f"{column.name} {'' if share >= 0.5 else 'often '}{value}",
        text=f"{column.name} is {value} in {words.percent(share)} "
        f"(all rows: {words.percent(usual)}).",
        strength=round(strength * min(2 * share, 1), 3),
        value=column.shown(code),
        share=round(share, 4),
        overall_share=round(usual, 4),
    )
