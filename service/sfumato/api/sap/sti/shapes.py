"""What all of these calls share: statuses, the refusal of unknown options, and files."""

import base64
from typing import Any, ClassVar

from fastapi import Response
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from sfumato.api.call import JsonResponse
from sfumato.api.failures import Failure
from sfumato_models.dataset import Upload
from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile, ReadingRules
from sfumato_models.inputs.table_options import TableOptions

OK = {"status": 0, "status_message": "ok"}
BAD_INPUT = 400

_URL_SAFE = str.maketrans("-_", "+/", " \t\r\n=")


def render_failure(failure: Failure) -> Response:
    status = BAD_INPUT if failure.status == 422 else failure.status
    return JsonResponse({"status": status, "status_message": failure.message}, status)


class Outcome(BaseModel):
    status: int = Field(0, description="0, or else an HTTP status.")
    status_message: str = "ok"


class Request(BaseModel):
    """A part of a request. Whatever it does not know is refused by name."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    unsupported: ClassVar[dict[str, str]] = {}
    """SAP's keys that we do not serve, each with what to do instead. Only empty ones pass."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unsupported(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for name, advice in cls.unsupported.items():
            if given.get(name):
                raise ValueError(f"`{name}` is not supported. {advice}")
        return {k: v for k, v in given.items() if k not in cls.unsupported and v is not None}


class FileOptions(Request, TableOptions):
    """SAP's delimiter, and the native upload options."""

    unsupported = {"anonymization": "Remove personal data before the upload"}

    delimiter: str | None = Field(
        None, validation_alias=AliasChoices("training_file_field_delimiter", "delimiter")
    )

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(**self.model_dump(include=set(TableOptions.model_fields)))


class EncodedFile(Request):
    file: str = Field(description="A CSV file, or any other table, in base64.")

    def upload(self, key: str, options: FileOptions, rules: ReadingRules) -> Upload:
        """Line breaks, the URL-safe alphabet, missing padding and a `data:` prefix are fine."""
        text = self.file.rpartition(";base64,")[2].translate(_URL_SAFE)
        try:
            data = base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
        except ValueError as error:
            raise InputError(f"`{key}.file` is not base64.") from error
        return Upload(InputFile.from_bytes(f"{key}.csv", data, rules), options.table_options)
