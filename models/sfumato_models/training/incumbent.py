"""Whether the default version is clearly better than a new one, on the new one's test items.

The incumbent has often trained on those items, and would win by memory. So each version keeps
the keys of the items it learned, with the answer it gave to each while that item was held out.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InvalidModelError, SfumatoError
from sfumato_models.files import StoredFile
from sfumato_models.inputs.folders import label_key
from sfumato_models.runtime.numpy import read_arrays
from sfumato_models.training.classification import (
    ONE_FOLD,
    Classifier,
    Examples,
    HeldOut,
    cross_predict,
)
from sfumato_models.training.keys import Indices, Keys, positions

logger = logging.getLogger(__name__)

_SIGNIFICANCE = 0.05
_SMALLEST_LEAD = 0.01
_ENOUGH_TEST_ITEMS = 200
_NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class Seen:
    """The items that a version learned. It holds hashes, and none of their content."""

    keys: Keys
    """Ascending."""
    answers: NDArray[np.int32]
    """An index into `labels`, or -1 for an item that was never held out."""
    labels: Sequence[str]

    @classmethod
    def by(cls, classifier: Classifier, examples: Examples, *, cross_fit: bool = False) -> Self:
        """`cross_fit` spends a few more fits, so that items no fold held out get an answer too."""
        answers = np.full(len(examples.keys), _NEVER_HELD_OUT, np.int32)
        parts = [classifier.validation, classifier.test]
        if cross_fit and classifier.report.validation == ONE_FOLD:
            parts.insert(0, cross_predict(examples, classifier))
        for held_out in parts:
            answers[held_out.rows] = held_out.predicted
        keys, first = np.unique(examples.keys[classifier.trained_rows], return_index=True)
        return cls(keys, answers[classifier.trained_rows[first]], examples.labels)

    def save(self, path: Path) -> None:
        with path.open("wb") as stream:
            np.savez(stream, keys=self.keys, answers=self.answers, labels=np.array(self.labels))

    @classmethod
    def load(cls, file: StoredFile | None) -> Self:
        """A model without such a file, an uploaded one for instance, has seen nothing we know."""
        if file is None:
            return cls(np.empty(0, np.uint64), np.empty(0, np.int32), [])
        arrays = read_arrays(file)
        keys, answers, labels = (
            arrays.get(name, np.empty(0)) for name in ("keys", "answers", "labels")
        )
        if not (
            keys.dtype == np.uint64
            and answers.dtype == np.int32
            and labels.dtype.kind == "U"
            and keys.ndim == labels.ndim == 1
            and keys.shape == answers.shape
            and ((answers >= _NEVER_HELD_OUT) & (answers < len(labels))).all()
        ):
            raise InvalidModelError("The record of the items that the model learned is malformed.")
        return cls(keys, answers, labels.tolist())


def compare_with_incumbent(
    classifier: Classifier,
    examples: Examples,
    seen: StoredFile | None,
    ask: Callable[[Indices], Sequence[str]],
) -> str | None:
    """A sentence when the incumbent is clearly better. A class that it lacks counts against it.

    `seen` is the incumbent's saved `Seen`. `ask` gives its labels for rows that are new to it.
    """
    test = _evidence(classifier)
    try:
        answers = _fair_answers(test.rows, examples.keys, Seen.load(seen), ask)
    except SfumatoError as error:
        logger.info("The default version could not be compared: %s", error)
        return None
    fair = np.isin(test.rows, list(answers))
    rows = test.rows[fair]
    truths = [label_key(examples.labels[number]) for number in examples.classes[rows]]
    incumbent_right = np.array(
        [label_key(answers[row]) == truth for row, truth in zip(rows, truths, strict=True)], bool
    )
    return clearly_better(incumbent_right, test.predicted[fair] == examples.classes[rows])


def clearly_better(incumbent_right: NDArray[np.bool_], new_right: NDArray[np.bool_]) -> str | None:
    """McNemar's exact test, one-sided, on the same items. A lead under one point is not clear."""
    from scipy.special import bdtr

    if not len(new_right):
        logger.info("The default version trained on all test items, so it was not compared.")
        return None
    figures = (
        f"{incumbent_right.mean():.1%} against this version's {new_right.mean():.1%} "
        f"on {len(new_right):,} held-out items"
    )
    logger.info("The default version scores %s.", figures)
    wins = np.count_nonzero(incumbent_right & ~new_right)
    losses = np.count_nonzero(new_right & ~incumbent_right)
    if wins - losses < _SMALLEST_LEAD * len(new_right):
        return None
    if bdtr(losses, wins + losses, 0.5) >= _SIGNIFICANCE:
        return None
    return f"The default version is clearly better: it scores {figures}."


def _evidence(classifier: Classifier) -> HeldOut:
    """A few test items can show no lead to be clear, so the validated items then join them."""
    test, validation = classifier.test, classifier.validation
    is_users_own = len(test.rows) and not np.isin(test.rows, classifier.trained_rows).any()
    if is_users_own or len(test.rows) >= _ENOUGH_TEST_ITEMS:
        return test
    return HeldOut.joined([test, validation])


def _fair_answers(
    rows: Indices, keys: Keys, seen: Seen, ask: Callable[[Indices], Sequence[str]]
) -> dict[int, str]:
    found = positions(keys[rows], seen.keys)
    new = rows[found < 0]
    answers = dict(zip(new.tolist(), ask(new) if len(new) else [], strict=True))
    for row, answer in zip(rows[found >= 0], seen.answers[found[found >= 0]], strict=True):
        if answer != _NEVER_HELD_OUT:
            answers[int(row)] = seen.labels[answer]
    return answers
