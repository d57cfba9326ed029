"""Image classification and feature extraction."""

from typing import Annotated

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Label, Unreadable, answer, by_file
from sfumato.serving.images import DEFAULT_IMAGE_MODEL, classify_images, extract_features
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder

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
    served = await call.model(model, ImageClassifier)
    async with call.unpacked(files, call.services.settings.image_rules) as images:
        outcomes = await classify_images(call.services.scheduler, served.model, images, top_k)
    return answer(served, by_file(images, outcomes, "results"))


@router.post(
    "/features", summary="Extract feature vectors", response_model=Answer[ImageVector | Unreadable]
)
async def features(
    call: Call, files: Images, model: ModelReference = DEFAULT_IMAGE_MODEL
) -> Response:
    """Vectors can be compared only with those of the same model and version."""
    served = await call.model(model, ImageEncoder)
    async with call.unpacked(files, call.services.settings.image_rules) as images:
        outcomes = await extract_features(call.services.scheduler, served.model, images)
    return answer(served, by_file(images, outcomes, "vector"))
