"""Finds a number's relation to other numbers, such as total = quantity * price."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.outliers.checks import Formula, logarithm

_ROWS = 5000
_MAX_TERMS = 3
_ROWS_A_TERM = 15
_TRIMMED_SHARE, _TRIMMING_ROUNDS = 0.1, 3
_LEAST_COVERAGE = 0.7
# A term must shrink the usual error to this share, and all terms together to the next.
_TERM_GAIN, _FORMULA_GAIN = 0.9, 0.7


def find_formula(values: Doubles, column: int, candidates: Sequence[int]) -> Formula | None:
    """The sum or the product that comes nearest. The rows must be in random order."""
    values = values[:_ROWS]
    values = values[~np.isnan(values[:, column])]
    found = [_grow(values, column, candidates, logarithmic) for logarithmic in (False, True)]
    return min(filter(None, found), key=lambda one: _miss(one, values, column), default=None)


def _grow(
    values: Doubles, column: int, candidates: Sequence[int], logarithmic: bool
) -> Formula | None:
    """Adds the most useful term for as long as one helps."""
    scaled = logarithm(values) if logarithmic else values
    chosen: list[int] = []
    weights, baseline = _fit(scaled[:, chosen], scaled[:, column])
    error = baseline
    while len(chosen) < min(_MAX_TERMS, len(candidates)) and error > 1e-9 * baseline:
        fits = {
            term: _fit(scaled[:, [*chosen, term]], scaled[:, column])
            for term in candidates
            if term not in chosen
        }
        term = min(fits, key=lambda term: fits[term][1])
        if not fits[term][1] < _TERM_GAIN * error:
            break
        chosen.append(term)
        weights, error = fits[term]
    if not error < _FORMULA_GAIN * baseline:
        return None
    return Formula(columns=chosen, weights=weights.tolist(), logarithmic=logarithmic)


def _fit(terms: Doubles, target: Doubles) -> tuple[Doubles, float]:
    """Weights and mean error by least trimmed squares, as the outliers are among these rows."""
    is_whole = ~np.isnan(terms).any(axis=1) & ~np.isnan(target)
    if is_whole.sum() < max(_ROWS_A_TERM * (terms.shape[1] + 1), _LEAST_COVERAGE * len(target)):
        return np.zeros(terms.shape[1]), np.inf
    table = np.column_stack([terms, target])[is_whole]
    table -= np.median(table, axis=0)
    sizes = np.quantile(np.abs(table), 0.9, axis=0)
    sizes[sizes == 0] = 1
    table /= sizes
    design = np.column_stack([table[:, :-1], np.ones(len(table))])
    errors = np.abs(table).max(axis=1)  # the first round leaves out the most extreme rows
    for _ in range(_TRIMMING_ROUNDS):
        kept = errors <= np.quantile(errors, 1 - _TRIMMED_SHARE)
        weights = np.linalg.lstsq(design[kept], table[kept, -1])[0]
        errors = np.abs(table[:, -1] - design @ weights)
    return weights[:-1] * sizes[-1] / sizes[:-1], float(errors[kept].mean() * sizes[-1])


def _miss(formula: Formula, values: Doubles, column: int) -> float:
    """The usual error in the column's own units, by which sums and products can be compared."""
    errors = formula.scale(values[:, column]) - formula.total(values)
    errors = np.abs(errors - np.nanmedian(errors))
    return float(np.nanmedian(errors * values[:, column] if formula.logarithmic else errors))
