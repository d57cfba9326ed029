"""Validation in time order: learn from what was known on some day, and predict what followed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sfumato_models.suppliers.arrays import Codes, Numbers, group_ids, sum_by

_CUTS = (0.5, 0.6, 0.7, 0.8, 0.9)
_FEWEST_LINES, _FEWEST_KNOWN, _FEWEST_BLOCKS = 200, 50, 10
_STANDARD_ERRORS = 2


@dataclass(frozen=True, slots=True)
class Fold:
    start: float
    known: Codes
    later: Codes


def folds_in_time(due_on: Numbers, settled_on: Numbers) -> list[Fold]:
    """Up to five periods over the later half of the lines; none when lines are too few.

    A line is known only once its outcome is settled. That is never before it is due, or the
    last weeks before a cut would hold punctual lines alone.
    """
    if len(due_on) < _FEWEST_LINES:
        return []
    cuts = [*np.unique(np.quantile(due_on, _CUTS, method="lower")), np.inf]
    known_on = np.fmax(due_on, settled_on)
    folds = [
        Fold(
            start,
            np.flatnonzero(known_on < start),
            np.flatnonzero((due_on >= start) & (due_on < end)),
        )
        for start, end in pairwise(cuts)
    ]
    return [fold for fold in folds if len(fold.known) >= _FEWEST_KNOWN]


def blocks_of(folds: Sequence[Fold], supplier: Codes) -> Codes:
    """Trouble comes in spells, so the unit of evidence is a supplier's period and not a line."""
    periods = np.repeat(np.arange(len(folds)), [len(fold.later) for fold in folds])
    return group_ids(periods, np.concatenate([supplier[fold.later] for fold in folds]))


def choose(losses: Mapping[float, Numbers], blocks: Codes, default: float) -> float:
    """The geometric mean of the values that are not clearly worse than the best.

    On thin data the best value alone mostly fits the last spell of trouble. A block counts by
    the root of its size, so that the largest supplier does not choose for all.
    """
    blocks = group_ids(blocks)
    if blocks.max(initial=0) + 1 < _FEWEST_BLOCKS:
        return default
    totals = np.array([sum_by(blocks, loss) for loss in losses.values()])
    totals /= np.sqrt(np.bincount(blocks))
    gaps = totals - totals[totals.sum(axis=1).argmin()]
    is_close = gaps.sum(axis=1) <= _STANDARD_ERRORS * gaps.std(axis=1) * np.sqrt(gaps.shape[1])
    return round(float(np.exp(np.log(list(losses))[is_close].mean())), 3)
