"""What stands before every route: the key, its role, admission, and the body's limits."""

import inspect
from collections.abc import Awaitable, Callable, Coroutine
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, get_type_hints

from fastapi import APIRouter, Request, Response, params
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, MutableHeaders

from sfumato.api import basic_auth
from sfumato.api.call import Call
from sfumato.api.forms import BodyLimits
from sfumato.errors import ForbiddenError, MissingKeyError, UnauthenticatedError
from sfumato.settings import Settings
from sfumato.storage.tables import Key
from sfumato_models.errors import InputError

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

        async def handle_guarded(request: Request) -> Response:
            return await self.guarded(handle, Call(request.scope, request.receive))

        return handle_guarded

    async def guarded(self, handle: Callable[[Call], Awaitable[Response]], call: Call) -> Response:
        services = call.services
        if self.access != "public":
            call.key = await services.changes.find(partial(_authenticate, call, self.basic))
        if self.access == "admin" and call.key.role != "admin":
            raise ForbiddenError(f"This call needs an admin key, and {call.key.name!r} is not.")
        try:
            if self.access != "infer":
                await self._read_body(call)
                if self.access == "admin":
                    await services.changes.catch_up()
                return await handle(call)
            with services.scheduler.admit():
                await self._read_body(call)
                return await call.unless_the_client_leaves(handle(call))
        finally:
            call.close_spool()

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is an inference call for which `call_endpoint` does all that FastAPI would."""
        given = {"call", *self.param_convertors}
        if (body := self.body_field) and body.field_info.is_required():
            given.add(body.name)
        hints = get_type_hints(self.endpoint)
        return (
            (self.access, self.methods) == ("infer", {"POST"})
            and inspect.iscoroutinefunction(self.endpoint)
            and hints.pop("return") is Response
            and hints.keys() <= given
            and all(hints.get(name, str) is str for name in self.param_convertors)
            and not (body and isinstance(body.field_info, params.Form))
        )

    async def call_endpoint(self, call: Call) -> Response:
        arguments = {one.name: call.path_params[one.name] for one in self.dependant.path_params}
        if field := self.body_field:
            arguments[field.name], problems = field.validate(await call.json(), loc=("body",))
            if problems:
                raise RequestValidationError(problems)
        response: Response = await self.endpoint(call=call, **arguments)
        return response

    async def _read_body(self, call: Call) -> None:
        await call.read_body(self._limits(call.services.settings))
        if self.body_field is None:
            return
        is_native = call.scope["path"].startswith("/v1/")
        if is_native and call.scope["query_string"] and call.query_params:
            raise InputError(f"Send `{next(iter(call.query_params))}` in the body, not in the URL.")
        if isinstance(self.body_field.field_info, params.Form):
            form = await call.form()  # here, since FastAPI would hide the reason of a failure
            if is_native:
                _refuse_unknown_fields(form, self.body_field.field_info.annotation)
        elif await call.body():
            await call.json()  # likewise
            # `curl -d` calls JSON a form. With no cookies, there is no cross-site risk to avoid.
            if call.header("content-type") != "application/json":
                MutableHeaders(scope=call.scope)["content-type"] = "application/json"
                vars(call).pop("_headers", None)

    def _limits(self, settings: Settings) -> BodyLimits:
        usual_mb, vectors_mb = settings.max_request_mb, settings.max_vectors_mb
        if self.access == "public":
            return BodyLimits(1, 1, 0)
        return BodyLimits(
            *{
                "images": (usual_mb, usual_mb, settings.max_files),
                "documents": (usual_mb, usual_mb, settings.max_documents),
                "vectors": (vectors_mb, vectors_mb, settings.max_documents),
                "dataset": (settings.max_dataset_mb, usual_mb, settings.max_documents),
                "model": (settings.max_model_mb, usual_mb, settings.max_files),
            }[self.body]
        )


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
    scheme, _, token = call.header("authorization").partition(" ")
    # Some SAP clients send both headers, one of them as "null".
    offered = [call.header("apikey"), token if scheme.lower() == "bearer" else ""]
    for credential in filter(None, offered):
        if key := call.services.keys.find(credential.strip()):
            return key
    if basic and scheme.lower() == "basic":
        basic_auth.refuse_forgery(call)
        return basic_auth.key_of(call)
    if any(offered):
        raise UnauthenticatedError("The key or token is wrong, revoked or expired.")
    raise MissingKeyError("Send a key as `APIKey: <secret>` or `Authorization: Bearer <secret>`.")
