"""Health, metadata and inference, for any deployed model that has a tensor form."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Path, Response

from sfumato import __version__
from sfumato.api.call import Call, JsonResponse
from sfumato.api.failures import Failure
from sfumato.api.guard import guarded_router
from sfumato.api.oip.exchange import HEADER_LENGTH, Answerer, Message, decompressed
from sfumato.api.oip.messages import (
    InferenceResponse,
    ModelMetadata,
    ModelParameters,
    ServerMetadata,
    TensorMetadata,
    request_schema,
)
from sfumato.serving.images import DEFAULT_IMAGE_MODEL
from sfumato.serving.pool import Served
from sfumato.settings import MB
from sfumato_models.errors import InputError
from sfumato_models.runtime.tensors import TensorModel, TensorSpec, datatype_of

router = guarded_router("infer", prefix="/v2", tags=["Open Inference Protocol"])

Name = Annotated[str, Path(examples=["iris"])]

_MODEL = "/models/{name}"
_VERSION = "/models/{name}/versions/{version}"
_ALSO_BY_VERSION = "A version is named as `/v2/models/{name}/versions/{version}`."

# Larger requests fill a step on their own, and would hold up the small ones behind them.
_MAX_SHARING_BYTES = 1 * MB
_MAX_CALLS_A_BATCH = 32


@router.get("", summary="Server metadata")
async def server_metadata() -> ServerMetadata:
    extensions = ["binary_tensor_data", "classification"]
    return ServerMetadata(name="sfumato", version=__version__, extensions=extensions)


@router.get("/health/live", summary="Whether the server answers")
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", summary="Whether the server is ready")
async def server_ready(call: Call) -> dict[str, bool]:
    call.services.pool.check_ready(DEFAULT_IMAGE_MODEL)
    return {"ready": True}


@router.get(_VERSION, include_in_schema=False)
@router.get(_MODEL, summary="A model's inputs and outputs", description=_ALSO_BY_VERSION)
async def model_metadata(call: Call, name: Name) -> ModelMetadata:
    version = await call.version(_reference(call, name))
    served: Served[Any] = await call.services.pool.get(version, object)
    tensors = _tensor_form(served)
    route = call.services.pool.routes.get(served.name)
    return ModelMetadata(
        name=served.name,
        versions=[str(number) for number in sorted(route.versions)] if route else [],
        platform="numpy" if served.model.provider == "numpy" else "onnxruntime_onnx",
        inputs=_described(tensors.inputs),
        outputs=_described(tensors.outputs),
        parameters=ModelParameters(batchable=tensors.batchable, labels=list(_labels(served))),
    )


@router.get(f"{_VERSION}/ready", include_in_schema=False)
@router.get(f"{_MODEL}/ready", summary="Whether a model is ready", description=_ALSO_BY_VERSION)
async def model_ready(call: Call, name: Name) -> dict[str, str | bool]:
    served = await call.services.pool.get(await call.version(_reference(call, name)), object)
    _tensor_form(served)
    return {"name": served.name, "ready": True}


@router.post(f"{_VERSION}/infer", include_in_schema=False)
@router.post(
    f"{_MODEL}/infer",
    summary="Run a model on tensors",
    description=_ALSO_BY_VERSION,
    response_model=InferenceResponse,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": request_schema()}}
    },
)
async def infer(call: Call, name: Name) -> Response:
    served = await call.model(_reference(call, name), object, as_tensors=True)
    tensors = _tensor_form(served)
    answerer = Answerer(served.name, served.version, tensors, _labels(served))
    request = Message(await _plain_body(call), _header_length(call))
    scheduler = call.services.scheduler
    if len(request.body) > _MAX_SHARING_BYTES:
        (answer,) = await scheduler.run_long(answerer, [request])
    else:
        batch_size = _MAX_CALLS_A_BATCH if tensors.batchable else 1
        (answer,) = await scheduler.map_or_here(
            answerer, [request], batch_size, model=served.model, size=len(request.body)
        )
    if answer.header_length is None:
        return Response(answer.body, media_type="application/json")
    headers = {HEADER_LENGTH: str(answer.header_length)}
    return Response(answer.body, headers=headers, media_type="application/octet-stream")


def render_failure(failure: Failure) -> Response:
    status = 400 if failure.status == 422 else failure.status
    return JsonResponse({"error": failure.message}, status)


def _reference(call: Call, name: str) -> str:
    version = call.path_params.get("version")
    return name if version is None else f"{name}:{version}"


def _tensor_form(served: Served[Any]) -> TensorModel:
    tensors: TensorModel | None = served.model.tensors
    if tensors is None:
        raise InputError(
            f"{served.name!r} is a model for {served.record.task}, which takes no tensors. "
            "Use its call under /v1."
        )
    return tensors


def _labels(served: Served[Any]) -> Sequence[str]:
    return getattr(served.model, "labels", ())


def _described(specs: Sequence[TensorSpec]) -> list[TensorMetadata]:
    return [
        TensorMetadata(name=spec.name, datatype=datatype_of(spec.dtype), shape=list(spec.shape))
        for spec in specs
    ]


async def _plain_body(call: Call) -> bytes:
    body = await call.body()
    encoding = call.header("content-encoding", "identity").lower()
    if encoding == "identity":
        return body
    max_bytes = call.services.settings.max_request_mb * MB
    return await call.services.scheduler.run(decompressed, body, encoding, max_bytes)


def _header_length(call: Call) -> int | None:
    text = call.header(HEADER_LENGTH.lower())
    if text and not (text.isdecimal() and len(text) < 12):
        raise InputError(f"{HEADER_LENGTH} must be a number of bytes.")
    return int(text) if text else None
