"""Choosing the settings of the model of lateness, and judging it, in time order."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from sfumato_models.suppliers.arrays import (
    Codes,
    Mask,
    Numbers,
    first_known,
    group_ids,
    mean_by,
    sum_by,
    to_date,
)
from sfumato_models.suppliers.lateness_fit import Design, Examples, Settings

_ALTERNATIVES = {
    "half_life_days": (120, 1095, 3650),
    "supplier_spread": (0.3, 2.5),
    "shared_spread": (0.05, 1.0),
    "own_spread": (0.05, 0.75),
}
_CUTS = np.linspace(0.5, 1, 6)[:-1]
_FEWEST_LINES = 200
_MOST_LINES = 50_000
_FEWEST_BLOCKS = 10
_BLOCK_DAYS = 30
_CALIBRATION_BANDS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75)


@dataclass(frozen=True, slots=True)
class Fold:
    known: Codes
    """The lines whose outcome was settled on the day of the cut."""
    later: Codes


def folds_in_time(due_on: Numbers, late_days: int) -> list[Fold]:
    """A line counts as known only once its grace has run out. One that came early is left out
    until then too, or the last weeks before a cut would hold punctual lines alone."""
    cuts = [*np.unique(np.quantile(due_on, _CUTS, method="lower")), np.inf]
    folds = [
        Fold(
            np.flatnonzero(due_on + late_days < start),
            np.flatnonzero((due_on >= start) & (due_on < end)),
        )
        for start, end in pairwise(cuts)
    ]
    return [fold for fold in folds if len(fold.known) >= _FEWEST_LINES // 4]


def choose_settings(
    examples: Examples, suppliers: int, late_days: int, seed: int
) -> tuple[Settings, dict[str, Any] | None]:
    """Also gives the report. It predicts each period with settings chosen on earlier ones only."""
    sample = _sample(examples, suppliers, seed)
    folds = folds_in_time(sample.due_on, late_days) if len(sample) >= _FEWEST_LINES else []
    if not folds:
        return Settings(), None
    design = Design(sample, suppliers)
    trials = [Settings()]
    trials += [
        Settings()._replace(**{name: value})
        for name, values in _ALTERNATIVES.items()
        for value in values
    ]
    later = sample[np.concatenate([fold.later for fold in folds])]
    losses = {
        trial: _losses(
            np.concatenate([_predict(design, fold, trial) for fold in folds]), later.is_late
        )
        for trial in trials
    }
    blocks = group_ids(later.supplier, later.due_on // _BLOCK_DAYS)

    def chosen_before(day: float) -> Settings:
        return _choose(losses, blocks, later.due_on + late_days < day)

    predicted = [
        _predict(design, fold, chosen_before(sample.due_on[fold.later].min())) for fold in folds
    ]
    plain = [_plain_mean(sample, fold, suppliers) for fold in folds]
    return chosen_before(np.inf), _report(
        later, np.concatenate(predicted), np.concatenate(plain), len(folds)
    )


def auc(scores: Numbers, truth: Mask) -> float | None:
    """The chance that a random true case scores above a random false one."""
    true, false = int(truth.sum()), int((~truth).sum())
    if not true or not false:
        return None
    return float((rankdata(scores)[truth].sum() - true * (true + 1) / 2) / (true * false))


def _sample(examples: Examples, suppliers: int, seed: int) -> Examples:
    """Whole suppliers as far as possible, so that each has as much history as in the full data."""
    if len(examples) <= _MOST_LINES:
        return examples
    random = np.random.default_rng(seed)
    counts = np.bincount(examples.supplier, minlength=suppliers)
    fair_share = _MOST_LINES / min(_FEWEST_BLOCKS, np.count_nonzero(counts))
    rows = np.flatnonzero(random.random(len(examples)) < fair_share / counts[examples.supplier])
    turn = random.permutation(suppliers)[examples.supplier[rows]] + random.random(len(rows))
    return examples[rows[np.argsort(turn)[:_MOST_LINES]]]


def _predict(design: Design, fold: Fold, settings: Settings) -> Numbers:
    effects, bias = design.fit(fold.known, settings)
    return np.asarray(expit(design.matrix[fold.later] @ effects + bias), float)


def _plain_mean(examples: Examples, fold: Fold, suppliers: int) -> Numbers:
    known = examples[fold.known]
    rates = mean_by(known.supplier, known.is_late.astype(float), suppliers)
    return first_known(rates, float(known.is_late.mean()))[examples.supplier[fold.later]]


def _losses(probabilities: Numbers, is_late: Mask) -> Numbers:
    return -np.log(np.where(is_late, probabilities, 1 - probabilities).clip(min=1e-3))


def _choose(losses: dict[Settings, Numbers], blocks: Codes, rows: Mask) -> Settings:
    """Each setting is the geometric mean of its values that are within a standard error of the
    best. Thin data therefore stays near the defaults. Errors come from whole months of a
    supplier, because delays come in spells."""
    default = Settings()
    if len(np.unique(blocks[rows])) < _FEWEST_BLOCKS:
        return default
    chosen = {}
    for name, alternatives in _ALTERNATIVES.items():
        values = np.array([getattr(default, name), *alternatives])
        trials = [default._replace(**{name: value}) for value in values.tolist()]
        totals = np.array([sum_by(blocks[rows], losses[trial][rows]) for trial in trials])
        gaps = totals - totals[totals.sum(axis=1).argmin()]
        is_close = gaps.sum(axis=1) <= gaps.std(axis=1) * np.sqrt(gaps.shape[1])
        chosen[name] = round(float(np.exp(np.log(values[is_close]).mean())), 3)
    return Settings(**chosen)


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
