"""The application: every dialect's routes over one set of services."""

from functools import cached_property

from fastapi import FastAPI, Response
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from sfumato import __version__
from sfumato.api import docs, health, oauth, oip
from sfumato.api.failures import Failure
from sfumato.api.middleware import CallMiddleware, open_to_pages
from sfumato.api.sap import envelopes, predictive, repository, retraining, sti
from sfumato.api.sap import images as sap_images
from sfumato.api.sap import series as sap_series
from sfumato.api.sap import text as sap_text
from sfumato.api.sap import topics as sap_topics
from sfumato.api.shortcut import Shortcut
from sfumato.api.v1 import (
    datasets,
    discovery,
    feedback,
    images,
    jobs,
    keys,
    models,
    monitoring,
    packages,
    previews,
    problems,
    series,
    similarity,
    suppliers,
    tables,
    texts,
    tickets,
    topics,
)
from sfumato.console.routes import console_router
from sfumato.services import Services
from sfumato.settings import Settings

_NATIVE = (images, texts, topics, similarity, tickets, suppliers, tables, series)
_LIFECYCLE = (datasets, previews, jobs, models, packages, keys, discovery, oauth)
_AFTER_DEPLOYMENT = (monitoring, feedback)
_OTHER_DIALECTS = (
    oip,
    sap_images,
    sap_text,
    sap_topics,
    sap_series,
    retraining,
    repository,
    sti,
    predictive,
)

_ERROR_SHAPES = {
    "oauth": oauth.render_failure,
    "v2": oip.render_failure,
    "sti": sti.render_failure,
    predictive.ROOT: predictive.render_failure,
    "api": envelopes.render_failure,
    "ml": envelopes.render_failure,
    "mlfs": envelopes.render_failure,
}

_DESCRIPTION = """\
Classify images, texts and service tickets, detect topics, rank suppliers, forecast series, and
predict, group and check the rows of tables. Upload data or your own model, train, deploy, infer
and monitor.

Press **Authorize** and paste a key's secret. The first key is in the file that the server names
when it starts. Sfumato is not affiliated with SAP.
"""


class Application(FastAPI):
    services: Services
    """Set it before the application serves."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self
        await self._layers(scope, receive, send)

    @cached_property
    def _layers(self) -> ASGIApp:
        """Far fewer than FastAPI's own, since `CallMiddleware` answers every error."""
        settings = self.services.settings
        routed = Shortcut(AsyncExitStackMiddleware(self.router), self.routes)
        logged = CallMiddleware(routed, _render_failure, _prefix_to_strip(settings))
        return open_to_pages(logged, settings.cors_origins)


def create_app(settings: Settings) -> Application:
    app = Application(
        title="Sfumato",
        version=__version__,
        description=_DESCRIPTION,
        openapi_url=None,
        redirect_slashes=False,
    )
    for module in (*_NATIVE, *_LIFECYCLE, *_AFTER_DEPLOYMENT, *_OTHER_DIALECTS, docs):
        app.include_router(module.router)
    app.include_router(health.probes)
    app.include_router(health.metrics)
    app.include_router(console_router(settings.public_prefix))
    return app


def _prefix_to_strip(settings: Settings) -> str:
    """A proxy's prefix can be left to us only if none of our own paths begins with it."""
    prefix = settings.public_prefix
    return "" if prefix.removeprefix("/") in ("v1", "docs", "console", *_ERROR_SHAPES) else prefix


def _render_failure(failure: Failure) -> Response:
    return _ERROR_SHAPES.get(failure.path.split("/")[1], problems.render_failure)(failure)
