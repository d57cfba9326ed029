"""Which column plays which role, and which table is which. Only the headers are looked at."""

from collections.abc import Collection, Sequence
from typing import Literal

from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name, match_name, name_key
from sfumato_models.suppliers.options import ROLES, SupplierOptions

Kind = Literal["order lines", "EKKO", "EKPO", "EKET", "EKBE", "LFA1"]
Header = Sequence[str]

OTHER_NAMES: dict[str, tuple[str, ...]] = {
    "order_id": ("EBELN",),
    "item": ("EBELP",),
    "schedule_line": ("ETENR",),
    "supplier": ("LIFNR", "supplier_id", "vendor"),
    "supplier_name": ("NAME1", "vendor_name"),
    "material_group": ("MATKL",),
    "material": ("MATNR",),
    "order_date": ("BEDAT",),
    "due_date": ("EINDT", "SLFDT"),
    "delivery_date": ("BUDAT",),
    "ordered_quantity": ("MENGE", "quantity"),
    "received_quantity": ("WEMNG",),
    "unit_price": ("NETPR",),
    "price_per": ("PEINH",),
    "currency": ("WAERS",),
    "unit": ("MEINS",),
    "deleted": ("LOEKZ",),
    "delivery_complete": ("ELIKZ",),
    "return_item": ("RETPO",),
}
_OUTCOMES = (
    "delivery_date",
    "received_quantity",
    "rejected_quantity",
    "invoiced_price",
    "delivery_complete",
    "rating",
)
_CRITERION_COLUMNS = (
    ("due_date", "delivery_date"),
    ("ordered_quantity", "received_quantity"),
    ("rejected_quantity", "received_quantity"),
    ("rejected_quantity", "ordered_quantity"),
    ("unit_price", "material"),
    ("unit_price", "invoiced_price"),
)


def columns_by_role(header: Header, options: SupplierOptions) -> dict[str, str]:
    """A column that the user gave a role is never recognised for another one."""
    taken = {name_key(column) for column in options.columns.values()}
    free = [column for column in header if name_key(column) not in taken]
    found: dict[str, str] = {}
    for role in ROLES:
        if role in options.columns:
            matches = [match_name(options.columns[role], header)]
        else:
            matches = [match_name(name, free) for name in (role, *OTHER_NAMES.get(role, ()))]
        if column := next(filter(None, matches), None):
            found[role] = column
    return found


def sort_tables(headers: Sequence[Header], options: SupplierOptions) -> list[Kind | None]:
    """Say what each table is, or None for one that is of no use. Refuses what cannot train."""
    every_column = list(dict.fromkeys(column for header in headers for column in header))
    for column in [*options.columns.values(), *options.context]:
        find_name(column, every_column)
    kinds = [_kind(header, options) for header in headers]
    roles = [columns_by_role(header, options) for header in headers]
    if "EKKO" in kinds:
        kinds = _with_gaps_filled(kinds, list(map(_extract, headers, roles)))
    if {"EKPO", "EKET", "EKBE"}.intersection(kinds):
        _check_extracts(kinds)
    else:
        _check_order_lines([found for found in roles if "supplier" in found], every_column)
        kinds = [
            kind if kind == "LFA1" or _has_criterion(found) else None
            for kind, found in zip(kinds, roles, strict=True)
        ]
    for found in roles:
        _refuse_outcomes_as_context(found, options.context)
    _check_context(headers, kinds, options.context)
    return kinds


def _kind(header: Header, options: SupplierOptions) -> Kind | None:
    roles = columns_by_role(header, options).keys()
    if "supplier" in roles:
        if "supplier_name" in roles and roles <= {"supplier", "supplier_name", "deleted"}:
            return "LFA1"
        is_header = "order_id" in roles and "item" not in roles and not _has_criterion(roles)
        return "EKKO" if is_header else "order lines"
    return _extract(header, roles)


def _extract(header: Header, roles: Collection[str]) -> Kind | None:
    if not (match_name("EBELN", header) and match_name("EBELP", header)):
        return None
    if match_name("VGABE", header) or match_name("BWART", header):
        return "EKBE"
    if "due_date" in roles and {"material", "material_group", "unit_price"}.isdisjoint(roles):
        return "EKET"
    return "EKPO"


def _with_gaps_filled(
    kinds: Sequence[Kind | None], as_extracts: Sequence[Kind | None]
) -> list[Kind | None]:
    """Exports often repeat LIFNR beside the items. Such a table is the extract that is missing."""
    filled = [
        extract if kind == "order lines" and extract and extract not in kinds else kind
        for kind, extract in zip(kinds, as_extracts, strict=True)
    ]
    return filled if "EKPO" in filled and {"EKET", "EKBE"}.intersection(filled) else list(kinds)


def _has_criterion(roles: Collection[str]) -> bool:
    return any(all(role in roles for role in needed) for needed in _CRITERION_COLUMNS)


def _check_extracts(kinds: Sequence[Kind | None]) -> None:
    if "order lines" in kinds:
        raise InputError(
            "The dataset holds both SAP extracts and a table of order lines. Upload one or the "
            "other, so that no order counts twice."
        )
    for kind, columns in (("EKKO", "EBELN and LIFNR"), ("EKPO", "EBELN, EBELP and MENGE")):
        if kind not in kinds:
            raise InputError(f"The SAP extracts lack {kind}: add a table with {columns}.")


def _check_order_lines(tables: Sequence[Collection[str]], columns: Header) -> None:
    advice = f"The columns are {', '.join(columns)}. Give their roles in the option `columns`."
    if not tables:
        raise InputError(f"No table of order lines has a column for `supplier`. {advice}")
    if not any(_has_criterion(roles) for roles in tables):
        pairs = "; ".join(" and ".join(pair) for pair in _CRITERION_COLUMNS)
        raise InputError(f"No criterion can be scored without one of these: {pairs}. {advice}")


def _check_context(
    headers: Sequence[Header], kinds: Sequence[Kind | None], context: Sequence[str]
) -> None:
    readable = [
        column
        for header, kind in zip(headers, kinds, strict=True)
        if kind in ("order lines", "EKKO", "EKPO")
        for column in header
    ]
    for column in context:
        if not match_name(column, readable):
            raise InputError(
                f"{column} cannot be `context`: it is no column of the order lines, EKKO or EKPO."
            )


def _refuse_outcomes_as_context(roles: dict[str, str], context: Sequence[str]) -> None:
    for role in _OUTCOMES:
        if role in roles and match_name(roles[role], context):
            raise InputError(
                f"{roles[role]} is known only after delivery, so it cannot be `context`."
            )
