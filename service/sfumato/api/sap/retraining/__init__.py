"""SAP's retraining service, for images and for texts, over the one lifecycle."""

from fastapi import APIRouter

from sfumato.api.sap.retraining import deployments, jobs, models, storage
from sfumato.api.sap.retraining.common import TASKS

router = APIRouter()
for prefix in TASKS:
    for part in (storage, jobs, models, deployments):
        router.include_router(part.router, prefix=prefix)
