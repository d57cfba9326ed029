"""The two versions that every transformer in the catalog has."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

from sfumato_models.catalog.entry import Recipe

Precision = Literal["float32", "int8"]


def in_both_precisions(
    build: Callable[[Mapping[str, Path], Path, Precision], None],
) -> dict[int, Recipe]:
    def recipe(precision: Precision) -> Recipe:
        return Recipe(precision, lambda sources, folder: build(sources, folder, precision))

    return {1: recipe("float32"), 2: recipe("int8")}
