"""Nearest vectors."""

from sfumato.api.guard import guarded_router

router = guarded_router("infer", prefix="/v1", tags=["Texts"])
