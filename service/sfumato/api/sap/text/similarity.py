"""SAP's similarity scoring."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field, TypeAdapter

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import envelope
from sfumato.api.sap.requests import Options, parse_options, post_on
from sfumato.errors import refusing_invalid
from sfumato.serving.similarity import DEFAULT_MATCHES, NamedVector, VectorDocument, score
from sfumato_models.errors import InputError
from sfumato_models.inputs.archives import is_archive, unpack
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.vectors import VectorReader
from sfumato_models.similarity import Item

router = guarded_router("infer", body="vectors")

Files = Annotated[
    list[UploadFile],
    File(
        default_factory=list, description="An archive of vector files, or two: the queries first."
    ),
]
Texts = Annotated[
    str,
    Form(
        description='In place of `files`: the queries under "0", and any candidates under "1".',
        examples=['{"0": [{"id": "a", "vector": [0.1, 0.9]}, {"id": "b", "vector": [0.3, 0.7]}]}'],
    ),
]

_MAX_ECHOED_CHARACTERS = 1_000_000


class _Options(BaseModel):
    top_k: int = Field(DEFAULT_MATCHES, ge=0, alias="numSimilarVectors")
    algorithm: Literal["naive", "matrix_mult", "clustering"] | None = None
    """SAP's three gave the same answer, as our one does."""


class _Sets(BaseModel):
    queries: list[NamedVector] = Field(alias="0")
    candidates: list[NamedVector] | None = Field(None, alias="1")


_SETS = TypeAdapter(_Sets)


@post_on(
    router,
    "Score similarity",
    "/api/v2/similarity-scoring",
    "/ml/similarityscoring/similarity-scoring",
    "/ml/similarityscoring/inference_sync",
)
async def sap_similarity(
    call: Call, files: Files, texts: Texts = "", options: Options = ""
) -> Response:
    chosen = parse_options(options)
    with refusing_invalid("options"):
        top_k = _Options.model_validate(chosen).top_k
    if bool(files) == bool(texts):
        raise InputError("Send either `files` or `texts`, as form fields.")
    uploads = call.inputs(files, call.services.settings.document_rules)

    def read_and_score() -> list[dict[str, Any]]:
        queries, candidates = _sets_in_text(texts) if texts else _sets_in_files(uploads)
        return score(queries, candidates, top_k, "similarVectors")

    return envelope(
        call,
        await call.services.scheduler.run_long(read_and_score),
        v1_keys=["predictions", "similarityScoring"],
        files=files,
        texts=[texts] if 0 < len(texts) <= _MAX_ECHOED_CHARACTERS else [],
        options=chosen,
    )


def _sets_in_text(text: str) -> tuple[list[Item], list[Item] | None]:
    document = VectorDocument()
    sets = document.parse(text.encode(), _SETS, "texts")
    candidates = None if sets.candidates is None else document.items(sets.candidates)
    return document.items(sets.queries), candidates


def _sets_in_files(uploads: Sequence[InputFile]) -> tuple[list[Item], list[Item] | None]:
    reader = VectorReader()

    def read(some: Sequence[InputFile]) -> list[Item]:
        with unpack(some) as unpacked:
            return [Item(file.name, reader.read_file(file)) for file in unpacked.files]

    if len(uploads) == 1 or not any(map(is_archive, uploads)):
        return read(uploads), None
    if len(uploads) > 2:
        raise InputError("Send one archive, or two: the queries first, then the candidates.")
    return read(uploads[:1]), read(uploads[1:])
