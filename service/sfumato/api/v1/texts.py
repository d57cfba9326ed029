"""Text features, classes and languages."""

from sfumato.api.guard import guarded_router

router = guarded_router("infer", prefix="/v1/texts", tags=["Texts"])
