"""SAP's model repository and model servers. A model server is a deployment, under the same id."""

from datetime import UTC, datetime
from typing import Annotated, Any
from urllib.parse import urlsplit

from fastapi import File, Form, Path, Query, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import TENANT
from sfumato.lifecycle.packages import import_package
from sfumato.storage.tables import Deployment, Version

router = guarded_router("admin", body="model", prefix="/api/v2", tags=["SAP: own models"])

Name = Annotated[str, Path(examples=["digits"])]
ServerId = Annotated[str, Path(examples=["ms-5f0c2d9e-8a7b-4c1d-9e3f-6a2b7c8d1e4f"])]

_UPLOAD = "sap_upload"
_SPECS = "sap_specs"


class CamelCase(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)


class ServedModel(CamelCase):
    model_name: str = Field(examples=["digits"])
    model_version: int = Field(examples=["1"])


class Sizing(CamelCase):
    """Kept and given back, but unused: every model runs in this server."""

    model_runtime_id: str | None = None
    resource_plan_id: str | None = None
    replicas: int = Field(1, ge=0, le=10_000)
    enable_http_endpoint: bool = True
    batch_config: dict[str, str | bool | int | float | None] | str | None = None


class Specs(Sizing):
    models: list[ServedModel] = Field(min_length=1, max_length=1)


class ServerRequest(BaseModel):
    specs: Specs


@router.post("/models/{name}/versions", summary="Upload a model", status_code=201)
def upload_version(
    call: Call,
    name: Name,
    file: Annotated[list[UploadFile], File(description="One `.onnx` file, or one package.")],
    meta_data: Annotated[str | None, Form(alias="metaData", max_length=100_000)] = None,
    check_sum: Annotated[str | None, Form(alias="checkSum", max_length=1000)] = None,
) -> dict[str, Any]:
    services = call.services
    uploads = call.inputs(file, services.settings.package_rules)
    upload = {"metaData": meta_data, "checkSum": check_sum, "fileName": file[0].filename}
    return _repository_version(
        import_package(services.registry, services.settings, name, uploads, {_UPLOAD: upload})
    )


@router.get("/models/{name}/versions", summary="List a model's versions")
def list_versions(call: Call, name: Name) -> dict[str, Any]:
    page = call.services.registry.versions(name)
    return {"count": page.total, "versions": [_repository_version(item) for item in page.items]}


@router.post("/modelServers", summary="Deploy a version", status_code=202)
def create_server(call: Call, request: ServerRequest) -> dict[str, Any]:
    (model,) = request.specs.models
    sizing = request.specs.model_dump(by_alias=True, exclude={"models"})
    deployment = call.services.pool.deploy(
        model.model_name, model.model_version, annotations={_SPECS: sizing}
    )
    return _server(call, deployment)


@router.get("/modelServers", summary="List model servers")
def list_servers(
    call: Call, model_name: Annotated[str | None, Query(alias="modelName")] = None
) -> dict[str, Any]:
    """Newest first, since clients call the first of a model's servers."""
    routes = call.services.pool.routes
    deployments = [
        deployment
        for deployment in call.services.registry.deployments(name=model_name).items
        if deployment.model in routes and not routes[deployment.model].model.pretrained
    ]
    deployments.sort(key=lambda deployment: deployment.created_at, reverse=True)
    return {"count": len(deployments), "modelServers": [_server(call, d) for d in deployments]}


@router.get("/modelServers/{server_id}", summary="Get a model server")
def get_server(call: Call, server_id: ServerId) -> dict[str, Any]:
    return _server(call, call.services.registry.deployment(server_id))


@router.delete(
    "/modelServers/{server_id}", summary="Undeploy", status_code=202, response_class=Response
)
def delete_server(call: Call, server_id: ServerId) -> None:
    deployment = call.services.registry.deployment(server_id)
    call.services.registry.undeploy(deployment.model, deployment.version)


def _repository_version(version: Version) -> dict[str, Any]:
    created = f"{_utc(version.created_at)}+0000"
    return {
        "namespace": TENANT,
        "modelName": version.model,
        "version": str(version.version),
        "metaData": None,
        "checkSum": None,
        "createdAt": created,
        "updatedAt": created,
        "fileName": f"{version.model}-{version.version}.zip",
        **version.annotations.get(_UPLOAD, {}),
    }


def _server(call: Call, deployment: Deployment) -> dict[str, Any]:
    name, version = deployment.model, str(deployment.version)
    created = f"{_utc(deployment.created_at)}Z"
    address = urlsplit(call.public_url)
    endpoint = {
        "host": address.hostname,
        "port": address.port or (443 if address.scheme == "https" else 80),
        "caCrt": "",
        "url": f"{call.public_url}/v2/models/{name}/versions/{version}/infer",
    }
    return {
        "id": deployment.id,
        "specs": {
            "models": [{"namespace": TENANT, "modelName": name, "modelVersion": version}],
            **deployment.annotations.get(_SPECS, Sizing().model_dump(by_alias=True)),
            "createdAt": created,
            "updatedAt": created,
        },
        "status": {"state": "SUCCEEDED", "message": "Served over REST; there is no gRPC."},
        "endpoints": [endpoint],
    }


def _utc(time: datetime) -> str:
    return time.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="milliseconds")
