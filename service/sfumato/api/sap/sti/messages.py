"""Classify messages, and recommend solutions for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from fastapi import Response

from sfumato.api.call import Call, JsonResponse
from sfumato.api.guard import guarded_router
from sfumato.api.sap.sti.active import active_models
from sfumato.api.sap.sti.message_shapes import (
    ClassifyAnswer,
    ClassifyOptions,
    ClassifyRequest,
    MessageId,
    MessageRequest,
    RecommendAnswer,
    RecommendOptions,
    RecommendRequest,
)
from sfumato.api.sap.sti.shapes import BAD_INPUT, OK
from sfumato.lifecycle.ticket_scenarios import Blueprint, ModelType
from sfumato.serving.pool import Served
from sfumato.serving.texts import detect_languages, in_turns, tickets_in_turns
from sfumato.storage.tables import Json
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import find_name, match_name, name_key
from sfumato_models.text.sentiment import SentimentModel
from sfumato_models.tickets.overrides import overridden_labels

if TYPE_CHECKING:
    from sfumato_models.cases.recommender import Match
    from sfumato_models.tickets.classifier import Classified, TicketClassifier

router = guarded_router("infer")

_SENTIMENT_MODEL = "sentiment-en"
_SURE_OF_LANGUAGE = 0.9


@dataclass
class _Item:
    """A message on its way to a result."""

    id: MessageId
    ticket: dict[str, str]
    text: str
    language: str = ""
    model: str = ""
    answers: Json = field(default_factory=dict)
    error: str | None = None

    @property
    def result(self) -> Json:
        outcome = {"status": BAD_INPUT, "status_message": self.error} if self.error else OK
        return {"id": self.id, **self.answers, **outcome}


@router.post("/text/classify", summary="Classify messages", response_model=ClassifyAnswer)
async def classify(call: Call, request: ClassifyRequest) -> Response:
    """A message that cannot be answered gets a `status` of its own."""
    items, wanted = _items(request), request.options.wanted
    if not any(dict(wanted).values()):
        raise InputError("`options.services` asks for nothing.")
    if wanted.detect_category:
        await _classify(call, request, items)
    else:
        await _detect_languages(call, items, {})
    if wanted.detect_language:
        for item in items:
            item.answers["detected_language"] = item.language
    if wanted.detect_sentiment:
        await _detect_sentiment(call, items)
    return JsonResponse({"results": [item.result for item in items]})


@router.post("/solution/recommend", summary="Recommend solutions", response_model=RecommendAnswer)
async def recommend(call: Call, request: RecommendRequest) -> Response:
    from sfumato_models.cases.recommender import Recommender

    items, options = _items(request), request.options
    for served in await _route(call, "recommendation", request, items, Recommender):
        work = partial(served.model.recommend, top_k=options.recommendation_top_k)
        await _run(call, served, items, work, partial(_recommendation, options))
    for item in items:
        item.answers["detected_language"] = item.language
    return JsonResponse({"results": [item.result for item in items]})


def _items(request: MessageRequest) -> list[_Item]:
    tickets = ((message.id, message.ticket) for message in request.messages)
    return [_Item(id, ticket, "\n".join(ticket.values()).strip()) for id, ticket in tickets]


async def _route(
    call: Call,
    type: ModelType,
    request: MessageRequest,
    items: list[_Item],
    kind: Callable[..., Any],
) -> list[Served[Any]]:
    """Give each message to one of the active models, and return them all."""
    models = await active_models(call, type, request.business_object)
    await _detect_languages(call, items, models)
    return [await call.model(name, kind) for name in models.values()]


async def _detect_languages(call: Call, items: list[_Item], models: dict[str, str]) -> None:
    """Short texts are often misjudged, so the active models' languages weigh in."""
    among = list(models) if len(models) > 1 else None
    found = await detect_languages(call.services.scheduler, [item.text for item in items], among)
    for item, language in zip(items, found, strict=True):
        item.language, item.model = language.code, models.get(language.code, "")
        if len(models) == 1:
            ((only_language, item.model),) = models.items()
            if language.confidence < _SURE_OF_LANGUAGE:
                item.language = only_language


