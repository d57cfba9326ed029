"""A corrected example, as a job gets it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sfumato_models.inputs.file import InputFile

Value = str | float | None

LABEL, TEXT = "label", "text"


@dataclass(frozen=True)
class Correction:
    inputs: Mapping[str, Value]
    """By column. Numbers are floats, and dates are in ISO 8601."""
    answers: Mapping[str, str | float]
    """The right value of one or more outputs."""
    photo: InputFile | None = None


def read_corrections(files: Sequence[InputFile]) -> list[Correction]:
    """A JSON list of their inputs and answers, and then either a photo for each or none."""
    if not files:
        return []
    listed = json.loads(files[0].read())
    photos: Sequence[InputFile | None] = files[1:] or [None] * len(listed)
    return [Correction(**one, photo=photo) for one, photo in zip(listed, photos, strict=True)]


def text_key(text: str) -> str:
    """What two copies of a text have in common, however they were cased and wrapped."""
    return " ".join(text.casefold().split())
