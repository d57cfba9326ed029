"""Supplier ranking and health."""

from sfumato.api.guard import guarded_router

router = guarded_router("infer", prefix="/v1/suppliers", tags=["Suppliers"])
