"""The signals of a table's rows: one for each column that a model reads."""

from pathlib import Path

from sfumato_models.drift.reference import Column, Scores, write_reference
from sfumato_models.drift.signals import EMPTY
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.preparation import Preparation
from sfumato_models.training.keys import Indices

_ALL = slice(None)


def write_row_reference(
    folder: Path,
    preparation: Preparation,
    features: Doubles,
    answer: Column | Scores,
    rows: Indices | slice = _ALL,
) -> None:
    """`rows` are those that `preparation` was learned from.

    Dates are left out, since new ones always lie beyond those of training.
    """
    inputs: list[Column | None] = [None] * features.shape[1]
    for column, start in zip(preparation.columns, preparation.starts, strict=True):
        values = features[rows, start]
        if column.type == "category":
            categories = [value or EMPTY for value in column.values]
            inputs[start] = Column(column.name, values, categories, known_from=2)
        elif column.type == "number":
            inputs[start] = Column(column.name, values)
        elif column.type == "text":
            inputs[start] = Column(f"words in {column.name}", values)
    write_reference(folder, inputs, [answer])
