"""SAP's model repository and model servers. A model server is a deployment, under the same id."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import File, Form, Path, Query, Response, UploadFile
from pydantic import Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import TENANT
from sfumato.api.sap.retraining.common import Body, Time
from sfumato.lifecycle.packages import import_package
from sfumato.storage.tables import Deployment, Version

router = guarded_router("admin", body="model", prefix="/api/v2", tags=["SAP: own models"])

Name = Annotated[str, Path(examples=["digits"])]
ServerId = Annotated[str, Path(examples=["ms-5f0c2d9e-8a7b-4c1d-9e3f-6a2b7c8d1e4f"])]

_UPLOAD = "sap_upload"
_SPECS = "sap_specs"


class RepositoryVersion(Body):
    namespace: str = TENANT
    model_name: str = Field(examples=["digits"])
    version: str = Field(examples=["1"])
    meta_data: str | None = None
    check_sum: str | None = None
    created_at: str = Field(examples=["2031-04-05T09:00:00.000+0000"])
    updated_at: str
    file_name: str | None = None


class RepositoryVersions(Body):
    count: int
    versions: list[RepositoryVersion]


class WantedModel(Body):
    model_name: str = Field(examples=["digits"])
    model_version: int = Field(examples=[1])


class ServedModel(Body):
    namespace: str = TENANT
    model_name: str = Field(examples=["digits"])
    model_version: str = Field(examples=["1"])


class Sizing(Body):
    """Kept and given back, but unused: every model runs in this server."""

    model_runtime_id: str | None = None
    resource_plan_id: str | None = None
    replicas: int = Field(1, ge=0, le=10_000)
    enable_http_endpoint: bool = True
    batch_config: dict[str, str | bool | int | float | None] | str | None = None


class WantedSpecs(Sizing):
    models: list[WantedModel] = Field(min_length=1, max_length=1)


class ServerRequest(Body):
    specs: WantedSpecs


class Specs(Sizing):
    models: list[ServedModel]
    created_at: Time
    updated_at: Time


class Status(Body):
    state: str = "SUCCEEDED"
    message: str = "Served over REST; there is no gRPC."


class Endpoint(Body):
    host: str
    port: int
    ca_crt: str = ""
    url: str = Field(description="The version's Open Inference Protocol call.")


class ModelServer(Body):
    id: str
    specs: Specs
    status: Status = Status()
    endpoints: list[Endpoint]


class ModelServers(Body):
    count: int
    model_servers: list[ModelServer]


@router.post("/models/{name}/versions", summary="Upload a model", status_code=201)
def upload_version(
    call: Call,
    name: Name,
    file: Annotated[list[UploadFile], File(description="One `.onnx` file, or one package.")],
    meta_data: Annotated[str | None, Form(alias="metaData", max_length=100_000)] = None,
    check_sum: Annotated[str | None, Form(alias="checkSum", max_length=1000)] = None,
) -> RepositoryVersion:
    services = call.services
    uploads = call.inputs(file, services.settings.package_rules)
    upload = {"metaData": meta_data, "checkSum": check_sum, "fileName": file[0].filename}
    return _repository_version(
        import_package(services.registry, services.settings, name, uploads, {_UPLOAD: upload})
    )


@router.get("/models/{name}/versions", summary="List a model's versions")
def list_versions(call: Call, name: Name) -> RepositoryVersions:
    page = call.services.registry.versions(name)
    return RepositoryVersions(count=page.total, versions=list(map(_repository_version, page.items)))


@router.post("/modelServers", summary="Deploy a version", status_code=202)
def create_server(call: Call, request: ServerRequest) -> ModelServer:
    (model,) = request.specs.models
    sizing = request.specs.model_dump(by_alias=True, exclude={"models"})
    deployment = call.services.pool.deploy(
        model.model_name, model.model_version, annotations={_SPECS: sizing}
    )
    return _server(call, deployment)


@router.get("/modelServers", summary="List model servers")
def list_servers(
    call: Call, model_name: Annotated[str | None, Query(alias="modelName")] = None
) -> ModelServers:
    """Newest first, since clients call the first of a model's servers."""
    routes = call.services.pool.routes
    deployments = [
        deployment
        for deployment in call.services.registry.deployments(name=model_name).items
        if deployment.model in routes and not routes[deployment.model].model.pretrained
    ]
    deployments.sort(key=lambda deployment: deployment.created_at, reverse=True)
    servers = [_server(call, deployment) for deployment in deployments]
    return ModelServers(count=len(servers), model_servers=servers)


@router.get("/modelServers/{server_id}", summary="Get a model server")
def get_server(call: Call, server_id: ServerId) -> ModelServer:
    return _server(call, call.services.registry.deployment(server_id))


@router.delete(
    "/modelServers/{server_id}", summary="Undeploy", status_code=202, response_class=Response
)
def delete_server(call: Call, server_id: ServerId) -> None:
    deployment = call.services.registry.deployment(server_id)
    call.services.registry.undeploy(deployment.model, deployment.version)


def _repository_version(version: Version) -> RepositoryVersion:
    created = version.created_at.isoformat(timespec="milliseconds").replace("+00:00", "+0000")
    return RepositoryVersion(
        model_name=version.model,
        version=str(version.version),
        created_at=created,
        updated_at=created,
        **version.annotations.get(_UPLOAD, {}),
    )


def _server(call: Call, deployment: Deployment) -> ModelServer:
    name, version = deployment.model, str(deployment.version)
    specs = Specs(
        models=[ServedModel(model_name=name, model_version=version)],
        created_at=deployment.created_at,
        updated_at=deployment.created_at,
        **deployment.annotations.get(_SPECS, {}),
    )
    address = urlsplit(call.public_url)
    endpoint = Endpoint(
        host=address.hostname or "",
        port=address.port or (443 if address.scheme == "https" else 80),
        url=f"{call.public_url}/v2/models/{name}/versions/{version}/infer",
    )
    return ModelServer(id=deployment.id, specs=specs, endpoints=[endpoint])
