"""The column to predict, and the rows that can teach it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import list_names
from sfumato_models.inputs.tables import Table
from sfumato_models.inputs.tables.cells import matches
from sfumato_models.inputs.tables.values import NUMBER
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.options import FEWEST_ROWS, ClassificationOptions
from sfumato_models.tables.prediction.predictor import output_count
from sfumato_models.tables.spelling import (
    category_key,
    category_keys,
    is_flag,
    is_yes_or_no,
    merge_spellings,
)
from sfumato_models.tables.survey import find_column
from sfumato_models.training.keys import Indices
from sfumato_models.training.options import MAX_CLASSES

_MOST_DIMENSIONS = 8
_MOST_STRAY_SHARE = 0.2
_COULD_BE_CLASSES = {"none", "na"}


@dataclass(frozen=True)
class Target:
    name: str
    rows: Indices
    """The table's rows that have a target. Everything else in training counts within these."""
    values: Doubles
    """Numbers, or places in `labels`."""
    labels: list[str] = field(default_factory=list)
    positive: int = 0
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_numbers(cls, table: Table, name: str) -> Self:
        name = table.find(name)
        unreadable = table.lenient_numbers(name)[1]
        if unreadable.mean() > _MOST_STRAY_SHARE:
            row = int(unreadable.argmax())
            raise InputError(
                f"{table.where(row)}: {table.text(name, row)[:60]!r} in the target {name!r} is not "
                "a number. To predict classes, use table-classification."
            )
        values = find_column(table, name, "number").values
        rows = np.flatnonzero(~np.isnan(values))
        if len(rows) and np.ptp(values[rows]) == 0:
            raise InputError(f"The target {name!r} is the same in all rows.")
        notes = _without_target(table, name, rows)
        if unreadable.any():
            notes[0] += f" {unreadable.sum():,} of them hold text that is not a number."
        return cls(name, rows, values[rows], notes=notes)

    @classmethod
    def of_classes(cls, table: Table, options: ClassificationOptions) -> Self:
        name = table.find(options.target)
        codes, labels = _labels(table, name)
        notes = _without_target(table, name, np.flatnonzero(codes >= 0))
        counts = np.bincount(codes[codes >= 0], minlength=len(labels))
        is_learned = counts >= options.min_class_size
        _check_classes(name, counts, options.min_class_size)
        if not is_learned.all():
            rare = [labels[place] for place in np.flatnonzero(~is_learned)]
            notes.append(
                f"Classes with fewer than {options.min_class_size} rows were set aside: "
                f"{list_names(rare)}."
            )
        rows = np.flatnonzero((codes >= 0) & is_learned[codes])
        labels = [labels[place] for place in np.flatnonzero(is_learned)]
        classes = (is_learned.cumsum() - 1.0)[codes[rows]]
        positive = _positive(labels, counts[is_learned], options.positive)
        return cls(name, rows, classes, labels, positive, notes)

    @property
    def outputs(self) -> int:
        return output_count(len(self.labels))

    @cached_property
    def classes(self) -> Indices:
        """All zeros for a number."""
        return self.values.astype(np.intp) if self.labels else np.zeros(len(self.rows), np.intp)

    @cached_property
    def amounts(self) -> Doubles:
        """The numbers, or 1 for the positive class and 0 for the others."""
        return (self.values == self.positive).astype(np.float64) if self.labels else self.values

    @cached_property
    def offset(self) -> float:
        return 0 if self.labels else float(self.values.mean())

    @cached_property
    def scale(self) -> float:
        return 1 if self.labels else max(float(self.values.std()), 1e-100)

    @cached_property
    def standard(self) -> Doubles:
        """What margins are fitted to, so that no setting depends on the target's unit."""
        return (self.values - self.offset) / self.scale

    @cached_property
    def points(self) -> Doubles:
        """(n_rows, n_dimensions): the target as something to average. Many classes share axes."""
        if self.outputs == 1:
            return self.standard[:, None]
        if self.outputs <= _MOST_DIMENSIONS:
            return np.eye(self.outputs)[self.classes]
        return np.random.default_rng(0).normal(size=(self.outputs, _MOST_DIMENSIONS))[self.classes]


def class_key(label: str) -> str:
    """Some exports end each line with a full stop."""
    return category_key(label.removesuffix(".") or label)


def class_keys(labels: list[str]) -> list[str]:
    return category_keys(list(map(class_key, labels)))


def _labels(table: Table, name: str) -> tuple[Indices, list[str]]:
    """Each row's class, or -1, and each class's commonest spelling."""
    codes, texts = table.categories(name)
    keys = list(map(class_key, texts))
    is_blank = matches(pa.array(texts, pa.string()), NUMBER.empty).tolist()
    filled = {key for key, blank in zip(keys, is_blank, strict=True) if not blank}
    if is_flag(filled | {""}):
        texts = [text or "no" for text in texts]
        keys = [key or "no" for key in keys]
        is_blank = [blank and key != "no" for key, blank in zip(keys, is_blank, strict=True)]
    elif not (is_yes_or_no(filled) or all(map(str.isdigit, filled))):
        is_blank = [
            blank and key not in _COULD_BE_CLASSES
            for key, blank in zip(keys, is_blank, strict=True)
        ]
    keys = category_keys(["" if blank else key for key, blank in zip(keys, is_blank, strict=True)])
    counts = np.bincount(codes, minlength=len(texts)).tolist()
    places, labels = merge_spellings(texts, keys, counts)
    blanks = int("" in keys)  # their key sorts first
    return np.array(places)[codes] - blanks, labels[blanks:]


def _without_target(table: Table, name: str, rows: Indices) -> list[str]:
    if len(rows) < FEWEST_ROWS:
        raise InputError(
            f"Training needs {FEWEST_ROWS} or more rows with a value in {name!r}, and there are "
            f"{len(rows)}."
        )
    blank = len(table) - len(rows)
    return [f"{blank:,} rows have no value in {name!r}, and were not used."] if blank else []


def _check_classes(name: str, counts: Indices, smallest: int) -> None:
    is_learned = counts >= smallest
    if len(counts) > 20 and counts[is_learned].sum() < counts.sum() / 2:
        raise InputError(
            f"The target {name!r} has {len(counts):,} different values in {counts.sum():,} rows, "
            "which is too many for classes. To predict a number, use table-regression."
        )
    if is_learned.sum() < 2:
        raise InputError(
            f"The target {name!r} needs at least 2 classes with {smallest} or more rows each "
            f"(`min_class_size`), and it has {is_learned.sum()}."
        )
    if is_learned.sum() > MAX_CLASSES:
        raise InputError(
            f"The target {name!r} has {is_learned.sum():,} classes, and the limit is "
            f"{MAX_CLASSES:,}. To predict a number, use table-regression."
        )


def _positive(labels: list[str], counts: Indices, wanted: str | None) -> int:
    """The one that was asked for, or else `yes`, or else the rarest."""
    keys = class_keys(labels)
    says_yes_or_no = is_yes_or_no(set(keys))
    if wanted is None:
        return keys.index("yes") if says_yes_or_no else int(counts.argmin())
    key = class_key(wanted)
    if says_yes_or_no:
        key = category_keys([key, "yes", "no"])[0]
    if key not in keys:
        raise InputError(f"`positive` is {wanted!r}, and the classes are {list_names(labels)}.")
    return keys.index(key)
