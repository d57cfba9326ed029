"""How a classifier answered tickets that it had not learned, and what may be trusted therefore."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import arrays_of
from sfumato_models.tickets.model import COLUMNS, Columns
from sfumato_models.training.keys import Indices
from sfumato_models.training.metrics import class_scores, confusion_matrix

HELD_OUT = "held-out-{}.npz"

NEVER = 2.0
"""A threshold that no score reaches."""
_LOWEST_THRESHOLD = 0.5
_HIGHEST_BAR = 0.5
_PRIOR_ANSWERS = 10


class Automation(BaseModel):
    target_accuracy: float
    threshold: float | None = Field(
        description="The lowest score that needs no review; null when the target is out of reach."
    )
    share: float = Field(description="Of the held-out tickets, those that needed no review.")
    accuracy: float | None = Field(description="How often those were right.")


@dataclass(frozen=True)
class HeldOutAnswers:
    """One output's answers. `support` is an answer's score times the nearest ticket's cosine."""

    labels: list[str]
    truths: Indices
    answers: Indices
    scores: Floats
    support: Floats
    tested: NDArray[np.bool_]
    """Which of them the report's figures come from."""

    def bar(self, share: float) -> float:
        """The support below which `share` of ordinary tickets fall.

        Tickets that are all alike would set it so high that any new wording is out of scope.
        """
        return min(float(np.quantile(self.support, share)), _HIGHEST_BAR) if share else -1

    def threshold(self, target: float, bar: float) -> float:
        """The lowest score from which the answers that clear the bar were right often enough."""
        familiar = np.flatnonzero(self.support >= bar)
        ranked = familiar[np.argsort(-self.scores[familiar], kind="stable")]
        scores = self.scores[ranked]
        right = np.cumsum(self.truths[ranked] == self.answers[ranked])
        # A few lucky answers prove little, so the score at the cut counts as some answers more.
        counts = np.arange(1, len(right) + 1)
        accuracies = (right + _PRIOR_ANSWERS * scores) / (counts + _PRIOR_ANSWERS)
        ends_a_tie = np.diff(scores, append=-1) < 0
        cuts = np.flatnonzero((accuracies >= target) & ends_a_tie)
        if not len(cuts):
            return NEVER
        lowest = float(scores[cuts[-1]])
        if cuts[-1] == len(scores) - 1:  # nothing is known of lower scores but that they are honest
            lowest = min(lowest, target)
        return max(lowest, min(target, _LOWEST_THRESHOLD))

    def automation(self, target: float, bar: float) -> Automation:
        threshold = self.threshold(target, bar)
        passed = (self.scores >= threshold) & (self.support >= bar)
        return Automation(
            target_accuracy=target,
            threshold=None if threshold == NEVER else threshold,
            share=float(passed.mean()),
            accuracy=float((self.truths == self.answers)[passed].mean()) if passed.any() else None,
        )

    def save(self, path: Path) -> None:
        np.savez(
            path,
            labels=np.array(self.labels, np.str_),
            classes=np.array([self.truths, self.answers], np.int32),
            scores=np.array([self.scores, self.support], np.float32),
            tested=self.tested,
        )

    @classmethod
    def load(cls, files: ModelFiles, output: int) -> Self:
        name = HELD_OUT.format(output)
        labels, classes, scores, tested = arrays_of(
            files, name, "labels", "classes", "scores", "tested"
        )
        if not (
            (labels.dtype.kind, labels.ndim, tested.ndim) == ("U", 1, 1)
            and (classes.dtype.kind, scores.dtype.kind, tested.dtype.kind) == ("i", "f", "b")
            and classes.shape == scores.shape == (2, len(tested))
            and tested.any()
            and ((classes >= 0) & (classes < len(labels))).all()
            and np.isfinite(scores).all()
        ):
            raise InvalidModelError(f"The arrays in {name} do not fit together.")
        truths, answers = classes.astype(np.intp)
        return cls(labels.tolist(), truths, answers, scores[0], scores[1], tested)


@dataclass(frozen=True)
class ThresholdReport:
    """The test answers that reach a score. Means are weighted by class size."""

    share: float
    accuracy: float
    precision: float
    recall: float
    f1: float
    labels: list[str]
    confusion: list[list[int]]
    """Counts by [true][predicted]."""


def above_threshold(files: ModelFiles, threshold: float) -> dict[str, ThresholdReport]:
    """For each output of a classifier. It reads a few small files, and loads no model."""
    return {
        output: _above(HeldOutAnswers.load(files, number), threshold)
        for number, output in enumerate(Columns.load(files, COLUMNS).outputs)
    }


def _above(held_out: HeldOutAnswers, threshold: float) -> ThresholdReport:
    passed = held_out.tested & (held_out.scores >= threshold)
    labels = held_out.labels
    confusion = confusion_matrix(held_out.truths[passed], held_out.answers[passed], len(labels))
    scores = class_scores(confusion)
    count = max(int(passed.sum()), 1)
    return ThresholdReport(
        share=float(passed.sum() / held_out.tested.sum()),
        accuracy=float(confusion.trace() / count),
        precision=float(scores.precision @ scores.support / count),
        recall=float(scores.recall @ scores.support / count),
        f1=float(scores.f1 @ scores.support / count),
        labels=labels,
        confusion=confusion.tolist(),
    )
