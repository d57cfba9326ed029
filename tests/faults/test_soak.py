"""Mixed calls, round after round: what the processes hold has to level off."""

import io
import socket
import time
from random import Random
from typing import NamedTuple

import numpy as np
import psutil
import pytest
from PIL import Image

from benchmarks.server import checked
from tests.brought_models import deploy
from tests.every_task import TICKETS
from tests.faults.cluster import factor_of, multiplier, multiply_one, orders
from tests.samples import TEMPLE, as_bytes, zip_of

pytestmark = pytest.mark.external

LEAST_ROUNDS = 9
ROUNDS_A_JOB = 3
WORDS = TICKETS.decode().split()


class Holdings(NamedTuple):
    memory_mb: float
    threads: float
    open_files: float

    @classmethod
    def of(cls, member):
        process = psutil.Process(member.process.pid)
        return cls(process.memory_info().rss / 2**20, process.num_threads(), process.num_fds())

    def __str__(self):
        return f"{self.memory_mb:.0f} MB, {self.threads:.0f} threads, {self.open_files:.0f} files"


def photo(rng):
    size = (rng.randrange(30, 1200), rng.randrange(30, 1200))
    image = Image.open(io.BytesIO(TEMPLE)).resize(size, Image.Resampling.NEAREST)
    image.save(buffer := io.BytesIO(), rng.choice(["JPEG", "JPEG", "BMP", "TIFF"]))
    return buffer.getvalue()


def texts(rng, most):
    return [
        " ".join(rng.choices(WORDS, k=rng.randrange(5, 200))) for _ in range(rng.randint(2, most))
    ]


def classify_photo(http, rng):
    checked(http.post("/v1/images/classify", files={"files": photo(rng)}))


def encode_archive(http, rng):
    archive = zip_of({f"{number}.jpg": photo(rng) for number in range(2)})
    checked(http.post("/v1/images/features", files={"files": archive}))


def encode_texts(http, rng):
    checked(http.post("/v1/texts/features", json={"texts": texts(rng, 4)}))


def detect_topics(http, rng):
    checked(http.post("/v1/topics/detect", data={"texts": texts(rng, 30)}))


def compare_vectors(http, rng):
    queries = [{"vector": [rng.random() for _ in range(64)]} for _ in range(rng.randint(2, 100))]
    checked(http.post("/v1/similarity", json={"queries": queries}))


def rank_suppliers(http, rng):
    checked(http.post("/v1/suppliers/rank", json={"model": "soak", "top_k": rng.randint(1, 9)}))


def multiply(http, rng):
    assert factor_of(multiply_one(http, "soak-own")) == 2


def err(http, rng):
    assert http.post("/v1/images/classify", files={"files": rng.randbytes(999)}).status_code == 422
    assert http.get(f"/v1/no-such-path-{rng.random()}").status_code == 404
    assert http.get("/v1/models", headers={"APIKey": str(rng.random())}).status_code == 401


def leave(http, rng):
    """So far into an upload that it lies in a file."""
    request = http.build_request("POST", "/v1/images/classify", files={"files": bytes(8 << 20)})
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall(as_bytes(request)[: 7 << 20])


def replace_dataset(http, rng):
    table = orders(rng.randrange(1, 600))["orders.csv"]
    checked(http.put("/v1/datasets/soak-brief", files={"files": ("a.csv", table)}))
    checked(http.delete("/v1/datasets/soak-brief"))


def use_a_key(http, rng):
    secret = checked(http.post("/v1/keys", json={"name": "soak"}))["secret"]
    checked(http.get("/oauth/token", auth=("soak", secret)))
    checked(http.delete("/v1/keys/soak"))


CALLS = [
    *(classify_photo, encode_archive, encode_texts, detect_topics, compare_vectors),
    *(rank_suppliers, multiply, err, leave, replace_dataset, use_a_key),
]


def retrain(cluster):
    """The new version takes the place of the one before."""
    number = cluster.finished(cluster.submit("soak"))["version"]
    if number > 1:
        http = cluster.replicas[0].http
        checked(http.put("/v1/models/soak/deployment", json={"version": number}))
        checked(http.delete(f"/v1/models/soak/versions/{number - 1}/deployment"))
        checked(http.delete(f"/v1/models/soak/versions/{number - 1}"))


def test_memory_threads_and_open_files_level_off(request, cluster, size):
    pause_s = 1 / (request.config.getoption("--soak-rate", None) or float("inf"))
    deploy(cluster.replicas[0].http, "soak-own", multiplier(2))
    cluster.assert_both_workers_train("before-soak")
    rng, samples, end = Random(8), [], time.monotonic() + size.soak_s
    while len(samples) < LEAST_ROUNDS or time.monotonic() < end:
        if len(samples) % ROUNDS_A_JOB == 0:
            retrain(cluster)
        for call in CALLS:
            for replica in cluster.replicas:
                call(replica.http, rng)
                time.sleep(pause_s)
        samples.append([Holdings.of(member) for member in cluster.members])

    print(f"{len(samples) * len(CALLS) * 2:,} calls. The middle third and the last, by median:")
    _, middle, last = (np.median(third, axis=0) for third in np.array_split(samples, 3))
    for member, earlier, later in zip(cluster.members, middle, last, strict=True):
        print(f"{type(member).__name__}: {Holdings(*earlier)}; {Holdings(*later)}")
    # Pools of threads and of connections come and go by a few.
    memory_growth = 1.03 if size.soak_s else 1.15  # the short form ends before the caches are full
    assert (last <= middle * (memory_growth, 1, 1) + (0, 4, 4)).all()
