"""Reads a version's JSON and arrays, which may have come from an upload."""

from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles, StoredFile
from sfumato_models.runtime.numpy import read_arrays

DocumentT = TypeVar("DocumentT", bound=BaseModel)


def file_of(files: ModelFiles, name: str) -> StoredFile:
    if name not in files:
        raise InvalidModelError(f"The model lacks its file {name}.")
    return files[name]


def arrays_of(files: ModelFiles, name: str, *wanted: str) -> list[NDArray[Any]]:
    arrays = read_arrays(file_of(files, name))
    if not arrays.keys() >= set(wanted):
        raise InvalidModelError(f"{name} lacks one of the arrays {', '.join(wanted)}.")
    return [np.asarray(arrays[array]) for array in wanted]


def read_document(files: ModelFiles, name: str, document: type[DocumentT]) -> DocumentT:
    try:
        return document.model_validate_json(file_of(files, name).path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        where = f" at {place!r}" if place else ""
        raise InvalidModelError(f"{name} is malformed{where}: {first['msg']}.") from error


class JsonFile(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def save(self, path: Path) -> None:
        path.write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, files: ModelFiles, name: str) -> Self:
        return read_document(files, name, cls)
