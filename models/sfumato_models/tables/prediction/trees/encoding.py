"""Turns each category into the mean of the target there, which trees can split at one stroke."""

import numpy as np

from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.layout import Layout
from sfumato_models.training.keys import Indices, Keys
from sfumato_models.training.splits import scramble

_PRIOR_ROWS = 10
_PARTS = 5
_FEW_CODES = 13
_COMMON_FROM_ROWS = 100


def encode(layout: Layout, slots: Indices, points: Doubles, keys: Keys) -> tuple[Doubles, Doubles]:
    """The encoding of each slot, and (n_rows, n_coded, n_dimensions) for these rows to train on.

    A rare code's mean would give its rows' own targets away, so those rows get the mean of the
    other four fifths. Common codes keep one value, by which the trees can tell them apart.
    """
    prior = points.mean(axis=0)
    parts = (scramble(keys, 0) % np.uint64(_PARTS)).astype(np.intp)
    places = slots * _PARTS + parts[:, None]

    def totals(weights: Doubles) -> Doubles:
        repeated = weights.repeat(slots.shape[1])
        sums = np.bincount(places.ravel(), repeated, layout.slot_count * _PARTS)
        return np.asarray(sums, np.float64).reshape(-1, _PARTS)

    def means(sums: Doubles, counts: Doubles) -> Doubles:
        shrunk: Doubles = prior + sums / (counts + _PRIOR_ROWS)
        return shrunk

    counts = totals(np.ones(len(points)))[:, :, None]
    sums = np.stack([totals(axis) for axis in (points - prior).T], axis=2)
    all_sums, all_counts = sums.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    encodings = means(all_sums, all_counts)
    has_few_codes = (layout.sizes <= _FEW_CODES).repeat(layout.sizes)[:, None, None]
    is_common = has_few_codes | (all_counts >= _COMMON_FROM_ROWS)
    by_part = np.where(is_common, encodings, means(all_sums - sums, all_counts - counts))
    return encodings[:, 0], by_part.reshape(-1, len(prior))[places]
