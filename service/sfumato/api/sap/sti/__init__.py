"""SAP's Service Ticket Intelligence."""

from typing import Any

from fastapi import APIRouter

from sfumato.api.sap.sti import clusters, messages, training
from sfumato.api.sap.sti.shapes import render_failure

__all__ = ["render_failure", "router", "sti_service_key"]

router = APIRouter(prefix="/sti", tags=["SAP: tickets"])
for module in (training, messages, clusters):
    router.include_router(module.router)


def sti_service_key(base_url: str, name: str, secret: str) -> dict[str, Any]:
    return {
        "sti_service_url": base_url,
        "uaa": {"url": base_url, "clientid": name, "clientsecret": secret},
    }
