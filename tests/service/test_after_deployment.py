"""Traffic, drift, candidates and feedback, on one server whose models are trained here."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.server import Server, checked
from sfumato.demo.files import as_csv
from sfumato.lifecycle.registry import NewVersion, Registry
from sfumato.settings import Settings
from sfumato.storage.folder import open_storage
from tests.brought_models import CHANNEL_MEANS, COLOUR_PACKAGE, COLOURS, deploy, package, upload
from tests.customers import customers
from tests.every_task import CASES, Case, train
from tests.labelled_photos import photo

RELEASED = Path(__file__).parents[1] / "released" / "format-1.zip"
ROWS, _ = customers(200)
FRESH, _ = customers(300, seed=1)
CHANNELS = Case("customers.csv", as_csv(ROWS), None, [], {"target": "channel"})
TICKET = {"subject": "Mouse", "body": "It clicks twice", "team": "hardware"}
MODELS = {
    "table-classification": ["counted", "drifting", "tried", "corrected", "guarded", "gone"],
    "image-classification": ["photos"],
    "ticket-classification": ["tickets"],
    "table-clustering": ["segments"],
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The released data folder, and three versions of each of `MODELS`."""
    folder = tmp_path_factory.mktemp("after-deployment")
    server = Server(folder, max_feedback_examples=3, max_feedback_mb=1)
    shutil.unpack_archive(RELEASED, server.data_dir)
    settings = Settings(data_dir=server.data_dir, database_url=None, blob_url=None)
    with open_storage(settings) as storage:
        registry = Registry(*storage, settings.cache_dir)
        for task, names in MODELS.items():
            trained = train(task, folder, CHANNELS if task == "table-classification" else None)
            new = NewVersion(task, "trained", trained.files, metrics=dict(trained.metrics))
            for name in names * 3:
                registry.add_version(name, new)
                registry.deploy(name, 1, as_default=True)
    with server:
        yield server


@pytest.fixture
def http(server):
    return server.http


def predict(http, model, rows=FRESH[:1]):
    return checked(http.post("/v1/tables/predict", json={"model": model, "rows": rows}))


def versions_that_answer(http, model, calls=40):
    return {predict(http, model)["version"] for _ in range(calls)}


def traffic(http, model, **query):
    return checked(http.get(f"/v1/models/{model}/traffic", params={"version": 1} | query))[
        "versions"
    ][0]


def post(http, model, *examples, **more):
    return http.post(f"/v1/models/{model}/feedback", json={"examples": examples, **more})


def post_photo(http, content, label="green"):
    files = {"files": ("a.png", content)}
    return http.post("/v1/models/photos/feedback/images", files=files, data={"label": label})


def listed(http, model):
    return checked(http.get(f"/v1/models/{model}/feedback"))["items"]


@pytest.fixture
def trial(http):
    checked(http.put("/v1/models/tried/deployment", json={"version": 1}))
    checked(http.delete("/v1/models/tried/candidate"))
    return checked(http.put("/v1/models/tried/candidate", json={"version": 2, "share": 0.5}))


def test_traffic_counts_calls_refusals_items_and_answers_and_survives_a_restart(server):
    answers = predict(server.http, "counted", FRESH[:7])["predictions"]
    server.http.post("/v1/tables/predict", json={"model": "counted", "rows": [{"age": 1}]})
    server.stop()
    server.start()
    for hours in (1, 720):
        seen = traffic(server.http, "counted", hours=hours)
        assert (seen["calls"], seen["refused"], seen["errors"], seen["items"]) == (2, 1, 0, 7)
        assert sum(point["calls"] for point in seen["series"]) == 2
    (output,) = seen["outputs"]
    values, scores = zip(*((a["value"], a["results"][0]["score"]) for a in answers), strict=True)
    assert {one["label"]: one["count"] for one in output["predictions"]} == {
        value: values.count(value) for value in values
    }
    assert output["mean_confidence"] == pytest.approx(sum(scores) / 7, abs=0.01)
    assert seen["latency_ms"]["p50"] > 0


def test_traffic_covers_every_dialect(http):
    files = {"files": ("a.png", photo("red", 1))}
    tensor = {"name": "pixels", "datatype": "UINT8", "shape": [1, 8, 8, 3], "data": [9] * 192}
    checked(http.post("/v1/images/classify", files=files, data={"model": "photos"}))
    checked(http.post("/api/v2/image/classification/models/photos/versions/1", files=files))
    checked(http.post("/v2/models/photos/infer", json={"inputs": [tensor]}))
    checked(http.get("/v2/models/photos"))
    seen = traffic(http, "photos")
    assert (seen["calls"], seen["items"]) == (3, 3)


