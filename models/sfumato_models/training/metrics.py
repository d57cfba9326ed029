"""How good a classifier's answers are."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Indices

_Z_95 = NormalDist().inv_cdf(0.975)
_CALIBRATION_BINS = 15


class ClassScores(NamedTuple):
    """One value a class. A share of nothing is 0."""

    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    f1: NDArray[np.float64]
    support: Indices

    @property
    def macro_f1(self) -> float:
        """The mean over the classes that occur."""
        return float(self.f1[self.support > 0].mean())


def wilson_interval(successes: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share, which is sound for small counts and for shares near 1."""
    centre = successes + _Z_95**2 / 2
    margin = _Z_95 * (successes * (count - successes) / count + _Z_95**2 / 4) ** 0.5
    total = count + _Z_95**2
    low = (centre - margin) / total if successes else 0.0
    high = (centre + margin) / total if successes < count else 1.0
    return low, high


def confusion_matrix(classes: Indices, predicted: Indices, class_count: int) -> Indices:
    """Counts by [true, predicted]."""
    counts = np.bincount(classes * class_count + predicted, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def class_scores(confusion: Indices) -> ClassScores:
    right, support, answered = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return ClassScores(
        precision=right / np.maximum(answered, 1),
        recall=right / np.maximum(support, 1),
        f1=2 * right / np.maximum(support + answered, 1),
        support=support,
    )


def auc(scores: NDArray[np.floating], is_positive: NDArray[np.bool_ | np.floating]) -> float | None:
    """The chance that a positive item outscores another, with ties as halves."""
    positives = int(is_positive.sum())
    if positives in (0, len(scores)):
        return None
    _, groups, sizes = np.unique(scores, return_inverse=True, return_counts=True)
    rows_below = (sizes.cumsum() - (sizes + 1) / 2)[groups]
    wins = rows_below @ is_positive - positives * (positives - 1) / 2
    return float(wins / (positives * (len(scores) - positives)))


def log_loss(probabilities: Floats, classes: Indices) -> float:
    likelihoods = probabilities[np.arange(len(classes)), classes]
    return float(-np.log(np.maximum(likelihoods, 1e-12)).mean(dtype=np.float64))


def calibration_error(probabilities: Floats, classes: Indices) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy, in 15 bins."""
    confidence = probabilities.max(axis=1)
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    gaps = np.bincount(bins, confidence - (probabilities.argmax(axis=1) == classes))
    return float(np.abs(gaps).sum() / len(classes))
