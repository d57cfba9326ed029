"""The two generations of SAP's answers and errors."""

import re
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from email.utils import format_datetime
from typing import Any

from fastapi import Response, UploadFile
from pydantic import BaseModel, Field

from sfumato.api.call import Call, JsonResponse
from sfumato.api.failures import Failure
from sfumato.errors import MissingKeyError
from sfumato_models.errors import UnsupportedFileError

TENANT = "sfumato"

_FIRST_GENERATION = re.compile(r"/inference_sync$|^/ml/languagedetection/(language|version)$")


class Envelope(BaseModel):
    """For the documentation of the later generations."""

    id: str
    predictions: list[Any]
    processedTime: datetime  # noqa: N815
    status: str = Field(examples=["DONE"])


def is_first_generation(call: Call) -> bool:
    return bool(_FIRST_GENERATION.search(call.scope["path"]))


def envelope(
    call: Call,
    predictions: Sequence[Any],
    *,
    v1_keys: Sequence[str] = ("predictions",),
    files: Sequence[UploadFile] = (),
    texts: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
) -> Response:
    """The answer in the style of the path that was called. The first style echoes the request."""
    call_id, time = str(uuid.uuid4()), datetime.now(UTC)
    if not is_first_generation(call):
        processed = time.isoformat(timespec="microseconds")
        return JsonResponse(
            {
                "id": call_id,
                "predictions": predictions,
                "processedTime": processed,
                "status": "DONE",
            }
        )
    request = {
        "files": [file.filename for file in files] or None,
        "options": options or {},
        "tenantName": TENANT,
        "texts": texts,
    }
    return JsonResponse(
        {
            "_id": call_id,
            **dict.fromkeys(v1_keys, predictions),
            "processed_time": format_datetime(time, usegmt=True),
            "request": request,
            "status": "DONE",
            "tenantName": TENANT,
        }
    )


def render_failure(failure: Failure) -> Response:
    """SAP's clients compare some texts exactly, so our own words go in `details`."""
    if failure.status == 401 and not failure.path.startswith("/api/"):
        return JsonResponse({"fault": _gateway_fault(failure)}, 401)
    status = 400 if failure.status == 422 else failure.status
    heading, text = "Invalid request" if status == 400 else "", failure.message
    if isinstance(failure.error, UnsupportedFileError):
        heading, text = "Error when uploading files:", "Invalid file type"
    details = [{"code": str(status), "message": failure.message}]
    more = {} if text == failure.message else {"details": details}
    if _FIRST_GENERATION.search(failure.path):
        body = {"error": heading or text, "error_description": text, "status_code": status}
        return JsonResponse(body | more, status)
    message = f"{heading}: {text}" if heading else text
    error = {"code": str(status), "message": message, "requestId": failure.request_id}
    return JsonResponse({"error": error | more}, status)


def _gateway_fault(failure: Failure) -> dict[str, Any]:
    if isinstance(failure.error, MissingKeyError):
        text, code = failure.message, "steps.oauth.v2.FailedToResolveAPIKey"
    else:
        text, code = "Invalid ApiKey", "oauth.v2.InvalidApiKey"
    return {"faultstring": text, "detail": {"errorcode": code}}
