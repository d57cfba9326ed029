"""The options and the checks that all searching tasks share."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from sfumato_models.errors import InputError
from sfumato_models.task import TaskOptions

MAX_CLASSES = 2_000


class SearchOptions(TaskOptions):
    search: Literal["quick", "grid", "random", "bayesian"] = Field(
        "quick", description="How hyperparameters are chosen. `quick` tries a few likely values."
    )
    trials: int = Field(
        20, ge=2, le=200, description="The most settings that grid, random or Bayesian search try."
    )
    folds: int | None = Field(
        None,
        ge=2,
        le=20,
        description="Cross-validate in this many folds. By default the dataset's validation "
        "folder is used, or else 5 folds, or for much data a single held-out part.",
    )


def check_classes(counts: Mapping[str, int], item: str) -> None:
    """Refuse class sizes from which no classifier can be trained and checked."""
    if len(counts) < 2:
        found = f"only the class {next(iter(counts))!r}" if counts else "no labels"
        raise InputError(
            f"Training needs at least 2 classes, and the dataset has {found}. Put each {item} in "
            "a folder named after its class."
        )
    if len(counts) > MAX_CLASSES:
        raise InputError(
            f"The dataset has {len(counts):,} classes, and the limit is {MAX_CLASSES:,}."
        )
    if sum(count > 1 for count in counts.values()) < 2:
        raise InputError(
            f"Training needs at least 2 classes with more than one {item} each; 5 or more of "
            "each class work better."
        )
