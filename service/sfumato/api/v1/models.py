"""Models, their versions and their deployments."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import Path
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Listing, ModelName, Paging, Strict, VersionNumber, View
from sfumato.services import Services
from sfumato.storage.tables import Deployment, Model, Source, Version
from sfumato_models.catalog import CATALOG

router = guarded_router("admin", prefix="/v1", tags=["Models"])

DeploymentId = Annotated[str, Path(examples=["ms-5f0c2d9e-8a7b-4c1d-9e3f-6a2b7c8d1e4f"])]


class Standing(View):
    """Where a version stands just now."""

    deployed: bool
    default: bool
    loaded: bool = Field(description="Whether this process holds it in memory.")
    provider: str | None = Field(description="What executes it, once loaded.")
    precision: str | None = Field(examples=["int8"])


class FileView(BaseModel):
    name: str
    sha256: str
    size: int


class VersionView(Standing):
    model: str
    version: int
    task: str
    source: Source
    format: int
    metrics: dict[str, Any]
    options: dict[str, Any]
    dataset: str | None
    dataset_sha256: str | None
    job_id: str | None
    files: list[FileView]
    created_at: datetime


class VersionDetail(VersionView):
    report: dict[str, Any]


class ModelView(View):
    name: str = Field(examples=["resnet-50"])
    task: str
    pretrained: bool
    description: str | None
    licence: str | None
    default_version: int | None
    candidate_version: int | None
    candidate_share: float | None = Field(description="Of the calls that name no version.")
    deployed_versions: list[int]
    provider: str | None = Field(description="What executes the default version, once loaded.")
    precision: str | None
    created_at: datetime


class DeploymentView(Standing):
    id: str
    model: str
    version: int
    created_at: datetime


class DeploymentRequest(Strict):
    version: int = Field(examples=[1])
    default: bool = Field(True, description="If false, only calls that name the version get it.")


@router.get("/models", summary="List models")
def list_models(call: Call, window: Paging, task: str | None = None) -> Listing[ModelView]:
    page = call.services.registry.models(window, task)
    return Listing(
        items=[_model_view(call.services, item) for item in page.items], total=page.total
    )


@router.get("/models/{name}", summary="Get a model")
def get_model(call: Call, name: ModelName) -> ModelView:
    return _model_view(call.services, call.services.registry.model(name))


@router.delete("/models/{name}", summary="Delete a model with all its versions", status_code=204)
def delete_model(call: Call, name: ModelName) -> None:
    """Refused while any of them is deployed."""
    call.services.registry.delete_model(name)


@router.get("/models/{name}/versions", summary="List a model's versions")
def list_versions(call: Call, name: ModelName, window: Paging) -> Listing[VersionView]:
    page = call.services.registry.versions(name, window)
    views = [version_view(call.services, version) for version in page.items]
    return Listing(items=views, total=page.total)


@router.get("/models/{name}/versions/{version}", summary="Get a version, with its report")
def get_version(call: Call, name: ModelName, version: VersionNumber) -> VersionDetail:
    registry = call.services.registry
    view = version_view(call.services, registry.version(name, version))
    return VersionDetail(**dict(view), report=registry.report(name, version))


@router.delete("/models/{name}/versions/{version}", summary="Delete a version", status_code=204)
def delete_version(call: Call, name: ModelName, version: VersionNumber) -> None:
    """Refused while it is deployed. Its number is never used again."""
    call.services.registry.delete_version(name, version)


@router.put("/models/{name}/deployment", summary="Deploy a version, or roll back to one")
def deploy(call: Call, name: ModelName, request: DeploymentRequest) -> DeploymentView:
    """Answers once this process serves it. Earlier versions stay deployed."""
    deployment = call.services.pool.deploy(name, request.version, as_default=request.default)
    return _deployment_view(call.services, deployment)


@router.get("/models/{name}/deployment", summary="Get the deployment of the default version")
def get_default_deployment(call: Call, name: ModelName) -> DeploymentView:
    version = call.services.pool.resolve(name)
    deployment = call.services.registry.deployment_of(version.model, version.version)
    return _deployment_view(call.services, deployment)


@router.delete("/models/{name}/deployment", summary="Undeploy all versions", status_code=204)
def undeploy_model(call: Call, name: ModelName) -> None:
    call.services.registry.undeploy(name)


@router.delete(
    "/models/{name}/versions/{version}/deployment", summary="Undeploy a version", status_code=204
)
def undeploy_version(call: Call, name: ModelName, version: VersionNumber) -> None:
    """Undeploying the default leaves the model without one."""
    call.services.registry.undeploy(name, version)


@router.get("/deployments", summary="List deployments")
def list_deployments(
    call: Call, window: Paging, model: str | None = None
) -> Listing[DeploymentView]:
    page = call.services.registry.deployments(window, model)
    views = [_deployment_view(call.services, deployment) for deployment in page.items]
    return Listing(items=views, total=page.total)


@router.get("/deployments/{deployment_id}", summary="Get a deployment")
def get_deployment(call: Call, deployment_id: DeploymentId) -> DeploymentView:
    return _deployment_view(call.services, call.services.registry.deployment(deployment_id))


@router.delete("/deployments/{deployment_id}", summary="Undeploy by id", status_code=204)
def delete_deployment(call: Call, deployment_id: DeploymentId) -> None:
    deployment = call.services.registry.deployment(deployment_id)
    call.services.registry.undeploy(deployment.model, deployment.version)


def version_view(services: Services, version: Version) -> VersionView:
    standing = _standing(services, version.model, version.version)
    return VersionView(**vars(version) | dict(standing))


def _deployment_view(services: Services, deployment: Deployment) -> DeploymentView:
    standing = _standing(services, deployment.model, deployment.version)
    return DeploymentView(**vars(deployment) | dict(standing))


def _model_view(services: Services, model: Model) -> ModelView:
    route = services.pool.routes.get(model.name)
    entry = CATALOG.get(model.name) if model.pretrained else None
    return ModelView(
        **vars(model) | dict(_standing(services, model.name, model.default_version or 0)),
        description=entry.description if entry else None,
        licence=entry.licence if entry else None,
        deployed_versions=sorted(route.versions) if route else [],
    )


def _standing(services: Services, name: str, number: int) -> Standing:
    route = services.pool.routes.get(name)
    record = route.versions.get(number) if route else None
    loaded = services.pool.loaded().get((name, number))
    return Standing(
        deployed=record is not None,
        default=bool(route and route.model.default_version == number),
        loaded=loaded is not None,
        provider=loaded.provider if loaded else None,
        precision=loaded.precision if loaded else record and record.options.get("precision"),
    )
