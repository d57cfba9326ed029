"""Fits boosted trees with LightGBM."""

import itertools
import math
import time
from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from sfumato_models.runtime.cores import map_on_cores, threads_for_this_call
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.learner import Lesson, Validated, held_out_rows
from sfumato_models.tables.prediction.plan import work_of_round
from sfumato_models.tables.prediction.predictor import ModelKind
from sfumato_models.tables.prediction.trees.encoding import encode
from sfumato_models.tables.prediction.trees.export import arrays_of_trees
from sfumato_models.tables.prediction.trees.forest import MOST_LEVELS, Forest, inputs_of
from sfumato_models.training.keys import Indices
from sfumato_models.training.search import Choice, Range, Settings, Space
from sfumato_models.training.splits import Fold

_SEARCH_RATE = 0.1
_STRIDE = 10
_PATIENCE = 50
_LEAST_GAIN = 3e-4
_FEWEST_ROUNDS, _MOST_ROUNDS = 100, 1_000
_MOST_TREES = 20_000
_WORK_OF_TRIAL = 1.5e9
_WORK_OF_LONG_SEARCH = 3e6
_WORK_OF_FINAL_FIT = 1.5e10
_WORK_OF_FINE_FIT = 3e9
_WIDE = 200


class TreeLearner:
    kind: ModelKind = "lightgbm"

    def __init__(self, lesson: Lesson, folds: Sequence[Fold]) -> None:
        self._lesson, self._folds = lesson, folds
        self._data: list[_Data] = []
        self._rows = len(folds[0].training)
        work = len(folds) * work_of_round(lesson, self._rows)
        self._most_rounds = int(np.clip(_WORK_OF_TRIAL / work, _FEWEST_ROUNDS, _MOST_ROUNDS))
        self.space = _space(self._rows, lesson.layout.width, work <= _WORK_OF_LONG_SEARCH)

    def validate(self, settings: Settings, deadline: float) -> Validated:
        """All folds grow in step and stop at one round, so that none is tuned to its own rows."""
        lesson, rows = self._lesson, held_out_rows(self._folds)
        self._data = self._data or list(
            map_on_cores(lambda fold: _Data(lesson, *fold), self._folds)
        )
        threads = threads_for_this_call() if len(self._folds) == 1 else 1
        settings = {**settings, "learning_rate": _SEARCH_RATE}
        boosters = [data.booster(settings, threads) for data in self._data]
        best, lowest = Validated(np.empty(0), {"num_iterations": 0}), math.inf
        least_gain = max(_LEAST_GAIN, 1 / len(rows))  # any less is noise
        for rounds in range(_STRIDE, self._most_rounds + 1, _STRIDE):
            margins = np.concatenate(list(map_on_cores(self._advance, boosters)))
            if (loss := lesson.loss(margins, rows)) < lowest * (1 - least_gain):
                best, lowest = Validated(margins, {**settings, "num_iterations": rounds}), loss
            if rounds >= best.settings["num_iterations"] + _PATIENCE or time.monotonic() > deadline:
                break
        return best

    def for_all_rows(self, settings: Settings, count: int) -> Settings:
        """More rows bear more trees. Where it is cheap, twice as many take steps half as long."""
        work, outputs = work_of_round(self._lesson, count), self._lesson.target.outputs
        rounds = settings["num_iterations"] * (count / self._rows) ** 0.3
        finer = (
            2 if rounds * work <= _WORK_OF_FINE_FIT and 2 * rounds * outputs < _MOST_TREES else 1
        )
        most = min(max(_WORK_OF_FINAL_FIT / work, _FEWEST_ROUNDS), _MOST_TREES / outputs)
        return {
            **settings,
            "learning_rate": _SEARCH_RATE / finer,
            "num_iterations": round(min(rounds * finer, most)),
        }

    def fit(self, rows: Indices, settings: Settings, deadline: float) -> Forest:
        lesson, data = self._lesson, _Data(self._lesson, rows)
        booster = data.booster(settings, threads_for_this_call())
        for done in itertools.count(1):
            booster.update()
            if done >= settings["num_iterations"] or (
                done > _STRIDE and time.monotonic() > deadline
            ):
                break
        arrays = arrays_of_trees(booster.model_to_string(), lesson.target.outputs, data.typical)
        return Forest(arrays | {"encodings": data.encodings}, lesson.layout, lesson.target.outputs)

    def _advance(self, booster: lightgbm.Booster) -> Doubles:
        """Grows some trees, and gives the held-out margins, which LightGBM keeps up to date."""
        booster.reset_parameter({"verbosity": -1})  # LightGBM keeps it for each thread
        for _ in range(_STRIDE):
            booster.update()
        seen = []

        def look(outputs: Any, _: lightgbm.Dataset) -> tuple[str, float, bool]:
            seen.append(outputs.reshape(len(outputs), -1).copy())
            return "", 0.0, False

        booster.eval_valid(look)
        outputs: Doubles = seen[0]
        if not self._lesson.target.labels:
            return outputs
        logits: Doubles = np.log(outputs.clip(1e-15))
        if logits.shape[1] == 1:
            logits -= np.log1p(-outputs.clip(max=1 - 1e-15))
        return logits


def _space(rows: int, width: int, is_cheap: bool) -> Space:
    leaf_rows = int(np.clip(rows // 30, 3, 20))
    tried = 2 if is_cheap else 1
    return {
        "num_leaves": Range(4, 255, (10, 31, 95) if is_cheap else (31,), integer=True),
        "feature_fraction": Choice(((0.5, 1.0) if width < _WIDE else (0.2, 0.5))[:tried]),
        "min_data_in_leaf": Range(
            2, 200, (leaf_rows, max(leaf_rows // 5, 2))[:tried], integer=True
        ),
        "lambda_l2": Range(0.01, 100, (1, 20)[:tried]),
    }


class _Data:
    """Rows as LightGBM's bins. Every trial on a fold shares them."""

    def __init__(self, lesson: Lesson, rows: Indices, held_out: Indices | None = None) -> None:
        target, layout = lesson.target, lesson.layout
        self._parameters = _parameters(lesson)
        features = lesson.features[rows]
        slots = layout.slots(features)
        self.encodings, encoded = encode(layout, slots, target.points[rows], lesson.keys[rows])
        inputs = inputs_of(features, layout, encoded)
        del features, slots, encoded
        self.typical = np.median(np.nan_to_num(inputs[:: len(rows) // 2_000 + 1]), axis=0)
        self._training = lightgbm.Dataset(inputs, target.standard[rows], params=self._parameters)
        self._training.construct()
        self._held_out = None
        if held_out is not None:
            features = lesson.features[held_out]
            inputs = inputs_of(features, layout, self.encodings[layout.slots(features)])
            self._held_out = self._training.create_valid(
                inputs, target.standard[held_out], params=self._parameters
            )

    def booster(self, settings: Settings, threads: int) -> lightgbm.Booster:
        parameters = {**self._parameters, **settings, "num_threads": threads}
        booster = lightgbm.Booster(parameters, self._training)
        if self._held_out is not None:
            booster.add_valid(self._held_out, "held out")
        return booster


def _parameters(lesson: Lesson) -> dict[str, Any]:
    target = lesson.target
    of_classes = "binary" if target.outputs == 1 else "multiclass"
    return {
        "objective": of_classes if target.labels else "regression",
        "num_class": target.outputs,
        "metric": "none",
        "max_depth": MOST_LEVELS,
        "max_bin": 511 if lesson.layout.width < _WIDE else 63,
        "feature_pre_filter": False,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": 1,
        "seed": lesson.seed % 2**31,
        "verbosity": -1,
    }
