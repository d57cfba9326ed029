"""Writes the report of a version that predicts a column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sfumato_models.inputs.tables import Table
from sfumato_models.tables.columns import Column
from sfumato_models.tables.learning import learn
from sfumato_models.tables.prediction.learner import Lesson
from sfumato_models.tables.prediction.measures import HeldOut, gains, metrics_of
from sfumato_models.tables.prediction.predictor import Predictor
from sfumato_models.tables.prediction.report.fields import (
    ClassReport,
    Findings,
    GroupMetrics,
    Miss,
    RegressionReport,
    UsedColumn,
)
from sfumato_models.tables.prediction.report.influencers import find_influencers, groups_of
from sfumato_models.tables.prediction.target import Target
from sfumato_models.tables.survey import LeftOut, Survey, find_column
from sfumato_models.training.classification import describe_folds
from sfumato_models.training.report import Fit, Procedure, evaluate, judge_fit
from sfumato_models.training.search import Trial
from sfumato_models.training.splits import Fold, Split

_LISTED = 20
_MOST_GROUPS = 100
_ROWS_FOR_TRAINING_ERROR = 5_000
_FEW_TEST_ROWS = 50
_FEW_POSITIVES = 10
_ADVICE = {
    "overfitting": "The model does much better on the rows it trained on than on new ones. More "
    "rows would help.",
    "underfitting": "The columns leave much of the target unexplained, even in the rows that the "
    "model trained on. More telling columns would help, and more rows would not.",
    "good": "The model does about as well on new rows as on those it trained on.",
}


@dataclass(frozen=True)
class Evidence:
    table: Table
    lesson: Lesson
    left_out: list[LeftOut]
    split: Split
    folds: list[Fold]
    trials: list[Trial]
    settings: dict[str, float]
    validated: HeldOut
    test: HeldOut
    tested: Predictor
    kept: Predictor
    trained_on: int
    notes: list[str]

    @property
    def measured(self) -> HeldOut:
        return self.test if len(self.test.rows) else self.validated

    def where(self, place: int) -> str:
        """The file and line of one of the measured rows."""
        return self.table.where(int(self.lesson.target.rows[self.measured.rows[place]]))


def assess(evidence: Evidence, group_by: str | None) -> ClassReport | RegressionReport:
    target, measured = evidence.lesson.target, evidence.measured
    metrics = metrics_of(measured, target)
    common = dict(_procedure(evidence, metrics)) | dict(_findings(evidence, group_by))
    if target.labels:
        probabilities: Any = measured.outputs
        classes = target.classes[measured.rows]
        return ClassReport(
            **common,
            **dict(evaluate(probabilities, classes, target.labels, evidence.where)),
            temperature=1 / evidence.kept.outcome.scale,
            positive=target.labels[target.positive],
            auc=metrics.get("auc"),
        )
    truth = target.values[measured.rows]
    errors = truth - measured.outputs
    return RegressionReport(
        **common,
        items=len(truth),
        r2=metrics.get("r2"),
        rmse=metrics["rmse"],
        mae=metrics["mae"],
        error_interval=tuple(np.quantile(errors, (0.1, 0.9))),
        mistakes=[
            Miss(name=evidence.where(place), value=truth[place], predicted=measured.outputs[place])
            for place in np.argsort(-np.abs(errors), kind="stable")[:_LISTED]
        ],
    )


def _procedure(evidence: Evidence, metrics: dict[str, float]) -> Procedure:
    count, notes = len(evidence.measured.rows), list(evidence.notes)
    positives = round(count * metrics["target_mean"])
    if count < _FEW_TEST_ROWS:
        notes.append(f"The figures come from only {count} rows, so they are rough.")
    elif evidence.lesson.target.labels and positives < _FEW_POSITIVES:
        notes.append(
            f"The positive class has only {positives} of the tested rows, so its figures are rough."
        )
    elif metrics.get("auc", metrics.get("r2", 0)) > 0.999:
        notes.append(
            "The model is nearly perfect. Check that all of its key influencers are known at the "
            "time of a prediction."
        )
    splits, validation = describe_folds(evidence.split, evidence.folds)
    return Procedure(
        measured_on="test" if len(evidence.test.rows) else "validation",
        splits=splits,
        validation=validation,
        settings=evidence.settings,
        trials=evidence.trials,
        fit=_fit(evidence),
        trained_on=evidence.trained_on,
        notes=notes,
    )


def _fit(evidence: Evidence) -> Fit:
    target, rows = evidence.lesson.target, evidence.split.development
    rows = rows[:: len(rows) // _ROWS_FOR_TRAINING_ERROR + 1]
    learned = HeldOut(rows, evidence.tested.outputs_in_parts(evidence.lesson.features, rows))
    errors = _error(learned, target), _error(evidence.validated, target)
    guessing = 1 - np.bincount(target.classes).max() / len(target.rows) if target.labels else 1
    fit = judge_fit(*errors, guessing, "")
    advice = _ADVICE[fit.verdict]
    metrics = metrics_of(evidence.validated, target)
    if metrics.get("auc", 1) < 0.6 or metrics.get("r2", 1) < 0.05:
        advice = f"It is hardly better than one answer for all rows. {advice}"
    return fit.model_copy(update={"advice": advice})


def _error(held_out: HeldOut, target: Target) -> float:
    """The share of wrong classes, or of the number's variance that is left."""
    truth = target.values[held_out.rows]
    if target.labels:
        return float(np.mean(held_out.outputs.argmax(axis=1) != truth))
    return float(np.mean(((held_out.outputs - truth) / target.scale) ** 2))


def _findings(evidence: Evidence, group_by: str | None) -> Findings:
    target, measured, kept = evidence.lesson.target, evidence.measured, evidence.kept
    group_by = evidence.table.find(group_by) if group_by else None
    return Findings(
        target=target.name,
        target_mean=target.amounts.mean(),
        model=kept.outcome.model,
        columns=[
            UsedColumn(name=column.name, type=column.type, empty=_empty_share(column))
            for column in kept.preparation.columns
        ],
        left_out=evidence.left_out,
        influencers=find_influencers(kept, evidence.lesson),
        gains=gains(measured.amounts(target), target.amounts[measured.rows]),
        group_by=group_by,
        groups=_groups(evidence, group_by) if group_by else [],
    )


def _empty_share(column: Column) -> float:
    if column.type != "category":
        return column.shares[-1]
    return column.shares[column.values.index("")] if "" in column.values else 0


def _groups(evidence: Evidence, name: str) -> list[GroupMetrics]:
    table, target, measured = evidence.table, evidence.lesson.target, evidence.measured
    found = find_column(table, name)
    if found.type == "text":
        found = find_column(table, name, "category")
    learned = learn(Survey(table, [found], []), plain=True)
    features = learned.features[target.rows[measured.rows]]
    return [
        GroupMetrics(**fields, metrics=metrics_of(measured[np.flatnonzero(members)], target))
        for fields, members in groups_of(learned.preparation.columns[0], features, _MOST_GROUPS)
    ]
