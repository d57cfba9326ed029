"""A signal is one measure of a model's items, kept only as counts in fixed bins.

Versions and the database store those counts under the bins' labels, so no label may be reworded.
"""

from collections import Counter
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, model_validator

Kind = Literal["input", "prediction", "confidence"]
Worry = Literal["either", "rise", "fall"]
Values = NDArray[Any]

OTHER, UNSEEN, EMPTY = "(other)", "(unseen)", "(empty)"


class Ranges(BaseModel, allow_inf_nan=False):
    """Bins for numbers. Each includes its upper edge."""

    edges: list[float] = Field(min_length=1)
    unit: str = ""

    @model_validator(mode="after")
    def _edges_ascend(self) -> Self:
        if any(lower >= upper for lower, upper in pairwise(self.edges)):
            raise ValueError("the edges of the bins must ascend")
        return self

    @cached_property
    def labels(self) -> list[str]:
        edges = [self.spell(edge) for edge in self.edges]
        between = (f"{lower} to {upper}" for lower, upper in pairwise(edges))
        return [f"up to {edges[0]}", *between, f"over {edges[-1]}", EMPTY]

    def spell(self, edge: float) -> str:
        return f"{edge:,}".removesuffix(".0") + self.unit

    def places(self, values: Values) -> Values:
        # In single precision, so that a value on an edge stays there whichever type it came in.
        with np.errstate(over="ignore"):
            places = np.searchsorted(np.array(self.edges, np.float32), values.astype(np.float32))
        return np.where(np.isnan(values), len(self.edges) + 1, places)


class Categories(BaseModel):
    """Bins for codes. Those from 0 to below `known` stand for categories of the training data."""

    named: dict[int, str]
    """The codes that have a bin of their own."""
    known: int = Field(ge=0, lt=2**31)

    @model_validator(mode="after")
    def _codes_are_known(self) -> Self:
        if not all(0 <= code < self.known for code in self.named):
            raise ValueError("a category's code is out of range")
        return self

    @cached_property
    def labels(self) -> list[str]:
        return [*(self.named[code] for code in sorted(self.named)), OTHER, UNSEEN, EMPTY]

    def places(self, codes: Values) -> Values:
        other = len(self.named)
        named = np.array([*sorted(self.named), np.nan])
        nearest = np.searchsorted(named, codes)
        is_known = (codes >= 0) & (codes < self.known)
        return np.select(
            [named[nearest] == codes, is_known, np.isnan(codes)],
            [nearest, other, other + 2],
            other + 1,
        )


class Signal(BaseModel):
    name: str
    kind: Kind
    source: int = Field(ge=0)
    """Which column of a model's inputs, or which of its answers."""
    bins: Ranges | Categories
    worry: Worry = "either"
    training: dict[str, int] = {}
    """The counts by bin. For answers, they are of items that the model had not learned."""

    @model_validator(mode="after")
    def _counts_are_sound(self) -> Self:
        if not all(0 <= count < 2**53 for count in self.training.values()):
            raise ValueError("a count is out of range")
        return self

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.name}"

    def count(self, values: Values) -> Counter[str]:
        """How many values fall in each bin that has any."""
        labels, tally = self.bins.labels, np.bincount(self.bins.places(values))
        counts = Counter[str]()
        for place in np.flatnonzero(tally):  # a category may itself be called `(other)`
            counts[labels[place]] += int(tally[place])
        return counts


CONFIDENCE = Ranges(edges=[20, 40, 60, 80, 90], unit="%")


def class_signals(name: str, labels: list[str], source: int) -> tuple[Signal, Signal]:
    """The signals of an answer that is a probability for each label.

    A finished model has learned more than those that gave the held-out answers, so it is surer
    than they were. Only a fall in confidence says something.
    """
    classes = Categories(named=dict(enumerate(labels)), known=len(labels))
    return (
        Signal(name=name, kind="prediction", source=source, bins=classes),
        Signal(name=name, kind="confidence", source=source, bins=CONFIDENCE, worry="fall"),
    )


def measure(kind: Kind, answer: Values) -> Values:
    """An answer is (n_items, n_labels) probabilities, or (n_items,) values or codes."""
    if answer.ndim == 1:
        return answer
    measured: Values = 100 * answer.max(axis=1) if kind == "confidence" else answer.argmax(axis=1)
    return measured
