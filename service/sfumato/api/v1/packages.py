"""Upload and download model versions."""

from typing import Annotated

from fastapi import File, UploadFile
from fastapi.responses import StreamingResponse

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import ModelName, VersionNumber
from sfumato.api.v1.models import VersionView, version_view
from sfumato.lifecycle.packages import export_package, import_package

router = guarded_router("admin", body="model", prefix="/v1", tags=["Models"])


class ZipResponse(StreamingResponse):
    media_type = "application/zip"


@router.post("/models/{name}/versions", summary="Upload a model", status_code=201)
def upload_version(
    call: Call,
    name: ModelName,
    file: Annotated[list[UploadFile], File(description="One `.onnx` file, or one package.")],
) -> VersionView:
    """It is checked, and becomes the model's next version. Deploy it to have it answer calls."""
    services = call.services
    uploads = call.inputs(file, services.settings.package_rules)
    return version_view(
        services, import_package(services.registry, services.settings, name, uploads)
    )


@router.get(
    "/models/{name}/versions/{version}/package",
    summary="Download a version as a package",
    response_class=ZipResponse,
)
def download_version(call: Call, name: ModelName, version: VersionNumber) -> ZipResponse:
    """A zip with all that it needs, which answers the same on any server that it is uploaded to."""
    chunks = export_package(call.services.registry, name, version)
    disposition = f'attachment; filename="{name}-{version}.zip"'
    return ZipResponse(chunks, headers={"Content-Disposition": disposition})
