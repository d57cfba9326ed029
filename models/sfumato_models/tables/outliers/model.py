"""Scores rows by how odd they are beside the training table."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.inputs.column_names import find_name
from sfumato_models.runtime.onnx import Device
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.model import Prediction, Results, TableModel, TextOf
from sfumato_models.tables.outliers.detector import OUTLYING, Detector
from sfumato_models.tables.outliers.reasons import Reasons, name_value
from sfumato_models.tables.preparation import Row

CHECKS = "checks.json"


class TableOutliers(TableModel):
    batch_size = explained_batch_size = 128

    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self._detector = Detector.load(files, CHECKS)
        sizes = self.preparation.categories.tolist()
        if self._detector.sizes != sizes or len(sizes) != len(self.preparation.columns):
            raise InvalidModelError(f"{CHECKS} does not fit the model's columns.")
        self._reasons = Reasons(self._detector, self.preparation.columns)
        self._detector.surprises(np.zeros((1, len(sizes))))  # builds the checks' tables

    def predict(self, rows: Sequence[Row], explain: bool = False) -> list[Prediction | InputError]:
        answers = super().predict(rows, explain)
        for row, answer in zip(rows, answers, strict=True):
            for reason in () if isinstance(answer, InputError) else answer["reasons"]:
                cell = row[find_name(reason["column"], row)]
                name_value(reason, "" if cell is None else str(cell))
        return answers

    def predictions(self, features: Doubles, explain: bool) -> list[Prediction]:
        surprises = self._detector.surprises(features)
        scores = self._detector.scores(surprises)
        self.watch.record(features, scores >= OUTLYING)
        return [
            {
                "value": score >= OUTLYING,
                "score": score,
                "reasons": self._reasons.of(row, own) if explain or score >= OUTLYING else [],
            }
            for row, own, score in zip(features, surprises.T, scores.tolist(), strict=True)
        ]

    def results(self, features: Doubles, text_of: TextOf) -> Results:
        surprises = self._detector.surprises(features)
        scores = self._detector.scores(surprises)
        texts = np.full(len(scores), "", object)
        for row in np.flatnonzero(scores >= OUTLYING).tolist():
            reasons = self._reasons.of(features[row], surprises[:, row])
            for reason in reasons:
                name_value(reason, text_of(reason["column"], row))
            texts[row] = " ".join(reason["text"] for reason in reasons)
        return {"outlier": scores >= OUTLYING, "score": scores, "reasons": texts}
