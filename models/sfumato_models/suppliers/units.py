"""Masses are compared in kilograms. Any other unit is compared only with itself."""

from sfumato_models.suppliers.arrays import fold

# Everyday spellings, SAP's and the ISO codes. "ton" is left out: it has three sizes.
_KILOGRAMS = {
    **dict.fromkeys(["g", "grm", "gram", "grams"], 0.001),
    **dict.fromkeys(["kg", "kgm", "kilogram", "kilograms"], 1.0),
    **dict.fromkeys(["t", "to", "tne", "tonne", "tonnes"], 1000.0),
}


def base_unit(unit: str) -> str:
    return "kg" if fold(unit) in _KILOGRAMS else fold(unit)


def in_base_units(unit: str) -> float:
    return _KILOGRAMS.get(fold(unit), 1.0)
