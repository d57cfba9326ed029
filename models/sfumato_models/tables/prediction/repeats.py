"""Rows that belong on one side of a split: copies, and those of one customer or the like."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.survey import Found, Survey, find_column, is_named_like_id
from sfumato_models.training.keys import Indices, Keys, content_key, content_keys
from sfumato_models.training.splits import scramble

_FEWEST_GROUPS = 20
_LIKELY_BY_CHANCE = 0.25
_SAMPLE_ROWS = 20_000
_FEWEST_OWNERS = 10
_MOST_OWNERS_A_ROW, _LARGEST_OWNER_SHARE = 0.9, 0.05


def keys_of_rows(survey: Survey, rows: Indices) -> Keys:
    """Rows that differ only in an id or the target have one key.

    Where the columns allow so few combinations that rows repeat by chance, they are not copies,
    and each gets a key of its own.
    """
    keys = np.zeros(len(rows), np.uint64)
    chance_twins = float(len(rows))
    for found in survey.columns:
        cells = _cell_keys(found)[rows]
        keys += scramble(cells, content_key(found.name))
        counts = np.unique(cells[:_SAMPLE_ROWS], return_counts=True)[1]
        chance_twins *= ((counts / counts.sum()) ** 2).sum()
    order = np.argsort(keys, kind="stable")
    _, first, sizes = np.unique(keys[order], return_index=True, return_counts=True)
    if len(first) < _FEWEST_GROUPS or chance_twins > _LIKELY_BY_CHANCE * (sizes.mean() + 1):
        keys[order] += (np.arange(len(rows)) - first.repeat(sizes)).astype(np.uint64)
    return keys


def find_owner(survey: Survey, rows: Indices) -> str | None:
    """An id that the model does not use, and whose values each have a few rows."""
    most, largest = _MOST_OWNERS_A_ROW * len(rows), _LARGEST_OWNER_SHARE * len(rows)
    for left in survey.left_out:
        if left.reason == "id" or (left.reason == "ignored" and is_named_like_id(left.column)):
            sizes = np.bincount(survey.table.cells(left.column).codes[rows])
            if np.count_nonzero(sizes) < most and sizes.max() <= largest:
                return left.column
    return None


def keys_of_owners(survey: Survey, owner: str, rows: Indices) -> Keys:
    """Rows with one value in the column `owner` have one key. Those without count as usual."""
    found = find_column(survey.table, owner, "category")
    keys = _cell_keys(found)[rows]
    if (is_empty := keys == content_key("")).any():
        keys[is_empty] = keys_of_rows(survey, rows[is_empty])
    if (count := len(np.unique(keys))) < _FEWEST_OWNERS:
        raise InputError(
            f"Splitting by {owner!r} needs {_FEWEST_OWNERS} or more values, and it has {count}."
        )
    return keys


def keys_of_columns(columns: Sequence[Doubles]) -> Keys:
    """Versions store these, so the definition is fixed."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for place, values in enumerate(columns):
        keys += scramble(_bits(values), place)
    return keys


def _cell_keys(found: Found) -> Keys:
    if not found.texts:
        return _bits(found.values)
    keys: Keys = content_keys(found.texts)[found.values.astype(np.intp)]
    return keys


def _bits(values: Doubles) -> Keys:
    return np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
