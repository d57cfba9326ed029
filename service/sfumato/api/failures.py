"""Any exception as a status and a message, which each dialect then puts in its own shape."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sfumato import errors
from sfumato_models.errors import InputError, LimitError, ModelUnavailableError

logger = logging.getLogger(__name__)

_STATUSES: Mapping[type[BaseException], int] = {
    errors.UnauthenticatedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.SlowClientError: 408,
    errors.ConflictError: 409,
    LimitError: 413,
    InputError: 422,
    ClientDisconnect: 499,
    errors.OverloadedError: 503,
    errors.StorageError: 503,
    ModelUnavailableError: 503,
    errors.DiskFullError: 507,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    error: Exception
    path: str
    """As the client sent it."""
    request_id: str
    headers: Mapping[str, str] = field(default_factory=dict)


def describe(error: Exception, path: str, request_id: str) -> Failure:
    if isinstance(error, HTTPException):
        message = "The URL does not exist." if error.status_code == 404 else str(error.detail)
        return Failure(error.status_code, message, error, path, request_id, error.headers or {})
    if isinstance(error, RequestValidationError):
        error = InputError(_explain(error))
    elif isinstance(error, OSError) and errors.is_disk_full(error):
        error = errors.DiskFullError()
    status = next((_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES), 500)
    message = str(error)
    if status == 500:
        logger.error("Call %s failed", request_id, exc_info=error)
        message = f"The server failed unexpectedly. Its log has the details under {request_id}."
    return Failure(status, message, error, path, request_id, _HEADERS.get(status, {}))


def _explain(error: RequestValidationError) -> str:
    problems = error.errors()
    first = problems[0]
    if "Expected UploadFile" in first["msg"]:
        return f"`{first['loc'][1]}` holds text, not a file. With curl, put @ before the path."
    return errors.explain_invalid(problems)
