"""Predicts a column's class or number, and says what each of the other columns contributes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sfumato_models.feedback.checking import Example
from sfumato_models.feedback.corrections import Correction
from sfumato_models.feedback.table_examples import read_row
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.numpy import read_arrays, softmax
from sfumato_models.runtime.onnx import Device
from sfumato_models.stored import JsonFile, file_of
from sfumato_models.tables.columns import Doubles, in_parts
from sfumato_models.tables.model import Prediction, Results, TableModel, TextOf
from sfumato_models.tables.prediction.layout import LARGEST_WEIGHT, Arrays, Layout, Scorer
from sfumato_models.tables.prediction.linear.model import Linear
from sfumato_models.tables.prediction.trees.forest import Forest
from sfumato_models.tables.preparation import PREPARATION, Preparation
from sfumato_models.training.keys import Indices

OUTCOME, WEIGHTS = "outcome.json", "weights.npz"
MOST_RESULTS = 100

ModelKind = Literal["linear", "lightgbm"]

_SCORERS: dict[ModelKind, Callable[[Arrays, Layout, int], Scorer]] = {
    "linear": Linear,
    "lightgbm": Forest,
}
_TURN_US = 4_000
_TURNS_IN_A_PART = 16
_READING_US = 0.3
_MOST_CLASSES_WITH_COLUMNS = 20


class Outcome(JsonFile):
    """What is predicted. `margin * scale + offset` is the number, or a logit."""

    target: str
    labels: list[str]
    """Empty for a number."""
    model: ModelKind
    scale: float = Field(gt=0, le=LARGEST_WEIGHT)
    offset: float = Field(ge=-LARGEST_WEIGHT, le=LARGEST_WEIGHT)

    @model_validator(mode="after")
    def _has_no_lone_class(self) -> Self:
        if len(self.labels) == 1:
            raise ValueError("a model cannot have just one class")
        return self


@dataclass(frozen=True)
class Predictor:
    preparation: Preparation
    outcome: Outcome
    scorer: Scorer

    @classmethod
    def load(cls, files: ModelFiles, preparation: Preparation) -> Self:
        outcome = Outcome.load(files, OUTCOME)
        arrays = read_arrays(file_of(files, WEIGHTS))
        layout, outputs = Layout(preparation.categories), output_count(len(outcome.labels))
        return cls(preparation, outcome, _SCORERS[outcome.model](arrays, layout, outputs))

    def save(self, folder: Path) -> None:
        self.preparation.save(folder / PREPARATION)
        self.outcome.save(folder / OUTCOME)
        np.savez(folder / WEIGHTS, allow_pickle=False, **self.scorer.arrays)

    @property
    def rows_in_a_turn(self) -> int:
        cost_us = self.scorer.cost_us + _READING_US * len(self.preparation.categories)
        return int(np.clip(_TURN_US / (cost_us + len(self.outcome.labels)), 1, 256))

    def outputs(self, features: Doubles) -> Doubles:
        """(n_rows,) of numbers, or (n_rows, n_classes) of probabilities."""
        return self.outputs_of(self.scorer.margins(features))

    def outputs_in_parts(self, features: Doubles, rows: Indices) -> Doubles:
        """For very many of the rows of `features`."""
        parts = in_parts(rows, _TURNS_IN_A_PART * self.rows_in_a_turn)
        return np.concatenate(list(map_on_cores(lambda part: self.outputs(features[part]), parts)))

    def explained(
        self, features: Doubles, classes: Indices | None = None
    ) -> tuple[Doubles, Doubles]:
        """Bases, (n_rows,), and contributions, (n_rows, n_columns), that add up to the outputs.

        For classes they add up to the probability of `classes`, by default the predicted ones.
        """
        by_feature = self.scorer.contributions(features) * self.outcome.scale
        terms = np.add.reduceat(by_feature, self.preparation.starts, axis=1)
        base = self.outputs_of(self.scorer.base[None])[0]
        if not self.outcome.labels:
            return np.full(len(features), base), terms[:, :, 0]
        start = as_logits(self.scorer.base * self.outcome.scale)
        if classes is None:
            classes = (start + as_logits(terms).sum(axis=1)).argmax(axis=1)
        return base[classes], _as_probabilities(start, as_logits(terms), classes)

    def outputs_of(self, margins: Doubles) -> Doubles:
        scaled = margins * self.outcome.scale
        if not self.outcome.labels:
            return scaled[:, 0] + self.outcome.offset
        return probabilities_of(as_logits(scaled))


def output_count(class_count: int) -> int:
    return class_count if class_count > 2 else 1


def as_logits(margins: Doubles) -> Doubles:
    """A lone margin is the second class's lead over the first."""
    return margins * (0.0, 1.0) if margins.shape[-1] == 1 else margins


