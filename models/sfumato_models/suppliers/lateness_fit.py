"""Fitting the model of lateness: a logistic regression with a Gaussian prior on each effect."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from sfumato_models.suppliers.arrays import (
    Codes,
    Labels,
    Lookup,
    Mask,
    Numbers,
    divide,
    pair,
    sum_by,
)
from sfumato_models.suppliers.lateness import GROUP, Lateness, amount_input
from sfumato_models.suppliers.lines import OrderLines
from sfumato_models.suppliers.newton import fit_effects
from sfumato_models.suppliers.stored import Factor

_KNOTS = 21
_BIAS_SPREAD = 2.5


class Settings(NamedTuple):
    """A spread is the prior's standard deviation, in log-odds."""

    half_life_days: float = 365
    supplier_spread: float = 1.0
    shared_spread: float = 0.25
    own_spread: float = 0.5


@dataclass(frozen=True, slots=True)
class Examples:
    """Lines whose outcome is known, with only what was known when they were ordered."""

    supplier: Codes
    levels: Codes
    """(lines, factors)"""
    strengths: Numbers
    due_on: Numbers
    is_late: Mask

    def __len__(self) -> int:
        return len(self.supplier)

    def __getitem__(self, rows: Codes | Mask) -> Self:
        return type(self)(*(getattr(self, name)[rows] for name in self.__slots__))

    def recency(self, half_life_days: float) -> Numbers:
        return np.asarray(0.5 ** ((self.due_on.max() - self.due_on) / half_life_days))


def encode(lines: OrderLines, typical: Lookup, is_late: Mask) -> tuple[list[Factor], Examples]:
    size = np.log(np.where(lines.ordered > 0, lines.ordered, np.nan))
    size -= typical.get(pair(lines.group.codes, lines.unit.codes))
    lead_time = lines.due_on - lines.ordered_on
    columns: list[tuple[str, Labels | Numbers]] = [
        ("material_group", lines.group),
        ("material", lines.material),
        ("quantity", size),
        # An order that is dated after its due date was written up once the goods had come.
        ("lead_time", np.where(lead_time >= 0, lead_time, np.nan)),
        *lines.context.items(),
    ]
    factors = []
    levels = np.zeros((len(lines), len(columns)), np.int32)
    strengths = np.zeros(levels.shape, np.float32)
    for index, (name, column) in enumerate(columns):
        if isinstance(column, Labels):
            # The names of groups and materials are stored once, with the records.
            factor = Factor(name=name, levels=list(column.values) if index > 1 else [""])
            levels[:, index] = column.codes
            strengths[:, index] = (column.codes > 0) & (np.ptp(column.codes) > 0)
        else:
            factor = Factor(name=name, knots=_knots(column))
            strengths[:, index] = np.where(np.isnan(column), 0, amount_input(factor, column))
        factors.append(factor)
    return factors, Examples(lines.supplier.codes, levels, strengths, lines.due_on, is_late)


def _knots(amounts: Numbers) -> list[tuple[float, float]]:
    known = amounts[~np.isnan(amounts)]
    if not len(known):
        return []
    knots, place = np.unique(
        np.quantile(known, np.linspace(0, 1, _KNOTS)).round(9), return_inverse=True
    )
    ranks = (sum_by(place, np.linspace(-1, 1, _KNOTS)) / np.bincount(place)).round(6)
    return list(zip(knots.tolist(), ranks.tolist(), strict=True))


class Design:
    """The examples as a sparse matrix, with a column for the bias and for each effect."""

    def __init__(self, examples: Examples, suppliers: int) -> None:
        self.examples = examples
        factors = examples.levels.shape[1]
        columns = np.empty((len(examples), 2 + 2 * factors), np.int32)
        columns[:, 0], columns[:, 1], sizes = 0, 1 + examples.supplier, [1, suppliers]
        self._own_keys = []
        for index, levels in enumerate(examples.levels.T):
            keys, cells = np.unique(pair(levels, examples.supplier), return_inverse=True)
            self._own_keys.append(keys)
            for place, codes in ((2, levels), (3, cells)):
                columns[:, 2 * index + place] = sum(sizes) + codes
                sizes.append(int(codes.max()) + 1)
        self._sizes = sizes
        values = np.ones(columns.shape, np.float32)
        values[:, 2:] = examples.strengths.repeat(2, axis=1)
        starts = np.arange(0, columns.size + 1, columns.shape[1], dtype=np.int32)
        self.matrix = sparse.csr_array(
            (values.ravel(), columns.ravel(), starts), shape=(len(examples), sum(sizes))
        )
        self.matrix.eliminate_zeros()

    def fit(self, rows: Codes, settings: Settings) -> Numbers:
        """An effect for each column, in log-odds."""
        by_factor = [settings.shared_spread, settings.own_spread] * len(self._own_keys)
        spreads = np.repeat([_BIAS_SPREAD, settings.supplier_spread, *by_factor], self._sizes)
        examples = self.examples[rows]
        weights = examples.recency(settings.half_life_days)
        return fit_effects(self.matrix[rows], examples.is_late, weights, spreads)

    def model(self, settings: Settings) -> Lateness:
        examples = self.examples
        effects = self.fit(np.arange(len(examples)), settings)
        bias, supplier, *parts = np.split(effects, np.cumsum(self._sizes)[:-1])
        shared = parts[::2]
        own = [Lookup(keys, part) for keys, part in zip(self._own_keys, parts[1::2], strict=True)]
        shared_effects = self._by_line(
            [effect[examples.levels[:, index]] for index, effect in enumerate(shared)]
        )
        line_effects = shared_effects + self._by_line(
            [
                effect.get(pair(examples.levels[:, index], examples.supplier))
                for index, effect in enumerate(own)
            ]
        )
        weights = examples.recency(settings.half_life_days).clip(min=1e-12)
        newcomer = np.average(shared_effects, axis=0, weights=weights)
        usual = _means(examples.supplier, line_effects, weights, len(supplier))
        keys, cells = np.unique(
            pair(examples.levels[:, GROUP], examples.supplier), return_inverse=True
        )
        return Lateness(
            supplier=supplier + bias,
            shared=shared,
            own=own,
            usual=np.where(np.isnan(usual), newcomer, usual),
            usual_in_group=Lookup(keys, _means(cells, line_effects, weights, len(keys))),
        )

    def _by_line(self, effects: Sequence[Numbers]) -> Numbers:
        return np.column_stack(effects) * self.examples.strengths


def _means(groups: Codes, effects: Numbers, weights: Numbers, size: int) -> Numbers:
    totals = np.column_stack([sum_by(groups, weights * column, size) for column in effects.T])
    return divide(totals, sum_by(groups, weights, size)[:, None])
