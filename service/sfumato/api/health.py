"""Probes and metrics."""

from typing import Any

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.errors import OverloadedError
from sfumato.serving.images import DEFAULT_IMAGE_MODEL

probes = guarded_router("public", tags=["Operations"])
metrics = guarded_router("admin", tags=["Operations"])


@probes.get("/healthz", summary="Whether the process answers")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@probes.get("/readyz", summary="Whether images can be classified")
async def readiness(call: Call) -> dict[str, Any]:
    """503 with the reason until `resnet-50` has loaded, and again once the server is stopping."""
    if call.app.state.is_stopping():
        raise OverloadedError("The server is stopping.")
    call.services.pool.check_ready(DEFAULT_IMAGE_MODEL)
    return {"status": "ready", "device": call.services.device}


@metrics.get("/metrics", summary="Prometheus metrics", response_class=Response)
async def read_metrics(call: Call) -> Response:
    return Response(call.services.metrics.render(), media_type=CONTENT_TYPE_LATEST)
