"""SAP's Service Ticket Intelligence."""

from sfumato.api.guard import guarded_router
from sfumato.api.v1.problems import render_failure

__all__ = ["render_failure", "router"]

router = guarded_router("admin", tags=["SAP: tickets"])
