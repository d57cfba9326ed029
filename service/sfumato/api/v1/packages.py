"""Upload and download model versions."""

from sfumato.api.guard import guarded_router

router = guarded_router("admin", body="model", prefix="/v1", tags=["Models"])
