"""What each kind of image, text and ticket model answers, as cells of a row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pyarrow as pa

from sfumato_models.cases.clusters import TicketClusters
from sfumato_models.cases.recommender import Recommender
from sfumato_models.errors import InputError
from sfumato_models.images.protocols import ImageClassifier, ImageEncoder
from sfumato_models.labels import best_labels
from sfumato_models.runtime.tensors import Floats
from sfumato_models.task import Model
from sfumato_models.text.encoder import TextEncoder
from sfumato_models.text.protocols import LabelsTexts
from sfumato_models.tickets.classifier import Classified, TicketClassifier

Columns = list[tuple[str, pa.DataType]]
Row = list[Any]

_TEXTS_AT_ONCE = 256
_KEYWORDS = 5
_LABEL = [("label", pa.string()), ("score", pa.float32())]
_VECTOR = [("vector", pa.list_(pa.float32()))]


@dataclass(frozen=True)
class Answering:
    takes: Literal["images", "texts", "tickets"]
    columns: Columns
    run: Callable[[Sequence[Any]], Iterable[Any]]
    """One outcome an item, which may be an `InputError`."""
    cells: Callable[[Any], Row]
    """Of an outcome. Columns past the last cell stay empty."""
    batch_size: int = _TEXTS_AT_ONCE


def answering(model: Model, top_k: int) -> Answering:
    if isinstance(model, ImageClassifier) and model.labels:
        columns, cells = _labelling(model.labels, top_k)
        return Answering("images", columns, model.classify, cells, model.batch_size)
    if isinstance(model, ImageEncoder):
        return Answering("images", _VECTOR, model.features, _alone, model.batch_size)
    if isinstance(model, LabelsTexts):
        columns, cells = _labelling(model.labels, top_k)
        return Answering("texts", columns, model.classify_texts, cells)
    if isinstance(model, TextEncoder):
        return Answering("texts", _VECTOR, model.encode, _alone)
    if isinstance(model, TicketClassifier):
        return _classifying(model, top_k)
    if isinstance(model, Recommender):
        return _recommending(model, top_k)
    if isinstance(model, TicketClusters):
        return _clustering(model, top_k)
    raise InputError("Batch scoring takes a table, ticket, text or image model, and this is none.")


def _alone(vector: Floats) -> Row:
    return [vector]


def _ranked(columns: Columns, count: int) -> Columns:
    """`label`, `score`, `label_2`, `score_2` and so on."""
    suffixes = ["", *(f"_{rank}" for rank in range(2, count + 1))]
    return [(name + suffix, kind) for suffix in suffixes for name, kind in columns]


def _labelling(
    labels: Sequence[str], top_k: int, columns: Columns = _LABEL
) -> tuple[Columns, Callable[[Floats], Row]]:
    def cells(scores: Floats) -> Row:
        return [cell for best in best_labels(labels, scores, top_k) for cell in best.values()]

    return _ranked(columns, min(top_k, len(labels))), cells


def _classifying(model: TicketClassifier, top_k: int) -> Answering:
    columns: Columns = []
    labellers = {}
    for name, labels in model.classes.items():
        pair = [(f"predicted_{name}", pa.string()), (f"{name}_score", pa.float32())]
        own, labellers[name] = _labelling(labels, top_k, pair)
        columns += [*own, (f"{name}_needs_review", pa.bool_())]

    def cells(ticket: Classified) -> Row:
        answers = [
            cell
            for name, label in labellers.items()
            for cell in (*label(ticket.probabilities[name]), name in ticket.needs_review)
        ]
        return [*answers, ticket.out_of_scope]

    return Answering("tickets", [*columns, ("out_of_scope", pa.bool_())], model.classify, cells)


def _recommending(model: Recommender, top_k: int) -> Answering:
    fields = [(f"match_{name}", pa.string()) for name in model.outputs]
    return Answering(
        "tickets",
        _ranked([*fields, ("score", pa.float32())], top_k),
        lambda tickets: model.recommend(tickets, top_k),
        lambda matches: [
            cell for one in matches for cell in (*map(one.fields.get, model.outputs), one.score)
        ],
    )


def _clustering(model: TicketClusters, top_k: int) -> Answering:
    keywords = [", ".join(word for word, _ in one.keywords[:_KEYWORDS]) for one in model.clusters]

    def cells(scores: Floats) -> Row:
        nearest = (-scores).argsort(kind="stable")[:top_k].tolist()
        return [cell for id in nearest for cell in (id, keywords[id], float(scores[id]))]

    columns = [("cluster", pa.int64()), ("keywords", pa.string()), ("score", pa.float32())]
    return Answering("tickets", _ranked(columns, min(top_k, len(keywords))), model.assign, cells)
