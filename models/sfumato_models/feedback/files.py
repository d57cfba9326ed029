"""Corrections among labelled photos or documents.

A correction relabels every copy of its example where it stands, so no copy keeps the old label or
crosses into another part of the split. A new example is added, and split like any other.
"""

import logging
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import LABEL, TEXT, Correction, text_key
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.folders import LabelledFile, label_key, spellings
from sfumato_models.training.keys import content_key

logger = logging.getLogger(__name__)

Key = TypeVar("Key", bound=Hashable)


def corrected_photos(
    items: list[LabelledFile], corrections: Sequence[Correction]
) -> list[LabelledFile]:
    photos = [
        _labelled(replace(one.photo, name=f"feedback, {one.photo.name}"), one)
        for one in corrections
        if one.photo
    ]
    if not photos:
        return items
    sizes = {photo.file.size for photo in photos}

    def key(item: LabelledFile) -> int | None:
        with suppress(InputError):  # the image reader will meet the same damage, and name it
            return content_key(item.file.read()) if item.file.size in sizes else None
        return None

    return _merged(items, [*map(key, items)], {key(photo): photo for photo in photos})


def corrected_documents(
    items: list[LabelledFile], texts: list[str], corrections: Sequence[Correction]
) -> tuple[list[LabelledFile], list[str]]:
    """The items, and the text of each."""
    if not corrections:
        return items, texts
    fixes = {}
    for number, correction in enumerate(corrections, 1):
        text = str(correction.inputs[TEXT])
        file = InputFile.from_bytes(f"feedback, example {number}", text.encode())
        fixes[text_key(text)] = _labelled(file, correction)
    merged = _merged(items, [*map(text_key, texts)], fixes)
    return merged, texts + [added.file.read().decode() for added in merged[len(items) :]]


def log_corrections(corrected: int, added: int) -> None:
    logger.info("Feedback: %d examples correct the dataset, and %d are new.", corrected, added)


def _labelled(file: InputFile, correction: Correction) -> LabelledFile:
    return LabelledFile(file, str(correction.answers[LABEL]), None)


def _merged(
    items: list[LabelledFile], keys: Sequence[Key], fixes: Mapping[Key, LabelledFile]
) -> list[LabelledFile]:
    """Labels keep the dataset's spelling."""
    known = set(keys)
    added = [fix for key, fix in fixes.items() if key not in known]
    log_corrections(len(fixes) - len(added), len(added))
    spelling = spellings(fix.label for fix in fixes.values())
    spelling |= spellings(item.label for item in items)
    sources = [fixes.get(key, item) for item, key in zip(items, keys, strict=True)]
    return [
        replace(item, label=spelling[label_key(source.label)])
        for item, source in zip(items + added, sources + added, strict=True)
    ]
