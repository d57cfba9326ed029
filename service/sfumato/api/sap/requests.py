"""What SAP's inference requests share: several paths, `options`, and ways to name a model."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import APIRouter, Form
from starlette.datastructures import UploadFile

from sfumato.api.call import Call
from sfumato.api.sap.envelopes import Envelope
from sfumato_models.errors import InputError

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

NAMED_MODEL = "/models/{name}/versions/{version}"

Options = Annotated[str, Form(description="A JSON object, as a string.", examples=["{}"])]


def post_on(router: APIRouter, summary: str, shown: str, *others: str) -> Callable[[F], F]:
    """Serve a function on each of a service's paths, and show the first in the documentation.

    `/mlfs` or `/ml` before an `/api/` path needs no entry.
    """

    def register(endpoint: F) -> F:
        also = f"Also served at {', '.join(f'`{path}`' for path in others)}." if others else None
        router.post(shown, summary=summary, description=also, response_model=Envelope)(endpoint)
        for path in others:
            router.post(path, include_in_schema=False, response_model=None)(endpoint)
        return endpoint

    return register


def parse_options(options: str) -> dict[str, Any]:
    try:
        parsed = orjson.loads(options.strip() or "{}")
    except orjson.JSONDecodeError as error:
        raise InputError(f"options is not JSON: {error}") from error
    if not isinstance(parsed, dict):
        raise InputError("options must be a JSON object.")
    return parsed


async def named_model(call: Call, options: dict[str, Any]) -> str | None:
    """The model that the path, `options`, the form or the query names, as `name[:version]`."""
    in_path = {
        "modelName": call.path_params.get("name"),
        "modelVersion": call.path_params.get("version"),
    }
    for source in (in_path, options, await call.form(), call.query_params):
        name, version = source.get("modelName"), source.get("modelVersion")
        if isinstance(name, UploadFile) or isinstance(version, UploadFile):
            raise InputError("Send modelName and modelVersion as text, not as files.")
        if name is not None:
            return str(name) if version in (None, "") else f"{name}:{version}"
        if version is not None:
            raise InputError("modelVersion needs a modelName.")
    return None


def all_readable(outcomes: Sequence[T | InputError]) -> list[T]:
    """SAP's clients index results by position and know no item errors, so one fails the call."""
    results = []
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            raise outcome
        results.append(outcome)
    return results
