"""The shapes that native calls share."""

from collections.abc import Sequence
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from sfumato.api.call import JsonResponse
from sfumato.serving.outcomes import Outcome
from sfumato.serving.pool import Served
from sfumato.storage.database import Window
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile

T = TypeVar("T")

ModelName = Annotated[str, Path(examples=["parts"])]
VersionNumber = Annotated[int, Path(examples=[1])]


class Strict(BaseModel):
    """A request body. A misspelt field is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class View(BaseModel):
    """An answer that is read off a stored record."""

    model_config = ConfigDict(from_attributes=True)


class Listing(View, Generic[T]):
    items: Sequence[T]
    total: int = Field(description="How many there are on all pages.")


async def _window(
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Window:
    return Window(offset, limit)


Paging = Annotated[Window, Depends(_window)]


class Answer(BaseModel, Generic[T]):
    model: str = Field(examples=["resnet-50"])
    version: int = Field(examples=[1])
    predictions: list[T] = Field(description="In the order of the input.")


class Label(BaseModel):
    label: str = Field(examples=["daisy"])
    score: float = Field(examples=[0.97])


class Unreadable(BaseModel):
    """Stands in the place of an item that cannot be read."""

    name: str = Field(examples=["notes.txt"])
    error: str = Field(examples=["notes.txt is not an image."])


def answer(served: Served[Any], predictions: Sequence[Any], **more: Any) -> Response:
    """The answer of every inference call. Give its route `response_model=Answer[...]`."""
    body = {"model": served.name, "version": served.version, "predictions": predictions}
    return JsonResponse(body | more)


def fail_if_all_failed(outcomes: Sequence[object]) -> None:
    """An item that cannot be read leaves its error in its place, unless no item can be read."""
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if errors and len(errors) == len(outcomes):
        raise errors[0]


def by_file(
    files: Sequence[InputFile], outcomes: Sequence[Outcome], key: str
) -> list[dict[str, Any]]:
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if len(errors) == len(outcomes):
        raise errors[0] if len(errors) == 1 else _none_readable(errors)
    return [
        {"name": file.name, "error": str(outcome)}
        if isinstance(outcome, InputError)
        else {"name": file.name, key: outcome}
        for file, outcome in zip(files, outcomes, strict=True)
    ]


def _none_readable(errors: Sequence[InputError]) -> InputError:
    reasons = " ".join(map(str, errors[:5]))
    return InputError(f"None of the {len(errors):,} files can be read. {reasons}")
