import io
import shlex
import subprocess
from datetime import datetime
from email.utils import parsedate_to_datetime

import numpy as np
import pytest
from PIL import Image

from tests.samples import FLOWER, TEMPLE, zip_of

TEMPLE_FORM = [("files", ("temple.jpg", TEMPLE))]


def test_the_printed_curl_line_gives_labels(server):
    line = server.greeting.strip().splitlines()[-1].replace("$SFUMATO_API_KEY", server.key)
    output = subprocess.run([*shlex.split(line), "--noproxy", "*"], capture_output=True, check=True)
    assert b'"label":"palace"' in output.stdout


def test_labels_come_best_first_from_the_int8_graph(http):
    answer = http.post("/v1/images/classify", files=TEMPLE_FORM, data={"top_k": 3}).json()
    scores = [result["score"] for result in answer["predictions"][0]["results"]]
    assert (answer["model"], len(scores), scores) == ("resnet-50", 3, sorted(scores, reverse=True))
    model = http.get("/v1/models/resnet-50").json()
    assert (model["precision"], model["provider"]) == ("int8", "CPUExecutionProvider")


def test_a_vector_is_the_same_alone_and_in_an_archive(http):
    alone = http.post("/v1/images/features", files=TEMPLE_FORM).json()["predictions"]
    archive = zip_of({"a/flower.jpg": FLOWER, "__MACOSX/._x": b"x", "b/temple": TEMPLE})
    many = http.post("/v1/images/features", files={"files": archive}).json()["predictions"]
    assert [prediction["name"] for prediction in many] == ["a/flower.jpg", "b/temple"]
    assert len(alone[0]["vector"]) == 2048
    assert many[1]["vector"] == alone[0]["vector"]


def test_a_huge_image_keeps_its_place(http):
    huge, small = io.BytesIO(), io.BytesIO()
    Image.new("L", (6000, 6000)).save(huge, "PNG", compress_level=1)
    Image.new("L", (60, 60)).save(small, "PNG")
    files = [("files", ("photo", data)) for data in (huge.getvalue(), TEMPLE, small.getvalue())]
    first, temple, last = http.post("/v1/images/features", files=files).json()["predictions"]
    assert first["vector"] == last["vector"] != temple["vector"]


def test_a_call_that_names_a_version_gets_it(http):
    answer = http.post("/v1/images/classify", files=TEMPLE_FORM, data={"model": "resnet-50:1"})
    assert answer.json()["version"] == 1
    assert http.get("/v1/models/resnet-50/versions/1").json()["precision"] == "float32"


def test_a_file_name_as_dotnet_sends_it(http):
    names = b"filename=\"=?utf-8?B?VMO8ci5qcGc=?=\"; filename*=utf-8''T%C3%BCr.jpg"
    head = b"--x\r\nContent-Disposition: form-data; name=files; " + names + b"\r\n\r\n"
    form = {"content-type": 'multipart/form-data; boundary="x"'}
    answer = http.post("/v1/images/classify", content=head + TEMPLE + b"\r\n--x--", headers=form)
    assert answer.json()["predictions"][0]["name"] == "Tür.jpg"


def test_fields_that_a_page_left_blank_count_as_not_sent(http):
    form = [("files", (None, "")), ("texts", (None, "broth soup")), ("texts", (None, "car fuel"))]
    assert http.post("/v1/topics/detect", files=form).status_code == 200


def test_a_large_upload_is_read_from_the_spool(http):
    photo = io.BytesIO()
    Image.open(io.BytesIO(TEMPLE)).resize((2000, 1335)).save(photo, "BMP")
    form = [("files", ("big.bmp", photo.getvalue())), *TEMPLE_FORM]
    predictions = http.post("/v1/images/classify", files=form).json()["predictions"]
    assert [prediction["results"][0]["label"] for prediction in predictions] == ["palace"] * 2