def test_drift_waits_for_items_then_stays_quiet_then_names_what_moved(http):
    def drift():
        return checked(http.get("/v1/models/drifting/drift"))

    assert drift()["status"] == "too_few_items"
    predict(http, "drifting", FRESH)
    assert drift()["status"] == "steady"
    predict(http, "drifting", [row | {"country": "Peru"} for row in FRESH])
    found = drift()
    assert (found["status"], found["items"]) == ("drifted", 600)
    assert found["summary"].startswith("The input 'country' has another mix: values unseen")


def test_no_request_content_reaches_the_database_or_the_log(server):
    predict(server.http, "drifting", [FRESH[0] | {"country": "Atlantis", "basket": 987654.25}])
    CASES["ticket-classification"].ask(server.http, "tickets", [{"body": "Atlantis sinks"}])
    assert traffic(server.http, "tickets")["items"] == 1
    (database,) = server.data_dir.glob("sfumato.*db")
    with closing(sqlite3.connect(database)) as connection:
        stored = "".join(connection.iterdump()) + server.log
    assert "atlantis" not in stored.lower()
    assert "987654.2" not in stored


def test_a_released_version_counts_its_answers_and_says_that_it_has_no_reference(http):
    case = CASES[task := "ticket-classification"]
    case.ask(http, task, case.items)
    assert [output["name"] for output in traffic(http, task)["outputs"]] == ["team", "urgency"]
    drift = checked(http.get(f"/v1/models/{task}/drift"))
    assert drift["status"] == "no_reference"
    assert "Train the model again" in drift["summary"]


def test_a_candidate_shares_only_the_calls_that_name_no_version(http, trial):
    assert versions_that_answer(http, "tried") == {1, 2}
    assert versions_that_answer(http, "tried:1", 20) == {1}
    both = checked(http.get("/v1/models/tried/candidate"))
    assert both["default"]["calls"] + both["candidate"]["calls"] == 60
    assert both["candidate"]["outputs"][0]["name"] == "channel"
    assert "accuracy" in both["candidate"]["metrics"]


@pytest.mark.parametrize(
    ("method", "path", "body", "answering"),
    [
        ("DELETE", "candidate", None, 1),
        ("DELETE", "versions/2/deployment", None, 1),
        ("PUT", "deployment", {"version": 2}, 2),
        ("PUT", "deployment", {"version": 3}, 3),
    ],
)
def test_a_change_of_either_version_ends_the_trial(http, trial, method, path, body, answering):
    checked(http.request(method, f"/v1/models/tried/{path}", json=body))
    assert http.get("/v1/models/tried/candidate").status_code == 404
    assert versions_that_answer(http, "tried", 20) == {answering}


def test_a_candidate_does_not_stand_in_for_an_undeployed_default(http, trial):
    checked(http.delete("/v1/models/tried/versions/1/deployment"))
    assert checked(http.get("/v1/models/tried"))["candidate_version"] is None
    assert http.post("/v1/tables/predict", json={"model": "tried", "rows": ROWS}).status_code == 404


@pytest.mark.parametrize(
    ("model", "manifest", "for_photos", "for_tensors"),
    [
        ("alike", {"labels": COLOURS, "preprocessing": {}}, 2, "2"),
        ("reordered", {"labels": COLOURS[::-1], "preprocessing": {}}, 2, "1"),
        ("bare", {}, 1, "1"),
    ],
)
def test_a_candidate_gets_only_calls_that_it_answers_in_the_defaults_form(
    http, model, manifest, for_photos, for_tensors
):
    deploy(http, model, COLOUR_PACKAGE)
    checked(upload(http, model, package(manifest, CHANNEL_MEANS)))
    checked(http.put(f"/v1/models/{model}/candidate", json={"version": 2, "share": 1}))
    form = {"files": {"files": ("a.png", photo("red", 1))}, "data": {"model": model}}
    assert checked(http.post("/v1/images/classify", **form))["version"] == for_photos
    tensor = {"name": "x", "datatype": "FP32", "shape": [1, 3, 8, 8], "data": [0.5] * 192}
    answer = checked(http.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}))
    assert answer["model_version"] == for_tensors


def test_a_candidate_cannot_be_deleted(http, trial):
    assert http.delete("/v1/models/tried/versions/2").status_code == 409


@pytest.mark.parametrize(
    ("model", "version", "reason"),
    [("counted", 1, "is the default"), ("resnet-50", 2, "vectors"), ("segments", 2, "cluster")],
)
def test_a_candidate_is_refused_where_it_makes_no_sense(http, model, version, reason):
    refusal = http.put(f"/v1/models/{model}/candidate", json={"version": version, "share": 0.1})
    assert refusal.status_code == 409
    assert reason in refusal.json()["detail"]


