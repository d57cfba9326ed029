"""Faults that other model servers have had, where no test of one feature covers them."""

import re

import psutil
import pytest

from benchmarks.server import Server, checked
from tests.brought_models import DOUBLER, deploy


def test_a_form_may_be_larger_than_starlette_allows(http):
    files = [("files", (f"{number}.txt", b"red wine")) for number in range(1001)]
    long_field = {"texts": "white wine".ljust(2 << 20)}
    answer = checked(http.post("/v1/topics/detect", files=files, data=long_field))
    assert len(answer["predictions"]) == 1002


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999", '"NaN"', '"inf"'])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/texts/classify", '{"texts": ["a"], "labels": ["a", "b"], "top_k": %s}'),
        ("/v1/suppliers/rank", '{"model": "a", "quantity": %s}'),
        (
            "/v1/jobs",
            '{"task": "supplier-ranking", "dataset": "a", "model": "a", "time_limit_s": %s}',
        ),
    ],
    ids=["texts", "suppliers", "jobs"],
)
def test_a_number_that_is_not_finite_is_refused(http, path, body, number):
    assert http.post(path, content=body % number).status_code == 422


def test_an_output_that_is_not_finite_is_an_error_and_not_broken_json(http):
    deploy(http, "overflowing", DOUBLER)
    inputs = [{"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [1, 3e38]}]
    response = http.post("/v2/models/overflowing/infer", json={"inputs": inputs})
    assert response.status_code == 400
    assert "NaN or infinity" in response.json()["error"]


@pytest.mark.external
def test_one_process_serves_whatever_the_platform_suggests_so_metrics_see_every_call(tmp_path):
    with Server(tmp_path, environment={"WEB_CONCURRENCY": "4"}) as server:
        for _ in range(8):
            with server.client(server.key) as http:
                checked(http.get("/v1/keys"))
        metrics = server.http.get("/metrics").text
        assert re.search(r'route="/v1/keys",status="200"} 8\.0', metrics)
        assert not psutil.Process(server.process.pid).children()
