import os
import re

import pytest

from benchmarks.server import checked, wait_for
from sfumato.api.sap.service_key import service_key
from tests.retraining_client import IMAGES, TEXTS, coloured_photos, ended, model_in_log, submit
from tests.samples import zip_of
from tests.topic_samples import simulated_texts

PHOTOS = coloured_photos()
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"


@pytest.fixture(scope="module")
def inbox(server):
    return server.data_dir / "inbox"


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def imported(http, name):
    """A text job on photos is refused after the import, so nothing needs to train."""
    assert submit(http, TEXTS, name, "never-made").status_code == 400
    return checked(http.get(f"/v1/datasets/{name}"))


def message(response):
    return response.json()["error"]["message"]


@pytest.fixture(scope="module")
def job(http, inbox):
    fill(inbox / "userdata/My-Colours", PHOTOS)
    unused = {"batchSize": 64, "learningRate": "0.001", "maxEpochs": 150, "memory": 8192}
    response = submit(http, IMAGES, "userdata/My-Colours", "Colours.1", completionTime=2, **unused)
    assert response.status_code == 202, response.text
    return ended(http, IMAGES, response.json()["id"])


@pytest.fixture
def deployment(http, job):
    request = {"modelName": "Colours.1", "modelVersion": "1"}
    response = http.post(f"{IMAGES}/deployments", json=request)
    assert response.status_code == 202, response.text
    yield response.json()["id"]
    http.delete(f"{IMAGES}/deployments/{response.json()['id']}")


def test_a_service_key_leads_to_a_token_and_to_the_services(server):
    key = service_key(f"{server.url}/", "admin", server.key)
    with server.client() as http:
        credentials = (key["clientid"], key["clientsecret"])
        token = http.get(
            f"{key['url']}/oauth/token?grant_type=client_credentials", auth=credentials
        )
        http.headers["Authorization"] = f"Bearer {token.json()['access_token']}"
        assert (
            "jobs" in http.get(key["serviceurls"]["TEXT_LINEAR_RETRAIN_API_URL"] + "/jobs").json()
        )


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_storage_without_a_bucket_says_how_to_upload(http, inbox, method):
    storage = checked(http.request(method, f"{IMAGES}/storage"))
    assert (storage["endpoint"], storage["accessKey"], storage["secretKey"]) == ("", "", "")
    assert "/v1/datasets/" in storage["message"]
    assert str(inbox) in storage["message"]


def test_a_job_has_the_id_and_times_that_clients_parse(job):
    assert job["status"] == "SUCCEEDED"
    assert re.fullmatch(r"mycolours-\d{4}-\d\d-\d\dt\d{4}z\d{6}", job["id"])
    assert all(re.fullmatch(TIME, job[f"{at}Time"]) for at in ("submission", "start", "finish"))


def test_the_log_names_the_new_version(inbox, job):
    log = (inbox / job["id"] / "retraining.log").read_text()
    assert model_in_log(log) == ("Colours.1", "1")
    assert "blue (5), red (5)" in log


def test_each_service_sees_only_its_own(http, job, deployment):
    assert job in http.request("GET", f"{IMAGES}/jobs", json={"stray": 1}).json()["jobs"]
    assert job not in http.get(f"{TEXTS}/jobs").json()["jobs"]
    for path in (f"jobs/{job['id']}", f"deployments/{deployment}", "models/Colours.1/versions/1"):
        assert http.delete(f"{TEXTS}/{path}").status_code == 404


def test_versions_are_strings(http, job):
    versions = http.get(f"{IMAGES}/models/Colours.1/versions").json()["versions"]
    assert [(item["modelName"], item["version"]) for item in versions] == [("Colours.1", "1")]
    models = http.get(f"{IMAGES}/models").json()["models"]
    assert {"name": "Colours.1", "versions": versions} in models


def test_a_deployed_version_answers_until_it_is_undeployed(http, deployment):
    path = "/api/v2/image/classification/models/Colours.1/versions/1"
    photo = {"files": ("a.png", PHOTOS["test/red/4.png"])}
    assert http.post(path, files=photo).json()["predictions"][0]["results"][0]["label"] == "red"
    assert http.delete(f"{IMAGES}/deployments/{deployment}").status_code == 204
    assert http.post(path, files=photo).status_code == 404


def test_a_deployment_is_the_one_that_the_native_api_shows(http, deployment):
    shown = http.get(f"{IMAGES}/deployments/{deployment}").json()
    assert (shown["modelVersion"], shown["status"]["state"]) == ("1", "SUCCEEDED")
    assert shown in http.get(f"{IMAGES}/deployments").json()["deployments"]
    assert http.get(f"/v1/deployments/{deployment}").json()["default"]


@pytest.mark.parametrize(
    ("name", "version", "status"),
    [("Colours.1", 1, 409), ("Colours.1", "2", 404), ("none", "1", 404), ("Colours.1", "x", 400)],
)
def test_a_deployment_is_refused(http, deployment, name, version, status):
    response = http.post(f"{IMAGES}/deployments", json={"modelName": name, "modelVersion": version})
    assert (response.status_code, response.json()["error"]["code"]) == (status, str(status))


def test_a_deployed_version_cannot_be_deleted(http, deployment):
    assert http.delete(f"{IMAGES}/models/Colours.1/versions/1").status_code == 409


