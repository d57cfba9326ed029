"""From a table and the name of a column to a tested predictor with its report."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sfumato_models.dataset import Dataset
from sfumato_models.drift.reference import Column, Scores
from sfumato_models.drift.rows import write_row_reference
from sfumato_models.errors import InputError
from sfumato_models.feedback.rows import corrected_table
from sfumato_models.files import files_in
from sfumato_models.inputs.tables import Table, read_table
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.learning import Learned, learn, nothing_left
from sfumato_models.tables.options import ClassificationOptions, RegressionOptions
from sfumato_models.tables.prediction.choice import Chosen, choose
from sfumato_models.tables.prediction.incumbent import SEEN, compare_with_incumbent, save_seen
from sfumato_models.tables.prediction.layout import Layout, Scorer
from sfumato_models.tables.prediction.leaks import without_leaks
from sfumato_models.tables.prediction.learner import Lesson, held_out_rows
from sfumato_models.tables.prediction.measures import HeldOut
from sfumato_models.tables.prediction.plan import folds_for_search
from sfumato_models.tables.prediction.predictor import Outcome, Predictor, as_logits
from sfumato_models.tables.prediction.repeats import find_owner, keys_of_owners, keys_of_rows
from sfumato_models.tables.prediction.report.assessment import Evidence, assess
from sfumato_models.tables.prediction.report.fields import ClassReport, RegressionReport
from sfumato_models.tables.prediction.target import Target
from sfumato_models.tables.spelling import category_key
from sfumato_models.tables.survey import LeftOut, Survey
from sfumato_models.task import Trained, TrainingContext
from sfumato_models.training.calibration import fit_temperature
from sfumato_models.training.keys import Indices, Keys
from sfumato_models.training.splits import Split, split_by_class, split_by_time

logger = logging.getLogger(__name__)

Progress = Callable[[float, str], None]

_SEARCH_SHARE_OF_BUDGET = 0.6
_MOST_ROWS_TO_FIT_TWICE = 200_000
# More rows than this with the same inputs are cases of their own, which no correction overrules.
_MOST_COPIES = 5


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    report: ClassReport | RegressionReport
    target: Target
    features: Doubles
    """Of the rows that have a target, `target.rows`."""
    held_out: HeldOut
    """The outputs for the test rows, and then those for the validated ones."""
    development: Indices
    """The places in `features` of the rows that the preparation was learned from."""


def train(dataset: Dataset, options: RegressionOptions, context: TrainingContext) -> Trained:
    context.progress(0, "Reading the table")
    table, left_out = read_table(dataset), []
    if context.corrections:
        # Feedback has no cells in these columns, which would hide that they are ids or leaks.
        left_out = _prepare(table, _target(table, options), options)[0].left_out
        table = corrected_table(table, context.corrections, category_key, _MOST_COPIES)
    fitted = fit(table, options, context.progress, left_out)
    fitted.predictor.save(context.output_dir)
    save_seen(context.output_dir / SEEN, fitted.features, fitted.target, fitted.held_out)
    _write_reference(context.output_dir, fitted)
    verdict = None
    if context.incumbent:
        verdict = compare_with_incumbent(context.incumbent, table, fitted.target, fitted.held_out)
    report = fitted.report
    files = files_in(context.output_dir)
    return Trained(files, report.headline(), report.model_dump(mode="json"), verdict)


def fit(
    table: Table,
    options: RegressionOptions,
    progress: Progress = lambda *_: None,
    left_out: Sequence[LeftOut] = (),
) -> Fitted:
    """Choose on validation data, fit on all but the test rows, and test.

    Unless rows abound, a second model also learns the test rows, and that one is kept.
    """
    started = time.monotonic()
    target = _target(table, options)
    progress(0.05, "Preparing the columns")
    learned, keys, split, notes = _prepare(table, target, options, left_out)
    features = learned.features if len(target.rows) == len(table) else learned.features[target.rows]
    lesson = Lesson(features, Layout(learned.preparation.categories), target, keys, options.seed)
    folds = folds_for_search(lesson, split, options)
    search_end = started + _SEARCH_SHARE_OF_BUDGET * options.time_budget_s
    # Folds run side by side, and one BLAS thread each keeps results alike on any machine.
    with threadpool_limits(1, "blas"):
        chosen = choose(
            lesson, folds, options, search_end, lambda done: progress(0.1 + 0.6 * done, "Searching")
        )
        was_cut = time.monotonic() > search_end
        progress(0.7, "Fitting the chosen model")
        settings = chosen.learner.for_all_rows(chosen.validated.settings, len(target.rows))
        parts = [split.development]
        if len(split.test) and (options.date_column or len(keys) <= _MOST_ROWS_TO_FIT_TWICE):
            parts.append(np.arange(len(keys)))
            notes.append("After it was tested, the model learned from the test rows too.")
        deadline = started + options.time_budget_s
        scorers = _fit_each(lambda rows: chosen.learner.fit(rows, settings, deadline), parts)
    if was_cut or time.monotonic() > deadline:
        notes.append("The time budget ran out. A larger `time_budget_s` may give a better model.")
    progress(0.9, "Writing the report")
    outcome = _outcome(target, chosen, held_out_rows(folds))
    tested, kept = (Predictor(learned.preparation, outcome, scorers[at]) for at in (0, -1))
    evidence = Evidence(
        table=table,
        lesson=lesson,
        left_out=learned.left_out,
        split=split,
        folds=folds,
        trials=chosen.trials,
        settings=dict(settings),
        validated=HeldOut(held_out_rows(folds), tested.outputs_of(chosen.validated.margins)),
        test=HeldOut(split.test, tested.outputs_in_parts(features, split.test)),
        tested=tested,
        kept=kept,
        trained_on=len(parts[-1]),
        notes=notes,
    )
    report = assess(evidence, options.group_by)
    _log(report)
    return Fitted(
        kept, report, target, features, evidence.test + evidence.validated, split.development
    )


def _target(table: Table, options: RegressionOptions) -> Target:
    if isinstance(options, ClassificationOptions):
        return Target.of_classes(table, options)
    return Target.of_numbers(table, options.target)


def _prepare(
    table: Table, target: Target, options: RegressionOptions, left_out: Sequence[LeftOut] = ()
) -> tuple[Learned, Keys, Split, list[str]]:
    if options.split_by and not left_out:
        detail = "It is named in `split_by`."
        left_out = [LeftOut(column=table.find(options.split_by), reason="ignored", detail=detail)]
    survey = Survey.of(table, options, without=[target.name, *(one.column for one in left_out)])
    survey = replace(survey, left_out=[*left_out, *survey.left_out])
    if not survey.columns:
        raise InputError(nothing_left(survey.left_out))
    keys, together = _keys(survey, target.rows, options)
    if options.date_column:
        split = split_by_time(table.dates(options.date_column)[target.rows], keys)
    else:
        split = split_by_class(target.classes, keys, options.seed)
    rows = split.development
    distinct = rows[np.unique(keys[rows], return_index=True)[1]]
    survey, strong = without_leaks(survey, target, distinct, set(map(table.find, options.keep)))
    notes = [*target.notes, *survey.notes, *strong, *together]
    return learn(survey, target.rows[rows]), keys, split, notes


def _keys(survey: Survey, rows: Indices, options: RegressionOptions) -> tuple[Keys, list[str]]:
    """Equal for rows that stay together, with a note on those."""
    if not options.date_column and (owner := options.split_by or find_owner(survey, rows)):
        note = f"Rows with the same {survey.table.find(owner)!r} stayed on one side of each split."
        return keys_of_owners(survey, owner, rows), [note]
    keys = keys_of_rows(survey, rows)
    copies = len(keys) - len(np.unique(keys))
    note = f"Repeated rows, which were kept on one side of each split: {copies:,}."
    return keys, [note] if copies else []


def _fit_each(fit_rows: Callable[[Indices], Scorer], parts: list[Indices]) -> list[Scorer]:
    """Small fits run side by side. A large one has all cores, and the memory, to itself."""
    if len(parts) > 1 and len(parts[-1]) <= _MOST_ROWS_TO_FIT_TWICE:
        return list(map_on_cores(fit_rows, parts))
    return list(map(fit_rows, parts))


def _outcome(target: Target, chosen: Chosen, validated_rows: Indices) -> Outcome:
    scale = target.scale
    if target.labels:
        logits: Any = as_logits(chosen.validated.margins)
        scale = 1 / fit_temperature(logits, target.classes[validated_rows])
    kind = chosen.learner.kind
    return Outcome(
        target=target.name, labels=target.labels, model=kind, scale=scale, offset=target.offset
    )


def _write_reference(folder: Path, fitted: Fitted) -> None:
    name, labels, outputs = fitted.target.name, fitted.target.labels, fitted.held_out.outputs
    answer = Scores(name, labels, outputs) if labels else Column(name, outputs)
    preparation = fitted.predictor.preparation
    write_row_reference(folder, preparation, fitted.features, answer, fitted.development)


def _log(report: ClassReport | RegressionReport) -> None:
    for left in report.left_out[:20]:
        logger.info("Left out %r. %s", left.column, left.detail)
    figures = ", ".join(f"{name} {value:.4g}" for name, value in report.headline().items())
    logger.info("The %s model on %s data: %s", report.model, report.measured_on, figures)
    for note in report.notes:
        logger.info("%s", note)
