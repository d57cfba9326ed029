"""Deployments of retrained models."""

from typing import Annotated, Literal

from fastapi import Path
from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.sap.retraining.common import Accepted, Body, Task, retraining_router
from sfumato.api.sap.retraining.models import check_model
from sfumato.errors import ConflictError
from sfumato.storage.tables import Deployment

router = retraining_router()

DeploymentId = Annotated[str, Path(examples=["ms-5f0c2d9e-8a7b-4c1d-9e3f-6a2b7c8d1e4f"])]


class RetrainedDeploymentRequest(Body):
    model_name: str = Field(examples=["tools"])
    model_version: int = Field(examples=["1"])


class DeploymentStatus(Body):
    """A deployment is on record only once its version has loaded."""

    state: Literal["SUCCEEDED"] = "SUCCEEDED"
    description: str = "The model is deployed."


class RetrainedDeployment(Body):
    id: str
    model_name: str
    model_version: str
    status: DeploymentStatus = DeploymentStatus()


class DeploymentList(Body):
    deployments: list[RetrainedDeployment]


@router.post("/deployments", summary="Deploy a retrained version", status_code=202)
def deploy(call: Call, task: Task, request: RetrainedDeploymentRequest) -> Accepted:
    """It becomes the model's default. Other versions stay deployed."""
    name, number = request.model_name, request.model_version
    registry = call.services.registry
    check_model(registry, task, name)
    for existing in registry.deployments(name=name).items:
        if existing.version == number:
            raise ConflictError(f"Version {number} of {name!r} is already deployed: {existing.id}.")
    return Accepted(id=call.services.pool.deploy(name, number).id)


@router.get("/deployments", summary="List deployments of retrained models")
def list_deployments(call: Call, task: Task) -> DeploymentList:
    registry = call.services.registry
    names = {model.name for model in registry.models(task=task).items}
    deployments = [_view(item) for item in registry.deployments().items if item.model in names]
    return DeploymentList(deployments=deployments)


@router.get("/deployments/{deployment_id}", summary="Get a retrained model's deployment")
def get_deployment(call: Call, task: Task, deployment_id: DeploymentId) -> RetrainedDeployment:
    return _view(_deployment(call, task, deployment_id))


@router.delete(
    "/deployments/{deployment_id}", summary="Undeploy a retrained version", status_code=204
)
def undeploy(call: Call, task: Task, deployment_id: DeploymentId) -> None:
    deployment = _deployment(call, task, deployment_id)
    call.services.registry.undeploy(deployment.model, deployment.version)


def _deployment(call: Call, task: str, deployment_id: str) -> Deployment:
    deployment = call.services.registry.deployment(deployment_id)
    check_model(call.services.registry, task, deployment.model)
    return deployment


def _view(deployment: Deployment) -> RetrainedDeployment:
    return RetrainedDeployment(
        id=deployment.id, model_name=deployment.model, model_version=str(deployment.version)
    )
