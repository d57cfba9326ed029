"""The classes in an output column, and the rows that cannot teach any."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.inputs.folders import label_key, spellings
from sfumato_models.training.keys import Indices
from sfumato_models.training.options import MAX_CLASSES

_WORD_IN_NAME = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*")


@dataclass(frozen=True)
class Labels:
    counts: dict[str, int]
    """The classes to learn, sorted by name. Names that differ only in case are one class."""
    set_aside: dict[str, int]
    """Classes with too few rows."""
    empty: int
    rows: Indices
    """The rows of the classes to learn."""
    classes: Indices
    """For each of `rows`, an index into `counts`."""

    @classmethod
    def of(cls, values: Sequence[str], min_class_size: int) -> Self:
        spelling = spellings(values)
        labels = [spelling[label_key(value)] for value in values]
        sizes = Counter(labels)
        empty = sizes.pop("", 0)
        counts = {label: sizes[label] for label in sorted(sizes) if sizes[label] >= min_class_size}
        thin = {label: sizes[label] for label in sorted(sizes) if label not in counts}
        numbers = {label: number for number, label in enumerate(counts)}
        classes = np.array([numbers.get(label, -1) for label in labels], np.intp)
        return cls(counts, thin, empty, np.flatnonzero(classes >= 0), classes[classes >= 0])

    def check(self, column: str, min_class_size: int) -> None:
        if len(self.counts) < 2:
            raise InputError(
                f"The output {column!r} needs at least 2 classes with {min_class_size} or more "
                f"tickets each (`min_class_size`). It has {len(self.counts)}, besides "
                f"{len(self.set_aside):,} smaller ones and {self.empty:,} empty cells."
            )
        if len(self.counts) > MAX_CLASSES:
            raise InputError(
                f"The output {column!r} has {len(self.counts):,} classes, and the limit is "
                f"{MAX_CLASSES:,}. Raise `min_class_size`, or use ticket-recommendation."
            )


def in_words(label: str) -> str:
    """`card arrival` for `card_arrival` or `CardArrival`, and nothing for a code such as `P2`."""
    words = _WORD_IN_NAME.findall(label)
    return " ".join(words).lower() if any(len(word) > 2 for word in words) else ""
