"""Each supplier's track record, summed overall, by material group and by material."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sfumato_models.files import ModelFiles
from sfumato_models.suppliers.arrays import Codes, Lookup, pair, second_of
from sfumato_models.suppliers.measures import Measure
from sfumato_models.suppliers.stored import RECORDS, Spec, StoredArrays, write_arrays

Sums = NDArray[np.floating[Any]]


class Sum(IntEnum):
    """What is added up over the lines that have a measure."""

    WEIGHT = 0
    """1 for an order of today, less for older ones."""
    SCORE = 1
    """Weighted."""
    RECENT_MISSES = 2
    """Weighted."""
    LINES = 3
    MISSES = 4
    DEVIATION = 5
    """The size of the misses; for the price level, the weighted premium of all lines."""


@dataclass(frozen=True, slots=True)
class Records:
    """Sums have the shape (n, measures, sums). Supplier 0, with no lines, is any newcomer."""

    by_supplier: Sums
    by_group: Lookup
    by_material: Lookup
    group_of_material: Codes
    unit_of_material: Codes
    unit_of_group: Codes
    typical_log_quantity: Lookup
    """By group and unit."""
    largest_quantity: Lookup
    """By group and supplier, in the group's usual unit."""

    def save(self, folder: Path) -> None:
        write_arrays(folder / RECORDS, {name: getattr(self, name) for name in self.__slots__})

    @classmethod
    def load(cls, files: ModelFiles, spec: Spec) -> Self:
        arrays, shape = StoredArrays(files, RECORDS), (len(Measure), len(Sum))
        groups, materials, units = len(spec.groups), len(spec.materials), len(spec.units)
        return cls(
            by_supplier=arrays.numbers("by_supplier", len(spec.suppliers), *shape),
            by_group=arrays.lookup("by_group", *shape, second_below=len(spec.suppliers)),
            by_material=arrays.lookup("by_material", *shape, second_below=len(spec.suppliers)),
            group_of_material=arrays.codes("group_of_material", materials, below=groups),
            unit_of_material=arrays.codes("unit_of_material", materials, below=units),
            unit_of_group=arrays.codes("unit_of_group", groups, below=units),
            typical_log_quantity=arrays.lookup("typical_log_quantity"),
            largest_quantity=arrays.lookup("largest_quantity"),
        )

    def sums(self, suppliers: Codes, group: int, material: int) -> Sums:
        """(3, suppliers, measures, sums): all lines, those in the group, those of the material."""
        sums = np.zeros((3, len(suppliers), len(Measure), len(Sum)))
        sums[0] = self.by_supplier[suppliers]
        if group:
            sums[1] = self.by_group.get(pair(group, suppliers))
        if material:
            sums[2] = self.by_material.get(pair(material, suppliers))
        return sums

    def market(self, group: int, material: int) -> tuple[Codes, Sums]:
        """Those who have supplied the group, or failing one the material, and their joint sums."""
        if not group and not material:
            return np.arange(1, len(self.by_supplier)), self.by_supplier.sum(axis=0, dtype=float)
        table, code = (self.by_group, group) if group else (self.by_material, material)
        rows = slice(*np.searchsorted(table.keys, [pair(code, 0), pair(code + 1, 0)]))
        return second_of(table.keys[rows]), table.values[rows].sum(axis=0, dtype=float)
