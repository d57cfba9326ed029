"""Similarity scoring, for every dialect. These functions block, so give them to `run_long`."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import orjson
from pydantic import BaseModel, Field, StrictInt, StrictStr, TypeAdapter

from sfumato.errors import refusing_invalid
from sfumato_models.inputs.vectors import VectorReader
from sfumato_models.similarity import Item, most_similar

T = TypeVar("T")

DEFAULT_MATCHES = 10


class NamedVector(BaseModel):
    id: StrictStr | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | None = Field(
        None, description="By default, its position from 0."
    )
    vector: list[float]


class VectorDocument:
    """JSON that holds `NamedVector`s. Pydantic checks all but their numbers, which are many."""

    def __init__(self) -> None:
        self._reader = VectorReader()

    def parse(self, document: bytes, shape: TypeAdapter[T], name: str = "") -> T:
        with refusing_invalid(name):
            return shape.validate_json(self._reader.outline(document))

    def items(self, parsed: Sequence[NamedVector]) -> list[Item]:
        return [
            Item(position if one.id is None else one.id, self._reader.redeem(one.vector))
            for position, one in enumerate(parsed)
        ]


def score(
    queries: Sequence[Item], candidates: Sequence[Item] | None, top_k: int, key: str
) -> list[dict[str, Any]]:
    """Each query's id, with its matches under `key` as finished JSON."""
    found = (
        orjson.dumps([{"id": match, "score": cosine} for match, cosine in matches])
        for matches in most_similar(queries, candidates, top_k)
    )
    return [
        {"id": query.id, key: orjson.Fragment(matches)}
        for matches, query in zip(found, queries, strict=True)
    ]
