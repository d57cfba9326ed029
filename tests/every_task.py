"""One small case for each task, on tiny real backbones, for the tests that all tasks share."""

import csv
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import onnx
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from benchmarks.server import checked
from sfumato.demo.files import as_csv
from sfumato_models.dataset import Upload
from sfumato_models.files import files_in
from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.inputs.file import InputFile
from sfumato_models.task import TrainingContext
from sfumato_models.tasks import find_task
from sfumato_models.text.network import GRAPH, TOKENIZER, TextSettings
from tests.customers import customers
from tests.labelled_photos import colour_backbone, photo, photos
from tests.samples import zip_of
from tests.subscribers import subscribers

EXAMPLES = Path(__file__).parents[1] / "examples"
TICKETS = (EXAMPLES / "tickets.csv").read_bytes()
ORDERS = (EXAMPLES / "suppliers" / "simulated-orders.csv").read_bytes()

_ROWS = list(csv.DictReader(TICKETS.decode().splitlines()))
_TEXTS = ["I forgot my password", "The invoice shows the wrong amount", "My parcel is late"]
_TICKETS = [{"subject": text, "body": text} for text in _TEXTS]
_COLUMNS = {"inputs": ["subject", "body"], "outputs": ["team", "urgency"]}


@dataclass(frozen=True)
class Case:
    file_name: str
    data: bytes
    ask: Callable
    """Takes a client, a model's name and some of `items`; returns the predictions."""
    items: list
    options: dict = field(default_factory=dict)


def _by_json(path, key):
    def ask(http, model, items):
        return checked(http.post(path, json={"model": model, key: items}))["predictions"]

    return ask


def _by_form(http, model, items):
    files = [("files", ("photo.png", item)) for item in items]
    return checked(http.post("/v1/images/classify", files=files, data={"model": model}))[
        "predictions"
    ]


def _best_supplier(http, model, items):
    requests = ({"model": model, "material_group": item, "top_k": 2} for item in items)
    return [checked(http.post("/v1/suppliers/rank", json=one))["predictions"] for one in requests]


def _ticket_case(verb):
    ask = _by_json(f"/v1/tickets/{verb}", "tickets")
    return Case("tickets.csv", TICKETS, ask, _TICKETS, _COLUMNS)


_CUSTOMERS, _ = customers(200)
_CUSTOMER_CASE = Case(
    "customers.csv",
    as_csv(_CUSTOMERS),
    _by_json("/v1/tables/predict", "rows"),
    [*_CUSTOMERS[:2], _CUSTOMERS[2] | {"age": 430}],
)


def _subscriber_case(target):
    rows = subscribers(200)
    ask = _by_json("/v1/tables/predict", "rows")
    return Case("subscribers.csv", as_csv(rows), ask, rows[:3], {"target": target})


CASES = {
    "image-classification": Case(
        "photos.zip", zip_of(photos(range(6))), _by_form, [photo("red", 50), photo("blue", 51)]
    ),
    "text-classification": Case(
        "texts.zip",
        zip_of({f"{row['team']}/{number}.txt": row["body"] for number, row in enumerate(_ROWS)}),
        _by_json("/v1/texts/classify", "texts"),
        _TEXTS,
    ),
    "ticket-classification": _ticket_case("classify"),
    "ticket-recommendation": _ticket_case("recommend"),
    "ticket-clustering": _ticket_case("cluster"),
    "supplier-ranking": Case("orders.csv", ORDERS, _best_supplier, ["Fasteners"]),
    "table-classification": _subscriber_case("churned"),
    "table-regression": _subscriber_case("spend"),
    "table-clustering": _CUSTOMER_CASE,
    "table-outliers": _CUSTOMER_CASE,
}


def train(task_name, folder, case=None, corrections=()):
    case, task = case or CASES[task_name], find_task(task_name)

    def pretrained(name):
        return (_word_encoder if "minilm" in name else colour_backbone)(Path(mkdtemp(dir=folder)))

    output_dir, cache_dir = Path(mkdtemp(dir=folder)), Path(mkdtemp(dir=folder))
    context = TrainingContext(
        output_dir, cache_dir, "cpu", pretrained, lambda *_: None, corrections=corrections
    )
    dataset = [Upload(InputFile.from_bytes(case.file_name, case.data))]
    return task.train(dataset, task.options(**case.options), context)


def _word_encoder(folder):
    """The sum of a random vector for each word of the example tickets, after a constant 1."""
    words = ["?", *sorted(set(re.findall(r"[a-z]+", TICKETS.decode().lower())))]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "?"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / TOKENIZER))

    table = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    table[0], table[:, 0] = 0, 0
    graph = GraphBuilder("words")
    ids = graph.input("input_ids", np.int64, ["texts", "tokens"])
    graph.input("attention_mask", np.int64, ["texts", "tokens"])
    total = graph.op("ReduceSum", graph.op("Gather", table, ids), np.array([1]), keepdims=0)
    vector = graph.op("Add", total, np.eye(1, 8, dtype=np.float32))
    graph.output("vector", vector, np.float32, ["texts", 8])
    onnx.save(graph.model(), folder / GRAPH)
    TextSettings(precision="float32", window=64, start_id=0, end_id=0, known_output=[1]).save(
        folder
    )
    return files_in(folder)
