"""SAP's text services, and similarity scoring."""

from fastapi import APIRouter

from sfumato.api.sap.text import documents, language, similarity

router = APIRouter(tags=["SAP: texts"])
for service in (documents, similarity, language):
    router.include_router(service.router)
