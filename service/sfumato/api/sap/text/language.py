"""SAP's language detection."""

from fastapi import Response
from pydantic import BaseModel, Field

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import is_first_generation
from sfumato.serving.texts import detect_languages

router = guarded_router("infer")


class LanguageMessage(BaseModel):
    message: str = Field(examples=["Ciao, come stai?"])


class DetectedLanguage(BaseModel):
    code: str = Field(serialization_alias="langCode", examples=["it"])
    name: str = Field(serialization_alias="langStr", examples=["Italian"])
    confidence: float = Field(examples=[0.9])


class DetectedLanguages(BaseModel):
    detections: list[DetectedLanguage]


@router.post(
    "/api/v2alpha1/text/lang-detect", summary="Detect a language", response_model=DetectedLanguages
)
@router.post("/ml/languagedetection/lang-detect", include_in_schema=False)
@router.post("/ml/languagedetection/language", include_in_schema=False)
async def sap_detect_language(call: Call, request: LanguageMessage) -> Response:
    """Also served at `/ml/languagedetection/lang-detect` and `/ml/languagedetection/language`."""
    (language,) = await detect_languages(call.services.scheduler, [request.message])
    found = DetectedLanguage(**language._asdict()).model_dump(by_alias=True)
    return JsonResponse(found if is_first_generation(call) else {"detections": [found]})


@router.get("/api/v2alpha1/text/lang-detect/version", summary="The language service's version")
@router.get("/ml/languagedetection/lang-detect/version", include_in_schema=False)
@router.get("/ml/languagedetection/version", include_in_schema=False)
async def sap_language_version() -> dict[str, str]:
    return {"version": "1.0.0"}
