"""Describes each cluster by what sets it apart from the whole table."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from sfumato_models.tables.clusters.space import Axes, NumberAxis
from sfumato_models.tables.columns import Column, Doubles, Value, present
from sfumato_models.tables.unlabelled import words
from sfumato_models.training.keys import Indices

_MAX_TRAITS, _TRAITS_IN_NAME = 5, 3
_LEAST_STRENGTH = 0.3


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
    return [trait for trait in traits[:_MAX_TRAITS] if trait.strength >= max(least, 0.01)]


def _numbers(
    column: Column, axis: NumberAxis, values: Doubles, members: list[Indices]
) -> list[tuple[Value, Trait | None]]:
    """For each cluster, its typical value and its trait."""
    values_of_all = present(values)
    overall = float(np.median(values_of_all))
    found: list[tuple[Value, Trait | None]] = []
    for own in (present(values[rows]) for rows in members):
        if len(own):
            typical = words.rounded(column, float(np.median(own)))
            found.append((typical, _number_trait(column, axis, own, values_of_all, overall)))
        else:
            found.append((None, None))
    return found


def _number_trait(
    column: Column, axis: NumberAxis, own: Doubles, everyone: Doubles, overall: float
) -> Trait:
    low, median, high = np.quantile(own, [0.25, 0.5, 0.75]).tolist()
    share, usual = (float(np.mean((low <= one) & (one <= high))) for one in (own, everyone))
    shift = float(axis.standardise(own).mean())
    if low == high:
        label = f"{column.name} {words.cell(column, median)}"
        text = f"{column.name} is {words.cell(column, median)} {_shares(share, usual)}."
        strength = _contrast(share, usual)
    else:
        levels = ("early", "late") if column.type == "date" else ("low", "high")
        is_off_centre = (median - overall) * shift > 0 and not low < overall < high
        level = levels[shift > 0] if is_off_centre else "medium"
        strength = abs(shift) if is_off_centre else _contrast(share, usual) / 2
        label = f"{level} {column.name}"
        text = (
            f"{column.name} is {level}: typically {words.span(column, low, high)} "
            f"(median of all rows: {words.figure(column, overall, 4)})."
        )
    figures = {"value": median, "overall": overall, "low": low, "high": high}
    shown = {name: words.rounded(column, value) for name, value in figures.items()}
    return Trait(column=column.name, label=label, text=text, strength=round(strength, 3), **shown)


def _categories(
    column: Column, codes: Indices, members: list[Indices]
) -> list[tuple[Value, Trait | None]]:
    overall = np.bincount(codes) / len(codes)
    found: list[tuple[Value, Trait | None]] = []
    for rows in members:
        shares = np.bincount(codes[rows], minlength=len(overall)) / len(rows)
        commonest = column.shown(int(shares.argmax()))
        found.append((commonest, _category_trait(column, shares, overall)))
    return found


def _category_trait(column: Column, shares: Doubles, overall: Doubles) -> Trait:
    code = int((shares - overall).argmax())
    share, usual = float(shares[code]), float(overall[code])
    value = words.cell(column, code)
    return Trait(
        column=column.name,
        label=f"{column.name} {'' if share >= 0.5 else 'often '}{value}",
        text=f"{column.name} is {value} {_shares(share, usual)}.",
        strength=round(_contrast(share, usual) * min(2 * share, 1), 3),
        value=column.shown(code),
        share=round(share, 4),
        overall_share=round(usual, 4),
    )


def _shares(share: float, usual: float) -> str:
    return f"in {words.percent(share)} (all rows: {words.percent(usual)})"


def _contrast(share: float, usual: float) -> float:
    """Cohen's h, which is on the scale of a difference in standard deviations."""
    return float(2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(usual))))
