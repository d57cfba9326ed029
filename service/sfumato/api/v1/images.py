"""Image classification and feature extraction."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Label, Unreadable, answer
from sfumato.serving.images import DEFAULT_IMAGE_MODEL, Outcome, classify_images, extract_features
from sfumato_models.errors import InputError
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.inputs.file import InputFile

router = guarded_router("infer", body="images", prefix="/v1/images", tags=["Images"])

Images = Annotated[list[UploadFile], File(description="Images, or zip or tar archives of them.")]
ModelReference = Annotated[str, Form(description="`name`, or `name:version`.")]


class ClassifiedImage(BaseModel):
    name: str = Field(examples=["flower.jpg"])
    results: list[Label]


class ImageVector(BaseModel):
    name: str = Field(examples=["flower.jpg"])
    vector: list[float] = Field(examples=[[0.0, 0.41, 1.72]])


@router.post(
    "/classify", summary="Classify images", response_model=Answer[ClassifiedImage | Unreadable]
)
async def classify(
    call: Call,
    files: Images,
    model: ModelReference = DEFAULT_IMAGE_MODEL,
    top_k: Annotated[int, Form(ge=1, le=1000, description="Labels for each image.")] = 5,
) -> Response:
    served = await call.model(_named_model(call, model), ImageClassifier)
    async with call.unpacked(files, call.services.settings.image_rules) as images:
        outcomes = await classify_images(call.services.scheduler, served.model, images, top_k)
    return answer(served, _predictions(images, outcomes, "results"))


@router.post(
    "/features", summary="Extract feature vectors", response_model=Answer[ImageVector | Unreadable]
)
async def features(
    call: Call, files: Images, model: ModelReference = DEFAULT_IMAGE_MODEL
) -> Response:
    """Vectors can be compared only with those of the same model and version."""
    served = await call.model(_named_model(call, model), ImageEncoder)
    async with call.unpacked(files, call.services.settings.image_rules) as images:
        outcomes = await extract_features(call.services.scheduler, served.model, images)
    return answer(served, _predictions(images, outcomes, "vector"))


def _named_model(call: Call, from_form: str) -> str:
    """Whoever writes `?model=` must not get the pretrained model's answer in silence."""
    if call.query_params.get("model", from_form) != from_form:
        raise InputError("Send `model` as a form field, not in the URL.")
    return from_form


def _predictions(
    images: Sequence[InputFile], outcomes: Sequence[Outcome], key: str
) -> list[dict[str, Any]]:
    errors = [outcome for outcome in outcomes if isinstance(outcome, InputError)]
    if len(errors) == len(outcomes):
        raise errors[0] if len(errors) == 1 else _none_readable(errors)
    return [
        {"name": image.name, "error": str(outcome)}
        if isinstance(outcome, InputError)
        else {"name": image.name, key: outcome}
        for image, outcome in zip(images, outcomes, strict=True)
    ]


def _none_readable(errors: Sequence[InputError]) -> InputError:
    reasons = " ".join(map(str, errors[:5]))
    return InputError(f"None of the {len(errors):,} files can be read. {reasons}")
