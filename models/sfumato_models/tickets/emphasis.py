"""How much a text's exact words count beside its meaning, as validation data decides.

The encoder knows some subjects and languages well and others badly, so no one balance suits all.
"""

import math
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.numpy import softmax
from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.calibration import fit_temperature
from sfumato_models.training.classification import Examples
from sfumato_models.training.logistic import fit_head
from sfumato_models.training.metrics import log_loss
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.search import Range, Settings, best_of, search
from sfumato_models.training.splits import Fold, Split, validation_folds

AMPLE_ROWS = 20_000
"""Beyond these, fits are rough, and the emphasis is chosen on a sample."""
ROUGH_TOLERANCE = 1e-2

_EMPHASIS = Range(1, 4, likely=(1, 2, 3, 4))
_USUAL_C = 16


def choose_emphasis(
    examples_with: Callable[[float], Examples], split: Split, options: SearchOptions
) -> float:
    """The factor on the term features that gives the lowest calibrated loss."""

    def evaluate(settings: Settings) -> tuple[float, dict[str, float]]:
        examples = examples_with(settings["word_emphasis"])
        folds = validation_folds(split, examples.classes, examples.keys, options)
        c = _USUAL_C / settings["word_emphasis"]  # longer rows need a stronger penalty
        logits = np.concatenate([*map_on_cores(lambda fold: _logits(examples, fold, c), folds)])
        classes = examples.classes[np.concatenate([fold.held_out for fold in folds])]
        logits /= fit_temperature(logits, classes)
        return log_loss(softmax(logits), classes), {}

    with threadpool_limits(1, "blas"):
        trials = search({"word_emphasis": _EMPHASIS}, evaluate, SearchOptions(search="quick"))
    return float(best_of(trials).settings["word_emphasis"])


def _logits(examples: Examples, fold: Fold, c: float) -> Floats:
    rows = fold.training[:: math.ceil(len(fold.training) / AMPLE_ROWS)]
    weights = examples.sample_weights
    head = fit_head(
        examples.features[rows],
        examples.classes[rows],
        examples.labels,
        c,
        sample_weights=None if weights is None else weights[rows],
        tolerance=ROUGH_TOLERANCE,
    )
    return head.logits(examples.features[fold.held_out])
