"""From features and labels to a calibrated linear head with its report."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.numpy import softmax
from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.calibration import fit_temperature
from sfumato_models.training.head import LinearHead
from sfumato_models.training.keys import Indices, Keys
from sfumato_models.training.logistic import fit_head
from sfumato_models.training.matrices import Matrix
from sfumato_models.training.metrics import log_loss
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.report import ClassificationReport, evaluate, judge_fit
from sfumato_models.training.search import Range, Settings, Trial, best_of, search
from sfumato_models.training.splits import Fold, Split, k_folds, validation_folds

logger = logging.getLogger(__name__)

C_FOR_UNIT_ROWS = Range(0.03, 3000, likely=(1, 4, 16, 64, 256, 1024))
ONE_FOLD = "held-out part"
_SEARCH_SHARE = 0.75
_CROSS_FOLDS = 4
_ROUGH_TOLERANCE = 1e-2


@dataclass(frozen=True)
class Examples:
    features: Matrix
    classes: Indices
    """For each row, an index into `labels`."""
    labels: Sequence[str]
    keys: Keys
    name_of: Callable[[int], str]
    """Takes a row, and says how the user can find that item."""
    sample_weights: Floats | None = None


@dataclass(frozen=True)
class HeldOut:
    """Calibrated answers of heads that had not trained on these rows."""

    rows: Indices
    probabilities: Floats

    @property
    def predicted(self) -> Indices:
        predicted: Indices = self.probabilities.argmax(axis=1)
        return predicted

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"]) -> Self:
        rows = np.concatenate([part.rows for part in parts])
        return cls(rows, np.concatenate([part.probabilities for part in parts]))


@dataclass(frozen=True)
class Classifier:
    head: LinearHead
    report: ClassificationReport
    trained_rows: Indices
    validation: HeldOut
    test: HeldOut


def encode_labels(values: Sequence[str]) -> tuple[list[str], Indices]:
    """The sorted labels, and each value's index among them."""
    labels = sorted(set(values))
    index = {label: number for number, label in enumerate(labels)}
    return labels, np.array([index[value] for value in values], np.intp)


def train_classifier(
    examples: Examples,
    split: Split,
    options: SearchOptions,
    progress: Callable[[float], None] = lambda share: None,
    *,
    c: Range = C_FOR_UNIT_ROWS,
    richer_model: str = "",
    tolerance: float = 1e-3,
) -> Classifier:
    """Choose `c` and the temperature on validation data, fit on all but the test rows, and test.

    Test rows that we drew ourselves are then learned too, since users with little data cannot
    spare them. A test part that the user set apart is never learned.
    """
    folds = validation_folds(split, examples.classes, examples.keys, options)
    fitter = _Fitter(examples, tolerance)
    # Folds run side by side, and one BLAS thread each keeps results alike on any machine.
    with threadpool_limits(1, "blas"):
        validator = _Validator(fitter, folds)
        trials = search({"c": c}, validator, options, lambda done: progress(done * _SEARCH_SHARE))
        best, chosen_c = validator.best, best_of(trials).settings["c"]
        rows = split.development
        head = replace(fitter.fit(rows, chosen_c, best.head), temperature=best.temperature)
        test = HeldOut(split.test, head.probabilities(examples.features[split.test]))
        progress((1 + _SEARCH_SHARE) / 2)
        if len(split.test) and not split.own_test:
            rows = np.union1d(rows, split.test)
            head = replace(fitter.fit(rows, chosen_c, head), temperature=best.temperature)
    report = _report(examples, split, folds, trials, best, test, len(rows), richer_model)
    _log(report)
    return Classifier(head, report, rows, best.held_out, test)


def cross_predict(examples: Examples, classifier: Classifier) -> HeldOut:
    """Answers for all rows that a classifier learned, from like heads that had not seen them."""
    fitter = _Fitter(examples, _ROUGH_TOLERANCE)

    def predict(fold: Fold) -> HeldOut:
        head = fitter.fit(fold.training, classifier.report.settings["c"], start=None)
        head = replace(head, temperature=classifier.head.temperature)
        return HeldOut(fold.held_out, head.probabilities(examples.features[fold.held_out]))

    folds = k_folds(classifier.trained_rows, examples.classes, examples.keys, _CROSS_FOLDS, seed=0)
    with threadpool_limits(1, "blas"):
        return HeldOut.joined(list(map_on_cores(predict, folds)))


def describe_folds(split: Split, folds: Sequence[Fold]) -> tuple[dict[str, int], str]:
    """The size of each part, and how settings were compared."""
    validation = len(folds[0].held_out if len(folds) == 1 else split.validation)
    training = len(split.training) + len(split.validation) - validation
    sizes = {"training": training, "validation": validation, "test": len(split.test)}
    return sizes, ONE_FOLD if len(folds) == 1 else f"{len(folds)}-fold cross-validation"


