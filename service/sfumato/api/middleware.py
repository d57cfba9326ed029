"""The one layer around all routes: a tidy path, a request id, errors, a log line and metrics."""

import logging
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from urllib.parse import quote

from fastapi import Response
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sfumato.api.call import VISITS
from sfumato.api.failures import Failure, describe

logger = logging.getLogger("sfumato.access")

request_id: ContextVar[str] = ContextVar("request_id", default="-")

_CLIENT_ID = re.compile(r"[\w.:-]{1,100}", re.ASCII)
# SAP's later sandbox paths are its Cloud Foundry paths behind a prefix.
_SANDBOX_PREFIX = re.compile(r"^/ml(fs)?(?=/api/)")


class CallMiddleware:
    def __init__(
        self, app: ASGIApp, render: Callable[[Failure], Response], public_prefix: str
    ) -> None:
        self._app = app
        self._render = render
        self._public_prefix = public_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0
        path = self._tidy(scope["path"])
        scope["path"] = _SANDBOX_PREFIX.sub("", path)
        offered = dict(scope["headers"]).get(b"x-request-id", b"").decode("latin-1")
        call_id = offered if _CLIENT_ID.fullmatch(offered) else str(uuid.uuid4())
        request_id.set(call_id)

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", call_id.encode())]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:
                raise
            failure = describe(error, path, call_id)
            response = self._render(failure)
            for name, value in failure.headers.items():
                response.headers.setdefault(name, value)
            await response(scope, receive, send_with_id)
        finally:
            _record(scope, path, status, time.perf_counter() - started)
        return None

    def _tidy(self, path: str) -> str:
        """Clients add and double slashes, and a proxy may or may not strip its prefix."""
        path = "/" + "/".join(filter(None, path.split("/")))
        if self._public_prefix and f"{path}/".startswith(f"{self._public_prefix}/"):
            return path.removeprefix(self._public_prefix) or "/"
        return path


def open_to_pages(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    exposed = ["X-Request-ID", "Retry-After", "Location"]
    with_cors = CORSMiddleware(app, origins, ["*"], ["*"], expose_headers=exposed)

    def choose(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        # A POST is never cached, so one that no page sent needs no header at all.
        is_direct = scope.get("method") == "POST" and b"origin" not in dict(scope["headers"])
        return (app if is_direct else with_cors)(scope, receive, send)

    return choose


def _record(scope: Scope, path: str, status: int, duration_s: float) -> None:
    route = getattr(scope.get("route"), "path", "unknown")
    services = scope["app"].services
    services.metrics.count_call(scope["method"], route, status, duration_s)
    for visit in scope.get(VISITS, ()):
        services.metrics.count_model_call(visit.model, visit.version)
        services.traffic.count(visit, status, duration_s)
    level = logging.DEBUG if path in ("/healthz", "/readyz", "/metrics") else logging.INFO
    if logger.isEnabledFor(level):
        milliseconds = duration_s * 1000
        logger.log(level, "%s %s %d %.1f ms", scope["method"], quote(path), status, milliseconds)
