"""A kill -9 at a random moment leaves the state before the call or the state after it."""

import io
import signal
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from random import Random

import httpx
import pytest

from benchmarks.server import Server, checked
from tests.brought_models import deploy, upload
from tests.faults.cluster import PATIENCE_S, factor_of, multiplier, multiply_one, orders

pytestmark = pytest.mark.external


@dataclass(frozen=True)
class State:
    datasets: dict[str, int]
    """Rows by name."""
    versions: frozenset[int]
    """Of the model `own`, where each multiplies by its number."""
    default: int
    jobs: int
    """For the model `trained`."""


# Each of these gives a call, and the state once it has taken effect.


def upload_dataset(http, state, rng):
    name, rows = f"kill-{rng.randrange(4)}", rng.randrange(100, 600)
    call = partial(http.put, f"/v1/datasets/{name}", files={"files": orders(rows)["orders.csv"]})
    return call, replace(state, datasets=state.datasets | {name: rows})


def upload_model(http, state, rng):
    number = max(state.versions) + 1
    call = partial(upload, http, "own", multiplier(number))
    return call, replace(state, versions=state.versions | {number})


def train(http, state, rng):
    job = {"task": "supplier-ranking", "dataset": "orders", "model": "trained", "deploy": True}
    return partial(http.post, "/v1/jobs", json=job), replace(state, jobs=state.jobs + 1)


def deploy_version(http, state, rng):
    number = rng.choice(sorted(state.versions - {state.default}))
    call = partial(http.put, "/v1/models/own/deployment", json={"version": number})
    return call, replace(state, default=number)


def delete(http, state, rng):
    if len(state.versions) > 2 and rng.random() < 0.7:
        number = min(state.versions - {state.default})
        http.delete(f"/v1/models/own/versions/{number}/deployment")
        call = partial(http.delete, f"/v1/models/own/versions/{number}")
        return call, replace(state, versions=state.versions - {number})
    name = rng.choice(sorted(state.datasets))
    others = {other: rows for other, rows in state.datasets.items() if other != name}
    return partial(http.delete, f"/v1/datasets/{name}"), replace(state, datasets=others)


STEPS = [upload_dataset, upload_model, train, deploy_version, delete]


def listed(http, path, **query):
    return checked(http.get(path, params={"limit": 1000} | query))["items"]


def settled_state(server):
    """The state as users see it once all jobs have ended, with each part proved to be whole."""
    http = server.http
    jobs = [
        server.finished(job["id"], PATIENCE_S) for job in listed(http, "/v1/jobs", model="trained")
    ]
    assert {job["status"] for job in jobs} <= {"succeeded"}
    if jobs:
        made = listed(http, "/v1/models/trained/versions")
        assert {one["version"]: one["job_id"] for one in made} == {
            job["version"]: job["id"] for job in jobs
        }
        for version in made:
            checked(
                http.post("/v1/suppliers/rank", json={"model": f"trained:{version['version']}"})
            )

    versions = frozenset(one["version"] for one in listed(http, "/v1/models/own/versions"))
    for number in versions:
        package = zipfile.ZipFile(
            io.BytesIO(http.get(f"/v1/models/own/versions/{number}/package").content)
        )
        assert package.read("model.onnx") == multiplier(number)

    names = [one["name"] for one in listed(http, "/v1/datasets") if one["name"].startswith("kill-")]
    datasets = {name: stored_rows(http, name) for name in names}
    return State(datasets, versions, factor_of(multiply_one(http, "own")), len(jobs))


def stored_rows(http, dataset):
    """An append reads all that the dataset holds, and this one adds nothing."""
    rows = checked(http.get(f"/v1/datasets/{dataset}"))["rows"]
    header = {"files": ("header.csv", orders(0)["orders.csv"])}
    assert checked(http.post(f"/v1/datasets/{dataset}", files=header))["rows"] == rows
    return rows


def run_to_its_end(server, step, call):
    answer = checked(call())
    if step is train:
        server.finished(answer["id"], PATIENCE_S)


def kill_at_random_moments(server, workers, restart, kills):
    """Each step is timed first. Kills lean to its end, where the writes are."""
    rng, endings = Random(8), Counter()
    for number in (1, 2, 3):
        deploy(server.http, "own", multiplier(number))
    for number in range(kills // len(STEPS) + 1):  # one for each delete
        server.upload(f"kill-{number}", orders(1))
    state, durations_s = settled_state(server), {}
    for step in STEPS:
        call, state = step(server.http, state, rng)
        started = time.monotonic()
        run_to_its_end(server, step, call)
        durations_s[step] = time.monotonic() - started

    for step in (STEPS * kills)[:kills]:
        call, after = step(server.http, state, rng)
        victims = [server, *workers] if step is train else [server]
        with ThreadPoolExecutor(1) as pool:
            answer = pool.submit(call)
            time.sleep(durations_s[step] * rng.triangular(0, 1.3, 0.9))
            for victim in victims:
                victim.process.kill()
        for victim in victims:
            victim.stop(signal.SIGKILL)
        restart()
        before, state = state, settled_state(server)
        if isinstance(answer.exception(), httpx.TransportError):
            assert state in (before, after)
            endings["unanswered but done" if state == after else "unanswered and not done"] += 1
        else:
            checked(answer.result())
            assert state == after
            endings["acknowledged"] += 1
            if step is not train:  # or one slow first call would put most kills after the answer
                durations_s[step] = answer.result().elapsed.total_seconds()
    print(f"{kills} kills: {', '.join(f'{count} {ending}' for ending, count in endings.items())}.")


def test_in_a_cluster(cluster, size):
    kill_at_random_moments(
        cluster.replicas[0], cluster.workers, cluster.replace_the_dead, size.kills
    )


def test_embedded(tmp_path, size):
    with Server(tmp_path) as server:
        server.upload("orders", orders(60))
        kill_at_random_moments(server, [], server.start, size.kills)
        assert not list(server.data_dir.glob("blobs/*#*"))
