"""SAP's model repository and model servers."""

from sfumato.api.guard import guarded_router

router = guarded_router("admin", body="model", tags=["SAP: own models"])
