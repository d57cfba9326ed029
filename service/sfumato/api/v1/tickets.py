"""Service tickets: their classes, the solved tickets most like them, and their clusters."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import orjson
from fastapi import Response
from pydantic import BaseModel, BeforeValidator, Field

from sfumato.api.call import Call
from sfumato.api.guard import guarded_router
from sfumato.api.v1.common import Answer, Label, Strict, answer, fail_if_all_failed
from sfumato.serving.pool import Served
from sfumato.serving.texts import tickets_in_turns
from sfumato.storage.tables import Json, Key
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.column_names import match_name
from sfumato_models.labels import best_labels
from sfumato_models.tickets.options import TargetAccuracy

if TYPE_CHECKING:
    from sfumato_models.cases.recommender import Match
    from sfumato_models.runtime.tensors import Floats
    from sfumato_models.tickets.classifier import Classified
    from sfumato_models.tickets.model import Ticket, TicketModel

router = guarded_router("infer", prefix="/v1/tickets", tags=["Tickets"])

MAX_TICKETS = 10_000
MAX_RESULTS = 1_000_000


def _plain(value: Any) -> Any:
    if isinstance(value, list | dict):
        raise ValueError("a column holds a text or a number, not a list or an object")
    return value


Cell = Annotated[str | int | float | bool | None, BeforeValidator(_plain)]
Fields = Annotated[dict[str, str], Field(examples=[{"solution": "Reset the password."}])]


class TicketRequest(Strict):
    model: str = Field(description="`name`, or `name:version`.", examples=["helpdesk"])
    tickets: list[dict[str, Cell]] = Field(
        min_length=1,
        max_length=MAX_TICKETS,
        description="Texts by column name. `id` comes back, and only the inputs are read.",
        examples=[[{"id": 7, "subject": "Locked out", "body": "My password no longer works."}]],
    )


class ClassifyRequest(TicketRequest):
    top_k: int = Field(3, ge=1, le=2000, description="Labels for each output.")
    explain: bool = Field(
        False, description="Add the words behind each answer, and for admin keys the past tickets."
    )
    target_accuracy: TargetAccuracy | None = Field(
        None, description="For `needs_review`, in place of the job's: one number, or one by output."
    )


class RecommendRequest(TicketRequest):
    top_k: int = Field(5, ge=1, le=100, description="Solved tickets for each ticket.")


class ClusterRequest(TicketRequest):
    top_k: int = Field(1, ge=1, le=200, description="Clusters for each ticket.")


class AnsweredTicket(BaseModel):
    id: Cell = Field(examples=[7])
    missing_inputs: list[str] = Field([], description="Only where the ticket lacks some.")


class UnreadableTicket(BaseModel):
    """Stands in the place of a ticket that has no text, or too much."""

    id: Cell = Field(examples=[8])
    name: str = Field(examples=["ticket 2"])
    error: str = Field(examples=["The ticket has no text in the model's inputs."])


class PastTicket(BaseModel):
    score: float = Field(description="How alike the two are, from 0 to 1.", examples=[0.81])
    fields: Fields


class Word(BaseModel):
    word: str = Field(examples=["password"])
    weight: float = Field(examples=[1.4])


class Explanation(BaseModel):
    words: dict[str, list[Word]] = Field(description="For each output, what speaks for its answer.")
    similar: list[PastTicket] = Field([], description="Only for admin keys.")


class ClassifiedTicket(AnsweredTicket):
    fields: dict[str, list[Label]] = Field(description="For each output, the best labels first.")
    needs_review: list[str] = Field(description="The outputs that a person should check.")
    out_of_scope: bool = Field(description="It is unlike past tickets, or fits no class.")
    explanation: Explanation | None = Field(None, description="Only with `explain`.")


class MatchedTicket(AnsweredTicket):
    matches: list[PastTicket]


class NearCluster(BaseModel):
    id: int = Field(examples=[2])
    score: float = Field(examples=[0.56])
    keywords: list[str] = Field(examples=[["password", "locked", "account"]])


class ClusteredTicket(AnsweredTicket):
    clusters: list[NearCluster]


@router.post(
    "/classify",
    summary="Classify tickets",
    response_model=Answer[ClassifiedTicket | UnreadableTicket],
)
async def classify(call: Call, request: ClassifyRequest) -> Response:
    from sfumato_models.tickets.classifier import TicketClassifier

    served = await call.model(request.model, TicketClassifier)
    classes = served.model.classes
    _check_size(request, sum(min(request.top_k, len(labels)) for labels in classes.values()))
    work = served.model.classify  # calls with the very same function share batches
    if request.explain or request.target_accuracy:
        work = partial(work, explain=request.explain, target_accuracy=request.target_accuracy)

    def present(result: "Classified") -> Json:
        return {
            "fields": {
                output: best_labels(classes[output], scores, request.top_k)
                for output, scores in result.probabilities.items()
            },
            "needs_review": result.needs_review,
            "out_of_scope": result.out_of_scope,
            **({"explanation": _explanation(result, call.key)} if request.explain else {}),
        }

    return await _answer(call, served, request, work, present)


def _explanation(result: "Classified", key: Key) -> Json:
    """The words are the caller's own. Past tickets are not, and an infer key may be public."""
    words = {
        output: [{"word": word, "weight": weight} for word, weight in weighted]
        for output, weighted in result.words.items()
    }
    if key.role != "admin":
        return {"words": words}
    return {"words": words, "similar": [asdict(ticket) for ticket in result.similar]}


