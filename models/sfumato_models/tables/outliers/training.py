"""Learns what is usual in a table, and reports the rows that are not."""

import logging
from typing import Any

import numpy as np

from sfumato_models.dataset import Dataset
from sfumato_models.drift.reference import Column
from sfumato_models.drift.rows import write_row_reference
from sfumato_models.files import files_in
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.tables.columns import Doubles, in_parts
from sfumato_models.tables.outliers.detector import OUTLYING, Detector, as_scores
from sfumato_models.tables.outliers.fitting import fit_detector
from sfumato_models.tables.outliers.model import CHECKS
from sfumato_models.tables.outliers.reasons import Reasons, name_value
from sfumato_models.tables.preparation import PREPARATION
from sfumato_models.tables.unlabelled.rows import Rows
from sfumato_models.tables.unlabelled.tasks import OutlierOptions
from sfumato_models.task import Trained, TrainingContext

logger = logging.getLogger(__name__)

LISTED = 100

_ROWS_AT_ONCE = 16_384
_MOST_BY_DEFAULT = 0.05
_LEAST_THRESHOLD = 0.01


def train(dataset: Dataset, options: OutlierOptions, context: TrainingContext) -> Trained:
    context.progress(0, "Reading the table")
    rows = Rows.read(dataset, options)
    dates = {at for at, column in enumerate(rows.preparation.columns) if column.type == "date"}
    detector = fit_detector(
        rows.sample, rows.sizes, dates, lambda done: context.progress(0.3 + 0.4 * done, "Learning")
    )
    context.progress(0.7, "Scoring the rows")
    totals = _totals(detector, rows.features)
    threshold = _threshold(totals, detector.threshold, options.share)
    detector = detector.model_copy(update={"threshold": threshold})
    scores = as_scores(totals, threshold)
    count = int(np.count_nonzero(scores >= OUTLYING))
    logger.info("%s of %s rows are outliers.", f"{count:,}", f"{len(scores):,}")

    detector.save(context.output_dir / CHECKS)
    rows.preparation.save(context.output_dir / PREPARATION)
    flagged = Column("outlier", scores >= OUTLYING, ["false", "true"])
    write_row_reference(context.output_dir, rows.preparation, rows.features, flagged)
    reasons = Reasons(detector, rows.preparation.columns)
    worst = np.argsort(-scores, kind="stable")[: min(count, LISTED)].tolist()
    listed = [
        _listed(rows, detector, reasons, row) | {"score": float(scores[row])} for row in worst
    ]
    metrics = {"outliers": count, "outlier_share": count / len(scores)}
    return Trained(files_in(context.output_dir), metrics, rows.report | {"outliers": listed})


def _totals(detector: Detector, features: Doubles) -> Doubles:
    def totals(part: Doubles) -> Doubles:
        return detector.totals(detector.surprises(np.asfortranarray(part)))

    return np.concatenate(list(map_on_cores(totals, in_parts(features, _ROWS_AT_ONCE))))


def _threshold(totals: Doubles, usual: float, share: float | None) -> float:
    """Half way between the last row that is to be an outlier and the next."""
    count = max(round((share or _MOST_BY_DEFAULT) * len(totals)), 1 if share else 5)
    between = float(np.sort(totals)[::-1][count - 1 : count + 1].mean())
    return round(max(between, _LEAST_THRESHOLD if share else usual), 9)


def _listed(rows: Rows, detector: Detector, reasons: Reasons, row: int) -> dict[str, Any]:
    cells = {name: rows.table.text(name, row) for name in rows.table.columns}
    found = reasons.of(rows.features[row], detector.surprises(rows.features[[row]])[:, 0])
    for reason in found:
        name_value(reason, cells[reason["column"]])
    return {"row": row, "where": rows.table.where(row), "reasons": found, "cells": cells}
