"""SAP's image classification and feature extraction."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import File, Response, UploadFile

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import envelope, is_first_generation
from sfumato.api.sap.requests import (
    NAMED_MODEL,
    Options,
    all_readable,
    named_model,
    parse_options,
    post_on,
)
from sfumato.serving.images import DEFAULT_IMAGE_MODEL, classify_images, extract_features
from sfumato.serving.outcomes import Outcome
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.inputs.file import InputFile

router = guarded_router("infer", body="images", tags=["SAP: images"])

Images = Annotated[list[UploadFile], File(description="Images, or an archive of them.")]

_TOP_K = 5


@post_on(
    router,
    "Classify images",
    "/api/v2/image/classification",
    f"/api/v2/image/classification{NAMED_MODEL}",
    "/api/v2/image/classification/inference_sync",
    "/ml/imageclassification/classification",
    f"/ml/imageclassification/classification{NAMED_MODEL}",
    f"/ml/imageclassification{NAMED_MODEL}",
    "/ml/imageclassifier/inference_sync",
)
async def classify(call: Call, files: Images, options: Options = "") -> Response:
    chosen = parse_options(options)
    served = await call.model(await _reference(call, chosen), ImageClassifier)
    async with call.unpacked(files, call.services.settings.image_rules) as images:
        outcomes = await classify_images(call.services.scheduler, served.model, images, _TOP_K)
    return envelope(call, _predictions(images, outcomes, "results"), files=files, options=chosen)


@post_on(
    router,
    "Extract feature vectors",
    "/api/v2/image/feature-extraction",
    f"/api/v2/image/feature-extraction{NAMED_MODEL}",
    "/ml/imagefeatureextraction/feature-extraction",
    f"/ml/imagefeatureextraction/feature-extraction{NAMED_MODEL}",
    f"/ml/imagefeatureextraction{NAMED_MODEL}",
    "/ml/featureextraction/inference_sync",
)
async def features(call: Call, files: Images, options: Options = "") -> Response:
    chosen = parse_options(options)
    served = await call.model(await _reference(call, chosen), ImageEncoder)
    async with call.unpacked(files, call.services.settings.image_rules) as images:
        outcomes = await extract_features(call.services.scheduler, served.model, images)
    key = "feature_vector" if is_first_generation(call) else "featureVectors"
    return envelope(call, _predictions(images, outcomes, key), files=files, options=chosen)


async def _reference(call: Call, options: dict[str, Any]) -> str:
    named = await named_model(call, options)
    return DEFAULT_IMAGE_MODEL if named is None else named


def _predictions(
    images: Sequence[InputFile], outcomes: Sequence[Outcome], key: str
) -> list[dict[str, Any]]:
    results = all_readable(outcomes)
    return [
        {"name": image.name, key: result} for image, result in zip(images, results, strict=True)
    ]
