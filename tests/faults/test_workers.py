"""However a worker fails, its job makes exactly one version."""

import io
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from PIL import Image

from benchmarks.server import wait_for
from tests.faults.cluster import JOB_MEMORY_MB, PATIENCE_S
from tests.labelled_photos import photos
from tests.samples import zip_of

pytestmark = pytest.mark.external


@contextmanager
def frozen(cluster, worker):
    worker.process.send_signal(signal.SIGSTOP)
    yield
    worker.process.send_signal(signal.SIGCONT)


@contextmanager
def cut_off(cluster, worker):
    cluster.links[worker].cut()
    yield
    cluster.links[worker].mend()


def test_another_worker_finishes_the_job_of_a_killed_one(cluster):
    job_id, worker, child = cluster.begin_job("killed")
    worker.stop(signal.SIGKILL)
    killed_at = time.monotonic()
    child.resume()
    wait_for(cluster.other_worker(worker).job_processes, PATIENCE_S)
    print(f"Another worker took over after {time.monotonic() - killed_at:.1f} s.")
    cluster.assert_one_version(job_id)


@pytest.mark.parametrize(
    ("absent", "is_back_in_time"),
    [(frozen, False), (frozen, True), (cut_off, False), (cut_off, True)],
    ids=["frozen-late", "frozen-meanwhile", "cut-late", "cut-meanwhile"],
)
def test_a_worker_that_comes_back_adds_no_second_version(cluster, absent, is_back_in_time):
    """It returns with a trained model, after its successor has finished or while that trains."""
    model = f"{absent.__name__}-{is_back_in_time}"
    job_id, worker, child = cluster.begin_job(model)
    with absent(cluster, worker):
        child.resume()
        successor = cluster.other_worker(worker).freeze_job()
        if not is_back_in_time:
            successor.resume()
            cluster.assert_one_version(job_id)
    if is_back_in_time:
        # Only the returned worker is free for this, and only once it has let go of the first.
        assert cluster.finished(cluster.submit(f"after-{model}"))["status"] == "succeeded"
        assert cluster.replicas[0].http.get(f"/v1/models/{model}").status_code == 404
        successor.resume()
    else:
        cluster.assert_both_workers_train(f"after-{model}")
    cluster.assert_one_version(job_id)


def test_a_worker_frozen_in_the_middle_of_a_write_blocks_no_one_for_good(cluster):
    job_id, worker, child = cluster.begin_job("mid-write")
    waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted"
    with psycopg.connect(cluster.storage["database_url"]) as database:
        database.execute("SELECT 1 FROM jobs WHERE id = %s FOR UPDATE", [job_id])
        child.resume()
        wait_for(lambda: database.execute(waiting).fetchone(), PATIENCE_S)
        with frozen(cluster, worker):
            database.rollback()
            cluster.assert_one_version(job_id)
    cluster.assert_both_workers_train("after-mid-write")
    cluster.assert_one_version(job_id)


def test_a_job_that_runs_out_of_memory_fails_alone(cluster):
    Image.new("RGB", (11_000, 11_000), "red").save(huge := io.BytesIO(), "PNG", compress_level=1)
    data = zip_of(photos(range(2)) | {"red/huge.png": huge.getvalue()})
    replica, pids = cluster.replicas[0], [member.process.pid for member in cluster.members]
    replica.upload("hungry", {"photos.zip": data})
    bystander, _, held = cluster.begin_job("bystander")

    job_id = replica.submit("image-classification", "hungry", "hungry", {"backbone": "resnet-50"})
    assert f"more memory than the limit of {JOB_MEMORY_MB} MB" in cluster.finished(job_id)["error"]
    held.resume()
    cluster.assert_one_version(bystander)

    job_id, _, child = cluster.begin_job("hungry")
    child.kill()  # as the kernel does when the machine has no more
    assert "ran out of memory" in cluster.finished(job_id)["error"]
    assert replica.http.get("/v1/models/hungry").status_code == 404
    assert [one.process.pid for one in cluster.members if one.process.poll() is None] == pids


def test_jobs_for_one_model_at_once_make_distinct_versions(cluster, size):
    count, started = size.jobs_at_once, time.monotonic()
    with ThreadPoolExecutor(count) as pool:
        job_ids = list(pool.map(lambda n: cluster.submit("crowd", replica=n % 2), range(count)))
    made = {cluster.finished(job_id)["version"]: job_id for job_id in job_ids}
    assert made.keys() == set(range(1, count + 1))
    assert cluster.versions("crowd") == made
    print(f"{count} jobs made {len(made)} versions in {time.monotonic() - started:.0f} s.")
