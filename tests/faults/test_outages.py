"""The database or the blob store is down, or holds a damaged file."""

import hashlib
import signal
import time
from contextlib import contextmanager
from functools import partial

import obstore
import pytest

from benchmarks.server import checked, wait_for
from tests.brought_models import deploy, upload
from tests.faults.cluster import PATIENCE_S, factor_of, multiplier, multiply_one, orders
from tests.faults.traffic import calling

pytestmark = pytest.mark.external


@contextmanager
def down(store):
    store.stop()
    try:
        yield
    finally:
        store.start()


def put_dataset(http, name):
    return http.put(f"/v1/datasets/{name}", files={"files": ("a.csv", "a,b\n1,2\n")})


def writes(http, store_name):
    """Each kind of write that needs the store."""
    yield put_dataset(http, "refused")
    yield upload(http, "refused", multiplier(1))
    if store_name == "postgres":
        job = {"task": "supplier-ranking", "dataset": "orders", "model": "refused"}
        yield http.post("/v1/jobs", json=job)
        yield http.post("/v1/keys", json={"name": "refused"})
        yield http.delete("/v1/models/postgres-down/deployment")


@pytest.mark.parametrize("store_name", ["postgres", "s3"])
def test_through_an_outage_models_answer_and_writes_get_503(request, cluster, size, store_name):
    model = f"{store_name}-down"
    deploy(cluster.replicas[0].http, model, multiplier(7))
    job_id, _, child = cluster.begin_job(f"trained-with-{model}")

    def ask(replica):
        assert replica.http.get("/healthz").is_success
        return factor_of(multiply_one(replica.http, model))

    assert [ask(replica) for replica in cluster.replicas] == [7, 7]
    with calling(*(partial(ask, replica) for replica in cluster.replicas)) as traffic:
        with down(request.getfixturevalue(store_name)):
            end, refusals = time.monotonic() + size.outage_s, []
            child.resume()
            while time.monotonic() < end or child.is_running():  # so its model has to wait
                refusals += writes(cluster.replicas[len(refusals) % 2].http, store_name)
        back_at = time.monotonic()
        for replica in cluster.replicas:
            wait_for(lambda: put_dataset(replica.http, model).is_success, PATIENCE_S)  # noqa: B023
        recovery_s = time.monotonic() - back_at

    assert {(one.status_code, one.headers.get("retry-after")) for one in refusals} == {(503, "1")}
    assert traffic.tally().keys() == {7}
    cluster.assert_one_version(job_id)
    cluster.assert_both_workers_train(f"after-{model}")
    for kind in ("datasets", "models", "keys"):
        assert cluster.replicas[0].http.get(f"/v1/{kind}/refused").status_code == 404
    slowest_s = max(refusal.elapsed.total_seconds() for refusal in refusals)
    print(
        f"{len(traffic.outcomes):,} calls were answered. {len(refusals)} writes got 503, the "
        f"slowest in {slowest_s:.1f} s. Writes worked {recovery_s:.1f} s after the store did."
    )


def overwrite(cluster, bucket, sha256, content):
    key = f"{cluster.storage['blob_url'].removeprefix('s3://data/')}/{sha256}"
    obstore.head(bucket, key)
    obstore.put(bucket, key, content)


def graph_hash(version):
    return next(file["sha256"] for file in version["files"] if file["name"] == "model.onnx")


def test_a_damaged_model_is_never_served_and_the_same_upload_mends_it(cluster, bucket):
    """The damage leaves a sound model of the same size, so only the hash can tell."""
    first, second = (replica.http for replica in cluster.replicas)
    version = deploy(first, "damaged", multiplier(41))
    overwrite(cluster, bucket, graph_hash(version), multiplier(42))
    for response in (
        multiply_one(second, "damaged"),
        second.get("/v1/models/damaged/versions/1/package"),
        second.put("/v1/models/damaged/deployment", json={"version": 1}),
    ):
        assert response.status_code == 503
        assert "damaged. Restore it" in response.text
    assert factor_of(multiply_one(first, "damaged")) == 41
    checked(upload(first, "damaged", multiplier(41)))
    assert factor_of(multiply_one(second, "damaged", version=1)) == 41


def test_a_replica_fetches_a_damaged_copy_again(cluster):
    replica = cluster.replicas[0]
    version = deploy(replica.http, "copied", multiplier(43))
    replica.stop(signal.SIGKILL)
    (copy,) = replica.data_dir.rglob(graph_hash(version))
    copy.write_bytes(multiplier(44))
    assert factor_of(multiply_one(replica.start().http, "copied")) == 43


def test_a_job_does_not_train_on_a_damaged_dataset(cluster, bucket):
    cluster.replicas[0].upload("damaged", files := orders(61))
    table = files["orders.csv"]
    overwrite(cluster, bucket, hashlib.sha256(table).hexdigest(), table.replace(b"EUR", b"USD"))
    job = cluster.finished(cluster.submit("misled", dataset="damaged"))
    assert (job["status"], job["version"]) == ("failed", None)
    assert "orders.csv" in job["error"]
    assert "damaged" in job["error"]