@pytest.mark.parametrize(
    ("options", "reason"),
    [({}, "no dataset 'absent'"), ({"batchSize": 0}, "batchSize"), ({"modelName": "a b"}, "a b")],
)
def test_a_job_is_refused_at_once(http, options, reason):
    response = submit(http, IMAGES, "absent", "never-made", **options)
    assert response.status_code == 400
    assert reason in message(response)


def test_a_name_too_long_for_a_folder_is_only_unknown(http):
    assert "no dataset" in message(submit(http, IMAGES, "é" * 150, "never-made"))


def test_a_cancelled_job_has_failed_and_can_be_deleted(http, inbox, job):
    job_id = submit(http, IMAGES, "userdata/My-Colours", "never-made").json()["id"]
    checked(http.post(f"/v1/jobs/{job_id}/cancel"))
    assert ended(http, IMAGES, job_id)["status"] == "FAILED"
    assert (inbox / job_id / "retraining.log").read_text().endswith("The job was cancelled.\n")
    assert http.delete(f"{IMAGES}/jobs/{job_id}").status_code == 204
    assert http.get(f"{IMAGES}/jobs/{job_id}").status_code == 404


def test_texts_retrain_from_an_archive_and_success_waits_for_the_log(server, http, inbox, tmp_path):
    labelled = enumerate(zip(*simulated_texts(2, 8), strict=True))
    archive = zip_of({f"training/{label}/{n}.txt": text for n, (text, label) in labelled})
    fill(inbox / "userdata/mood", {"mood.zip": archive, "dummy": b"0"})
    job_id = checked(submit(http, TEXTS, "userdata/mood", "mood", preprocessingLanguage="en"))["id"]
    (inbox / job_id).symlink_to(tmp_path)
    wait_for(lambda: server.job(job_id)["finished_at"])
    assert http.get(f"{TEXTS}/jobs/{job_id}").json()["status"] == "RUNNING"
    assert not list(tmp_path.iterdir())

    (inbox / job_id).unlink()
    assert ended(http, TEXTS, job_id)["status"] == "SUCCEEDED"
    assert model_in_log((inbox / job_id / "retraining.log").read_text()) == ("mood", "1")
    assert http.delete(f"{TEXTS}/models/mood/versions/1").status_code == 204
    assert http.get(f"{TEXTS}/models/mood/versions").status_code == 404


def test_a_folder_is_imported_again_only_when_it_has_changed(http, inbox):
    fill(inbox / "growing", PHOTOS)
    first = imported(http, "growing")
    assert imported(http, "growing") == first
    fill(inbox / "growing", coloured_photos(["green"]))
    assert set(imported(http, "growing")["classes"]) == {"red", "blue", "green"}


def test_a_name_can_be_that_of_an_archive(http, inbox):
    fill(inbox, {"packed.zip": zip_of(PHOTOS)})
    assert imported(http, "packed.zip")["rows"] == 10


def test_a_native_job_leaves_nothing_in_the_inbox(http, inbox, job):
    request = {"task": "image-classification", "dataset": "userdata/My-Colours", "model": "native"}
    job_id = checked(http.post("/v1/jobs", json=request))["id"]
    checked(http.post(f"/v1/jobs/{job_id}/cancel"))
    assert not (inbox / job_id).exists()


def test_a_name_of_both_an_upload_and_a_folder_is_refused(server, http, inbox):
    uploaded = server.upload("own", {"own.zip": zip_of(PHOTOS)})
    fill(inbox / "own", coloured_photos(["green", "black"]))
    assert "names both" in message(submit(http, IMAGES, "own", "never-made"))
    assert imported(http, "own")["sha256"] == uploaded["sha256"]


def test_the_inbox_never_replaces_what_was_appended(http, inbox):
    fill(inbox / "appended", PHOTOS)
    imported(http, "appended")
    more = {"files": ("more.zip", zip_of(coloured_photos(["green"])))}
    checked(http.post("/v1/datasets/appended", files=more))
    assert "names both" not in message(submit(http, TEXTS, "appended", "never-made"))
    fill(inbox / "appended", {"notes.txt": b"changed"})
    assert "names both" in message(submit(http, TEXTS, "appended", "never-made"))
    assert "green" in imported(http, "appended")["classes"]


def test_odd_entries_do_not_hold_up_an_import(http, inbox):
    fill(inbox / "odd", PHOTOS | {os.fsdecode(b"training/gr\xfcn/0.png"): PHOTOS["test/red/4.png"]})
    os.mkfifo(inbox / "odd/training/pipe")
    assert "grün" in imported(http, "odd")["classes"]


@pytest.mark.parametrize("name", ["../beside", "a/../../beside", "/", ".", "a\0b", "{beside}"])
def test_no_name_leads_out_of_the_inbox(http, inbox, name):
    fill(inbox.parent / "beside", PHOTOS)
    response = submit(http, IMAGES, name.format(beside=inbox.parent / "beside"), "never-made")
    assert "cannot name a dataset" in message(response)


@pytest.mark.parametrize(
    ("link", "target", "dataset"),
    [
        ("linked", "", "linked"),
        ("through", "", "through/training"),
        ("folder/training", "training", "folder"),
        ("file/red/a.png", "test/red/4.png", "file"),
    ],
)
def test_no_link_leads_out_of_the_inbox(http, inbox, tmp_path, link, target, dataset):
    fill(tmp_path, PHOTOS)
    (inbox / link).parent.mkdir(parents=True, exist_ok=True)
    (inbox / link).symlink_to(tmp_path / target)
    assert "is a link" in message(submit(http, IMAGES, dataset, "never-made"))
