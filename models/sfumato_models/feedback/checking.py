"""Reads a posted example as the model would, so that no job meets one that it cannot use."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Protocol, runtime_checkable

from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import Correction, Value
from sfumato_models.inputs.column_names import list_names, match_name
from sfumato_models.inputs.folders import label_key

Example = Mapping[str, str | float | bool | None]
"""Inputs and right answers side by side, as in a row of the dataset."""

CORRECTABLE_TASKS = (
    "image-classification",
    "text-classification",
    "ticket-classification",
    "ticket-recommendation",
    "table-classification",
    "table-regression",
)

_LONGEST_LABEL = 200


@runtime_checkable
class Correctable(Protocol):
    def read_example(self, example: Example, new_labels: bool) -> Correction:
        """Raises `InputError` for an example that it could not learn from."""


def check_task(task: str) -> None:
    if task not in CORRECTABLE_TASKS:
        raise InputError(f"Feedback is for {', '.join(CORRECTABLE_TASKS)}, and not for {task}.")


def given_answers(example: Example, outputs: Sequence[str]) -> dict[str, str]:
    """Under the model's own spelling of its outputs. An empty one says nothing."""
    cells = {name: cell_text(example.get(match_name(name, example) or name)) for name in outputs}
    if not any(cells.values()):
        raise InputError(f"The right answer is missing. Give it as {list_names(outputs)}.")
    return {name: text for name, text in cells.items() if text}


def known_label(label: str, labels: Sequence[str], new_labels: bool) -> str:
    """As the model spells it. An unknown label is more often a slip than a new class."""
    label = label.strip()
    if not 0 < len(label) <= _LONGEST_LABEL:
        raise InputError(f"A label has from 1 to {_LONGEST_LABEL} characters.")
    if label in labels:
        return label
    spelling = {label_key(one): one for one in labels}
    if new_labels or label_key(label) in spelling:
        return spelling.get(label_key(label), label)
    guesses = get_close_matches(label_key(label), spelling, 1, 0.75)
    hint = f"Is it {spelling[guesses[0]]!r}?" if guesses else f"It has {list_names(labels)}."
    raise InputError(f"The model has no label {label!r}. {hint} To add a class, set `new_labels`.")


def cell_text(cell: Value | bool) -> str:
    return "" if cell is None else str(cell).strip()
