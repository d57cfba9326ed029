"""Exchanges a key's name and secret for a token, in each form that SAP's clients use."""

from typing import Annotated

from fastapi import Form, Response
from pydantic import BaseModel

from sfumato.api import basic_auth
from sfumato.api.call import Call, JsonResponse
from sfumato.api.failures import Failure
from sfumato.api.guard import guarded_router
from sfumato.auth import TOKEN_LIFETIME_S
from sfumato_models.errors import InputError

router = guarded_router("public", tags=["Keys"])


class Token(BaseModel):
    access_token: str
    token_type: str = "bearer"
    expires_in: int = TOKEN_LIFETIME_S - 1
    scope: str
    jti: str


class _GrantError(InputError):
    pass


@router.post("/oauth/token", summary="Get a token", response_model=Token)
async def token_by_post(
    call: Call,
    grant_type: Annotated[str, Form()] = "client_credentials",
    client_id: Annotated[str, Form(examples=["admin"], description="A key's name.")] = "",
    client_secret: Annotated[str, Form(description="Its secret; or use Basic auth.")] = "",
) -> Response:
    return await _issue(call, grant_type, client_id, client_secret)


@router.get("/oauth/token", summary="Get a token, with Basic auth", response_model=Token)
async def token_by_get(call: Call, grant_type: str = "client_credentials") -> Response:
    return await _issue(call, grant_type, "", "")


def render_failure(failure: Failure) -> Response:
    error = "unauthorized" if failure.status == 401 else "invalid_request"
    if isinstance(failure.error, _GrantError):
        error = "unsupported_grant_type"
    status = 400 if failure.status == 422 else failure.status
    return JsonResponse({"error": error, "error_description": failure.message}, status)


async def _issue(call: Call, grant_type: str, client_id: str, secret: str) -> Response:
    if grant_type != "client_credentials":
        raise _GrantError("The only grant_type is client_credentials.")
    await call.services.changes.catch_up()
    key = basic_auth.key_of(call, (client_id, secret))
    token, token_id = call.services.keys.issue_token(key)
    answer = Token(access_token=token, scope=key.role, jti=token_id)
    return JsonResponse(answer.model_dump(), headers={"Cache-Control": "no-store"})
