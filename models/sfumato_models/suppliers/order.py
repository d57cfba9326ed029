"""The order for which a buyer wants a ranking, in the model's own terms."""

import math
from dataclasses import dataclass, field
from datetime import date
from typing import Annotated

import numpy as np
from pydantic import Field

from sfumato_models.errors import InputError
from sfumato_models.input_fields import InputField
from sfumato_models.inputs.column_names import find_name, list_names
from sfumato_models.suppliers.arrays import pair, to_date, to_day
from sfumato_models.suppliers.lateness import CONTEXT, LEAD_TIME, SIZE, Input, amount_input
from sfumato_models.suppliers.options import Strict
from sfumato_models.suppliers.records import Records
from sfumato_models.suppliers.stored import Factor, Spec
from sfumato_models.suppliers.units import base_unit, in_base_units
from sfumato_models.suppliers.words import Directory

Name = Annotated[str, Field(max_length=1000, coerce_numbers_to_str=True)]


class Order(Strict):
    """What the order leaves open is taken to be as in each supplier's past orders."""

    material_group: Name | None = None
    material: Name | None = None
    quantity: float | None = Field(None, gt=0, le=1e15)
    unit: Name | None = Field(None, description="By default the usual unit of these goods.")
    order_date: date | None = Field(None, description="By default the model's `today`.")
    due_date: date | None = None
    context: dict[str, bool | float | Name | None] = Field(
        {}, description="Values for the columns that the job named as `context`."
    )


@dataclass(slots=True)
class Resolved:
    """A code of 0 is "none"."""

    group: int = 0
    material: int = 0
    unit: int = 0
    quantity: float | None = None
    """In the unit of the records."""
    inputs: list[Input] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class OrderReader:
    def __init__(self, spec: Spec, records: Records) -> None:
        self._spec, self._records = spec, records
        self._groups = Directory("material group", spec.groups)
        self._materials = Directory("material", spec.materials)
        self._units = Directory("unit", spec.units)
        self._factors = spec.factors or []
        self._context = {factor.name: factor for factor in self._factors[CONTEXT:]}
        self._levels = {
            name: Directory(name, factor.levels) for name, factor in self._context.items()
        }

    def input_fields(self) -> list[InputField]:
        """The goods, and then the context columns."""
        return [
            InputField.category("material_group", self._groups.names),
            InputField.category("material", self._materials.names),
            *(
                InputField(name=name, type="number")
                if factor.knots
                else InputField.category(name, factor.levels)
                for name, factor in self._context.items()
            ),
        ]

    def resolve(self, order: Order) -> Resolved:
        resolved = Resolved()
        self._find_goods(order, resolved)
        size = self._size(order, resolved)
        if order.context and not self._context:
            raise InputError(
                "This model takes no `context`. It needs delivery dates, and the job option "
                "`context` to name the columns."
            )
        if not self._factors:
            return resolved
        context = {
            find_name(name, self._context, "context column"): value
            for name, value in order.context.items()
        }
        resolved.inputs = [
            (resolved.group, 1.0) if resolved.group else None,
            (resolved.material, 1.0) if resolved.material else None,
            _amount(self._factors[SIZE], size),
            _amount(self._factors[LEAD_TIME], self._lead_time(order, resolved)),
            *(self._context_input(name, context.get(name), resolved) for name in self._context),
        ]
        return resolved

    def _find_goods(self, order: Order, resolved: Resolved) -> None:
        if order.material_group:
            resolved.group = self._groups.find(order.material_group)
        if order.material and resolved.group:
            resolved.material = self._materials.get(order.material)
            if not resolved.material:
                resolved.notes.append(
                    f"{order.material!r} is a new material, so its group stands in."
                )
        elif order.material:
            resolved.material = self._materials.find(order.material)
            resolved.group = int(self._records.group_of_material[resolved.material])

    def _size(self, order: Order, resolved: Resolved) -> float | None:
        """The log of the quantity, relative to what is typical of the group."""
        if order.quantity is None:
            return None
        records = self._records
        resolved.quantity = order.quantity
        resolved.unit = int(
            records.unit_of_material[resolved.material]
            if resolved.material
            else records.unit_of_group[resolved.group]
        )
        if order.unit and len(self._units.names) > 1:
            resolved.unit = self._units.get(base_unit(order.unit)) or -1
            resolved.quantity *= in_base_units(order.unit)
        typical = records.typical_log_quantity.get(
            pair(resolved.group, np.array([resolved.unit])), np.nan
        )[0]
        if np.isnan(typical) or not resolved.quantity:
            resolved.quantity = None
            needs_group = not resolved.group and len(self._groups.names) > 1
            cause = "it needs a group" if needs_group else "no past line has this group and unit"
            resolved.notes.append(f"The quantity is not used: {cause}.")
            return None
        return float(math.log(resolved.quantity) - typical)

    def _lead_time(self, order: Order, resolved: Resolved) -> float | None:
        if order.due_date is None or not self._factors[LEAD_TIME].knots:
            return None
        start = to_day(order.order_date) if order.order_date else self._spec.today or 0
        days = to_day(order.due_date) - start
        if days < 0:
            resolved.notes.append(f"The due date is not used: it is before {to_date(start)}.")
            return None
        if not order.order_date:
            resolved.notes.append(
                f"The lead time of {days:.0f} days counts from {to_date(start)}, the model's "
                "today. Give `order_date` to count from another day."
            )
        return days

    def _context_input(self, name: str, value: float | str | None, resolved: Resolved) -> Input:
        factor = self._context[name]
        if value is None or value == "":
            return None
        if factor.knots:
            return _amount(factor, _number(value, name))
        levels = self._levels[name]
        spellings = [value] if isinstance(value, str) else [str(value), f"{value:.15g}"]
        if level := max(map(levels.get, spellings)):
            return level, 1.0
        near = levels.near(spellings[-1])
        hint = f" Near values: {list_names(near)}." if near else ""
        resolved.notes.append(
            f"No past line has {name} {spellings[-1]!r}, so it is not used.{hint}"
        )
        return None


def _amount(factor: Factor, amount: float | None) -> Input:
    return None if amount is None else (0, float(amount_input(factor, amount)))


def _number(value: float | str, name: str) -> float:
    if not isinstance(value, str):
        return value
    from sfumato_models.inputs.tables import parse_number

    number = parse_number(value, name)
    if not math.isfinite(number):
        raise InputError(f"{name} must be a number, not {value!r}.")
    return number
