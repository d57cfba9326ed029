"""Serves the console's one page and its files. They hold no data, so they need no key."""

import html
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from starlette.staticfiles import StaticFiles

_FOLDER = Path(__file__).parent

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these the browser refuses every way of turning a string into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # checked on each load, so an upgrade never mixes two releases
}


def console_router(prefix: str) -> APIRouter:
    """`prefix` is the path under which a browser reaches this server."""
    router = APIRouter(include_in_schema=False)
    template = (_FOLDER / "index.html").read_text(encoding="utf-8")
    page = template.replace("{prefix}", html.escape(prefix))
    files = StaticFiles(directory=_FOLDER / "static")

    @router.get("/")
    async def home() -> Response:
        return HTMLResponse(page, headers=_HEADERS)

    @router.get("/console/{path:path}")
    async def static_file(request: Request) -> Response:
        response = await files.get_response(request.path_params["path"], request.scope)
        response.headers.update(_HEADERS)
        return response

    return router
