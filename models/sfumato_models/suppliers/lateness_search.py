"""Choosing the settings of the model of lateness, and judging it, in time order."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit

from sfumato_models.suppliers.arrays import (
    Mask,
    Numbers,
    first_known,
    mean_by,
    to_date,
)
from sfumato_models.suppliers.lateness_fit import Design, Examples, Settings
from sfumato_models.suppliers.validation import Fold, blocks_of, choose, folds_in_time
from sfumato_models.training.metrics import auc

_ALTERNATIVES = {
    "half_life_days": (120, 1095, 3650),
    "supplier_spread": (0.3, 2.5),
    "shared_spread": (0.05, 1.0),
    "own_spread": (0.1, 1.0),
}
_MOST_LINES = 50_000
_FEWEST_SUPPLIERS = 10
_CALIBRATION_BANDS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75)


def choose_settings(
    examples: Examples, suppliers: int, late_days: int, seed: int
) -> tuple[Settings, dict[str, Any] | None]:
    """Also gives the report, for which each period gets settings chosen on earlier ones only."""
    default, sample = Settings(), _sample(examples, suppliers, seed)
    folds = folds_in_time(sample.due_on, settled_on=sample.due_on + late_days)
    if not folds:
        return default, None
    design, blocks = Design(sample, suppliers), blocks_of(folds, sample.supplier)
    later = sample[np.concatenate([fold.later for fold in folds])]

    @cache
    def losses(settings: Settings) -> Numbers:
        predicted = [_predict(design, fold, settings) for fold in folds]
        return _losses(np.concatenate(predicted), later.is_late)

    def chosen_before(day: float) -> Settings:
        """Each setting is varied alone, with the others at their defaults."""
        rows = later.due_on + late_days < day
        chosen = {}
        for name, usual in default._asdict().items():
            values = (usual, *_ALTERNATIVES[name])
            by_value = {value: losses(default._replace(**{name: value}))[rows] for value in values}
            chosen[name] = choose(by_value, blocks[rows], usual)
        return Settings(**chosen)

    predicted = np.concatenate(
        [_predict(design, fold, chosen_before(fold.start)) for fold in folds]
    )
    plain = np.concatenate([_plain_mean(sample, fold, suppliers) for fold in folds])
    return chosen_before(np.inf), _report(later, predicted, plain, len(folds))


def _sample(examples: Examples, suppliers: int, seed: int) -> Examples:
    """Whole suppliers as far as possible, so that each has as much history as in the full data."""
    if len(examples) <= _MOST_LINES:
        return examples
    random = np.random.default_rng(seed)
    counts = np.bincount(examples.supplier, minlength=suppliers)
    fair_share = _MOST_LINES / min(_FEWEST_SUPPLIERS, int(np.count_nonzero(counts)))
    rows = np.flatnonzero(random.random(len(examples)) < fair_share / counts[examples.supplier])
    turn = random.permutation(suppliers)[examples.supplier[rows]] + random.random(len(rows))
    return examples[rows[np.argsort(turn)[:_MOST_LINES]]]


def _predict(design: Design, fold: Fold, settings: Settings) -> Numbers:
    effects = design.fit(fold.known, settings)
    return np.asarray(expit(design.matrix[fold.later] @ effects), float)


def _plain_mean(examples: Examples, fold: Fold, suppliers: int) -> Numbers:
    known = examples[fold.known]
    rates = mean_by(known.supplier, known.is_late.astype(float), suppliers)
    return first_known(rates, float(known.is_late.mean()))[examples.supplier[fold.later]]


def _losses(probabilities: Numbers, is_late: Mask) -> Numbers:
    return np.asarray(-np.log(np.where(is_late, probabilities, 1 - probabilities).clip(min=1e-3)))


def _report(later: Examples, predicted: Numbers, plain: Numbers, periods: int) -> dict[str, Any]:
    def quality(probabilities: Numbers) -> dict[str, float | None]:
        return {
            "auc": auc(probabilities, later.is_late),
            "brier": float(np.mean((probabilities - later.is_late) ** 2)),
            "log_loss": float(_losses(probabilities, later.is_late).mean()),
        }

    return {
        "from": str(to_date(later.due_on.min())),
        "periods": periods,
        "lines": len(later),
        "late_lines": int(later.is_late.sum()),
        "model": quality(predicted),
        "plain_mean": quality(plain),
        "calibration": calibration_table(predicted, later.is_late),
    }


def calibration_table(predicted: Numbers, is_late: Mask) -> Sequence[dict[str, float]]:
    bands = np.digitize(predicted, _CALIBRATION_BANDS)
    return [
        {
            "lines": int(rows.sum()),
            "predicted": round(float(predicted[rows].mean()), 4),
            "observed": round(float(is_late[rows].mean()), 4),
        }
        for rows in (bands == band for band in np.unique(bands))
    ]
