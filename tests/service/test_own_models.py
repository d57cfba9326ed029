import gzip
import pickle
import re

import pytest

from benchmarks.server import Server, checked
from tests.brought_models import COLOUR_PACKAGE, DOUBLER, deploy, onnx_file, plain_image, upload
from tests.samples import TEMPLE, zip_of

ENDLESS = onnx_file(
    """g (float[1] x) => (float[1] y) {
        yes = Constant<value = bool {1}>()
        y = Loop("", yes, x) <body = step (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
            on = Identity(go)
            b = Neg(a)
        }>
    }"""
)
GREEDY = onnx_file(
    """g (float[1] x) => (float[1] y) {
        size = Constant<value = int64[1] {250000000}>()
        huge = Expand(x, size)
        axis = Constant<value = int64 {0}>()
        sums = CumSum(huge, axis)
        y = ReduceMax(sums)
    }"""
)


def classify(http, model, image):
    answer = http.post("/v1/images/classify", files={"files": image}, data={"model": model})
    return checked(answer)["predictions"][0]["results"]


def download(http, name, version=1):
    return http.get(f"/v1/models/{name}/versions/{version}/package").raise_for_status().content


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = {"model_check_time_s": 10, "model_check_memory_mb": 300, "max_request_mb": 1}
    with Server(tmp_path_factory.mktemp("strict"), **limits) as server:
        yield server


def test_an_image_classifier_serves_on_the_image_calls(http):
    assert deploy(http, "own-colours", COLOUR_PACKAGE)["source"] == "uploaded"
    assert classify(http, "own-colours", plain_image("blue"))[0]["label"] == "blue"
    path = "/api/v2/image/classification/models/own-colours/versions/1"
    answer = checked(http.post(path, files={"files": plain_image("green")}))
    assert answer["predictions"][0]["results"][0]["label"] == "green"


def test_a_pretrained_version_answers_the_same_on_another_server(http, strict):
    deploy(http, "own-resnet", download(strict.http, "resnet-50", 2))
    assert classify(http, "own-resnet", TEMPLE) == classify(strict.http, "resnet-50:2", TEMPLE)


def test_a_refused_upload_says_why_and_leaves_nothing(http, server):
    answer = upload(http, "own-pickle", pickle.dumps({}), "model.onnx")
    assert answer.status_code == 422
    assert "pickle" in answer.json()["detail"]
    assert http.get("/v1/models/own-pickle").status_code == 404
    assert not list(server.data_dir.glob("scratch/*/upload"))


def test_two_loose_files_are_told_to_be_zipped(http):
    files = [("file", ("manifest.json", b"{}")), ("file", ("model.onnx", DOUBLER))]
    assert "zip the two" in http.post("/v1/models/own-two/versions", files=files).json()["detail"]


def test_a_missing_version_cannot_be_downloaded(http):
    assert http.get("/v1/models/resnet-50/versions/99/package").status_code == 404


@pytest.mark.parametrize(
    ("model", "limit"),
    [(GREEDY, "300 MB"), pytest.param(ENDLESS, "10 s", marks=pytest.mark.external)],
    ids=["memory", "time"],
)
def test_a_model_past_a_cap_is_refused_and_the_server_lives(strict, model, limit):
    answer = upload(strict.http, "greedy", model)
    assert answer.status_code == 413
    assert limit in answer.json()["detail"]
    assert strict.http.get("/v1/models/greedy").status_code == 404


def test_a_compressed_inference_request_cannot_pass_the_limit(strict):
    body, headers = gzip.compress(bytes(2 << 20)), {"Content-Encoding": "gzip"}
    answer = strict.http.post("/v2/models/resnet-50/infer", content=body, headers=headers)
    assert answer.status_code == 413


def test_saps_clients_upload_deploy_find_and_delete(http):
    uploaded = http.post(
        "/api/v2/models/own-sap/versions?namespace=any",
        files={"file": ("doubler.zip", zip_of({"1/model.onnx": DOUBLER}))},
        data={"metaData": "twice"},
    )
    version = uploaded.json()
    assert uploaded.status_code == 201
    assert (version["version"], version["metaData"], version["checkSum"]) == ("1", "twice", None)
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{3}\+0000", version["createdAt"])
    assert http.get("/api/v2/models/own-sap/versions").json()["versions"] == [version]

    models = [{"modelName": "own-sap", "modelVersion": "1"}]
    specs = {"models": models, "resourcePlanId": "starter", "replicas": 1}
    created = http.post("/api/v2/modelServers", json={"specs": specs})
    server = created.json()
    assert (created.status_code, server["status"]["state"]) == (202, "SUCCEEDED")
    assert server["specs"]["resourcePlanId"] == "starter"
    found = http.get("/api/v2/modelServers", params={"modelName": "own-sap"}).json()
    assert found == {"count": 1, "modelServers": [server]}
    assert http.get(f"/v1/deployments/{server['id']}").json()["default"]

    inputs = [{"name": "x", "shape": [1, 2], "datatype": "FP32", "data": [1, 2]}]
    answer = http.post(server["endpoints"][0]["url"], json={"inputs": inputs})
    assert answer.json()["outputs"][0]["data"] == [2, 4]

    assert http.delete(f"/api/v2/modelServers/{server['id']}").status_code == 202
    assert http.get(f"/api/v2/modelServers/{server['id']}").status_code == 404


def test_a_client_that_deletes_every_model_server_leaves_the_pretrained_models(http):
    assert http.get("/api/v2/modelServers?modelName=resnet-50").json()["count"] == 0


def test_a_tensorflow_upload_is_told_how_to_convert(http):
    files = {"file": ("digits.zip", zip_of({"1/saved_model.pb": b"\x08\x01"}))}
    answer = http.post("/api/v2/models/own-digits/versions", files=files)
    assert answer.status_code == 400
    assert "python -m tf2onnx.convert" in answer.json()["error"]["message"]
