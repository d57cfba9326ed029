"""How fast a supplier's past stops telling its future, in this buyer's data."""

import numpy as np

from sfumato_models.suppliers.arrays import Numbers, sum_by
from sfumato_models.suppliers.judging import Judged
from sfumato_models.suppliers.lines import OrderLines
from sfumato_models.suppliers.measures import CRITERION_PARTS, Measure
from sfumato_models.suppliers.options import CRITERIA, Weights
from sfumato_models.suppliers.validation import Fold, blocks_of, choose, folds_in_time

_DEFAULT_DAYS = 365.0
_CHOICES = (180.0, 365.0, 730.0, 1460.0)
_PRIOR_ORDERS = 10


def choose_half_life(lines: OrderLines, judged: Judged, weights: Weights, today: float) -> float:
    """The half-life under which suppliers' earlier lines best predict their later ones' scores."""
    rows = judged.is_judged
    day, supplier = -judged.age[rows], lines.supplier.codes[rows]
    folds = folds_in_time(
        day, settled_on=np.where(lines.is_open, 0, lines.received_on - today)[rows]
    )
    if not folds:
        return _DEFAULT_DAYS
    surplus, share = _above_average(judged.scores[rows], weights), judged.share_of_order[rows]
    size = len(lines.supplier.values)

    def losses(fold: Fold, half_life: float) -> Numbers:
        known = fold.known
        weight = share[known] * 0.5 ** ((fold.start - day[known]) / half_life)
        evidence = sum_by(supplier[known], weight, size) + _PRIOR_ORDERS
        expected = sum_by(supplier[known], weight * surplus[known], size) / evidence
        return share[fold.later] * (surplus[fold.later] - expected[supplier[fold.later]]) ** 2

    by_choice = {days: np.concatenate([losses(fold, days) for fold in folds]) for days in _CHOICES}
    return float(round(choose(by_choice, blocks_of(folds, supplier), _DEFAULT_DAYS)))


def _above_average(scores: Numbers, weights: Weights) -> Numbers:
    counts = (~np.isnan(scores)).sum(axis=0)
    centred = np.nan_to_num(scores - np.nansum(scores, axis=0) / counts.clip(min=1))
    importance = CRITERION_PARTS[: Measure.RATING] @ [getattr(weights, name) for name in CRITERIA]
    return np.asarray(centred @ importance)