async def _run(
    call: Call,
    served: Served[Any],
    items: list[_Item],
    work: Callable[[Sequence[Mapping[str, str]]], Any],
    present: Callable[[_Item, Any], Json],
) -> None:
    """Answer the messages that were given to this model."""
    scheduler, model = call.services.scheduler, served.model
    own = [item for item in items if item.model == served.name]

    def set_unreadable_aside() -> list[_Item]:
        for item in own:
            try:
                model.text_of(item.ticket)
            except InputError as error:
                item.error = str(error)
        return [item for item in own if not item.error]

    def keep_answers() -> None:
        for item, result in zip(readable, results, strict=True):
            item.answers |= present(item, result)

    readable = await scheduler.finish(len(own), set_unreadable_aside)
    results = await tickets_in_turns(scheduler, work, [item.ticket for item in readable])
    await scheduler.finish(len(readable), keep_answers)


async def _classify(call: Call, request: ClassifyRequest, items: list[_Item]) -> None:
    from sfumato_models.tickets.classifier import TicketClassifier

    options = request.options
    models = await _route(call, "classification", request, items, TicketClassifier)
    outputs = {name: None for served in models for name in served.model.outputs}
    for threshold in options.thresholds:
        find_name(threshold.field, outputs, "output")
    for served in models:
        work = served.model.classify  # calls with the very same function share batches
        if options.classification_keyword_top_k:
            work = partial(work, explain=True)
        blueprint = Blueprint.of(served.record.annotations)
        present = partial(_classification, served.model, blueprint, options)
        await _run(call, served, items, work, present)


def _classification(
    model: "TicketClassifier",
    blueprint: Blueprint | None,
    options: ClassifyOptions,
    item: _Item,
    result: "Classified",
) -> Json:
    """Clients index the list in the order of the outputs, so all best answers come first."""
    by_output = []
    for output, probabilities in result.probabilities.items():
        is_priority = blueprint and match_name(blueprint.mapping.priority or "", [output])
        labels = overridden_labels(
            model.classes[output],
            probabilities,
            options.classification_top_k,
            ticket=item.ticket,
            rules=blueprint.mapping.keywords if blueprint and is_priority else (),
            disabled=blueprint.disabled.get(output, ()) if blueprint else (),
        )
        entries: list[Json] = [
            {"field": output, "value": one["label"], "confidence": one["score"]} for one in labels
        ]
        if count := options.classification_keyword_top_k:
            is_own_answer = labels[0]["label"] == model.classes[output][int(probabilities.argmax())]
            entries[0]["keywords"] = result.words[output][:count] if is_own_answer else []
        for threshold in options.thresholds:
            if (
                name_key(threshold.field) == name_key(output)
                and labels[0]["score"] < threshold.value
            ):
                entries[0]["value"] = threshold.low_confidence_label
        by_output.append(entries)
    return {"classification": [one for rank in zip_longest(*by_output) for one in rank if one]}


def _recommendation(options: RecommendOptions, _: _Item, matches: "list[Match]") -> Json:
    def entry(match: "Match") -> Json:
        score = round(match.score, 2)
        solutions = [{"field": name, "value": value} for name, value in match.fields.items()]
        label = {"confidence_label": options.threshold.label(score)} if options.threshold else {}
        return {"score": score, "solutions": solutions, **label}

    return {"recommendation": [entry(match) for match in matches]}


async def _detect_sentiment(call: Call, items: list[_Item]) -> None:
    english = [item for item in items if item.text and item.language == "en"]
    for item in items:
        if not item.text:
            item.error = item.error or "The message has no text."
        elif item.language != "en":
            item.error = item.error or (
                f"`detect_sentiment` is for English only, and the message is in {item.language!r}."
            )
    if not english:
        return
    model = (await call.model(_SENTIMENT_MODEL, SentimentModel)).model
    texts = [item.text for item in english]
    scores = await in_turns(call.services.scheduler, model.classify_texts, texts)
    for item, probabilities in zip(english, scores, strict=True):
        positive = float(probabilities[model.labels.index("positive")])
        item.answers["sentiment"] = {"overall_score": round(2 * positive - 1, 4)}
