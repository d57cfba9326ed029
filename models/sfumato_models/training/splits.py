"""Which rows train, validate and test. Rows with the same key always stay on one side.

Rows are ranked by a hash of their key and the seed, not shuffled. So the order of upload does
not matter, and after an append most test rows are still test rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sfumato_models.errors import InputError
from sfumato_models.inputs.folders import PARTS, Part
from sfumato_models.training.keys import Indices, Keys
from sfumato_models.training.options import SearchOptions

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.15
DEFAULT_FOLDS = 5
_MOST_ROWS_FOR_FOLDS = 4_000
_FEWEST_VALIDATION_ROWS = 20
_FEWEST_KEPT_OF_A_CLASS = 2
_TRAINING, _VALIDATION, _TEST = range(len(PARTS))
_LEFT_OUT = -1


@dataclass(frozen=True)
class Split:
    """Row numbers, ascending. `validation` is empty where it is left to `validation_folds`."""

    training: Indices
    validation: Indices
    test: Indices
    own_test: bool = False
    """The user set the test rows apart, so no model may ever train on them."""
    notes: tuple[str, ...] = ()

    @property
    def development(self) -> Indices:
        """All but the test rows."""
        return np.union1d(self.training, self.validation)


class Fold(NamedTuple):
    training: Indices
    held_out: Indices


def split_by_class(
    classes: Indices, keys: Keys, seed: int, parts: Sequence[Part | None] | None = None
) -> Split:
    """Follow the dataset's own `parts`. Without a test part, hold out a fifth of each class.

    Copies of the user's test and validation items are left out of the parts before them, so that
    those parts stay as the user made them. Where there are no classes, pass zeros.
    """
    given = np.full(len(keys), _TRAINING)
    if parts is not None:
        given = np.array([PARTS.index(part) if part else _TRAINING for part in parts])
    notes = []
    sides = _without_early_copies(given, keys)
    if (untrained := ~np.isin(classes, classes[sides == _TRAINING])).any():
        notes.append(
            f"{untrained.sum():,} items were split afresh: their classes had none to train on."
        )
        sides = _without_early_copies(np.where(untrained, _TRAINING, given), keys)
    if copies := np.count_nonzero(sides == _LEFT_OUT):
        notes.append(f"Copies of test or validation items were left out: {copies:,}.")
    own_test = bool((sides == _TEST).any())
    if not own_test:
        pool = np.flatnonzero(sides == _TRAINING)
        sides[_hold_out(pool, classes, keys, TEST_SHARE, seed)] = _TEST
    return _split_of(sides, own_test, tuple(notes))


def split_by_time(times: NDArray[Any], keys: Keys | None = None) -> Split:
    """The latest rows test, those before validate. Equal times stay together, as do equal keys.

    Rows without a time train.
    """
    known = np.sort(times[~np.isnan(times)])
    sides = np.full(len(times), _TRAINING)
    if len(known):
        for side, share in ((_VALIDATION, VALIDATION_SHARE + TEST_SHARE), (_TEST, TEST_SHARE)):
            sides[times > known[max(round(len(known) * (1 - share)) - 1, 0)]] = side
    if keys is not None:
        sides = _over_duplicates(np.minimum, sides, keys)
    if not (sides == _TEST).any():
        raise InputError("The dates differ too little to test on the latest rows.")
    return _split_of(sides)


def k_folds(rows: Indices, classes: Indices, keys: Keys, count: int, seed: int) -> list[Fold]:
    """Stratified folds. The only item of a class always trains, and empty folds are left out."""
    ranked = _rank(rows, classes, keys, seed)
    fold_of = np.where(ranked.class_size > 1, ranked.overall % count, -1)
    return [
        Fold(rows[fold_of != fold], rows[fold_of == fold])
        for fold in range(count)
        if (fold_of == fold).any()
    ]


def validation_folds(
    split: Split, classes: Indices, keys: Keys, options: SearchOptions
) -> list[Fold]:
    """The folds on which hyperparameters are chosen. None holds a test row."""
    rows = split.development
    if options.folds is None and len(split.validation) >= _FEWEST_VALIDATION_ROWS:
        return [Fold(split.training, split.validation)]
    if options.folds is None and len(rows) > _MOST_ROWS_FOR_FOLDS:
        held_out = _hold_out(rows, classes, keys, VALIDATION_SHARE, options.seed)
        if len(held_out) >= _FEWEST_VALIDATION_ROWS:
            return [Fold(np.setdiff1d(rows, held_out), held_out)]
    # With more folds than a class has items, each fold is short of just the classes it is asked.
    typical_size = int(np.median(np.bincount(classes[rows])[classes[rows]]))
    count = options.folds or min(max(typical_size, 2), DEFAULT_FOLDS)
    folds = k_folds(rows, classes, keys, count, options.seed)
    if not folds:
        raise InputError("No class has 2 different items to train on. Add more of each class.")
    return folds


def _split_of(sides: Indices, own_test: bool = False, notes: tuple[str, ...] = ()) -> Split:
    training, validation, test = (np.flatnonzero(sides == side) for side in range(len(PARTS)))
    return Split(training, validation, test, own_test, notes)


def _without_early_copies(sides: Indices, keys: Keys) -> Indices:
    return np.where(sides == _over_duplicates(np.maximum, sides, keys), sides, _LEFT_OUT)


def _over_duplicates(pick: np.ufunc, values: Indices, keys: Keys) -> Indices:
    """For each row, the least or the greatest value among the rows with its key."""
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    picked = values[first]
    pick.at(picked, group, values)
    return picked[group]


def _hold_out(rows: Indices, classes: Indices, keys: Keys, share: float, seed: int) -> Indices:
    ranked = _rank(rows, classes, keys, seed)
    spare = ranked.class_size - _FEWEST_KEPT_OF_A_CLASS
    held_out: Indices = rows[ranked.in_class < np.rint(ranked.class_size * share).clip(max=spare)]
    return held_out


class _Ranks(NamedTuple):
    """For each row, where its group of duplicates stands among all groups."""

    overall: Indices
    in_class: Indices
    class_size: Indices


def _rank(rows: Indices, classes: Indices, keys: Keys, seed: int) -> _Ranks:
    distinct, first, group = np.unique(keys[rows], return_index=True, return_inverse=True)
    group_class = _over_duplicates(np.maximum, classes[rows], keys[rows])[first]
    overall = np.argsort(np.lexsort((scramble(distinct, seed), group_class)))
    sizes = np.bincount(group_class)
    in_class = overall - (sizes.cumsum() - sizes)[group_class]
    return _Ranks(overall[group], in_class[group], sizes[group_class][group])


def scramble(keys: Keys, seed: int) -> Keys:
    """SplitMix64, so that even plain row numbers serve as keys."""
    mixed: Keys = keys.astype(np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed
