"""What a model says of its own inputs, so that a form or an example call can be built for it."""

from collections.abc import Sequence
from itertools import islice
from typing import Literal, Protocol, Self, runtime_checkable

from pydantic import BaseModel, Field

_MOST_CHOICES = 200


class InputField(BaseModel):
    name: str = Field(examples=["subject"])
    type: Literal["text", "category", "number", "date"]
    choices: Sequence[str] = Field([], description="Up to 200 of a category's known values.")
    example: str | float | None = Field(None, description="A value from the training data.")

    @classmethod
    def category(cls, name: str, values: Sequence[str]) -> Self:
        choices = list(islice(filter(None, values), _MOST_CHOICES))
        return cls(name=name, type="category", choices=choices, example=next(iter(choices), None))


@runtime_checkable
class NamesInputs(Protocol):
    def input_fields(self) -> list[InputField]: ...
