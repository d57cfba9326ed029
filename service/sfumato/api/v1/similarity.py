"""Similarity scoring."""

from typing import Annotated, Any

from fastapi import Response
from pydantic import BaseModel, Field, TypeAdapter, WithJsonSchema

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Strict
from sfumato.serving.similarity import DEFAULT_MATCHES, NamedVector, VectorDocument, score

router = guarded_router("infer", body="vectors", tags=["Similarity"])

Vectors = list[Annotated[NamedVector, WithJsonSchema(NamedVector.model_json_schema())]]


class SimilarityRequest(Strict):
    queries: Vectors = Field(
        min_length=1,
        examples=[[{"id": "a", "vector": [0.1, 0.9]}, {"id": "b", "vector": [0.3, 0.7]}]],
    )
    candidates: Vectors | None = Field(
        None,
        min_length=1,
        description="Without them, the queries are compared with each other.",
        examples=[None],
    )
    top_k: int = Field(DEFAULT_MATCHES, ge=1, description="Matches for each query.")


class Match(BaseModel):
    id: str | int = Field(examples=["b"])
    score: float = Field(description="The cosine, from -1 to 1.", examples=[0.96])


class Matches(BaseModel):
    id: str | int = Field(examples=["a"])
    matches: list[Match] = Field(description="Best first.")


_REQUEST = TypeAdapter(SimilarityRequest)


# The body is described here and not by a parameter, which FastAPI would parse on the event loop.
@router.post(
    "/v1/similarity",
    summary="Find similar vectors",
    response_model=Answer[Matches],
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": _REQUEST.json_schema()}},
        }
    },
)
async def similarity(call: Call) -> Response:
    predictions = await call.services.scheduler.run_long(_score, await call.body())
    return JsonResponse({"model": "cosine", "version": 1, "predictions": predictions})


def _score(body: bytes) -> list[dict[str, Any]]:
    document = VectorDocument()
    request = document.parse(body, _REQUEST)
    candidates = document.items(request.candidates) if request.candidates else None
    return score(document.items(request.queries), candidates, request.top_k, "matches")
