"""`sfumato predict`: one command for every kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sfumato.cli import reading
from sfumato.cli.answers import Answer, show_answer, show_suppliers
from sfumato.cli.arguments import Paths, Reading, TopK, assignments, nested, split_reference
from sfumato.cli.exits import Exit, UsageError
from sfumato.cli.session import Session, remote
from sfumato_models.errors import InputError

if TYPE_CHECKING:
    from sfumato.client import Client

commands = typer.Typer()

_ORDER_FIELDS = (
    "material_group, material, quantity, unit, order_date, due_date, context.COLUMN, "
    "weights.CRITERION, candidates"
)


@dataclass(frozen=True)
class _Question:
    client: "Client"
    model: str | None
    paths: Sequence[Path]
    texts: Sequence[str]
    values: Sequence[str]
    labels: Sequence[str]
    top_k: int | None
    explain: bool
    features: bool
    read: Sequence[str] | None


@commands.command()
@remote
def predict(
    session: Session,
    paths: Paths = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", help="name or name:version; or else resnet-50.")
    ] = None,
    texts: Annotated[list[str] | None, typer.Option("--text", help="A text or a ticket.")] = None,
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="COLUMN=VALUE", help="Part of one row, ticket or order."),
    ] = None,
    labels: Annotated[
        list[str] | None, typer.Option("--label", help="Classes for texts, with no training.")
    ] = None,
    top_k: TopK = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why, for rows and tickets.")
    ] = False,
    features: Annotated[bool, typer.Option("--features", help="Give vectors, not labels.")] = False,
    health: Annotated[bool, typer.Option("--health", help="Suppliers' health, not rank.")] = False,
    read: Reading = None,
) -> None:
    """Ask a model about photos, texts, tickets, rows or an order.

    \b
    sfumato predict photo.jpg
    sfumato predict ./new-photos --model parts
    sfumato predict --text "Where is my parcel?" --label delivery --label billing
    sfumato predict new-customers.csv --model churn
    sfumato predict --model helpdesk --set subject="Locked out" --set body="Please help"
    sfumato predict --model suppliers --set material_group=Fasteners --set quantity=500
    """
    if sum(map(bool, (paths, texts, values))) > 1:
        raise UsageError("Give files, --text or --set, and not several of them.")
    lists = (paths or [], texts or [], values or [], labels or [])
    question = _Question(session.client, model, *lists, top_k, explain, features, read)
    task = _task_of(session.client, model) if model else ""
    if (features or labels) and task.startswith(("supplier-", "table-", "ticket-")):
        raise UsageError(f"{model} is for {task}, which takes neither --features nor --label.")
    if task == "supplier-ranking":
        return session.show(_about_suppliers(question, health), show_suppliers)
    if health:
        raise UsageError("--health needs a --model that ranks suppliers.")
    if not (paths or texts or values):
        raise UsageError("Give files, --text or --set COLUMN=VALUE to ask about.")
    answer = _ask(question, task)
    session.show(answer, show_answer)
    if any("error" in prediction for prediction in answer["predictions"]):
        raise typer.Exit(Exit.SOME_ITEMS)
    return None


def _task_of(client: "Client", reference: str) -> str:
    name, _ = split_reference(reference)
    for model in client.whoami()["models"]:
        if model["name"] == name:
            return model["task"]
    client.models.inputs(reference)  # for the server's words on why it is out of reach
    return client.models.get(name)["task"]


def _ask(question: _Question, task: str) -> Answer:
    if task.startswith(("ticket-", "table-")) or question.values:
        return _about_rows(question, task)
    if task.startswith("text-") or question.texts or question.labels:
        return _about_texts(question, task)
    images = question.client.images
    if question.features:
        return images.features(*question.paths, model=question.model)
    return images.classify(*question.paths, model=question.model, top_k=question.top_k)


def _about_texts(question: _Question, task: str) -> Answer:
    texts, model = question.client.texts, question.model
    wants_vectors = question.features or (task == "text-encoder" and not question.labels)
    if wants_vectors and question.paths:
        return texts.document_features(*question.paths, model=model)
    if wants_vectors:
        return texts.features(question.texts, model=model)
    if not (model or question.labels):
        raise UsageError("Name a --model, or give each --label to classify without one.")
    labels = question.labels or None
    classify = partial(texts.classify, model=model, labels=labels, top_k=question.top_k)
    return (
        _about_documents(question.paths, classify) if question.paths else classify(question.texts)
    )


def _about_documents(paths: Sequence[Path], classify: Callable[[list[str]], Answer]) -> Answer:
    documents = reading.read_documents(paths)
    readable = [text for _, text in documents if isinstance(text, str)]
    if not readable:
        raise InputError(str(documents[0][1]) if documents else "The archive holds no files.")
    answer = classify(readable)
    found = iter(answer["predictions"])
    predictions = [
        {"source": name, **(next(found) if isinstance(text, str) else {"error": str(text)})}
        for name, text in documents
    ]
    return {**answer, "predictions": predictions}


def _about_rows(question: _Question, task: str) -> Answer:
    client, model, top_k = question.client, question.model, question.top_k
    if not model:
        raise UsageError("Name the --model that these columns are for.")
    rows, names = _rows(question, model)
    answer: Answer
    if task == "ticket-classification":
        answer = client.tickets.classify(rows, model=model, top_k=top_k, explain=question.explain)
    elif task == "ticket-recommendation":
        answer = client.tickets.recommend(rows, model=model, top_k=top_k)
    elif task == "ticket-clustering":
        answer = client.tickets.cluster(rows, model=model, top_k=top_k)
    else:
        answer = client.tables.predict(rows, model=model, explain=question.explain)
    return _with_sources(answer, names)


def _rows(question: _Question, model: str) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows, and for those of a file where each stands."""
    if question.values:
        return [assignments(question.values)], []
    types = {field["name"]: field["type"] for field in question.client.models.inputs(model)}
    if not types:
        raise UsageError(f"{model} names no columns. Give each with --set COLUMN=VALUE.")
    if question.texts:
        return [{next(iter(types)): text} for text in question.texts], []
    table = reading.read_table(question.paths, question.read)
    return reading.rows_of(table, types), [table.where(row) for row in range(len(table))]


def _about_suppliers(question: _Question, health: bool) -> Answer:
    suppliers, model, order = (
        question.client.suppliers,
        question.model or "",
        nested(question.values),
    )
    if question.paths or question.texts:
        raise UsageError(f"Describe the order with --set: {_ORDER_FIELDS}.")
    named = order.pop("candidates", None)
    candidates = [name.strip() for name in str(named).split(",")] if named else None
    if health:
        return suppliers.health(candidates, model=model)
    weights = order.pop("weights", None)
    return suppliers.rank(
        order, model=model, candidates=candidates, weights=weights, top_k=question.top_k
    )


def _with_sources(answer: Answer, names: Sequence[str]) -> Answer:
    for prediction, name in zip(answer["predictions"], names, strict=False):
        prediction["source"] = name
    return answer
