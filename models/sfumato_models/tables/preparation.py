"""From rows to the matrix that models take. It is learned in training and kept with a version."""

from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import Field

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import list_names, name_key
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.stored import JsonFile
from sfumato_models.tables.columns import Cell, Doubles, Errors, TaggedColumn
from sfumato_models.training.keys import Indices

if TYPE_CHECKING:
    from sfumato_models.inputs.tables import Table

PREPARATION = "preparation.json"

Row = Mapping[str, Cell]
"""Cells by column name, in any letter case and spacing."""

_MOST_SUGGESTIONS = 3
_LONGEST_SUGGESTION = 100
_LONGEST_NAME = 1_000


class Prepared(NamedTuple):
    features: Doubles
    """(n_rows, n_features). A row in `errors` has its place, and values that mean nothing."""
    errors: Errors


class Preparation(JsonFile):
    """Numbers keep their units and NaN stands for an empty cell, so each model scales as it needs.

    A column's features stand side by side. The first is its value; dates and texts may have more.
    """

    columns: list[TaggedColumn] = Field(min_length=1)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def categories(self) -> Indices:
        """For each feature, how many codes it has; 0 for a quantity."""
        return np.concatenate([column.categories for column in self.columns])

    @cached_property
    def starts(self) -> Indices:
        """Each column's first feature."""
        return np.cumsum([0, *(len(column.categories) for column in self.columns[:-1])])

    def of_rows(self, rows: Sequence[Row]) -> Prepared:
        features, errors = [], {}
        for number, row in enumerate(rows):
            try:
                features.append(self._of_row(row))
            except InputError as error:
                features.append([0.0] * len(self.categories))
                errors[number] = str(error)
        return Prepared(np.array(features, np.float64, ndmin=2), errors)

    def of_table(self, table: "Table") -> Prepared:
        """A missing or ambiguous column is an error of the whole table."""
        self._spellings(table.columns)
        features = np.empty((len(table), len(self.categories)), order="F")
        blocks = zip(self.columns, np.split(features, self.starts[1:], axis=1), strict=True)
        errors: Errors = {}
        for found in map_on_cores(lambda pair: pair[0].read_all(table, pair[1]), blocks):
            errors = found | errors
        return Prepared(features, errors)

    @cached_property
    def _readers(self) -> list[tuple[str, Callable[[Cell], Sequence[float]]]]:
        return [(column.name, column.read) for column in self.columns]

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {name: name_key(name) for name in self.names}

    def _of_row(self, row: Row) -> list[float]:
        if not row.keys() >= self._keys.keys():
            row = {name: row[given] for name, given in self._spellings(row).items()}
        features: list[float] = []
        for name, read in self._readers:
            features += read(row[name])
        return features

    def _spellings(self, given: Collection[str]) -> dict[str, str]:
        """How the caller spells each of the columns."""
        by_key = {name_key(name): name for name in given if len(name) <= _LONGEST_NAME}
        if missing := [name for name, key in self._keys.items() if key not in by_key]:
            known = set(self._keys.values())
            others = {key: name for key, name in by_key.items() if key not in known}
            raise InputError(_lacks(missing, others))
        return {name: name if name in given else by_key[key] for name, key in self._keys.items()}


def _lacks(missing: Sequence[str], others: Mapping[str, str]) -> str:
    subject = "column {} is" if len(missing) == 1 else "columns {} are"
    candidates = [key for key in others if len(key) <= _LONGEST_SUGGESTION][:2000]
    guesses = [
        f"Is {others[key]!r} a misspelling of {name!r}?"
        for name in missing[:_MOST_SUGGESTIONS]
        for key in get_close_matches(name_key(name), candidates, 1, 0.75)
    ]
    advice = " ".join(guesses) or "A value that is not known may be null or empty."
    return f"The {subject.format(list_names(missing))} missing. {advice}"
