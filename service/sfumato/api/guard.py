"""What stands before every route: the key, its role, admission, and the body's limits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing
from functools import partial
from typing import Any, ClassVar, Literal

from fastapi import APIRouter, Request, Response, params
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, MutableHeaders
from starlette.requests import ClientDisconnect

from sfumato.api import basic_auth
from sfumato.api.call import Call
from sfumato.api.forms import BodyLimits
from sfumato.errors import ForbiddenError, MissingKeyError, UnauthenticatedError
from sfumato.settings import Settings
from sfumato.storage.tables import Key
from sfumato_models.errors import InputError
from sfumato_models.inputs.spool import Spool

Access = Literal["public", "infer", "admin"]
Body = Literal["images", "documents", "vectors", "dataset", "model"]
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class GuardedRoute(APIRoute):
    """FastAPI reads a body before it runs a dependency, so a dependency would check too late."""

    access: ClassVar[Access]
    body: ClassVar[Body]
    basic: ClassVar[bool]

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            call = Call(request.scope, request.receive)
            changes = call.services.changes
            if self.access != "public":
                call.key = await changes.find(partial(_authenticate, call, self.basic))
            if self.access == "admin" and call.key.role != "admin":
                raise ForbiddenError(f"This call needs an admin key, and {call.key.name!r} is not.")
            with closing(Spool()) as spool:
                if self.access != "infer":
                    await self._read_body(call, spool)
                    if self.access == "admin":
                        await changes.catch_up()
                    return await handle(call)
                with call.services.scheduler.admit():
                    await self._read_body(call, spool)
                    return await _unless_the_client_leaves(call, handle(call))

        return guarded

    async def _read_body(self, call: Call, spool: Spool) -> None:
        await call.read_body(spool, self._limits(call.services.settings))
        if self.body_field is None:
            return
        is_native = call.scope["path"].startswith("/v1/")
        if is_native and call.query_params:
            raise InputError(f"Send `{next(iter(call.query_params))}` in the body, not in the URL.")
        if isinstance(self.body_field.field_info, params.Form):
            form = await call.form()  # here, since FastAPI would hide the reason of a failure
            if is_native:
                _refuse_unknown_fields(form, self.body_field.field_info.annotation)
        else:
            # `curl -d` calls JSON a form. With no cookies, there is no cross-site risk to avoid.
            MutableHeaders(scope=call.scope)["content-type"] = "application/json"
            del call._headers

    def _limits(self, settings: Settings) -> BodyLimits:
        usual_mb, vectors_mb = settings.max_request_mb, settings.max_vectors_mb
        if self.access == "public":
            return BodyLimits(1, 1, 0)
        return {
            "images": BodyLimits(usual_mb, usual_mb, settings.max_files),
            "documents": BodyLimits(usual_mb, usual_mb, settings.max_documents),
            "vectors": BodyLimits(vectors_mb, vectors_mb, settings.max_documents),
            "dataset": BodyLimits(settings.max_dataset_mb, usual_mb, settings.max_documents),
            "model": BodyLimits(settings.max_model_mb, usual_mb, settings.max_files),
        }[self.body]


def guarded_router(
    access: Access, *, body: Body = "documents", basic: bool = False, **options: Any
) -> APIRouter:
    """A router whose routes need `access`, with the size limits that suit `body`.

    `basic` also admits Basic auth. Browsers send that by themselves, so keep it to where SAP did.
    """
    rules = {"access": access, "body": body, "basic": basic}
    return APIRouter(route_class=type("GuardedRoute", (GuardedRoute,), rules), **options)


def _refuse_unknown_fields(form: FormData, schema: Any) -> None:
    """Ignored, a misspelt `model` would get another model's answer. SAP's dialect ignores them."""
    known = f"The call takes a multipart form with {', '.join(schema.model_fields)}."
    if not form:
        raise InputError(known)
    for name in form.keys() - schema.model_fields.keys():
        raise InputError(f"There is no field {name[:50]!r}. {known}")


def _authenticate(call: Call, basic: bool) -> Key:
    scheme, _, token = call.headers.get("authorization", "").partition(" ")
    # Some SAP clients send both headers, one of them as "null".
    offered = [call.headers.get("apikey", ""), token if scheme.lower() == "bearer" else ""]
    for credential in filter(None, offered):
        if key := call.services.keys.find(credential.strip()):
            return key
    if basic and scheme.lower() == "basic":
        basic_auth.refuse_forgery(call)
        return basic_auth.key_of(call)
    if any(offered):
        raise UnauthenticatedError("The key or token is wrong, revoked or expired.")
    raise MissingKeyError("Send a key as `APIKey: <secret>` or `Authorization: Bearer <secret>`.")


async def _unless_the_client_leaves(call: Call, answer: Awaitable[Response]) -> Response:
    answering = asyncio.ensure_future(answer)
    # With the body read, the only message left to receive is a disconnect.
    leaving = asyncio.ensure_future(call.receive())
    leaving.add_done_callback(lambda _: answering.cancel())
    try:
        return await answering
    except asyncio.CancelledError:
        if leaving.done():
            raise ClientDisconnect from None
        raise
    finally:
        leaving.cancel()
