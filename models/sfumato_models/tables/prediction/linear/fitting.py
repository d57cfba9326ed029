"""Fits the linear model: logistic regression for classes, and ridge regression for a number."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, lsqr

from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.tables.columns import Doubles, in_parts
from sfumato_models.tables.prediction.layout import Arrays
from sfumato_models.tables.prediction.learner import Lesson, Validated
from sfumato_models.tables.prediction.linear.model import Linear
from sfumato_models.tables.prediction.predictor import ModelKind
from sfumato_models.training.keys import Indices
from sfumato_models.training.logistic import fit_head
from sfumato_models.training.matrices import Joined
from sfumato_models.training.search import Range, Settings, Space
from sfumato_models.training.splits import Fold

_MOST_ITERATIONS = 200
_CELLS_AT_ONCE = 1 << 22


class LinearLearner:
    kind: ModelKind = "linear"

    def __init__(self, lesson: Lesson, folds: Sequence[Fold]) -> None:
        self._lesson, self._folds = lesson, folds
        self.space: Space = {"c": Range(1e-4, 1e4, likely=(0.002, 0.02, 0.2, 2, 20, 2000))}

    def validate(self, settings: Settings, deadline: float) -> Validated:
        lesson = self._lesson
        step = _CELLS_AT_ONCE // (lesson.layout.width * lesson.target.outputs) + 1

        def margins(fold: Fold) -> list[Doubles]:
            model = self.fit(fold.training, settings, deadline)
            return [model.margins(lesson.features[rows]) for rows in in_parts(fold.held_out, step)]

        parts = [part for fold in map_on_cores(margins, self._folds) for part in fold]
        return Validated(np.concatenate(parts), settings)

    def for_all_rows(self, settings: Settings, count: int) -> Settings:
        return settings

    def fit(self, rows: Indices, settings: Settings, deadline: float) -> Linear:
        target, design = self._lesson.target, _Design(self._lesson, rows)
        if target.labels:
            head = fit_head(
                design.matrix, target.classes[rows], target.labels, settings["c"], tolerance=1e-4
            )
            weights, bias = head.weights.astype(np.float64), head.bias.astype(np.float64)
            if target.outputs == 1:
                weights, bias = np.diff(weights), np.diff(bias)
            base = bias + design.shares @ weights
        else:
            weights = _ridge(design, target.standard[rows], settings["c"])
            base = target.standard[rows].mean(keepdims=True)
        return Linear(
            design.in_units(weights) | {"base": base}, self._lesson.layout, target.outputs
        )


class _Design:
    """Standardised quantities, a flag for each that has empty cells, and a flag for each code."""

    def __init__(self, lesson: Lesson, rows: Indices) -> None:
        layout = self._layout = lesson.layout
        features = lesson.features[rows]
        quantities, slots = features.take(layout.quantities, axis=1), layout.slots(features)
        del features
        is_empty = np.isnan(quantities)
        filled = np.maximum(len(rows) - is_empty.sum(axis=0), 1)
        quantities[is_empty] = 0
        self._means = quantities.sum(axis=0) / filled
        quantities -= self._means
        quantities[is_empty] = 0
        spreads = np.sqrt(np.einsum("ij,ij->j", quantities, quantities) / filled)
        varies = spreads > 1e-12 * np.abs(self._means) + 1e-30
        self._factors = np.divide(1, spreads, out=np.zeros_like(spreads), where=varies)
        quantities *= self._factors
        self._flagged = np.flatnonzero(is_empty.any(axis=0))
        starts = np.arange(len(rows) + 1) * slots.shape[1]
        ones = np.ones(slots.size, np.float32)
        self.matrix = Joined(
            quantities.astype(np.float32),
            is_empty[:, self._flagged].astype(np.float32),
            csr_array((ones, slots.ravel(), starts), (len(rows), layout.slot_count)),
        )
        self.shares = np.concatenate(
            [
                np.zeros(len(self._means)),
                is_empty[:, self._flagged].mean(axis=0),
                np.bincount(slots.ravel(), minlength=layout.slot_count) / len(rows),
            ]
        )
        """The mean of each of the matrix's columns."""

    def in_units(self, weights: Doubles) -> Arrays:
        """The weights for the features as they are, with each feature's mean term taken off."""
        ends = np.cumsum([len(self._means), len(self._flagged)])
        slopes, of_flags, of_codes = np.split(weights, ends)
        _, flag_means, code_means = np.split(weights * self.shares[:, None], ends)
        if_filled, if_empty = np.zeros_like(slopes), np.zeros_like(slopes)
        if_filled[self._flagged], if_empty[self._flagged] = -flag_means, of_flags - flag_means
        sizes = self._layout.sizes
        means = np.add.reduceat(code_means, sizes.cumsum() - sizes).repeat(sizes, axis=0)
        # A code that no row had says nothing.
        is_seen = self.shares[ends[1] :, None] > 0
        return {
            "means": self._means,
            "slopes": slopes * self._factors[:, None],
            "if_empty": if_empty,
            "if_filled": if_filled,
            "of_codes": np.where(is_seen, of_codes - means, 0),
        }


def _ridge(design: _Design, numbers: Doubles, c: float) -> Doubles:
    """Minimises `c * summed squared error + |weights|²`, with the intercept free."""
    matrix, transposed = design.matrix, design.matrix.T

    def forwards(weights: Doubles) -> Any:
        return matrix @ weights.astype(np.float32) - design.shares @ weights

    def backwards(errors: Doubles) -> Any:
        return transposed @ errors.astype(np.float32) - design.shares * errors.sum()

    centred = LinearOperator(matrix.shape, forwards, backwards, dtype=np.float64)
    weights: Doubles = lsqr(centred, numbers - numbers.mean(), c**-0.5, iter_lim=_MOST_ITERATIONS)[
        0
    ]
    return weights[:, None]
