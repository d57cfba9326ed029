"""Chooses between the linear model and boosted trees, and their settings."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sfumato_models.tables.prediction.learner import Learner, Lesson, Validated, held_out_rows
from sfumato_models.tables.prediction.linear.fitting import LinearLearner
from sfumato_models.tables.prediction.trees.fitting import TreeLearner
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.search import Settings, Trial, search
from sfumato_models.training.splits import Fold

logger = logging.getLogger(__name__)

_MOST_CLASSES_FOR_TREES = 100
_LINEAR_SHARE = 0.2


@dataclass(frozen=True)
class Chosen:
    learner: Learner
    validated: Validated
    trials: list[Trial]


def choose(
    lesson: Lesson,
    folds: Sequence[Fold],
    options: SearchOptions,
    deadline: float,
    progress: Callable[[float], None],
) -> Chosen:
    rows = held_out_rows(folds)
    outcomes: list[tuple[float, Learner, Validated]] = []
    trials = []

    def evaluate(learner: Learner, settings: Settings) -> tuple[float, dict[str, float]]:
        validated = learner.validate(settings, deadline)
        loss = lesson.loss(validated.margins, rows)
        if not outcomes or loss < outcomes[0][0]:
            outcomes[:] = [(loss, learner, validated)]
        settings = {"model": learner.kind, **validated.settings}
        trials.append(Trial(settings=settings, loss=loss, metrics={}))
        return loss, {}

    def run(learner: Learner, start: float, end: float) -> None:
        logger.info("Searching the settings of the %s model.", learner.kind)
        budget_s = end * (deadline - time.monotonic())

        def report(done: float) -> None:
            progress(start + done * (end - start))

        search(learner.space, partial(evaluate, learner), options, report, budget_s)

    if len(lesson.target.labels) > _MOST_CLASSES_FOR_TREES:
        run(LinearLearner(lesson, folds), 0, 1)
    else:
        run(LinearLearner(lesson, folds), 0, _LINEAR_SHARE)
        run(TreeLearner(lesson, folds), _LINEAR_SHARE, 1)
    _, learner, validated = outcomes[0]
    return Chosen(learner, validated, trials)
