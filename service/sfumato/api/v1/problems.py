"""Errors as RFC 9457 problem documents."""

from http.client import responses

from fastapi import Response
from pydantic import BaseModel, Field

from sfumato.api.call import JsonResponse
from sfumato.api.failures import Failure


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    detail: str = Field(examples=["There is no model 'parts'."])
    request_id: str = Field(description="Finds the call in the server's log.")


def render_failure(failure: Failure) -> Response:
    problem = Problem(
        title=responses.get(failure.status, "Error"),
        status=failure.status,
        detail=failure.message,
        request_id=failure.request_id,
    )
    return JsonResponse(problem.model_dump(), failure.status, media_type="application/problem+json")