def test_an_unreadable_file_becomes_an_error_in_its_place(http):
    form = [("files", ("Übersicht.txt", b"hello")), *TEMPLE_FORM]
    first, second = http.post("/v1/images/classify", files=form).json()["predictions"]
    assert "Übersicht.txt" in first["error"]
    assert second["results"]


@pytest.mark.parametrize("content", [b"", b"hello", TEMPLE[:9000], b"PK\x03\x04 cut"], ids=len)
def test_nothing_readable_is_a_problem_that_names_the_file(http, content):
    response = http.post("/v1/images/classify", files={"files": ("odd.jpg", content)})
    assert response.status_code == 422
    assert response.headers["content-type"] == "application/problem+json"
    assert "odd.jpg" in response.json()["detail"]


@pytest.mark.parametrize(
    ("request_parts", "status", "words"),
    [
        ({"data": {"files": "photo.jpg"}}, 422, "put @ before"),
        ({"files": {"file": TEMPLE}}, 422, "no field 'file'"),
        ({"files": TEMPLE_FORM, "data": {"modelName": "parts"}}, 422, "no field 'modelName'"),
        ({"content": TEMPLE}, 422, "multipart form with files"),
        ({"files": TEMPLE_FORM, "data": {"model": "nothing"}}, 404, "'nothing'"),
        ({"files": TEMPLE_FORM, "data": {"model": "resnet-50:9"}}, 404, "versions are 1, 2"),
        ({"files": TEMPLE_FORM, "params": {"model": "parts"}}, 422, "not in the URL"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 422, "boundary"),
    ],
)
def test_a_wrong_request_says_what_to_change(http, request_parts, status, words):
    response = http.post("/v1/images/classify", **request_parts)
    assert response.status_code == status
    assert words in response.json()["detail"]


@pytest.mark.parametrize(
    "path",
    [
        "/ml/imageclassification/classification",
        "/mlfs/api/v2/image/classification/",
        "//api/v2/image/classification?$format=json",
        "/ml/imageclassification/models/resnet-50/versions/2",
    ],
)
def test_sap_later_envelope(server, path):
    answer = server.http.post(server.url + path, files=TEMPLE_FORM, data={"enctype": "x"}).json()
    assert set(answer) == {"id", "predictions", "processedTime", "status"}
    assert datetime.fromisoformat(answer["processedTime"]).tzinfo
    assert len(answer["predictions"][0]["results"]) == 5


def test_sap_first_envelope(http):
    answer = http.post("/ml/featureextraction/inference_sync", files=TEMPLE_FORM).json()
    assert answer["request"]["files"] == ["temple.jpg"]
    assert parsedate_to_datetime(answer["processed_time"]).tzinfo
    assert np.min(answer["predictions"][0]["feature_vector"]) >= 0


def test_sap_later_feature_key(http):
    answer = http.post("/api/v2/image/feature-extraction", files=TEMPLE_FORM).json()
    assert len(answer["predictions"][0]["featureVectors"]) == 2048


def test_sap_error_texts(http):
    form = {"files": ("notes.txt", b"hello")}
    later = http.post("/ml/imageclassification/classification", files=form).json()["error"]
    assert later["code"] == "400"
    assert later["message"] == "Error when uploading files:: Invalid file type"
    assert "notes.txt" in later["details"][0]["message"]
    first = http.post("/ml/imageclassifier/inference_sync", files=form).json()
    assert first["error"] == "Error when uploading files:"
    assert (first["error_description"], first["status_code"]) == ("Invalid file type", 400)


def test_a_named_sap_model_is_never_replaced_by_the_pretrained_one(http):
    options = {"options": '{"modelName": "nothing", "modelVersion": "1"}'}
    response = http.post("/ml/imageclassifier/inference_sync", files=TEMPLE_FORM, data=options)
    assert response.json()["status_code"] == 404


def test_a_sap_path_that_is_not_served(http):
    response = http.post("/mlfs/api/v2/image/ocr", files=TEMPLE_FORM)
    assert response.json()["error"]["code"] == "404"
    assert "URL does not exist" in response.json()["error"]["message"]
