"""The inbox as a bucket on a real S3 server: SeaweedFS, whose `weed` must be on the PATH."""

import io

import obstore
import pytest
from minio import Minio

from benchmarks.server import Replica, Server, Worker, checked
from sfumato.api.sap.service_key import service_key
from tests.outside import ACCESS_KEY, SECRET_KEY
from tests.retraining_client import IMAGES, TEXTS, coloured_photos, ended, model_in_log, submit
from tests.samples import zip_of

pytestmark = pytest.mark.external


def inbox_settings(endpoint, secret_key=SECRET_KEY):
    return {
        "inbox_url": "s3://data",
        "inbox_endpoint": endpoint,
        "inbox_access_key": ACCESS_KEY,
        "inbox_secret_key": secret_key,
    }


def serving(folder, endpoint, secret_key=SECRET_KEY):
    environment = {"AWS_SESSION_TOKEN": "the-token-of-another-store"}
    return Server(folder, environment=environment, **inbox_settings(endpoint, secret_key))


@pytest.fixture(scope="module")
def server(tmp_path_factory, endpoint, bucket):
    with serving(tmp_path_factory.mktemp("server"), endpoint) as server:
        yield server


def log_of(bucket, job_id):
    return bytes(obstore.get(bucket, f"{job_id}/retraining.log").bytes()).decode()


def test_storage_gives_the_credentials_to_admin_keys_alone(server, endpoint):
    storage = checked(server.http.post(f"{TEXTS}/storage"))
    assert storage["endpoint"] == endpoint.removeprefix("http://")
    assert (storage["accessKey"], storage["secretKey"]) == (ACCESS_KEY, SECRET_KEY)
    with server.client(server.create_key("browser")) as http:
        assert http.get(f"{TEXTS}/storage").status_code == 403


@pytest.fixture(params=["embedded", "a replica and a worker"])
def installation(request, server, endpoint, tmp_path_factory):
    if request.param == "embedded":
        yield server
        return
    settings = request.getfixturevalue("remote_storage")() | inbox_settings(endpoint)
    with (
        Worker(tmp_path_factory.mktemp("worker"), **settings),
        Replica(tmp_path_factory.mktemp("replica"), **settings) as replica,
    ):
        yield replica


def test_saps_whole_flow_needs_only_a_service_key_and_minios_client(installation):
    key = service_key(installation.url, "admin", installation.key)
    retraining = key["serviceurls"]["IMAGE_RETRAIN_API_URL"]
    with installation.client() as http:
        token = http.get("/oauth/token", auth=(key["clientid"], key["clientsecret"]))
        http.headers["Authorization"] = f"Bearer {checked(token)['access_token']}"

        storage = checked(http.post(f"{retraining}/storage"))
        credentials = {"access_key": storage["accessKey"], "secret_key": storage["secretKey"]}
        minio = Minio(endpoint=storage["endpoint"], secure=False, **credentials)
        for name, content in (photos := coloured_photos()).items():
            minio.put_object("data", f"Flow/{name}", io.BytesIO(content), len(content))

        job_id = checked(submit(http, IMAGES, "Flow", "flow"))["id"]
        assert ended(http, retraining, job_id)["status"] == "SUCCEEDED"
        log = minio.get_object("data", f"{job_id}/retraining.log").data.decode()
        name, version = model_in_log(log)

        deployment = {"modelName": name, "modelVersion": version}
        checked(http.post(f"{retraining}/deployments", json=deployment))
        url = f"{key['serviceurls']['IMAGE_CLASSIFIER_URL']}/models/{name}/versions/{version}"
        answer = checked(http.post(url, files={"files": photos["test/blue/4.png"]}))
    assert answer["predictions"][0]["results"][0]["label"] == "blue"


def test_a_folder_is_trained_on_and_the_log_is_written_beside_it(server, bucket):
    for name, content in coloured_photos().items():
        obstore.put(bucket, f"My Brands/{name.replace('red', 'röt 100% #1')}", content)
    for name, content in coloured_photos(["green"]).items():
        obstore.put(bucket, f"My Brands 2/{name}", content)
    job_id = checked(submit(server.http, IMAGES, "My Brands", "brands"))["id"]
    assert ended(server.http, IMAGES, job_id)["status"] == "SUCCEEDED"
    assert model_in_log(log_of(bucket, job_id)) == ("brands", "1")
    classes = server.http.get("/v1/datasets/My Brands").json()["classes"]
    assert classes == {"blue": 5, "röt 100% #1": 5}


@pytest.mark.parametrize("name", ["packed", "packed/photos.zip"])
def test_an_archive_is_found_by_its_folder_or_its_name(server, bucket, name):
    obstore.put(bucket, "packed/photos.zip", zip_of(coloured_photos()))
    job_id = checked(submit(server.http, IMAGES, name, "packed"))["id"]
    assert server.http.delete(f"{IMAGES}/jobs/{job_id}").status_code == 204


def test_an_unknown_folder_is_refused(server):
    assert submit(server.http, IMAGES, "absent", "absent").status_code == 400


def test_a_log_that_the_bucket_refused_is_written_after_a_restart(tmp_path, endpoint, bucket):
    with serving(tmp_path, endpoint, "a-wrong-secret") as server:
        assert submit(server.http, IMAGES, "packed", "late").status_code == 503
        server.upload("uploaded", {"photos.zip": zip_of(coloured_photos())})
        job_id = checked(submit(server.http, IMAGES, "uploaded", "late"))["id"]
        server.finished(job_id)
        assert server.http.get(f"{IMAGES}/jobs/{job_id}").json()["status"] == "RUNNING"
    with serving(tmp_path, endpoint) as server:
        assert server.http.get(f"{IMAGES}/jobs/{job_id}").json()["status"] == "SUCCEEDED"
    assert model_in_log(log_of(bucket, job_id)) == ("late", "1")


def test_a_bucket_without_credentials_of_its_own_stops_the_start(tmp_path, endpoint):
    with pytest.raises(RuntimeError, match="SFUMATO_INBOX_SECRET_KEY"):
        serving(tmp_path, endpoint, secret_key="").start()
