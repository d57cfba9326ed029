"""Each stated limit admits what just reaches it, and names itself to what is one past it."""

import gzip
import io
import json
import shutil
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from benchmarks.server import Server
from sfumato.settings import MB, Settings
from tests.brought_models import CHANNEL_MEANS, COLOURS, DOUBLER, deploy, plain_image, upload
from tests.retraining_client import TEXTS, submit
from tests.samples import zip_of

DOT = plain_image("red")
SETTINGS = {
    "max_request_mb": 1,
    "max_vectors_mb": 2,
    "max_files": 3,
    "max_documents": 5,
    "max_unpacked_mb": 3,
    "max_megapixels": 1,
    "max_dataset_mb": 2,
    "max_dataset_files": 7,
    "max_table_mb": 1,
    "max_table_columns": 6,
    "max_table_lines": 40_000,
    "max_model_mb": 4,
}
TRIED_ELSEWHERE = {"max_pending_calls", "max_feedback_examples", "max_feedback_mb"}


class Limit(NamedTuple):
    send: object
    """Takes a server and an amount, and returns the answer to a call with that much."""
    amount: int
    words: str


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tight"), **SETTINGS) as server:
        deploy(server.http, "doubler", DOUBLER)
        yield server


def padded(document, size):
    return json.dumps(document).encode().ljust(size)


def json_body(server, size):
    return server.http.post("/v1/texts/language", content=padded({"texts": ["a"]}, size))


def form_body(server, size):
    head = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    tail = b"\r\n--b--\r\n"
    chunks = iter([(head + DOT).ljust(size - len(tail)), tail])
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    return server.http.post("/v1/images/classify", content=chunks, headers=headers)


