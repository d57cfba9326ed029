"""What the child process does with an upload. It starts quickly, as it needs no database."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from sfumato_models.files import StoredFile
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.packages.manifest import Manifest


class CheckOrder(BaseModel):
    name: str
    upload: Path
    rules: ReadingRules
    folder: Path


class Checked(BaseModel):
    manifest: Manifest
    files: dict[str, StoredFile]


def check(argument: Any, emit: Callable[[dict[str, Any]], None]) -> dict[str, Any]:
    from sfumato_models.packages.reading import read_package

    order = CheckOrder.model_validate(argument)
    package = read_package(InputFile.from_path(order.name, order.upload, order.rules), order.folder)
    return Checked(manifest=package.manifest, files=dict(package.files)).model_dump()
