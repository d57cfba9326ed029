"""What every classifier's version tells about itself."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Indices
from sfumato_models.training.metrics import (
    calibration_error,
    class_scores,
    confusion_matrix,
    log_loss,
    wilson_interval,
)
from sfumato_models.training.search import Trial

_LISTED = 20
_MOST_CLASSES_IN_MATRIX = 300
_WIDE_GAP = 0.1
_HIGH_ERROR = 0.15


class ClassReport(BaseModel):
    label: str
    precision: float = Field(description="The share of this answer that was right.")
    recall: float = Field(description="The share of this class that was found.")
    f1: float
    support: int = Field(description="Test items of this class.")


class Confusion(BaseModel):
    label: str
    predicted: str
    count: int


class Mistake(BaseModel):
    name: str
    label: str
    predicted: str
    score: float


class Evaluation(BaseModel):
    """How a classifier did on items that it had not seen."""

    items: int
    accuracy: float
    accuracy_interval: tuple[float, float] = Field(description="95%, by Wilson's method.")
    macro_f1: float
    log_loss: float
    calibration_error: float = Field(description="The mean gap between score and accuracy.")
    labels: list[str]
    classes: list[ClassReport]
    confusion_matrix: list[list[int]] | None = Field(
        description="Counts by [true][predicted] in the order of `labels`, up to 300 classes."
    )
    confusions: list[Confusion] = Field(description="The commonest mix-ups.")
    mistakes: list[Mistake] = Field(description="The most confident ones; often wrong labels.")

    def headline(self) -> dict[str, float]:
        """The figures by which versions are compared."""
        return self.model_dump(include={"accuracy", "macro_f1", "log_loss", "calibration_error"})


class Fit(BaseModel):
    training_error: float
    validation_error: float
    verdict: Literal["good", "overfitting", "underfitting"]
    advice: str


class Procedure(BaseModel):
    """How a model was chosen and tested."""

    measured_on: Literal["test", "validation"] = Field(
        description="`validation` only when the data was too little to spare a test part."
    )
    splits: dict[str, int]
    validation: str = Field(description="How the settings were compared.")
    settings: dict[str, float] = Field(description="Those of the best trial.")
    trials: list[Trial]
    fit: Fit
    trained_on: int = Field(description="The items behind the stored model.")
    notes: list[str]


class ClassificationReport(Procedure, Evaluation):
    temperature: float


def evaluate(
    probabilities: Floats, classes: Indices, labels: Sequence[str], name_of: Callable[[int], str]
) -> Evaluation:
    """`name_of` takes a row of `probabilities`, and says how the user can find that item."""
    predicted = probabilities.argmax(axis=1)
    confusion = confusion_matrix(classes, predicted, len(labels))
    scores = class_scores(confusion)
    right = int(confusion.trace())
    return Evaluation(
        items=len(classes),
        accuracy=right / len(classes),
        accuracy_interval=wilson_interval(right, len(classes)),
        macro_f1=scores.macro_f1,
        log_loss=log_loss(probabilities, classes),
        calibration_error=calibration_error(probabilities, classes),
        labels=list(labels),
        classes=[
            ClassReport(label=label, precision=precision, recall=recall, f1=f1, support=support)
            for label, precision, recall, f1, support in zip(labels, *scores, strict=True)
        ],
        confusion_matrix=confusion.tolist() if len(labels) <= _MOST_CLASSES_IN_MATRIX else None,
        confusions=_commonest_confusions(confusion, labels),
        mistakes=_surest_mistakes(probabilities, classes, labels, name_of),
    )


def judge_fit(
    training_error: float, validation_error: float, guessing_error: float, richer_model: str
) -> Fit:
    """Errors are shares from 0 to 1. `richer_model` is the task's own advice on underfitting."""
    verdict: Literal["good", "overfitting", "underfitting"]
    if validation_error - training_error > _WIDE_GAP:
        verdict = "overfitting"
        advice = (
            "The model does much better on the items it trained on than on new ones. Add more, and "
            "more varied, examples of the weakest classes, and check the labels of the mistakes."
        )
    elif training_error > min(_HIGH_ERROR, 0.9 * guessing_error):
        verdict = "underfitting"
        advice = (
            "The model is often wrong even on the items it trained on, so more of the same will "
            f"not help. Check the labels, and merge classes that it confuses. {richer_model}"
        )
    else:
        verdict = "good"
        advice = "The model does about as well on new items as on those it trained on."
    if verdict != "good" and validation_error > 0.9 * guessing_error:
        advice = f"It is hardly better than always giving the commonest answer. {advice}"
    return Fit(
        training_error=training_error,
        validation_error=validation_error,
        verdict=verdict,
        advice=advice.strip(),
    )


def _commonest_confusions(confusion: Indices, labels: Sequence[str]) -> list[Confusion]:
    pairs = [(true, answer) for true, answer in np.argwhere(confusion) if true != answer]
    pairs.sort(key=lambda pair: -confusion[pair])
    return [
        Confusion(label=labels[true], predicted=labels[answer], count=confusion[true, answer])
        for true, answer in pairs[:_LISTED]
    ]


def _surest_mistakes(
    probabilities: Floats, classes: Indices, labels: Sequence[str], name_of: Callable[[int], str]
) -> list[Mistake]:
    predicted, scores = probabilities.argmax(axis=1), probabilities.max(axis=1)
    wrong = np.flatnonzero(predicted != classes)
    return [
        Mistake(
            name=name_of(row),
            label=labels[classes[row]],
            predicted=labels[predicted[row]],
            score=scores[row],
        )
        for row in wrong[np.argsort(-scores[wrong], kind="stable")][:_LISTED].tolist()
    ]