def gzipped_body(server, size):
    request = {"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [1, 2]}]}
    body, headers = gzip.compress(padded(request, size)), {"Content-Encoding": "gzip"}
    return server.http.post("/v2/models/doubler/infer", content=body, headers=headers)


def vectors_body(server, size):
    return server.http.post("/v1/similarity", content=padded({"queries": [{"vector": [1]}]}, size))


def post_files(server, path, files):
    return server.http.post(path, files=[("files", ("a.txt", file)) for file in files])


def loose(path, file):
    return lambda server, count: post_files(server, path, [file] * count)


def zipped(path, file):
    def send(server, count):
        return post_files(server, path, [zip_of({f"{n}.txt": file for n in range(count)})])

    return send


def unpacked_image(server, size):
    return post_files(server, "/v1/images/classify", [zip_of({"a.png": DOT.ljust(size)})])


def image_of(width, height):
    Image.new("1", (width, height)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def image_rows(server, count):
    return post_files(server, "/v1/images/classify", [image_of(1000, count)])


def put_dataset(server, name, data):
    return server.http.put("/v1/datasets/limit", files={"files": (name, data)})


def appended_dataset(server, size):
    put_dataset(server, "a.png", DOT.ljust(MB)).raise_for_status()
    return server.http.post("/v1/datasets/limit", files={"files": ("b.png", DOT.ljust(size - MB))})


def unpacked_dataset(server, size):
    return put_dataset(server, "a.zip", zip_of({"a.png": DOT.ljust(size)}))


def dataset_files(server, count):
    return put_dataset(server, "a.zip", zip_of({f"{n}.png": DOT for n in range(count)}))


def inbox_files(server, count):
    folder = server.data_dir / "inbox" / "limit-inbox"
    shutil.rmtree(folder, ignore_errors=True)
    for number in range(count):
        (folder / str(number % 2)).mkdir(parents=True, exist_ok=True)
        (folder / str(number % 2) / f"{number}.txt").write_text(f"Text {number}")
    response = submit(server.http, TEXTS, folder.name, "limit")
    if response.is_success:
        server.http.delete(f"/v1/jobs/{response.json()['id']}")
    return response


def table_bytes(server, size):
    rows = (b"a,b\n" + b"x,%s\n" % (b"y" * 999) * 1000).ljust(size - 1, b"z") + b"\n"
    return put_dataset(server, "a.csv", rows.replace(b"\nzz", b"\nz,"))


def table_columns(server, count):
    return put_dataset(server, "a.csv", ",".join("abcdefg"[:count]) + "\n" + ",".join("1" * count))


def table_lines(server, count):
    return put_dataset(server, "a.csv", "a,b\n" + "x,1\n" * (count - 1))


def table_rows_of_4_cells(server, count):
    return put_dataset(server, "a.csv", "a,b,c,d\n" + "x,1,2,3\n" * count)


def unpacked_model(server, size):
    members = {"model.onnx": DOUBLER, "notes.txt": bytes(size - len(DOUBLER))}
    return upload(server.http, "limit", zip_of(members))


BY_SETTING = {
    "max_request_mb json": Limit(json_body, MB, "1 MB"),
    "max_request_mb chunked form": Limit(form_body, MB, "1 MB"),
    "max_request_mb gzip": Limit(gzipped_body, MB, "1 MB"),
    "max_vectors_mb": Limit(vectors_body, 2 * MB, "2 MB"),
    "max_files loose": Limit(loose("/v1/images/classify", DOT), 3, "limit of 3"),
    "max_files zipped": Limit(zipped("/v1/images/classify", DOT), 3, "limit of 3"),
    "max_documents loose": Limit(loose("/v1/documents/features", b"a"), 5, "limit of 5"),
    "max_documents zipped": Limit(zipped("/v1/documents/features", b"a"), 5, "limit of 5"),
    "max_unpacked_mb": Limit(unpacked_image, 3 * MB, "3 MB"),
    "max_megapixels": Limit(image_rows, 1000, "1 megapixel"),
    "max_dataset_mb appended": Limit(appended_dataset, 2 * MB, "2 MB"),
    "max_dataset_mb unpacked": Limit(unpacked_dataset, 4 * MB, "4 MB"),
    "max_dataset_files zipped": Limit(dataset_files, 7, "limit of 7"),
    "max_dataset_files inbox": Limit(inbox_files, 7, "limit of 7"),
    "max_table_mb bytes": Limit(table_bytes, MB, "1 MB"),
    "max_table_mb cells": Limit(table_rows_of_4_cells, MB // 8 // 4, "131,072"),
    "max_table_columns": Limit(table_columns, 6, "limit of 6"),
    "max_table_lines": Limit(table_lines, 40_000, "40,000"),
    "max_model_mb": Limit(unpacked_model, 4 * MB, "4 MB"),
}


def post(path, body):
    return lambda server, amount: server.http.post(path, json=body(amount))


def language(texts):
    return post("/v1/texts/language", lambda amount: {"texts": texts(amount)})


def zero_shot(labels):
    return post("/v1/texts/classify", lambda amount: {"texts": ["a"], "labels": labels(amount)})


def similarity(queries, candidates=lambda _: None, top_k=1):
    def body(amount):
        sets = {"queries": queries(amount), "candidates": candidates(amount)}
        items = {name: [{"vector": one} for one in some] for name, some in sets.items() if some}
        return items | {"top_k": top_k}

    return post("/v1/similarity", body)


def topics(field, texts=("red wine", "white wine")):
    def send(server, amount):
        return server.http.post("/v1/topics/detect", data={"texts": list(texts), field: amount})

    return send


def topic_documents(sizes):
    def send(server, amount):
        files = {f"{n}.txt": b"red wine".ljust(size) for n, size in enumerate(sizes(amount))}
        return post_files(server, "/v1/topics/detect", [zip_of(files)])

    return send


def distinct_words(server, count):
    letters = np.full((count, 6), ord(" "), np.uint8)
    letters[:, :5] = ord("a") + np.arange(count)[:, None] // 26 ** np.arange(5) % 26
    return post_files(server, "/v1/topics/detect", [*map(bytes, np.array_split(letters, 3))])


def image_labels(server, top_k):
    return server.http.post("/v1/images/classify", files={"files": DOT}, data={"top_k": top_k})


def image_side(server, side):
    return post_files(server, "/v1/images/classify", [image_of(side, 1)])


def token_row(server, count):
    tensor = {"shape": [1, count], "datatype": "INT64", "data": [1] * count}
    inputs = [{"name": name} | tensor for name in ("input_ids", "attention_mask")]
    return server.http.post("/v2/models/minilm-en/infer", json={"inputs": inputs})


def manifest_bytes(server, size):
    members = {"model.onnx": CHANNEL_MEANS, "manifest.json": padded({"labels": COLOURS}, size)}
    return upload(server.http, "limit-manifest", zip_of(members))


def page_length(server, count):
    return server.http.get("/v1/models", params={"limit": count})


def dataset_name(server, length):
    return server.http.put(f"/v1/datasets/{'n' * length}", files={"files": ("a.png", DOT)})


QUICK = {
    "a page": Limit(page_length, 1000, "1000"),
    "a name": Limit(post("/v1/keys", lambda length: {"name": "n" * length}), 100, "up to 100"),
    "a dataset's name": Limit(dataset_name, 200, "up to 200"),
    "an image's labels": Limit(image_labels, 1000, "1000"),
    "an image's side": Limit(image_side, 1_000_000, "1,000,000"),
    "a text": Limit(language(lambda length: ["a" * length]), 1_000_000, "1,000,000"),
    "a call's characters": Limit(
        language(lambda length: ["a" * 999_999] * 10 + ["a" * (length - 9_999_990)]),
        10_000_000,
        "10,000,000",
    ),
    "a label": Limit(zero_shot(lambda length: ["a", "b" * length]), 200, "200"),
    "a description": Limit(zero_shot(lambda length: {"a": "", "b": "b" * length}), 500, "500"),
    "a row of tokens": Limit(token_row, 512, "512"),
    "a vector": Limit(similarity(lambda length: [[1] * length] * 2), 65_536, "65,536"),
    "keywords": Limit(topics("num_keywords"), 1000, "1000"),
    "a document's topics": Limit(topics("top_k"), 20, "20"),
    "topics": Limit(topics("num_topics", ["red wine"] * 201), 200, "200"),
    "a document": Limit(topic_documents(lambda size: [size, 9]), 5 * MB, "5 MB"),
}
SLOW = {
    "a manifest": Limit(manifest_bytes, 32 * MB, "32 MB"),
    "texts": Limit(language(lambda count: ["1"] * count), 20_000, "20,000"),
    "labels": Limit(zero_shot(lambda count: list(map(str, range(count)))), 1000, "1000"),
    "vectors": Limit(
        similarity(lambda _: [[1]], lambda count: [[1]] * (count - 1)), 200_000, "200,000"
    ),
    "matches": Limit(
        similarity(lambda count: [[1]] * count, lambda _: [[1]] * 1000, 1000), 5000, "5,000,000"
    ),
    "a collection": Limit(
        topic_documents(lambda size: [4 * MB] * 31 + [size - 124 * MB]), 128 * MB, "128 MB"
    ),
    "distinct words": Limit(distinct_words, 2_000_000, "2,000,000"),
}


def try_both_sides(server, limit):
    reached = limit.send(server, limit.amount)
    assert reached.is_success, reached.text
    passed = limit.send(server, limit.amount + 1)
    assert passed.is_client_error
    assert limit.words in passed.text
    return passed.status_code


@pytest.mark.parametrize("name", BY_SETTING)
def test_a_limit_that_can_be_set(tight, name):
    assert try_both_sides(tight, BY_SETTING[name]) == 413


def test_every_such_limit_is_tried():
    limits = {name for name in Settings.model_fields if name.startswith("max_")}
    assert {name.split()[0] for name in BY_SETTING} == limits - TRIED_ELSEWHERE


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.external) for name in SLOW)]
)
def test_a_fixed_limit(server, name):
    assert try_both_sides(server, (QUICK | SLOW)[name]) in (413, 422)
