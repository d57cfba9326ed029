"""Rows whose target is far from what their other columns predict."""

import numpy as np

from sfumato_models.analyses.answers import Cell, Outlier, Outliers
from sfumato_models.analyses.blanks import emptied
from sfumato_models.analyses.target import describe, fit_target, holds_amounts
from sfumato_models.analyses.tasks import OutlierOptions
from sfumato_models.inputs.tables import Table
from sfumato_models.inputs.tables.cells import Mask
from sfumato_models.inputs.tables.summary import summarise_column
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.outliers.checks import KNEE
from sfumato_models.tables.prediction.measures import HeldOut
from sfumato_models.tables.prediction.target import Target
from sfumato_models.tables.prediction.training import Fitted, Progress
from sfumato_models.tables.unlabelled.measures import compress, compression_unit, inner_range
from sfumato_models.training.keys import Indices

_DEVIATIONS = 3
_ROWS_A_BAND, _MOST_BANDS = 200, 10
_LEAST_BAR = 0.01
"""Of the target's range, so that rounding is no miss where the model is nearly exact."""
_LARGEST_EXACT = 2**53


def find_outliers(table: Table, options: OutlierOptions, progress: Progress) -> Outliers:
    if holds_amounts(table, options):
        target = Target.of_numbers(table, options.target)
        # One absurd amount would drag the predictions of all rows like it along.
        taught = emptied(table, target.name, _are_absurd(target, len(table)))
        fitted = fit_target(taught, options, progress)
    else:
        fitted = fit_target(table, options, progress)
        target = fitted.target
    features = fitted.predictor.preparation.of_table(table).features
    predicted = _predictions(fitted, features, target.rows)
    misses = target.amounts - predicted
    bars = _error_bars(target, predicted)
    found = np.flatnonzero(np.abs(misses) > bars)
    worst = found[np.argsort(-np.abs(misses[found]), kind="stable")][: options.outliers]
    rows = target.rows[worst]
    culprits = _culprits(fitted, features[rows], misses[worst])
    outliers = [
        Outlier(
            cells=cells,
            value=table.text(target.name, row),
            predicted=predicted[place],
            error_bar=bars[place],
            reasons={name: table.text(name, row) for name in names[: options.reasons]},
        )
        for place, row, cells, names in zip(worst, rows, _cells(table, rows), culprits, strict=True)
    ]
    return Outliers(**describe(fitted), count=len(found), outliers=outliers)


def _are_absurd(target: Target, row_count: int) -> Mask:
    """Further beyond the usual range than it is wide."""
    values = compress(target.values, compression_unit(target.values))
    low, high = inner_range(values, 0.03)
    absurd = np.zeros(row_count, bool)
    absurd[target.rows] = np.abs(values - (low + high) / 2) > 1.5 * (high - low)
    return absurd


def _predictions(fitted: Fitted, features: Doubles, rows: Indices) -> Doubles:
    """By a model that had not seen the row, where there is one, as it would excuse what it saw."""
    target, held_out = fitted.target, fitted.held_out
    predicted = np.empty(len(features))
    if len(rest := np.setdiff1d(rows, target.rows[held_out.rows])):
        outputs = fitted.predictor.outputs_in_parts(features, rest)
        predicted[rest] = HeldOut(rest, outputs).amounts(target)
    predicted[target.rows[held_out.rows]] = held_out.amounts(target)
    return predicted[rows]


def _error_bars(target: Target, predicted: Doubles) -> Doubles:
    """Three deviations of the misses among rows with a similar prediction."""
    if target.labels:
        return _DEVIATIONS * np.sqrt(predicted * (1 - predicted))
    sizes, bars = np.abs(target.amounts - predicted), np.empty(len(predicted))
    count = np.clip(len(predicted) // _ROWS_A_BAND, 1, _MOST_BANDS)
    for band in np.array_split(predicted.argsort(kind="stable"), count):
        bars[band] = _DEVIATIONS * np.quantile(sizes[band], 0.9, method="lower") / KNEE
    return bars.clip(min=_LEAST_BAR * np.ptp(inner_range(target.amounts, 0.05)))


def _culprits(fitted: Fitted, features: Doubles, misses: Doubles) -> list[list[str]]:
    """For each row the columns, by how far they led its prediction away from its value."""
    predictor, target = fitted.predictor, fitted.target
    culprits = []
    for start in range(0, len(features), predictor.rows_in_a_turn):
        part = slice(start, start + predictor.rows_in_a_turn)
        classes = np.full(len(misses[part]), target.positive) if target.labels else None
        towards = predictor.explained(features[part], classes)[1] * np.sign(misses[part, None])
        for own in towards:
            used = [place for place in own.argsort(kind="stable") if own[place]]
            culprits.append([predictor.preparation.names[place] for place in used])
    return culprits


def _cells(table: Table, rows: Indices) -> list[dict[str, Cell]]:
    columns = [_column(table, name, rows) for name in table.columns]
    return [dict(zip(table.columns, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _column(table: Table, name: str, rows: Indices) -> list[Cell]:
    summary = summarise_column(table, name)
    if summary.type == "number" and not summary.ambiguity:
        numbers = table.lenient_numbers(name)[0][rows]
        if not (np.abs(numbers) > _LARGEST_EXACT).any():
            kind = int if summary.whole else float
            return [None if np.isnan(number) else kind(number) for number in numbers]
    return [table.text(name, row) or None for row in rows]
