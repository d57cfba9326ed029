"""SAP's topic detection. Its clients compare the texts of these errors exactly."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import File, Form, Response, UploadFile
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from pydantic.alias_generators import to_camel

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.sap.envelopes import envelope
from sfumato.api.sap.requests import Options, all_readable, named_model, parse_options, post_on
from sfumato.api.topics import sent_documents
from sfumato.errors import refusing_invalid
from sfumato.serving.topics import (
    check_answer_size,
    count_with_content,
    find_topics,
)
from sfumato_models.errors import InputError
from sfumato_models.inputs.archives import is_archive
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.topics.limits import MAX_KEYWORDS, MAX_TERMS, MAX_TOPICS
from sfumato_models.topics.overview import Findings, Question

router = guarded_router("infer", tags=["SAP: texts"])


class _TopicOptions(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    num_topics: PositiveInt | None = None
    num_topics_per_doc: PositiveInt = 1
    num_keywords_per_topic: int = Field(15, ge=1, le=MAX_KEYWORDS)
    num_features: PositiveInt | None = None


@post_on(
    router,
    "Find the topics of a collection",
    "/api/v2/text/topic-detection",
    "/ml/topicdetection/topic-detection",
    "/ml/topicdetection/inference_sync",
)
async def detect(
    call: Call,
    files: Annotated[Sequence[UploadFile], File(description="Text files, or an archive.")] = (),
    texts: Annotated[Sequence[str], Form(description="One document a field.")] = (),
    options: Options = "",
) -> Response:
    """Options: `numTopics`, `numTopicsPerDoc`, `numKeywordsPerTopic` and `numFeatures`."""
    sent = parse_options(options)
    chosen = _validated(sent)
    reference = await named_model(call, sent)
    encoder = None if reference is None else (await call.model(reference, TextEncoder)).model
    names, read = await sent_documents(call, files, texts)
    documents = all_readable(read)
    sent_archive = any(map(is_archive, call.inputs(files, call.services.settings.document_rules)))
    _check_counts(documents, chosen.num_topics, sent_archive)
    question = Question(
        texts=documents,
        count=chosen.num_topics,
        top_k=min(chosen.num_topics_per_doc, MAX_TOPICS),
        keyword_count=chosen.num_keywords_per_topic,
        max_terms=min(chosen.num_features or MAX_TERMS, MAX_TERMS),
    )
    found = await find_topics(call.services.scheduler, question, encoder)

    def answer() -> Response:
        items = _predictions(names, found)
        keys = ["topicDetection"]
        return envelope(call, items, v1_keys=keys, files=files, texts=texts, options=sent)

    return await call.services.scheduler.finish(len(names), answer)


def _validated(options: dict[str, Any]) -> _TopicOptions:
    with refusing_invalid("options"):
        return _TopicOptions.model_validate(options)


def _check_counts(documents: Sequence[str], topics: int | None, sent_archive: bool) -> None:
    if len(documents) < 2 and not sent_archive:
        raise InputError("This service requires at least 2 files or 1 archive")
    if (count := count_with_content(documents)) < 2:
        raise InputError(
            f"This service requires at least 2 documents with content, only {count} is provided"
        )
    if topics and topics > count:
        raise InputError(
            "Number of topics should not exceed the number of documents."
            f"#Topics: {topics}, #Documents: {count}"
        )


def _predictions(names: Sequence[str], found: Findings) -> list[dict[str, Any]]:
    keywords = [topic["keywords"] for topic in found["overview"]["topics"]]
    check_answer_size(
        len(names) * len(found["best"][0]) * (2 + max(map(len, keywords))),
        "Lower numTopicsPerDoc or numKeywordsPerTopic.",
    )
    return [
        {
            "docName": name,
            "topics": topics,
            "scores": scores,
            "keywords": [keywords[topic] for topic in topics],
        }
        for name, topics, scores in zip(names, found["best"], found["scores"], strict=True)
    ]