@router.post(
    "/recommend",
    summary="Find similar solved tickets",
    response_model=Answer[MatchedTicket | UnreadableTicket],
)
async def recommend(call: Call, request: RecommendRequest) -> Response:
    from sfumato_models.cases.recommender import Recommender

    served = await call.model(request.model, Recommender)
    _check_size(request, request.top_k * len(served.model.outputs))

    def present(matches: "list[Match]") -> Json:
        return {"matches": [{"score": match.score, "fields": match.fields} for match in matches]}

    work = partial(served.model.recommend, top_k=request.top_k)
    return await _answer(call, served, request, work, present)


@router.post(
    "/cluster",
    summary="Assign tickets to clusters",
    response_model=Answer[ClusteredTicket | UnreadableTicket],
)
async def cluster(call: Call, request: ClusterRequest) -> Response:
    """The version's report lists all clusters."""
    from sfumato_models.cases.clusters import TicketClusters

    served = await call.model(request.model, TicketClusters)
    _check_size(request, request.top_k)
    keywords = [[word for word, _ in one.keywords] for one in served.model.clusters]

    def present(scores: "Floats") -> Json:
        nearest = (-scores).argsort(kind="stable")[: request.top_k].tolist()
        return {
            "clusters": [
                {"id": id, "score": float(scores[id]), "keywords": keywords[id]} for id in nearest
            ]
        }

    return await _answer(call, served, request, served.model.assign, present)


def _check_size(request: TicketRequest, results_each: int) -> None:
    if (results := len(request.tickets) * results_each) > MAX_RESULTS:
        raise LimitError(
            f"That is {results:,} results, and the limit is {MAX_RESULTS:,}. "
            "Send fewer tickets, or lower `top_k`."
        )


async def _answer(
    call: Call,
    served: Served[Any],
    request: TicketRequest,
    work: Callable[[Sequence["Ticket"]], Any],
    present: Callable[[Any], Json],
) -> Response:
    """Run `work` on the tickets that can be read, and give each other one its error."""
    model: TicketModel = served.model
    scheduler, count = call.services.scheduler, len(request.tickets)
    tickets = await scheduler.finish(count, lambda: [_read(model, one) for one in request.tickets])
    fail_if_all_failed(tickets)
    readable = [ticket for ticket in tickets if not isinstance(ticket, InputError)]
    results = iter(await tickets_in_turns(scheduler, work, readable))

    def predict(number: int) -> orjson.Fragment:
        ticket, prediction = tickets[number], Json(id=_id_of(request.tickets[number]))
        if isinstance(ticket, InputError):
            prediction |= {"name": f"ticket {number + 1}", "error": str(ticket)}
        else:
            prediction |= present(next(results))
            if missing := model.missing_inputs(ticket):
                prediction["missing_inputs"] = missing
        return orjson.Fragment(orjson.dumps(prediction))

    return answer(served, await scheduler.finish(count, lambda: [*map(predict, range(count))]))


def _read(model: "TicketModel", cells: dict[str, Cell]) -> "Ticket | InputError":
    ticket = {name: "" if cell is None else str(cell) for name, cell in cells.items()}
    try:
        model.text_of(ticket)
    except InputError as error:
        return error
    return ticket


def _id_of(cells: dict[str, Cell]) -> Cell:
    name = match_name("id", cells)
    return None if name is None else cells[name]
