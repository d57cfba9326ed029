"""What all models of tickets share: named columns, and an encoder for the text in them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import Field

from sfumato_models.errors import InputError, InvalidModelError, LimitError
from sfumato_models.feedback.checking import Example, cell_text, given_answers, known_label
from sfumato_models.feedback.corrections import Correction
from sfumato_models.files import ModelFiles, part
from sfumato_models.input_fields import InputField
from sfumato_models.inputs.column_names import list_names, match_name
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import TensorModel
from sfumato_models.stored import JsonFile
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.network import MAX_CHARACTERS
from sfumato_models.tickets.markup import plain_text

ENCODER = "encoder"
COLUMNS, PAST = "columns.json", "past.json"

Ticket = Mapping[str, str]
"""Texts by column name, in any letter case."""


class Columns(JsonFile):
    inputs: list[str] = Field(min_length=1)
    outputs: list[str]
    languages: dict[str, float]
    """Each language's share of the training texts, the largest first."""


class PastTickets(JsonFile):
    """Some columns of the tickets that a model was trained on."""

    count: int
    columns: dict[str, list[str]]

    @classmethod
    def read(cls, files: ModelFiles, count: int | None = None) -> Self:
        past = cls.load(files, PAST)
        if len({count or past.count, past.count, *map(len, past.columns.values())}) > 1:
            raise InvalidModelError(f"{PAST} does not hold each of the model's tickets once.")
        return past

    def fields(self, row: int) -> dict[str, str]:
        return {name: values[row] for name, values in self.columns.items()}


def join_inputs(values: Iterable[str]) -> str:
    return "\n".join(filter(None, map(plain_text, values)))


class TicketModel:
    tensors: TensorModel | None = None
    classes: Mapping[str, Sequence[str]] = {}
    """The labels of each output that has a fixed set of them."""

    def __init__(self, files: ModelFiles, device: Device) -> None:
        columns = Columns.load(files, COLUMNS)
        self.inputs = columns.inputs
        self.outputs = columns.outputs
        self.languages = columns.languages
        self.encoder = TextEncoder(part(ENCODER, files), device)
        self.provider = self.encoder.provider
        self.precision = self.encoder.precision

    def input_fields(self) -> list[InputField]:
        return [InputField(name=name, type="text") for name in self.inputs]

    def text_of(self, ticket: Ticket) -> str:
        """The ticket's input columns as one text. Its other columns are of no concern."""
        names = (match_name(name, ticket) for name in self.inputs)
        text = join_inputs(ticket[name] for name in names if name is not None)
        if not text:
            raise InputError(
                f"The ticket has no text in the model's inputs, {list_names(self.inputs)}. "
                f"It has {list_names(ticket) or 'no columns'}."
            )
        if len(text) > MAX_CHARACTERS:
            raise LimitError(
                f"The ticket has {len(text):,} characters. The limit is {MAX_CHARACTERS:,}."
            )
        return text

    def read_example(self, example: Example, new_labels: bool) -> Correction:
        ticket = {name: cell_text(cell) for name, cell in example.items()}
        self.text_of(ticket)
        inputs = {name: ticket.get(match_name(name, ticket) or name, "") for name in self.inputs}
        outputs = [name for name in self.outputs if match_name(name, self.inputs) is None]
        answers = given_answers(example, outputs or self.outputs)
        for name in answers.keys() & self.classes.keys():
            answers[name] = known_label(answers[name], self.classes[name], new_labels)
        return Correction(inputs, answers)

    def missing_inputs(self, ticket: Ticket) -> list[str]:
        return [name for name in self.inputs if match_name(name, ticket) is None]

    def _texts(self, tickets: Sequence[Ticket]) -> list[str]:
        return [self.text_of(ticket) for ticket in tickets]
