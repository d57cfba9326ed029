"""What all of these calls share: their root, errors, ids and the spelling of keys."""

from typing import Annotated, Any, Literal

from fastapi import Path, Response
from pydantic import BaseModel, ConfigDict, computed_field, model_validator
from pydantic.alias_generators import to_camel

from sfumato.api.basic_auth import CHALLENGE
from sfumato.api.call import JsonResponse
from sfumato.api.failures import Failure

ROOT = "com.sap.aa.c4pa.services"
MAX_ID = 2**31 - 1  # clients hold ids in Java's int

Id = Annotated[int, Path(ge=0, le=MAX_ID, examples=[1])]
Storage = Literal["integer", "number", "string", "date"]
Scale = Literal["continuous", "nominal", "ordinal"]


def render_failure(failure: Failure) -> Response:
    status = 400 if failure.status == 422 else failure.status
    error = {"code": str(status), "message": failure.message, "requestId": failure.request_id}
    # Some HTTP libraries send Basic credentials only once they are asked for them.
    return JsonResponse({"error": error}, status, CHALLENGE if status == 401 else None)


class Shape(BaseModel):
    """A request or an answer, with its keys in SAP's spelling."""

    model_config = ConfigDict(
        alias_generator=lambda name: to_camel(name).replace("Id", "ID").replace("Url", "URL"),
        validate_by_name=True,
        serialize_by_alias=True,
        coerce_numbers_to_str=True,
    )


class Request(Shape):
    @model_validator(mode="before")
    @classmethod
    def _drop_unset(cls, given: Any) -> Any:
        """For an option that they leave alone, Java clients send a null, and forms no text."""
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value not in (None, "")}


class Identified(Shape):
    id: int

    @computed_field(alias="ID")  # type: ignore[prop-decorator]
    @property
    def upper_case_id(self) -> int:
        """Most clients read `ID`, and some `id`."""
        return self.id
