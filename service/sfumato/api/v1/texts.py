"""Text features, classes and languages."""

from collections import Counter
from typing import Annotated, Any, Self

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field, StringConstraints, model_validator

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Label, Strict, Unreadable, answer, by_file
from sfumato.serving.pool import Served
from sfumato.serving.texts import (
    DEFAULT_TEXT_MODEL,
    classify_texts,
    detect_languages,
    encode_documents,
    encode_texts,
    encoder_for_labels,
    with_labels,
)
from sfumato_models.errors import InputError
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.protocols import LabelsTexts

router = guarded_router("infer", prefix="/v1", tags=["Texts"])

_MAX_LABELS = 1000
_ENCODER_HELP = (
    "`name`, or `name:version`. For other languages than English, `minilm-multilingual`."
)

LabelName = Annotated[str, StringConstraints(pattern=r"\S", max_length=200)]
Description = Annotated[str, StringConstraints(max_length=500)]


class Texts(Strict):
    texts: list[str] = Field(min_length=1, examples=[["My card has not arrived yet."]])


class FeaturesRequest(Texts):
    model: str = Field(DEFAULT_TEXT_MODEL, description=_ENCODER_HELP)


class ClassifyRequest(Texts):
    model: str | None = Field(
        None,
        description="A trained model or `sentiment-en`. Beside `labels`, the encoder to use.",
        examples=[None],
    )
    labels: list[LabelName] | dict[LabelName, Description] | None = Field(
        None,
        min_length=2,
        max_length=_MAX_LABELS,
        description="To classify with no training: the labels, or each with what it means.",
        examples=[["delivery", "billing", "login"]],
    )
    top_k: int = Field(5, ge=1, le=_MAX_LABELS, description="Labels for each text.")

    @model_validator(mode="after")
    def _labels_are_distinct(self) -> Self:
        for label, count in Counter(list(self.labels or ())).most_common(1):
            if count > 1:
                raise ValueError(f"The label {label!r} is given more than once")
        return self


class LanguageRequest(Texts):
    languages: list[str] | None = Field(
        None,
        min_length=1,
        max_length=200,
        description="ISO 639-1 codes to choose among, which helps with short texts.",
        examples=[["en", "de", "fr"]],
    )


class TextVector(BaseModel):
    vector: list[float] = Field(description="Of unit length.", examples=[[0.02, -0.07, 0.01]])


class DocumentVector(TextVector):
    name: str = Field(examples=["manual.txt"])


class ClassifiedText(BaseModel):
    results: list[Label]


class TextLanguage(BaseModel):
    language: str = Field(description="An ISO 639-1 code; `und` for no letters.", examples=["en"])
    name: str = Field(examples=["English"])
    score: float = Field(examples=[0.98])


@router.post(
    "/texts/features", summary="Turn texts into vectors", response_model=Answer[TextVector]
)
async def text_features(call: Call, request: FeaturesRequest) -> Response:
    """Vectors can be compared only with those of the same model and version."""
    served = await call.model(request.model, TextEncoder)
    vectors = await encode_texts(call.services.scheduler, served.model, request.texts)
    return answer(served, [{"vector": vector} for vector in vectors])


@router.post(
    "/documents/features",
    summary="Turn text files into vectors",
    response_model=Answer[DocumentVector | Unreadable],
)
async def document_features(
    call: Call,
    files: Annotated[list[UploadFile], File(description="Text files, or archives of them.")],
    model: Annotated[str, Form(description=_ENCODER_HELP)] = DEFAULT_TEXT_MODEL,
) -> Response:
    served = await call.model(model, TextEncoder)
    async with call.unpacked(files, call.services.settings.document_rules) as documents:
        outcomes = await encode_documents(call.services.scheduler, served.model, documents)
    return answer(served, by_file(documents, outcomes, "vector"))


@router.post(
    "/texts/classify", summary="Classify texts", response_model=Answer[ClassifiedText | Unreadable]
)
async def classify_text(call: Call, request: ClassifyRequest) -> Response:
    served, classifier = await _classifier(call, request)
    found = await classify_texts(call.services.scheduler, classifier, request.texts, request.top_k)
    if all(isinstance(outcome, InputError) for outcome in found):
        raise InputError("Every text is empty." if len(found) > 1 else "The text is empty.")
    return answer(
        served,
        [
            {"name": f"text {number}", "error": str(outcome)}
            if isinstance(outcome, InputError)
            else {"results": outcome}
            for number, outcome in enumerate(found, 1)
        ],
    )


@router.post("/texts/language", summary="Detect languages", response_model=Answer[TextLanguage])
async def text_language(call: Call, request: LanguageRequest) -> Response:
    languages = await detect_languages(call.services.scheduler, request.texts, request.languages)
    predictions = [
        {"language": code, "name": name, "score": confidence}
        for code, name, confidence in languages
    ]
    return JsonResponse({"model": "langid", "version": 1, "predictions": predictions})


async def _classifier(call: Call, request: ClassifyRequest) -> tuple[Served[Any], LabelsTexts]:
    labels, reference = request.labels, request.model
    if labels is None:
        if reference is None:
            raise InputError("Name a trained `model`, or give `labels` to classify without one.")
        trained = await call.model(reference, LabelsTexts)
        return trained, trained.model
    descriptions = labels if isinstance(labels, dict) else dict.fromkeys(labels, "")
    if reference is None:
        reference = await encoder_for_labels(call.services.scheduler, descriptions)
    encoder = await call.model(reference, TextEncoder)
    return encoder, await with_labels(call.services.scheduler, encoder.model, descriptions)
