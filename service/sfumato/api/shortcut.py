"""Takes JSON inference calls straight to their route, past layers that cost more than a model."""

from collections.abc import Sequence

from fastapi.routing import iter_route_contexts
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from sfumato.api.call import Call
from sfumato.api.guard import GuardedRoute


class Shortcut:
    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._routes = [
            (context.path_regex, route)
            for context in iter_route_contexts(routes)
            if isinstance(route := context.original_route, GuardedRoute) and route.is_plain
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            for pattern, route in self._routes:
                if match := pattern.match(scope["path"]):
                    scope["route"], scope["path_params"] = route, match.groupdict()
                    response = await route.guarded(route.call_endpoint, Call(scope, receive))
                    return await response(scope, receive, send)
        return await self._app(scope, receive, send)
