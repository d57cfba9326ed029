"""Topic detection."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, Field

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.topics import sent_documents
from sfumato.api.v1.common import Answer, Unreadable
from sfumato.serving.topics import count_with_content, find_topics
from sfumato_models.errors import InputError
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.topics.limits import MAX_KEYWORDS, MAX_TERMS
from sfumato_models.topics.overview import Findings, Question

router = guarded_router("infer", prefix="/v1/topics", tags=["Texts"])

_WORDS_ALONE = {"model": "topic-detection", "version": 1}


class TopicScore(BaseModel):
    id: int
    score: float = Field(description="How like the topic's documents this one is, from 0 to 1.")


class DocumentTopics(BaseModel):
    name: str = Field(examples=["soup.txt"], description="For a text, its position from 0.")
    topics: list[TopicScore] = Field(description="Best first; empty with no word to go by.")


class TopicView(BaseModel):
    id: int
    keywords: list[str] = Field(examples=[["onion", "broth", "simmer"]])
    share: float = Field(description="Of the documents that have a topic.")
    size: int = Field(description="The documents whose best topic this is.")
    coherence: float = Field(description="How often its keywords occur together: NPMI, -1 to 1.")


class Topics(Answer[DocumentTopics | Unreadable]):
    topics: list[TopicView] = Field(description="Largest first.")
    languages: list[str] = Field(examples=[["en"]])
    coherence: float = Field(description="The mean over the topics.")
    diversity: float = Field(description="The share of the topics' keywords that are distinct.")


@router.post("/detect", summary="Find the topics of a collection", response_model=Topics)
async def detect(
    call: Call,
    files: Annotated[Sequence[UploadFile], File(description="Text files, or archives.")] = (),
    texts: Annotated[Sequence[str], Form(description="One document a field.")] = (),
    num_topics: Annotated[int | None, Form(ge=1, description="By default, found.")] = None,
    num_keywords: Annotated[int, Form(ge=1, le=MAX_KEYWORDS, description="For each topic.")] = 10,
    top_k: Annotated[int, Form(ge=1, le=20, description="Topics for each document.")] = 3,
    model: Annotated[
        str, Form(description="A text encoder such as `minilm-en`, to go by meaning too.")
    ] = "",
) -> Response:
    served = await call.model(model, TextEncoder) if model else None
    names, documents = await sent_documents(call, files, texts)
    question = Question(
        texts=_readable(documents),
        count=num_topics,
        top_k=top_k,
        keyword_count=num_keywords,
        max_terms=MAX_TERMS,
    )
    found = await find_topics(call.services.scheduler, question, served.model if served else None)
    method = {"model": served.name, "version": served.version} if served else _WORDS_ALONE

    def answer() -> Response:
        predictions = _predictions(names, documents, found)
        return JsonResponse({**method, "predictions": predictions, **found["overview"]})

    return await call.services.scheduler.finish(len(names), answer)


def _readable(documents: Sequence[str | InputError]) -> list[str]:
    texts = [document for document in documents if isinstance(document, str)]
    if (count := count_with_content(texts)) < 2:
        reasons = [str(document) for document in documents if not isinstance(document, str)]
        advice = " ".join(reasons[:5]) or "Send them as the form fields `files` or `texts`."
        raise InputError(f"Topics need at least 2 documents with text, not {count}. {advice}")
    return texts


def _predictions(
    names: Sequence[str], documents: Sequence[str | InputError], found: Findings
) -> list[dict[str, Any]]:
    rankings = (
        [{"id": topic, "score": score} for topic, score in zip(*ranked, strict=True) if score > 0]
        for ranked in zip(found["best"], found["scores"], strict=True)
    )
    return [
        {"name": name, "topics": next(rankings)}
        if isinstance(document, str)
        else {"name": name, "error": str(document)}
        for name, document in zip(names, documents, strict=True)
    ]
