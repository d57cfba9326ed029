"""SAP's retraining service."""

from sfumato.api.guard import guarded_router

router = guarded_router("admin", tags=["SAP: retraining"])