def probabilities_of(logits: Any) -> Doubles:
    probabilities: Any = softmax(logits)
    return probabilities  # type: ignore[no-any-return]


def _as_probabilities(start: Doubles, terms: Doubles, classes: Indices) -> Doubles:
    """Turns terms of the logits, (n_rows, n_columns, n_classes), into those of one probability.

    The probability is one over the sum of `exp(rival - own)`. Taking the secant of each `exp` and
    of the reciprocal makes its change linear in the terms, and exactly so.
    """
    rows = np.arange(len(terms))
    leads = terms[rows, :, classes][:, :, None] - terms
    before, after = probabilities_of(start), probabilities_of(start + terms.sum(axis=1))
    moved = leads.sum(axis=1)
    # The secant is the logarithmic mean of these two, whose ratio is exp(moved).
    larger = np.maximum(before * after[rows, classes, None], after * before[classes, None])
    distances = np.maximum(np.abs(moved), 1e-300)
    shares: Doubles = np.einsum("rck,rk->rc", leads, larger * (-np.expm1(-distances) / distances))
    return shares


class TablePredictor(TableModel):
    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self.predictor = Predictor.load(files, self.preparation)
        self.labels = self.predictor.outcome.labels
        self.provider = self.predictor.scorer.provider
        self.batch_size = self.predictor.rows_in_a_turn
        self.explained_batch_size = self.batch_size // 8 + 1
        self.predict([dict.fromkeys(self.preparation.names)])

    def predictions(self, features: Doubles, explain: bool) -> list[Prediction]:
        outputs = self.predictor.outputs(features)
        self.watch.record(features, outputs)
        if self.labels:
            predictions = list(map(self._classified, outputs.tolist()))
        else:
            predictions = [{"value": value} for value in outputs.tolist()]
        if explain:
            classes = outputs.argmax(axis=1) if self.labels else None
            explained = (part.tolist() for part in self.predictor.explained(features, classes))
            for prediction, base, contributions in zip(predictions, *explained, strict=True):
                prediction["explanation"] = self._explanation(base, contributions)
        return predictions

    def results(self, features: Doubles, text_of: TextOf) -> Results:
        parts = in_parts(features, _TURNS_IN_A_PART * self.batch_size)
        outputs = np.concatenate(list(map(self.predictor.outputs, parts)))
        if not self.labels:
            return {"value": outputs}
        best = np.array(self.labels, object)[outputs.argmax(axis=1)]
        results = {"value": best, "score": outputs.max(axis=1)}
        if len(self.labels) <= _MOST_CLASSES_WITH_COLUMNS:
            results |= {f"score_{label}": outputs[:, at] for at, label in enumerate(self.labels)}
        return results

    def read_example(self, example: Example, new_labels: bool) -> Correction:
        target = self.predictor.outcome.target
        return read_row(example, self.preparation, target, self.labels, new_labels)

    def _classified(self, scores: list[float]) -> Prediction:
        best = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:MOST_RESULTS]
        results = [{"label": self.labels[at], "score": scores[at]} for at in best]
        return {"value": self.labels[best[0]], "results": results}

    def _explanation(self, base: float, contributions: list[float]) -> dict[str, Any]:
        named = zip(self.preparation.names, contributions, strict=True)
        largest_first = sorted(named, key=lambda pair: -abs(pair[1]))
        return {
            "base": base,
            "contributions": [
                {"column": name, "contribution": part} for name, part in largest_first
            ],
        }
