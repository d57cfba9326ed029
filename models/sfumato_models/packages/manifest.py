"""What a package says about the version inside it."""

from typing import Annotated, Any, Literal, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, JsonValue, StringConstraints, ValidationError

from sfumato_models.errors import InvalidModelError

MANIFEST_NAME = "manifest.json"
FORMAT = 1

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]
# No part starts with a dot, so no name leads out of the folder that a download is unzipped in.
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$", max_length=255)]

DocumentT = TypeVar("DocumentT", bound=BaseModel)


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format: Literal[1] = 1
    task: str
    options: dict[str, JsonValue] = {}
    seed: int | None = Field(None, ge=0, lt=2**32)
    dataset_hash: Sha256 | None = None
    metrics: dict[str, float | None] = {}
    report: dict[str, JsonValue] = {}
    files: dict[FileName, Sha256]


def json_object(text: str | bytes, name: str) -> dict[str, Any]:
    try:
        fields = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InvalidModelError(f"{name} is not valid JSON: {error}.") from error
    if not isinstance(fields, dict):
        raise InvalidModelError(f"{name} must hold a JSON object.")
    return fields


def validated(kind: type[DocumentT], fields: Any, name: str) -> DocumentT:
    """Check a JSON document, and say which of its fields are wrong."""
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg']}"
            for fault in error.errors()[:5]
        ]
        raise InvalidModelError(f"{name} is not valid. {'; '.join(faults)}.") from error
