"""What any key may learn: who it is, which models it reaches, and what they take."""

from typing import Annotated

from fastapi import Path
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing
from sfumato.serving.pool import reaches
from sfumato.storage.tables import Role
from sfumato_models.input_fields import InputField, NamesInputs

router = guarded_router("infer", prefix="/v1")

Reference = Annotated[str, Path(examples=["helpdesk"], description="`name`, or `name:version`.")]


class ReachedModel(BaseModel):
    name: str = Field(examples=["resnet-50"])
    task: str = Field(examples=["image-backbone"])
    pretrained: bool
    default_version: int | None
    deployed_versions: list[int]


class Caller(BaseModel):
    name: str = Field(examples=["shop"])
    role: Role
    models: list[ReachedModel] = Field(description="The deployed models that the key reaches.")


@router.get("/whoami", summary="Describe the calling key", tags=["Keys"])
async def whoami(call: Call) -> Caller:
    models = [
        ReachedModel(**vars(route.model), deployed_versions=sorted(route.versions))
        for name, route in sorted(call.services.pool.routes.items())
        if reaches(call.key, name, route)
    ]
    return Caller(name=call.key.name, role=call.key.role, models=models)


@router.get("/models/{name}/inputs", summary="List a deployed model's inputs", tags=["Models"])
async def list_inputs(call: Call, name: Reference) -> Listing[InputField]:
    """The columns of a ticket, a row or an order. Only admin keys get choices and examples."""
    model = (await call.services.pool.get(await call.version(name), object)).model
    fields = model.input_fields() if isinstance(model, NamesInputs) else []
    if call.key.role != "admin":  # those are training data, and an infer key may be public
        fields = [InputField(name=field.name, type=field.type) for field in fields]
    return Listing(items=fields, total=len(fields))
