"""The Open Inference Protocol, version 2."""

from sfumato.api.guard import guarded_router
from sfumato.api.v1.problems import render_failure

__all__ = ["render_failure", "router"]

router = guarded_router("infer", tags=["Open Inference Protocol"])
