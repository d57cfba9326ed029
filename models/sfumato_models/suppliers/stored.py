"""The files of a supplier model. Whatever is read from them is checked first."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.numpy import read_arrays
from sfumato_models.stored import file_of
from sfumato_models.suppliers.arrays import Lookup, second_of
from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.options import Share, Strict, Weights

SPEC = "suppliers.json"
RECORDS = "records.npz"
LATENESS = "lateness.npz"
HEALTH = "health.npz"
LINES = "lines.npz"
LINE_IDS = "lines.json"

_LARGEST = 1e20

Names = Annotated[list[str], Field(min_length=1, description="Entry 0 stands for none.")]
Strength = Annotated[float, Field(ge=1, le=1e6)]
Day = Annotated[float, Field(ge=-700_000, le=2_900_000)]


class Prior(Strict):
    """What is expected of a supplier before its own lines are seen."""

    mean: Share
    dispersion: Share
    """The variance of a line's score, as a share of the largest that its mean allows."""
    strengths: tuple[Strength, Strength, Strength]
    """The orders that the level above is worth to a supplier, its group and its material."""


class Factor(Strict):
    """An input of the model of lateness: categories, or an amount with its quantiles."""

    name: str
    levels: Names = Field([""])
    knots: list[tuple[float, Annotated[float, Field(ge=-1, le=1)]]] = Field([])


class Rules(Strict):
    """How estimates become a score and a rating."""

    reserve: tuple[Share, Share]
    """Held back from a newcomer: a fixed part, and a share of the average's gap to full marks."""
    reserve_half_life_orders: Strength
    ratings: Literal["rules", "learned", "clustering"]
    good_from: Share
    excellent_from: Share
    criterion_good_from: Share
    criterion_excellent_from: Share


class Spec(Strict):
    format: Literal[1]
    today: Day | None
    weights: Weights
    rules: Rules
    priors: list[Prior] = Field(min_length=len(Measure), max_length=len(Measure))
    factors: list[Factor] | None
    """None without delivery data. Group, material, size and lead time, then the context."""
    late_cost: Share
    """The marks that a late line loses on average."""
    health_window_days: Strength | None
    suppliers: Names
    supplier_names: Names
    groups: Names
    materials: Names
    units: Names


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any] | Lookup]) -> None:
    plain: dict[str, Any] = {}
    for name, array in arrays.items():
        if isinstance(array, Lookup):
            plain[f"{name}_keys"], plain[name] = array.keys, array.values
        else:
            plain[name] = array
    np.savez(path, allow_pickle=False, **plain)


class StoredArrays:
    """A length of -1 in a shape is free."""

    def __init__(self, files: ModelFiles, name: str) -> None:
        self._name = name
        self._arrays = read_arrays(file_of(files, name))

    def numbers(self, name: str, *shape: int, may_be_unknown: bool = False) -> NDArray[Any]:
        array = self._take(name, "f", shape)
        is_unknown = np.isnan(array) & may_be_unknown
        self._require(name, bool(((np.abs(array) < _LARGEST) | is_unknown).all()))
        return array

    def codes(self, name: str, length: int, below: int, lowest: int = 0) -> NDArray[Any]:
        array = self._take(name, "i", (length,))
        self._require(name, bool(((array >= lowest) & (array < below)).all()))
        return array

    def lookup(self, name: str, *row_shape: int, second_below: int = 2**31) -> Lookup:
        keys = self._take(f"{name}_keys", "i", (-1,)).astype(np.int64)
        self._require(name, bool((np.diff(keys, prepend=-1) > 0).all()))
        self._require(name, bool((second_of(keys) < second_below).all()))
        return Lookup(keys, self.numbers(name, len(keys), *row_shape))

    def _take(self, name: str, kind: str, shape: tuple[int, ...]) -> NDArray[Any]:
        array = self._arrays.get(name)
        self._require(
            name,
            isinstance(array, np.ndarray)
            and array.dtype.kind == kind
            and (kind == "i" or array.itemsize in (4, 8))
            and array.ndim == len(shape)
            and all(
                wanted in (-1, actual) for wanted, actual in zip(shape, array.shape, strict=True)
            ),
        )
        return self._arrays[name]

    def _require(self, name: str, is_sound: bool) -> None:
        if not is_sound:
            raise InvalidModelError(f"The array {name!r} of {self._name} is missing or malformed.")
