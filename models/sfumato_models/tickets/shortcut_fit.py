"""Trains the layer over words alone, and finds on validation data where it may answer."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.numpy import softmax
from sfumato_models.runtime.tensors import Floats
from sfumato_models.tickets.emphasis import ROUGH_TOLERANCE
from sfumato_models.tickets.features import Terms
from sfumato_models.tickets.held_out import NEVER
from sfumato_models.tickets.shortcut import Gate
from sfumato_models.training.calibration import fit_temperature
from sfumato_models.training.classification import Classifier, Examples, HeldOut
from sfumato_models.training.head import LinearHead
from sfumato_models.training.keys import Indices
from sfumato_models.training.logistic import fit_head
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.report import evaluate
from sfumato_models.training.splits import Split, validation_folds

FEWEST_ROWS = 1_000
"""With fewer, validation cannot show a loss as small as the one allowed."""

# The widest gate within this is a lucky one, so on new tickets the loss is nearer twice as much.
_ALLOWED_LOSS = 0.0005
# The validation loss is nearly flat around these on Banking77, CLINC150 and help-desk mail.
_EMPHASIS, _C = 2, 16
_LEAST_SHARE_ENCODED = 0.1
# 99% of German queries fall below this for English data, and under 10% of its own tickets do.
_LEAST_FAMILIARITY = 0.3


@dataclass(frozen=True)
class WordsAlone:
    """A calibrated head over terms, with its answers to the rows that the full one is judged on."""

    head: LinearHead
    validation: HeldOut
    test: HeldOut
    familiarity: Floats

    @classmethod
    def train(cls, terms: Terms, examples: Examples, split: Split, options: SearchOptions) -> Self:
        """`terms` take the place of the examples' features."""
        matrix, classes = terms.emphasised(_EMPHASIS).matrix, examples.classes

        def fit(rows: Indices, start: LinearHead | None = None) -> LinearHead:
            weights = examples.sample_weights
            return fit_head(
                matrix[rows],
                classes[rows],
                examples.labels,
                _C,
                sample_weights=None if weights is None else weights[rows],
                start=start,
                tolerance=ROUGH_TOLERANCE,
            )

        folds = validation_folds(split, classes, examples.keys, options)
        parts = []
        for fold, head in zip(folds, map_on_cores(fit, [f.training for f in folds]), strict=True):
            parts.append(head.logits(matrix[fold.held_out]))
        rows, logits = np.concatenate([fold.held_out for fold in folds]), np.concatenate(parts)
        temperature = fit_temperature(logits, classes[rows])
        validation = HeldOut(rows, softmax(logits / np.float32(temperature)))
        head = replace(fit(split.development, head), temperature=temperature)
        test = HeldOut(split.test, head.probabilities(matrix[split.test]))
        if len(split.test) and not split.own_test:
            rows = np.union1d(split.development, split.test)
            head = replace(fit(rows, head), temperature=temperature)
        return cls(terms.absorb(_EMPHASIS, head), validation, test, terms.familiarity)

    def gate(self, full: HeldOut, classes: Indices, out_of_scope_share: float) -> Gate:
        """The widest gate that costs the `full` head's validation answers next to no accuracy.

        Only the encoder can tell a stray. So it always reads the least familiar texts and the least
        sure ones, of each twice the share that may be flagged. It also reads rare wordings best, so
        it keeps a share of them when none may be.
        """
        familiarity = self.familiarity[full.rows]
        scores = self.validation.probabilities.max(axis=1)
        share = max(2 * out_of_scope_share, _LEAST_SHARE_ENCODED)
        least_sure, least_familiar = np.quantile([scores, familiarity], share, axis=1)
        least_familiar = max(least_familiar, _LEAST_FAMILIARITY)
        ranked = np.argsort(-scores, kind="stable")
        ranked = ranked[(scores[ranked] >= least_sure) & (familiarity[ranked] >= least_familiar)]
        losses = _losses(self.validation.predicted, full, classes[full.rows])[ranked]
        ends_a_tie = np.diff(scores[ranked], append=-1) < 0
        cuts = np.flatnonzero((losses.cumsum() <= _ALLOWED_LOSS * len(scores)) & ends_a_tie)
        score = scores[ranked[cuts[-1]]] if len(cuts) else NEVER
        return Gate(score=float(score), familiarity=float(least_familiar))

    def before(
        self, full: Classifier, gate: Gate, examples: Examples
    ) -> tuple[Classifier, NDArray[np.bool_]]:
        """`full` with the answers and figures that are served, and which rows the words answer."""
        by_words = np.zeros(len(examples.classes), bool)

        def served(own: HeldOut, other: HeldOut) -> HeldOut:
            admitted = gate.admits(own.probabilities, self.familiarity[own.rows])
            by_words[own.rows] = admitted
            answers = np.where(admitted[:, None], own.probabilities, other.probabilities)
            return HeldOut(own.rows, answers)

        validation, test = served(self.validation, full.validation), served(self.test, full.test)
        measured = test if len(test.rows) else validation
        evaluation = evaluate(
            measured.probabilities,
            examples.classes[measured.rows],
            examples.labels,
            lambda row: examples.name_of(int(measured.rows[row])),
        )
        report = full.report.model_copy(update=dict(evaluation))
        return replace(full, report=report, validation=validation, test=test), by_words


def _losses(answers: Indices, full: HeldOut, truths: Indices) -> NDArray[np.float64]:
    """The accuracy that each answer loses against the full head's.

    A few labels are noisy evidence, so what that head itself expects to be lost counts as much.
    """
    counted = (full.predicted == truths).astype(float) - (answers == truths)
    expected = full.probabilities.max(axis=1) - full.probabilities[np.arange(len(answers)), answers]
    losses: NDArray[np.float64] = (counted + expected) / 2
    return losses
