import csv
import io
import signal

import pytest

from benchmarks.server import Server, checked, wait_for
from tests.brought_models import COLOUR_PACKAGE, deploy, plain_image

PHOTOS = {"=red.png": plain_image("red"), "cut.png": b"\x89PNG", "blue.png": plain_image("blue")}


def submit(server, dataset, model, **options):
    return server.submit("batch-scoring", dataset, model, options)


def rows_of(server, job_id):
    assert server.finished(job_id)["error"] is None
    return list(csv.DictReader(io.StringIO(server.http.get(f"/v1/jobs/{job_id}/result").text)))


def with_photos(server):
    deploy(server.http, "scoring-colours", COLOUR_PACKAGE)
    server.upload("scoring-photos", PHOTOS)
    return server


@pytest.fixture(scope="module")
def scored(server):
    return server.finished(submit(with_photos(server), "scoring-photos", "scoring-colours"))


def test_the_file_has_a_row_for_each_photo_in_order(server, scored):
    rows = rows_of(server, scored["id"])
    assert [row["file"] for row in rows] == ["'=red.png", "cut.png", "blue.png"]
    assert [row["label"] for row in rows] == ["red", "", "blue"]
    assert [bool(row["error"]) for row in rows] == [False, True, False]


def test_the_job_is_listed_with_its_file_and_makes_no_version(http, scored):
    (listed,) = http.get("/v1/jobs", params={"model": "scoring-colours"}).json()["items"]
    download = http.get(f"/v1/jobs/{scored['id']}/result")
    assert listed["result"] == {"name": "scores.csv", "size": len(download.content)}
    assert "scores.csv" in download.headers["content-disposition"]
    assert (listed["version"], listed["options"]["version"]) == (None, 1)
    assert listed["metrics"] == {"rows": 3, "failed_rows": 1}


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"model": "scoring-nothing"}, 404, "No model named"),
        ({"model": "scoring-colours:9"}, 404, "no deployed version"),
        ({"model": "minilm-en"}, 422, "the dataset holds images"),
        ({"deploy": True}, 422, "nothing to deploy"),
        ({"options": {"format": "xlsx"}}, 422, "parquet"),
        ({"options": {"keep": ["id"]}}, 422, "name columns"),
    ],
)
def test_what_cannot_work_is_refused_at_once(http, scored, change, status, words):
    request = {"task": "batch-scoring", "dataset": "scoring-photos", "model": "scoring-colours"}
    response = http.post("/v1/jobs", json=request | change)
    assert (response.status_code, words in response.json()["detail"]) == (status, True)


@pytest.mark.external
def test_a_job_keeps_its_version_through_a_crash_and_its_file_until_it_is_deleted(tmp_path):
    with Server(tmp_path, blob_grace_s=2) as server:
        job_id = submit(with_photos(server), "scoring-photos", "scoring-colours")
        child = server.freeze_job()
        cancelled = submit(server, "scoring-photos", "scoring-colours")
        checked(server.http.post(f"/v1/jobs/{cancelled}/cancel"))
        assert server.http.get(f"/v1/jobs/{cancelled}/result").status_code == 409
        deploy(server.http, "scoring-colours", COLOUR_PACKAGE)
        server.stop(signal.SIGKILL)
        child.kill()

        server.start()
        assert len(rows_of(server, job_id)) == 3
        assert server.job(job_id)["options"]["version"] == 1
        blobs = server.data_dir / "blobs"
        count = len([*blobs.iterdir()])
        checked(server.http.delete("/v1/datasets/scoring-photos"))
        wait_for(lambda: len([*blobs.iterdir()]) == count - len(PHOTOS), 60)
        assert len(rows_of(server, job_id)) == 3
        checked(server.http.delete(f"/v1/jobs/{job_id}"))
        wait_for(lambda: len([*blobs.iterdir()]) == count - len(PHOTOS) - 1, 60)
