"""Reads a corrected row as a table model would."""

import math
from collections.abc import Sequence

from sfumato_models.errors import InputError
from sfumato_models.feedback.checking import Example, cell_text, given_answers, known_label
from sfumato_models.feedback.corrections import Correction, Value
from sfumato_models.inputs.column_names import find_name
from sfumato_models.tables.columns import Column
from sfumato_models.tables.preparation import Preparation
from sfumato_models.tables.spelling import category_key, category_keys


def read_row(
    example: Example, preparation: Preparation, target: str, labels: Sequence[str], new_labels: bool
) -> Correction:
    """`labels` is empty where the target is a number."""
    text = given_answers(example, [target])[target]
    answer = _label(text, labels, new_labels) if labels else _number(text, target)
    return Correction(_inputs(example, preparation), {target: answer})


def _inputs(example: Example, preparation: Preparation) -> dict[str, Value]:
    """As the model understood them, so that no job reads a number or a date another way."""
    (features,), errors = preparation.of_rows([example])
    if errors:
        raise InputError(errors[0])
    values = features[preparation.starts].tolist()
    return {
        column.name: _input(column, value, example)
        for column, value in zip(preparation.columns, values, strict=True)
    }


def _input(column: Column, value: float, example: Example) -> Value:
    """A category keeps its caller's spelling, or the answer would tell what training had seen."""
    if column.type in ("number", "date"):
        return column.shown(value)
    text = cell_text(example[find_name(column.name, example)])
    known = column.shown(value) if column.type == "category" else None
    is_synonym = known is not None and category_key(known) != category_key(text)  # `true`, `Y`
    return known if is_synonym else text


def _label(text: str, labels: Sequence[str], new_labels: bool) -> str:
    key, *keys = category_keys([text, *labels])
    return labels[keys.index(key)] if key in keys else known_label(text, labels, new_labels)


def _number(text: str, target: str) -> float:
    from sfumato_models.inputs.tables import parse_number

    number = parse_number(text, target)
    if not math.isfinite(number):
        raise InputError(f"{target}: {text[:60]!r} is not a number.")
    return number
