"""What the search needs of a kind of model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.layout import Layout, Scorer
from sfumato_models.tables.prediction.predictor import ModelKind, as_logits, probabilities_of
from sfumato_models.tables.prediction.target import Target
from sfumato_models.training.keys import Indices, Keys
from sfumato_models.training.metrics import log_loss
from sfumato_models.training.search import Settings, Space
from sfumato_models.training.splits import Fold


@dataclass(frozen=True)
class Lesson:
    """The rows that have a target."""

    features: Doubles
    layout: Layout
    target: Target
    keys: Keys
    seed: int

    def loss(self, margins: Doubles, rows: Indices) -> float:
        """The log loss, or the squared error as a share of the target's variance."""
        if not self.target.labels:
            return float(np.mean((margins[:, 0] - self.target.standard[rows]) ** 2))
        probabilities: Any = probabilities_of(as_logits(margins))
        return log_loss(probabilities, self.target.classes[rows])


class Validated(NamedTuple):
    margins: Doubles
    """Of the folds' held-out rows, one fold after the other."""
    settings: Settings
    """Those that were given, and those that validation found."""


class Learner(Protocol):
    kind: ModelKind
    space: Space

    def validate(self, settings: Settings, deadline: float) -> Validated: ...

    def for_all_rows(self, settings: Settings, count: int) -> Settings:
        """The settings for a final fit, which has more rows and more time than a fold."""

    def fit(self, rows: Indices, settings: Settings, deadline: float) -> Scorer: ...


def held_out_rows(folds: Sequence[Fold]) -> Indices:
    return np.concatenate([fold.held_out for fold in folds])