def test_a_job_learns_the_feedback_as_it_was_at_submission(server, http):
    newcomers = [row | {"channel": "phone"} for row in FRESH[:10]]
    checked(post(http, "corrected", *newcomers, ROWS[0] | {"channel": "phone"}, new_labels=True))
    server.upload("customers", {"customers.csv": CHANNELS.data})
    job_id = server.submit(
        "table-classification", "customers", "corrected", CHANNELS.options, feedback=True
    )
    checked(http.delete("/v1/models/corrected/feedback"))
    job = server.finished(job_id)
    assert (job["status"], job["feedback_examples"]) == ("succeeded", 11)
    assert (
        "1 examples correct the dataset, and 10 are new" in http.get(f"/v1/jobs/{job_id}/log").text
    )
    checked(http.put("/v1/models/corrected/deployment", json={"version": job["version"]}))
    (answer,) = predict(http, "corrected")["predictions"]
    assert "phone" in {result["label"] for result in answer["results"]}


@pytest.mark.parametrize(
    ("model", "example", "reason"),
    [
        ("tickets", TICKET | {"team": "hardwar"}, "Is it 'hardware'?"),
        ("tickets", TICKET | {"team": None}, "'team', 'urgency'"),
        ("tickets", {"team": "hardware"}, "no text"),
        ("counted", FRESH[0] | {"age": "old"}, "not a number"),
        ("counted", {"channel": "app"}, "are missing"),
    ],
)
def test_one_unusable_example_refuses_the_call(http, model, example, reason):
    refusal = post(http, model, TICKET if model == "tickets" else FRESH[0], example)
    assert refusal.status_code == 422
    assert refusal.json()["detail"].startswith("Example 2: ")
    assert reason in refusal.json()["detail"]
    assert listed(http, model) == []


def test_a_posted_row_does_not_come_back_in_the_spelling_of_the_training_data(http):
    (example,) = checked(post(http, "drifting", FRESH[0] | {"country": "GERMANY"}))["items"]
    assert example["inputs"]["country"] == "GERMANY"


def test_an_example_posted_again_is_updated_and_can_be_deleted(http):
    checked(post(http, "tickets", TICKET))
    checked(post(http, "tickets", TICKET | {"team": None, "Urgency": "LOW"}))
    (example,) = listed(http, "tickets")
    assert example["answers"] == {"team": "hardware", "urgency": "low"}
    checked(http.delete(f"/v1/models/tickets/feedback/{example['id']}"))
    assert listed(http, "tickets") == []


def test_an_empty_id_deletes_no_example(http):
    checked(post(http, "tried", FRESH[0]))
    assert http.delete("/v1/models/tried/feedback/").status_code == 422
    assert len(listed(http, "tried")) == 1


def test_a_photo_is_checked_and_kept(http):
    assert post_photo(http, photo("red", 1)[:60]).status_code == 422
    (example,) = checked(post_photo(http, photo("red", 1)))["items"]
    download = http.get(f"/v1/models/photos/feedback/{example['id']}/file")
    assert download.content == photo("red", 1)
    assert download.headers["content-disposition"].startswith("attachment")


def test_an_infer_key_posts_only_to_its_models_and_within_its_limits(server, http):
    with server.client(server.create_key("kiosk", models=["guarded", "photos"])) as kiosk:
        assert post(kiosk, "counted", FRESH[0]).status_code == 403
        assert post(kiosk, "guarded", *FRESH[:3]).status_code == 201
        assert post(kiosk, "guarded", FRESH[0] | {"channel": "shop"}).status_code == 201
        assert post(kiosk, "guarded", FRESH[3]).status_code == 413
        assert post_photo(kiosk, photo("red", 2) + bytes(1 << 20)).status_code == 413
    checked(post(http, "guarded", *FRESH[:4]))
    checked(http.delete("/v1/models/guarded/feedback", params={"key": "kiosk"}))
    assert [example["key"] for example in listed(http, "guarded")] == ["admin"] * 4


def test_deleting_a_model_deletes_its_traffic_and_feedback(server, http):
    predict(http, "gone")
    traffic(http, "gone")
    predict(http, "gone")
    checked(post(http, "gone", FRESH[0]))
    checked(http.delete("/v1/models/gone/deployment"))
    checked(http.delete("/v1/models/gone"))
    traffic(http, "counted")
    (database,) = server.data_dir.glob("sfumato.*db")
    with closing(sqlite3.connect(database)) as connection:
        both = "SELECT model FROM traffic UNION SELECT model FROM feedback"
        assert ("gone",) not in connection.execute(both).fetchall()
