"""SAP's topic detection."""

from sfumato.api.guard import guarded_router

router = guarded_router("infer", tags=["SAP: texts"])
