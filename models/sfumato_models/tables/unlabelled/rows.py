"""A table as one feature a column, and a sample of it to learn from."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sfumato_models.dataset import Dataset
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.tables import Table, read_table
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.learning import learn
from sfumato_models.tables.options import PreparationOptions
from sfumato_models.tables.preparation import Preparation
from sfumato_models.tables.survey import Survey

MIN_ROWS, MAX_COLUMNS = 6, 300

_SAMPLE_CELLS, _SAMPLE_ROWS = 5_000_000, 100_000


@dataclass(frozen=True)
class Rows:
    table: Table
    preparation: Preparation
    features: Doubles
    sample: Doubles
    """In random order, so that any first part is a sample too."""
    report: dict[str, Any]
    """What both tasks say about the table."""

    @classmethod
    def read(cls, dataset: Dataset, options: PreparationOptions) -> Self:
        table = read_table(dataset)
        if len(table) < MIN_ROWS:
            raise InputError(f"This needs {MIN_ROWS} rows or more, and the table has {len(table)}.")
        survey = Survey.of(table, options)
        learned = learn(survey, plain=True)
        preparation, features = learned.preparation, learned.features
        if len(preparation.columns) > MAX_COLUMNS:
            raise LimitError(
                f"The table has {len(preparation.columns):,} usable columns, and the limit is "
                f"{MAX_COLUMNS}. Name the others in `ignore`."
            )
        report = {
            "rows": len(table),
            "columns": [{"name": one.name, "type": one.type} for one in preparation.columns],
            "left_out": [left.model_dump() for left in learned.left_out],
            "notes": survey.notes,
        }
        return cls(table, preparation, features, _sample(features, options.seed), report)

    @property
    def sizes(self) -> list[int]:
        """Each column's number of categories, 0 for numbers and dates."""
        return list(self.preparation.categories.tolist())


def _sample(features: Doubles, seed: int) -> Doubles:
    """With a value in every column, however sparse."""
    size = min(len(features), _SAMPLE_ROWS, _SAMPLE_CELLS // features.shape[1])
    random = np.random.default_rng(seed)
    rows = random.choice(len(features), size, replace=False)
    rows = np.union1d(rows, np.isnan(features).argmin(axis=0))
    return np.asfortranarray(features[random.permutation(rows)])
