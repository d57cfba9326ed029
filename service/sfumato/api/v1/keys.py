"""Create, list and revoke keys."""

from datetime import datetime
from typing import Annotated

from fastapi import Path
from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing, Paging, Strict, View
from sfumato.storage.tables import Role

router = guarded_router("admin", prefix="/v1/keys", tags=["Keys"])

Name = Annotated[str, Path(examples=["shop"])]


class KeyRequest(Strict):
    name: str = Field(examples=["shop"])
    role: Role = "infer"
    models: list[str] = Field(
        [],
        max_length=1000,
        examples=[["parts"]],
        description="The trained models that an `infer` key reaches, beside the pretrained ones.",
    )


class KeyView(View):
    name: str
    role: Role
    models: list[str]
    created_at: datetime


class NewKeyView(KeyView):
    secret: str = Field(description="Shown only this once.")


@router.post("", summary="Create a key", status_code=201)
def create_key(call: Call, request: KeyRequest) -> NewKeyView:
    key, secret = call.services.keys.create(request.name, request.role, request.models)
    return NewKeyView(**vars(key), secret=secret)


@router.get("", summary="List keys")
def list_keys(call: Call, window: Paging) -> Listing[KeyView]:
    return Listing[KeyView].model_validate(call.services.keys.page(window))


@router.get("/{name}", summary="Get a key")
def get_key(call: Call, name: Name) -> KeyView:
    return KeyView.model_validate(call.services.keys.get(name))


@router.delete("/{name}", summary="Revoke a key, and its tokens with it", status_code=204)
def revoke_key(call: Call, name: Name) -> None:
    call.services.keys.revoke(name)
