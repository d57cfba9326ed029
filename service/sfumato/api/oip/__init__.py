"""The Open Inference Protocol, version 2."""

from sfumato.api.oip.routes import render_failure, router

__all__ = ["render_failure", "router"]
