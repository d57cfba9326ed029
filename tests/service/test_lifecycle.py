import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.server import Server, checked, wait_for
from tests.brought_models import COLOUR_PACKAGE, deploy, upload
from tests.labelled_photos import photo, photos
from tests.samples import zip_of

TASK, QUICK = "image-classification", {"backbone": "resnet-50"}
RED = {"files": ("red.png", photo("red", 99))}


@pytest.fixture(
    scope="module",
    params=["embedded", pytest.param("PostgreSQL and S3", marks=pytest.mark.external)],
)
def server(request, server, tmp_path_factory):
    if request.param == "embedded":
        yield server
        return
    storage = request.getfixturevalue("remote_storage")()
    with Server(tmp_path_factory.mktemp("remote"), **storage) as remote:
        yield remote


@pytest.fixture
def http(server):
    return server.http


@pytest.fixture(scope="module")
def colours(server):
    server.upload("life/colours", {"colours.zip": zip_of(photos(range(5)))})
    server.upload("life/red", {"red.zip": zip_of(photos(range(5), colours=["red"]))})
    return "life/colours"


def classify(http, model):
    return http.post("/v1/images/classify", files=RED, data={"model": model})


def test_a_dataset_is_replaced_appended_to_listed_and_deleted(server, http):
    first = server.upload("life-parts", {"a.zip": zip_of(photos([1]) | {"red/notes.pdf": b"%PDF"})})
    assert (first["rows"], first["skipped"][0]["name"]) == (3, "red/notes.pdf")
    more = http.post("/v1/datasets/life-parts", files={"files": ("red/2.png", photo("red", 2))})
    assert more.json()["classes"]["red"] == 2
    assert server.upload("life-parts", {"b.zip": zip_of(photos([3]))})["rows"] == 3
    assert "life-parts" in [item["name"] for item in http.get("/v1/datasets").json()["items"]]
    assert http.delete("/v1/datasets/life-parts").status_code == 204
    assert http.get("/v1/datasets/life-parts").status_code == 404


def test_a_bad_upload_changes_nothing(http, colours):
    before = http.get(f"/v1/datasets/{colours}").json()
    response = http.put(f"/v1/datasets/{colours}", files={"files": ("cut.zip", b"PK\x03\x04")})
    assert response.status_code == 422
    assert http.get(f"/v1/datasets/{colours}").json() == before


def test_appends_at_the_same_time_all_count(http):
    def append(number):
        part = {"files": (f"red/{number}.png", photo("red", number))}
        checked(http.post("/v1/datasets/life-crowd", files=part))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(append, range(6)))
    assert http.get("/v1/datasets/life-crowd").json()["rows"] == 6


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"dataset": "nothing"}, 404, "no dataset 'nothing'"),
        ({"dataset": "life/red"}, 422, "red"),
        ({"task": "guessing"}, 422, "image-classification"),
        ({"options": {"backbon": "x"}}, 422, "The options are"),
        ({"options": {"backbone": "minilm-en"}}, 422, "dinov2-small"),
        ({"model": "resnet-50"}, 409, "pretrained"),
        ({"model": "a:b"}, 422, "cannot name a model"),
    ],
)
def test_what_can_be_checked_at_once_is_refused_at_once(http, colours, change, status, words):
    response = http.post("/v1/jobs", json={"task": TASK, "dataset": colours, "model": "x"} | change)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_job_keeps_its_data_when_the_dataset_is_deleted(server, http):
    dataset = server.upload("life-brief", {"colours.zip": zip_of(photos(range(5)))})
    job_id = server.submit(TASK, "life-brief", "life-trained", QUICK, deploy=True)
    checked(http.delete("/v1/datasets/life-brief"))
    job = server.finished(job_id)
    assert (job["status"], job["version"], job["progress"]) == ("succeeded", 1, 1)
    assert classify(http, "life-trained").json()["predictions"][0]["results"][0]["label"] == "red"
    version = http.get("/v1/models/life-trained/versions/1").json()
    assert version["dataset_sha256"] == dataset["sha256"]
    assert version["report"]
    assert "Saved version 1" in http.get(f"/v1/jobs/{job_id}/log").text
    assert http.post(f"/v1/jobs/{job_id}/cancel").status_code == 409


def test_cancelling_ends_the_child_and_makes_no_version(server, http, colours):
    job_id = server.submit(TASK, colours, "life-cancelled", QUICK)
    child = server.freeze_job()
    assert http.post(f"/v1/jobs/{job_id}/cancel").json()["status"] == "cancelled"
    wait_for(lambda: not child.is_running())
    assert http.get("/v1/models/life-cancelled").status_code == 404
    assert http.delete(f"/v1/jobs/{job_id}").status_code == 204


def test_a_job_past_its_time_limit_fails_with_that_reason(server, colours):
    job = server.finished(server.submit(TASK, colours, "life-late", QUICK, time_limit_s=0.01))
    assert job["status"] == "failed"
    assert "time limit" in job["error"]


def test_deploying_and_rolling_back_fail_no_call(http):
    for _ in range(2):
        deploy(http, "life-swapped", COLOUR_PACKAGE)
    done = threading.Event()

    def keep_calling(model):
        versions = set()
        while not (done.is_set() and versions):
            versions.add(checked(classify(http, model))["version"])
        return versions

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(keep_calling, model) for model in ("life-swapped", "life-swapped:1")]
        try:
            for version in [1, 2] * 10:
                checked(http.put("/v1/models/life-swapped/deployment", json={"version": version}))
                assert classify(http, "life-swapped").json()["version"] == version
        finally:
            done.set()
    assert callers[0].result() <= {1, 2}
    assert callers[1].result() == {1}


def test_a_deployed_version_cannot_be_deleted_and_its_number_is_never_used_again(http):
    deploy(http, "life-retired", COLOUR_PACKAGE)
    assert http.delete("/v1/models/life-retired/versions/1").status_code == 409
    assert http.delete("/v1/models/life-retired").status_code == 409
    checked(http.delete("/v1/models/life-retired/deployment"))
    assert classify(http, "life-retired:1").status_code == 404
    checked(http.delete("/v1/models/life-retired"))
    assert upload(http, "life-retired", COLOUR_PACKAGE).json()["version"] == 2


def test_lists_are_paged(http):
    whole = http.get("/v1/models").json()
    page = http.get("/v1/models", params={"offset": 1, "limit": 2}).json()
    assert page["total"] == whole["total"]
    assert [item["name"] for item in page["items"]] == [
        item["name"] for item in whole["items"][1:3]
    ]


@pytest.mark.parametrize("kind", ["jobs", "datasets", "models", "keys", "deployments"])
def test_a_name_with_a_nul_is_not_found(http, kind):
    assert http.get(f"/v1/{kind}/a%00b").status_code == 404
