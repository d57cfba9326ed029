"""Fits a model of one column, in order to tell what drives it."""

from typing import Any

import numpy as np

from sfumato_models.analyses.answers import Influencer, Influencers, Quality
from sfumato_models.analyses.tasks import TargetOptions
from sfumato_models.inputs.tables import Table
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.options import RegressionOptions
from sfumato_models.tables.prediction.target import Target
from sfumato_models.tables.prediction.training import Fitted, Progress, fit

_MOST_STRAY_SHARE = 0.2
_Z_95 = 1.96


def find_influencers(table: Table, options: TargetOptions, progress: Progress) -> Influencers:
    if options.positive is None and not holds_amounts(table, options):
        target = Target.of_classes(table, options)
        rarest = target.labels[np.bincount(target.classes).argmin()]
        options = options.model_copy(update={"positive": rarest})
    fitted = fit_target(table, options, progress)
    amounts = fitted.target.amounts
    return Influencers(
        **describe(fitted),
        influencers=[
            Influencer.model_validate(one, from_attributes=True)
            for one in fitted.report.influencers
        ],
        excess=np.maximum(amounts - amounts.mean(), 0).mean(),
    )


def holds_amounts(table: Table, options: TargetOptions) -> bool:
    """Whether the target is a number to predict, and not a class."""
    types = {table.find(name): given for name, given in options.types.items()}
    if types.get(table.find(options.target)) == "category":
        return False
    numbers, unreadable = table.lenient_numbers(options.target)
    is_numeric = unreadable.mean() <= _MOST_STRAY_SHARE
    return bool(is_numeric and len(np.unique(numbers[~np.isnan(numbers)])) > 2)


def fit_target(table: Table, options: TargetOptions, progress: Progress) -> Fitted:
    if not holds_amounts(table, options):
        return fit(table, options, progress)
    shared = options.model_dump(include=set(RegressionOptions.model_fields))
    return fit(table, RegressionOptions(**shared), progress)


def describe(fitted: Fitted) -> dict[str, Any]:
    """The fields of a `TargetAnswer`."""
    target, held_out, report = fitted.target, fitted.held_out, fitted.report
    return {
        "positive": target.labels[target.positive] if target.labels else None,
        "quality": _quality(held_out.amounts(target), target.amounts[held_out.rows]),
        "left_out": {one.column: one.detail for one in report.left_out if one.reason != "ignored"},
        "notes": report.notes,
    }


def _quality(predicted: Doubles, actual: Doubles) -> Quality:
    """The area that the gains curve wins, as a share of a perfect one's: a normalised Gini."""
    won, possible = ((actual - actual.mean()) * _centred_ranks(by) for by in (predicted, actual))
    if not possible.sum():
        return Quality(power=0, margin=1)
    power = won.sum() / possible.sum()
    error = (won - power * possible).std() * np.sqrt(len(won)) / possible.sum()
    return Quality(power=max(power, 0), margin=min(_Z_95 * error, 1))


def _centred_ranks(values: Doubles) -> Doubles:
    from scipy.stats import rankdata

    ranks: Doubles = rankdata(values) - (len(values) + 1) / 2
    return ranks
