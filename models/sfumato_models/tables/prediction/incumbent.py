"""Whether the default version is clearly better than a new one, on the new one's held-out rows.

The incumbent has often trained on those rows, and would win by memory. So each version keeps a
hash of each row that it learned, with its squared error there while that row was held out.
"""

import logging
from pathlib import Path

import numpy as np

from sfumato_models.errors import InvalidModelError, SfumatoError
from sfumato_models.files import ModelFiles
from sfumato_models.inputs.tables import Table
from sfumato_models.stored import arrays_of
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.measures import HeldOut
from sfumato_models.tables.prediction.predictor import Predictor
from sfumato_models.tables.prediction.repeats import keys_of_columns
from sfumato_models.tables.prediction.target import Target, class_keys
from sfumato_models.tables.preparation import PREPARATION, Preparation
from sfumato_models.training.keys import Indices, Keys, content_keys, positions

logger = logging.getLogger(__name__)

SEEN = "seen.npz"

_SMALLEST_LEAD = 0.05
_CLEAR_STANDARD_ERRORS = 2
_FEWEST_ROWS = 10


def save_seen(path: Path, features: Doubles, target: Target, held_out: HeldOut) -> None:
    """The error is NaN for a row that was never held out."""
    errors = np.full(len(features), np.nan)
    errors[held_out.rows] = _squared_errors(held_out, target, target.labels)
    keys, first = np.unique(_keys(features, target, np.arange(len(features))), return_index=True)
    np.savez(path, keys=keys, errors=errors[first])


def compare_with_incumbent(
    files: ModelFiles, table: Table, target: Target, held_out: HeldOut
) -> str | None:
    """A sentence when the incumbent's squared error is lower by 5%, and not by chance."""
    try:
        theirs = _fair_errors(files, table, target, held_out.rows)
    except SfumatoError as error:
        logger.info("The default version could not be compared: %s", error)
        return None
    is_fair = ~np.isnan(theirs)
    if is_fair.sum() < _FEWEST_ROWS:
        logger.info("The default version trained on the held-out rows, so it was not compared.")
        return None
    theirs, ours = theirs[is_fair], _squared_errors(held_out, target, target.labels)[is_fair]
    figures = (
        f"mean squared error is {theirs.mean():.4g} against this version's {ours.mean():.4g} on "
        f"{len(ours):,} held-out rows"
    )
    logger.info("The default version's %s.", figures)
    leads = ours - theirs
    chance = _CLEAR_STANDARD_ERRORS * leads.std(ddof=1) / len(leads) ** 0.5
    if leads.mean() <= max(chance, _SMALLEST_LEAD * ours.mean()):
        return None
    return f"The default version is clearly better: its {figures}."


def _fair_errors(files: ModelFiles, table: Table, target: Target, rows: Indices) -> Doubles:
    incumbent = Predictor.load(files, Preparation.load(files, PREPARATION))
    outcome = incumbent.outcome
    if outcome.target not in table or table.find(outcome.target) != target.name:
        raise InvalidModelError(f"It predicts {outcome.target!r}.")
    if bool(outcome.labels) != bool(target.labels):
        raise InvalidModelError("It is of another task.")
    keys, known_errors = arrays_of(files, SEEN, "keys", "errors")
    has_types = keys.dtype == np.uint64 and known_errors.dtype == np.float64
    if not (has_types and keys.shape == known_errors.shape == (keys.size,)):
        raise InvalidModelError(f"{SEEN} is malformed.")
    all_features, unreadable = incumbent.preparation.of_table(table)
    features = all_features[target.rows[rows]]
    outputs = incumbent.outputs_in_parts(features, np.arange(len(rows)))
    errors = _squared_errors(HeldOut(rows, outputs), target, outcome.labels)
    places = positions(_keys(features, target, rows), keys)
    errors[places >= 0] = known_errors[places[places >= 0]]
    errors[np.isin(target.rows[rows], list(unreadable))] = np.nan
    return errors


def _keys(features: Doubles, target: Target, rows: Indices) -> Keys:
    keys = keys_of_columns(list(features.T))
    if target.labels:
        return keys ^ content_keys(class_keys(target.labels))[target.classes[rows]]
    return keys + keys_of_columns([target.values[rows]]) * np.uint64(3)


def _squared_errors(held_out: HeldOut, target: Target, labels: list[str]) -> Doubles:
    """For classes, the Brier score. `labels` are those of the outputs, which may lack some."""
    rows, outputs = held_out.rows, held_out.outputs
    if not labels:
        return (outputs - target.values[rows]) ** 2
    places = {key: place for place, key in enumerate(class_keys(labels))}
    theirs = np.array([places.get(key, -1) for key in class_keys(target.labels)])
    truth = theirs[target.classes[rows]]
    right = np.where(truth >= 0, outputs[np.arange(len(rows)), truth], 0)
    errors: Doubles = (outputs**2).sum(axis=1) - 2 * right + 1
    return errors
