"""The models that retraining has made."""

from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.sap.retraining.common import Body, Task, Time, retraining_router
from sfumato.api.v1.common import ModelName, VersionNumber
from sfumato.errors import NotFoundError
from sfumato.lifecycle.registry import Registry

router = retraining_router()


class ModelVersion(Body):
    model_name: str
    version: str = Field(examples=["1"])
    created_at: Time
    updated_at: Time


class VersionList(Body):
    versions: list[ModelVersion]


class RetrainedModel(VersionList):
    name: str


class ModelList(Body):
    models: list[RetrainedModel]


@router.get("/models", summary="List retrained models")
def list_models(call: Call, task: Task) -> ModelList:
    registry = call.services.registry
    names = [model.name for model in registry.models(task=task).items]
    models = [RetrainedModel(name=name, versions=_versions(registry, name)) for name in names]
    return ModelList(models=models)


@router.get("/models/{name}/versions", summary="List a retrained model's versions")
def list_versions(call: Call, task: Task, name: ModelName) -> VersionList:
    check_model(call.services.registry, task, name)
    return VersionList(versions=_versions(call.services.registry, name))


@router.delete(
    "/models/{name}/versions/{version}", summary="Delete a retrained version", status_code=204
)
def delete_version(call: Call, task: Task, name: ModelName, version: VersionNumber) -> None:
    """Refused while it is deployed."""
    check_model(call.services.registry, task, name)
    call.services.registry.delete_version(name, version)


def check_model(registry: Registry, task: str, name: str) -> None:
    if (actual := registry.model(name).task) != task:
        raise NotFoundError(f"{name!r} is a model for {actual}, not for {task}.")


def _versions(registry: Registry, name: str) -> list[ModelVersion]:
    return [
        ModelVersion(
            model_name=name,
            version=str(version.version),
            created_at=version.created_at,
            updated_at=version.created_at,
        )
        for version in registry.versions(name).items
    ]