@dataclass(frozen=True)
class _Fitter:
    examples: Examples
    tolerance: float

    def fit(self, rows: Indices, c: float, start: LinearHead | None) -> LinearHead:
        examples = self.examples
        weights = examples.sample_weights
        return fit_head(
            examples.features if len(rows) == len(examples.classes) else examples.features[rows],
            examples.classes[rows],
            examples.labels,
            c,
            sample_weights=None if weights is None else weights[rows],
            start=start,
            tolerance=self.tolerance,
        )


@dataclass(frozen=True)
class _Outcome:
    loss: float
    head: LinearHead
    temperature: float
    held_out: HeldOut


class _Validator:
    """Scores settings on the folds, starting each fold from its last head, and keeps the best."""

    best: _Outcome

    def __init__(self, fitter: _Fitter, folds: Sequence[Fold]) -> None:
        self._fitter = fitter
        self._folds = folds
        self._heads: dict[int, LinearHead] = {}

    def __call__(self, settings: Settings) -> tuple[float, dict[str, float]]:
        is_first = not self._heads
        results = map_on_cores(lambda fold: self._run(fold, settings["c"]), range(len(self._folds)))
        fold_logits, training_accuracies = zip(*results, strict=True)
        logits = np.concatenate(fold_logits)
        rows = np.concatenate([fold.held_out for fold in self._folds])
        classes = self._fitter.examples.classes[rows]
        temperature = fit_temperature(logits, classes)
        held_out = HeldOut(rows, softmax(logits / np.float32(temperature)))
        loss = log_loss(held_out.probabilities, classes)
        if is_first or loss < self.best.loss:
            self.best = _Outcome(loss, self._heads[0], temperature, held_out)
        return loss, {
            "training_accuracy": float(np.mean(training_accuracies)),
            "validation_accuracy": float(np.mean(held_out.predicted == classes)),
        }

    def _run(self, number: int, c: float) -> tuple[Floats, float]:
        training, held_out = self._folds[number]
        head = self._heads[number] = self._fitter.fit(training, c, self._heads.get(number))
        examples = self._fitter.examples
        logits = head.logits(examples.features)
        right = logits.argmax(axis=1) == examples.classes
        return logits[held_out], float(right[training].mean())


def _report(
    examples: Examples,
    split: Split,
    folds: Sequence[Fold],
    trials: list[Trial],
    best: _Outcome,
    test: HeldOut,
    trained_on: int,
    richer_model: str,
) -> ClassificationReport:
    measured = test if len(test.rows) else best.held_out
    evaluation = evaluate(
        measured.probabilities,
        examples.classes[measured.rows],
        examples.labels,
        lambda row: examples.name_of(int(measured.rows[row])),
    )
    winner = best_of(trials)
    validated = examples.classes[best.held_out.rows]
    splits, validation = describe_folds(split, folds)
    return ClassificationReport(
        **dict(evaluation),
        measured_on="test" if len(test.rows) else "validation",
        splits=splits,
        validation=validation,
        settings=winner.settings,
        trials=trials,
        temperature=best.temperature,
        fit=judge_fit(
            1 - winner.metrics["training_accuracy"],
            1 - winner.metrics["validation_accuracy"],
            1 - np.bincount(validated).max() / len(validated),
            richer_model,
        ),
        trained_on=trained_on,
        notes=[*split.notes, *_notes(examples, split)],
    )


def _notes(examples: Examples, split: Split) -> list[str]:
    notes = []
    pairs = np.unique(np.column_stack([examples.keys, examples.classes.astype(np.uint64)]), axis=0)
    distinct, label_counts = np.unique(pairs[:, 0], return_counts=True)
    if len(torn := np.flatnonzero(np.isin(examples.keys, distinct[label_counts > 1]))):
        notes.append(
            f"{len(torn):,} items have an exact copy under another label, for instance "
            f"{examples.name_of(int(torn[0]))}."
        )
    if not len(split.test):
        notes.append("No class could spare a test item, so the figures may be too hopeful.")
    elif untested := np.setdiff1d(examples.classes, examples.classes[split.test]).tolist():
        names = ", ".join(examples.labels[number] for number in untested[:10])
        notes.append(f"The test part lacks {len(untested):,} of the classes, such as {names}.")
    if len(split.test) and not split.own_test:
        notes.append("After it was tested, the model learned from the test items too.")
    return notes


def _log(report: ClassificationReport) -> None:
    logger.info("Items: %s", ", ".join(f"{count} {part}" for part, count in report.splits.items()))
    logger.info(
        "Accuracy on %s data: %.4f (95%% interval %.4f to %.4f)",
        report.measured_on,
        report.accuracy,
        *report.accuracy_interval,
    )
    for line in (f"Fit: {report.fit.verdict}. {report.fit.advice}", *report.notes):
        logger.info("%s", line)
