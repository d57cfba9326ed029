"""Topic detection."""

from sfumato.api.guard import guarded_router

router = guarded_router("infer", prefix="/v1/topics", tags=["Texts"])
