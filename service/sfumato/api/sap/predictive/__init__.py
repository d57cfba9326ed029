"""SAP Cloud Platform's predictive services."""

from fastapi import APIRouter

from sfumato.api.sap.predictive import analyses, datasets
from sfumato.api.sap.predictive.shapes import ROOT, render_failure

__all__ = ["ROOT", "render_failure", "router"]

router = APIRouter(prefix=f"/{ROOT}/api/analytics", tags=["SAP: predictive services"])
for module in (datasets, analyses):
    router.include_router(module.router)
