"""What all models of a table's rows share: their preparation, and the two ways to call them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sfumato_models.drift.watch import Watch
from sfumato_models.errors import InputError
from sfumato_models.files import ModelFiles
from sfumato_models.input_fields import InputField
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import TensorModel
from sfumato_models.tables.columns import Column, Doubles
from sfumato_models.tables.preparation import PREPARATION, Preparation, Row

Prediction = dict[str, Any]
"""Plain JSON values, with at least `value`."""
Results = dict[str, NDArray[Any]]
"""Columns of results by name, each with one value a row. Text has the `object` dtype."""
TextOf = Callable[[str, int], str]
"""A cell as it was written, by its column and its row among the features."""


class TableModel(ABC):
    provider = "numpy"
    precision = "float64"
    tensors: TensorModel | None = None
    batch_size = 256
    """Rows for one turn of `predict`, which should take a few milliseconds at most."""
    explained_batch_size = 8

    def __init__(self, files: ModelFiles, device: Device) -> None:
        self.preparation = Preparation.load(files, PREPARATION)
        self.watch = Watch(files)

    @abstractmethod
    def predictions(self, features: Doubles, explain: bool) -> list[Prediction]:
        """One for each row of prepared features. It records them in `watch`."""

    @abstractmethod
    def results(self, features: Doubles, text_of: TextOf) -> Results:
        """The same without explanations, as columns."""

    def input_fields(self) -> list[InputField]:
        return [_input_field(column) for column in self.preparation.columns]

    def predict(self, rows: Sequence[Row], explain: bool = False) -> list[Prediction | InputError]:
        features, errors = self.preparation.of_rows(rows)
        if not errors:
            return list(self.predictions(features, explain))
        readable = np.delete(features, list(errors), axis=0)
        answers = iter(self.predictions(readable, explain) if len(readable) else ())
        return [
            InputError(errors[at]) if at in errors else next(answers) for at in range(len(rows))
        ]

    def explain(self, rows: Sequence[Row]) -> list[Prediction | InputError]:
        return self.predict(rows, explain=True)


def _input_field(column: Column) -> InputField:
    if column.type == "category":
        return InputField.category(column.name, column.values)
    example = None if column.type == "text" else column.shown(column.median)
    return InputField(name=column.name, type=column.type, example=example)
