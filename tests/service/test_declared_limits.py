"""Stated limits of requests and options whose calls are too slow to make at that size."""

import pytest
from pydantic import ValidationError

from sfumato.api.sap.retraining.jobs import JobRequest
from sfumato.api.sap.sti import message_shapes
from sfumato.api.v1 import suppliers, tickets
from sfumato_models.cases.tasks import CLUSTERING
from sfumato_models.errors import InputError, LimitError
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Preprocessing
from sfumato_models.inputs.vectors import VectorReader
from sfumato_models.suppliers.options import SupplierOptions
from sfumato_models.tickets.options import ClassificationOptions
from sfumato_models.training.options import check_classes

COLUMNS = {"inputs": ["in"], "outputs": ["out"]}
TICKETS = {"model": "a", "tickets": [{"in": "a"}]}
SAP_JOB = {"dataset": "a", "modelName": "a"}


def names(count):
    return [f"name {number}" for number in range(count)]


@pytest.mark.parametrize(
    ("shape", "others", "field", "value", "limit"),
    [
        (ClassificationOptions, COLUMNS, "inputs", names, 50),
        (ClassificationOptions, COLUMNS, "outputs", names, 50),
        (ClassificationOptions, COLUMNS, "trials", int, 200),
        (CLUSTERING.options, COLUMNS, "clusters", int, 200),
        (tickets.ClassifyRequest, TICKETS, "tickets", lambda n: [{"in": "a"}] * n, 10_000),
        (tickets.RecommendRequest, TICKETS, "top_k", int, 100),
        (message_shapes.MessageRequest, {}, "messages", lambda n: [{}] * n, 1000),
        (message_shapes.ClassifyOptions, {}, "classification_top_k", int, 20),
        (message_shapes.ClassifyOptions, {}, "classification_keyword_top_k", int, 10),
        (message_shapes.RecommendOptions, {}, "recommendation_top_k", int, 100),
        (SupplierOptions, {}, "context", names, 20),
        (suppliers.RankRequest, {"model": "a"}, "candidates", names, 10_000),
        (JobRequest, SAP_JOB, "completionTime", int, 168),
        (JobRequest, SAP_JOB, "memory", int, 32_768),
        (Preprocessing, {"height": 1}, "width", int, 4096),
    ],
)
def test_a_field_takes_its_limit_and_no_more(shape, others, field, value, limit):
    shape.model_validate(others | {field: value(limit)})
    with pytest.raises(ValidationError, match=rf"(?s){field}.* {limit}\b"):
        shape.model_validate(others | {field: value(limit + 1)})


def test_classes():
    check_classes(dict.fromkeys(names(2000), 2), "photo")
    with pytest.raises(InputError, match="limit is 2,000"):
        check_classes(dict.fromkeys(names(2001), 2), "photo")


@pytest.mark.external
def test_the_values_of_one_call():
    reader, vector = VectorReader(), InputFile.from_bytes("a", b"[%s1]" % (b"1," * 63_999))
    for _ in range(1000):
        reader.read_file(vector)
    with pytest.raises(LimitError, match="64,000,000 values"):
        reader.read_file(InputFile.from_bytes("b", b"[1]"))
