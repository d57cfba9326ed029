"""SAP's document features, text classification and product text classification."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import File, Form, Response, UploadFile

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import envelope
from sfumato.api.sap.requests import (
    NAMED_MODEL,
    Options,
    all_readable,
    named_model,
    parse_options,
    post_on,
)
from sfumato.serving.texts import (
    DEFAULT_TEXT_MODEL,
    classify_texts,
    encode_texts,
    read_documents,
    with_labels,
)
from sfumato_models.errors import InputError
from sfumato_models.labels import ScoredLabel
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.products import PRODUCT_CATEGORIES
from sfumato_models.text.protocols import LabelsTexts

router = guarded_router("infer")

Files = Annotated[
    list[UploadFile], File(default_factory=list, description="Text files, or an archive of them.")
]
Texts = Annotated[list[str], Form(default_factory=list, description="In place of `files`.")]

_PRODUCT_RESULTS = 5


@post_on(router, "Extract document vectors", "/ml/docfeatureextraction/inference_sync")
async def sap_document_features(
    call: Call, files: Files, texts: Texts, options: Options = ""
) -> Response:
    chosen = parse_options(options)
    named = await named_model(call, chosen)
    served = await call.model(DEFAULT_TEXT_MODEL if named is None else named, TextEncoder)
    names, contents = await _documents(call, files, texts)
    vectors = await encode_texts(call.services.scheduler, served.model, contents)
    found = [{"id": name, "embedding": one} for name, one in zip(names, vectors, strict=True)]
    return envelope(call, found, v1_keys=["doc_vectors"], files=files, texts=texts, options=chosen)


@post_on(
    router,
    "Classify texts",
    "/api/v2/text/classification",
    f"/api/v2/text/classification{NAMED_MODEL}",
)
async def sap_classify_texts(
    call: Call, files: Files, texts: Texts, options: Options = ""
) -> Response:
    """Lists every class of a retrained model, or else SAP's 50 product categories."""
    model = await _classifier(call, parse_options(options))
    _, contents = await _documents(call, files, texts)
    found = await classify_texts(call.services.scheduler, model, contents, len(model.labels))
    return envelope(call, [{"results": results} for results in all_readable(found)])


@post_on(router, "Classify product texts", "/ml/producttextclassifier/inference_sync")
async def sap_classify_products(
    call: Call, files: Files, texts: Texts, options: Options = ""
) -> Response:
    chosen = parse_options(options)
    model = await _classifier(call, chosen)
    names, contents = await _documents(call, files, texts)
    found = await classify_texts(
        call.services.scheduler, model, contents, _PRODUCT_RESULTS, _as_category
    )
    key, sources = ("file", names) if files else ("description", texts)
    predictions = [
        {key: source, "results": results}
        for source, results in zip(sources, all_readable(found), strict=True)
    ]
    return envelope(call, predictions, files=files, texts=texts, options=chosen)


def _as_category(result: ScoredLabel) -> dict[str, Any]:
    return {"category": result["label"], "confidence": round(result["score"], 6)}


async def _classifier(call: Call, options: dict[str, Any]) -> LabelsTexts:
    named = await named_model(call, options)
    if named is not None:
        return (await call.model(named, LabelsTexts)).model
    encoder = await call.model(DEFAULT_TEXT_MODEL, TextEncoder)
    return await with_labels(call.services.scheduler, encoder.model, PRODUCT_CATEGORIES)


async def _documents(
    call: Call, files: Sequence[UploadFile], texts: Sequence[str]
) -> tuple[list[str], Sequence[str]]:
    """The documents' names and texts."""
    if bool(files) == bool(texts):
        raise InputError("Send either `files` or `texts`, as form fields.")
    if texts:
        return [str(position) for position in range(len(texts))], texts
    async with call.unpacked(files, call.services.settings.document_rules) as documents:
        contents = await read_documents(call.services.scheduler, documents)
    return [document.name for document in documents], all_readable(contents)
