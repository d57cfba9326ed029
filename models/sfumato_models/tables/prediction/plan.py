"""How much searching the data gets. It follows the data's size and never the clock."""

import numpy as np

from sfumato_models.tables.prediction.learner import Lesson
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.splits import Fold, Split, scramble, validation_folds

_SEARCH_CELLS = 2_000_000
_FEWEST_SEARCH_ROWS, _MOST_SEARCH_ROWS = 4_000, 100_000
_FEWEST_OF_SECOND_CLASS = 300
_LARGE_FOLDS = 4
_WORK_FOR_FOLDS = 700_000
_ROWS_LIKE_HISTOGRAMS = 10_000


def work_of_round(lesson: Lesson, rows: int) -> int:
    """Cells that a round of boosting visits. A core does some hundreds of millions a second."""
    layout, target = lesson.layout, lesson.target
    inputs: int = len(layout.quantities) + len(layout.coded) * target.points.shape[1]
    return target.outputs * inputs * (rows + min(10 * rows, _ROWS_LIKE_HISTOGRAMS))


def folds_for_search(lesson: Lesson, split: Split, options: SearchOptions) -> list[Fold]:
    """Cross-validation while it is cheap, and then one held-out part, of a sample if need be."""
    share = _search_rows(lesson) / len(split.development)
    if share < 1:
        is_drawn = scramble(lesson.keys, options.seed + 1) < np.uint64(share * 2.0**64)
        training, validation = (rows[is_drawn[rows]] for rows in (split.training, split.validation))
        split = Split(training, validation, split.test)
    count = len(split.development)
    is_cheap = count > _FEWEST_SEARCH_ROWS and work_of_round(lesson, count) <= _WORK_FOR_FOLDS
    if is_cheap and options.folds is None and not len(split.validation):
        options = options.model_copy(update={"folds": _LARGE_FOLDS})
    return validation_folds(split, lesson.target.classes, lesson.keys, options)


def _search_rows(lesson: Lesson) -> float:
    target = lesson.target
    affordable = _SEARCH_CELLS / (lesson.layout.width * target.outputs)
    rows = float(np.clip(affordable, _FEWEST_SEARCH_ROWS, _MOST_SEARCH_ROWS))
    if not target.labels:
        return rows
    second_share = np.sort(np.bincount(target.classes))[-2] / len(target.rows)
    return max(rows, float(_FEWEST_OF_SECOND_CLASS / second_share))
