"""From judged lines to track records, and to priors estimated from how suppliers differ."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sfumato_models.suppliers.arrays import (
    Codes,
    Labels,
    Lookup,
    Mask,
    Numbers,
    max_by,
    mean_by,
    pair,
    second_of,
    sum_by,
)
from sfumato_models.suppliers.judging import Judged
from sfumato_models.suppliers.lines import OrderLines
from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.ratings import EXCELLENT, UNRATED
from sfumato_models.suppliers.records import Records, Sum
from sfumato_models.suppliers.stored import Prior

# However much suppliers seem to differ, one order moves an estimate by at most a quarter.
_WEAKEST_PRIOR, _STRONGEST_PRIOR = 10.0, 100.0
_LEAST_DISPERSION = 0.05
_LEAST_WEIGHT = 1e-9


@dataclass(frozen=True, slots=True)
class _Level:
    """The cells of one level of the hierarchy, and the cell of each line."""

    keys: Codes
    cells: Codes

    @classmethod
    def of(cls, keys: Codes) -> Self:
        return cls(*np.unique(keys, return_inverse=True))


def tally(
    lines: OrderLines, judged: Judged, ratings: Codes, half_life_days: float
) -> tuple[Records, list[Prior]]:
    supplied = np.flatnonzero(~judged.is_pending)
    supplier = lines.supplier.codes[supplied]
    levels = [
        _Level(np.arange(len(lines.supplier.values)), supplier),
        _Level.of(pair(lines.group.codes[supplied], supplier)),
        _Level.of(pair(lines.material.codes[supplied], supplier)),
    ]
    recency = (0.5 ** (judged.age / half_life_days)).clip(min=_LEAST_WEIGHT)
    weights = recency * judged.share_of_order
    sums = [np.zeros((len(level.keys), len(Measure), len(Sum)), np.float32) for level in levels]
    priors = []
    for measure in Measure:
        known, score, terms = _terms(judged, ratings, measure, weights)
        known = known[supplied]
        cells = [level.cells[known] for level in levels]
        for total, cell in zip(sums, cells, strict=True):
            for index, term in zip(Sum, terms, strict=True):
                total[:, measure, index] = sum_by(cell, term, len(total))
        priors.append(_prior(score, terms[Sum.WEIGHT], cells))
    unit_of_group = _commonest(lines.unit, lines.group)
    records = Records(
        by_supplier=sums[0],
        by_group=Lookup(levels[1].keys, sums[1]),
        by_material=Lookup(levels[2].keys, sums[2]),
        group_of_material=_commonest(lines.group, lines.material),
        unit_of_material=_commonest(lines.unit, lines.material),
        unit_of_group=unit_of_group,
        typical_log_quantity=_typical_log_quantity(lines),
        largest_quantity=_largest_quantity(lines, ~judged.is_pending, unit_of_group),
    )
    return records, priors


def _terms(
    judged: Judged, ratings: Codes, measure: Measure, weights: Numbers
) -> tuple[Mask, Numbers, list[Numbers]]:
    """The lines that have the measure, their scores, and what they add to each `Sum`."""
    if measure == Measure.ANY:
        scores = np.where(judged.is_judged, 1, np.nan)
    elif measure == Measure.RATING:
        scores = np.where(ratings == UNRATED, np.nan, ratings / EXCELLENT)
    else:
        scores = judged.scores[:, measure]
    known = ~np.isnan(scores) & ~judged.is_pending
    weight, score = weights[known], scores[known]
    miss: Numbers = np.zeros(len(score))
    deviation = miss
    if measure < Measure.RATING:
        miss, deviation = judged.misses[known, measure] * 1.0, judged.deviations[known, measure]
    size = weight * deviation if measure == Measure.PRICE_LEVEL else miss * np.abs(deviation)
    return known, score, [weight, weight * score, weight * miss, np.ones(len(miss)), miss, size]


def _prior(scores: Numbers, weights: Numbers, cells: list[Codes]) -> Prior:
    """Empirical Bayes by the method of moments. Half a miss and half a hit keep it off 0 and 1."""
    total = weights.sum()
    mean = (weights @ scores + 0.5) / (total + 1)
    within = scores - (
        sum_by(cells[0], weights * scores)[cells[0]] / sum_by(cells[0], weights)[cells[0]]
    )
    largest = mean * (1 - mean)
    dispersion = np.clip(
        (weights @ within**2 + largest) / (total + 1) / largest, _LEAST_DISPERSION, 1
    )
    parents = [np.zeros_like(cells[0]), cells[0], cells[1]]
    supplier, group, material = (
        _strength(scores, weights, cell, parent, dispersion * largest)
        for cell, parent in zip(cells, parents, strict=True)
    )
    return Prior(mean=mean, dispersion=dispersion, strengths=(supplier, group, material))


def _strength(
    scores: Numbers, weights: Numbers, cells: Codes, parents: Codes, variance: float
) -> float:
    """The variance of lines over that of cells, from how each cell differs from its siblings."""
    parent_of = np.zeros(cells.max(initial=-1) + 1, np.int64)
    parent_of[cells] = parents
    terms = (weights, weights * scores, weights**2)
    own = np.array([sum_by(cells, term) for term in terms])
    rest = np.array([sum_by(parents, term)[parent_of] for term in terms]) - own
    comparable = (own[0] > 0.1) & (rest[0] > 0.1)
    if not comparable.any():
        return _STRONGEST_PRIOR
    own, rest = own[:, comparable], rest[:, comparable]
    noise = own[2] / own[0] ** 2 + rest[2] / rest[0] ** 2
    gaps = own[1] / own[0] - rest[1] / rest[0]
    between = np.average(gaps**2 / variance - noise, weights=(noise + 1 / _WEAKEST_PRIOR) ** -2)
    return float(1 / np.clip(between, 1 / _STRONGEST_PRIOR, 1 / _WEAKEST_PRIOR))


def _commonest(values: Labels, by: Labels) -> Codes:
    pairs, counts = np.unique(pair(by.codes, values.codes), return_counts=True)
    pairs = pairs[np.argsort(-counts, kind="stable")]
    keys, first = np.unique(pairs >> 31, return_index=True)
    return Lookup(keys, second_of(pairs[first])).get(np.arange(len(by.values)))


def _typical_log_quantity(lines: OrderLines) -> Lookup:
    rows = lines.ordered > 0
    level = _Level.of(pair(lines.group.codes, lines.unit.codes)[rows])
    return Lookup(level.keys, mean_by(level.cells, np.log(lines.ordered[rows])))


def _largest_quantity(lines: OrderLines, is_supplied: Mask, unit_of_group: Codes) -> Lookup:
    rows = (
        is_supplied & (lines.ordered > 0) & (lines.unit.codes == unit_of_group[lines.group.codes])
    )
    level = _Level.of(pair(lines.group.codes, lines.supplier.codes)[rows])
    return Lookup(level.keys, max_by(level.cells, lines.ordered[rows], len(level.keys)))
