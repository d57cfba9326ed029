"""The published npm client, unchanged but for its base URL, against every service we serve."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.samples import TEMPLE, zip_of

pytestmark = pytest.mark.external

PACKAGE = "sap-leonardo@0.5.9"
DRIVER = Path(__file__).with_name("npm_client.js")
FEATURES_PATH = "/ml/imagefeatureextraction/feature-extraction"
MOUSE = "Wireless mouse with 3 buttons and a scroll wheel"
DOCUMENTS = {
    "soup.txt": "Simmer the onions in broth, then season the soup and serve the broth hot.",
    "stew.txt": "A stew needs broth, onions and time. Simmer it slowly and season it late.",
    "engine.txt": "The engine burns fuel above each piston, and each piston turns the crankshaft.",
}
FILES = {
    "temple.jpg": TEMPLE,
    "mouse.txt": MOUSE.encode(),
    "documents.zip": zip_of(DOCUMENTS),
    "vectors.zip": zip_of({"a": "[1, 0]", "b": "[3, 4]", "c": "[-1, 0]"}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("npm")
    install = ["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", PACKAGE]
    subprocess.run(install, check=True, timeout=300)
    for name, data in FILES.items():
        (folder / name).write_bytes(data)
    return folder


@pytest.fixture(scope="module")
def client(server, folder):
    def call(service, method, *args, credentials=(server.key,), path=""):
        setup = [*credentials, server.url + path]
        request = json.dumps({"service": service, "setup": setup, "method": method, "args": args})
        # Nothing else is inherited, so no proxy setting takes the call off this machine.
        environment = {"PATH": os.environ["PATH"], "NODE_PATH": str(folder / "node_modules")}
        command = ["node", DRIVER, request]
        output = subprocess.check_output(command, cwd=folder, env=environment, timeout=300)
        return json.loads(output)

    return call


def test_image_classification(client, folder):
    answer = client("Imageclassification", "classification", str(folder / "temple.jpg"))
    (prediction,) = answer["predictions"]
    assert (answer["status"], prediction["name"]) == ("DONE", "temple.jpg")
    assert (len(prediction["results"]), prediction["results"][0]["label"]) == (5, "palace")


def test_image_features_with_a_key(client, server):
    answer = client(
        "ImageFeatureExtraction",
        "featureExtraction",
        "temple.jpg",
        credentials=(server.key, None),
        path=FEATURES_PATH,
    )
    assert len(answer["predictions"][0]["featureVectors"]) == 2048


def test_image_features_of_a_named_model_with_a_token(client, server):
    with server.client() as http:
        grant = {"grant_type": "client_credentials"}
        token = http.get("/oauth/token", params=grant, auth=("admin", server.key)).json()
    answer = client(
        "ImageFeatureExtraction",
        "featureExtraction",
        *("temple.jpg", "dinov2-small", "2"),
        credentials=(None, f"Bearer {token['access_token']}"),
        path="/api/v2/image/feature-extraction",
    )
    assert len(answer["predictions"][0]["featureVectors"]) == 768


def test_document_features(client):
    (of_file,) = client("DocumentFeatureExtraction", "inferenceSync", "mouse.txt")["doc_vectors"]
    (of_text,) = client("DocumentFeatureExtraction", "inferenceSync", None, MOUSE)["doc_vectors"]
    assert (of_file["id"], of_text["id"]) == ("mouse.txt", "0")
    assert of_file["embedding"] == of_text["embedding"]


@pytest.mark.parametrize(
    ("args", "source"),
    [((None, MOUSE), {"description": MOUSE}), (("mouse.txt", None), {"file": "mouse.txt"})],
)
def test_product_text_classification(client, args, source):
    (prediction,) = client("ProductTextClassification", "inferenceSync", *args)["predictions"]
    assert prediction.pop("results")[0]["category"] == "mice"
    assert prediction == source


@pytest.mark.parametrize(
    "source",
    [
        ("vectors.zip", None),
        (None, '{"0": [{"id": "a", "vector": [1, 0]}, {"id": "b", "vector": [3, 4]}]}'),
    ],
)
def test_similarity_scoring(client, source):
    answer = client("SimilarityScoring", "similarityScoring", *source, '{"numSimilarVectors": 1}')
    nearest = [{"id": "b", "score": pytest.approx(0.6)}]
    assert answer["predictions"][0] == {"id": "a", "similarVectors": nearest}


def test_topic_detection(client):
    options = '{"numTopics": 2, "numTopicsPerDoc": 1, "numKeywordsPerTopic": 3}'
    answer = client("TopicDetection", "topicDetection", "documents.zip", options)
    soup, stew, engine = answer["predictions"]
    assert soup["topics"] == stew["topics"] != engine["topics"]
    assert (engine["docName"], len(engine["keywords"][0])) == ("engine.txt", 3)


def test_language_detection(client):
    (found,) = client("LanguageDetection", "language", "Das Wetter ist heute schön.")["detections"]
    assert (found["langCode"], found["langStr"]) == ("de", "German")
    assert client("LanguageDetection", "version") == {"version": "1.0.0"}


def test_a_wrong_key_gets_the_gateways_fault(client):
    answer = client("Imageclassification", "classification", "temple.jpg", credentials=["wrong"])
    assert answer["fault"]["faultstring"] == "Invalid ApiKey"


def test_a_wrong_file_gets_saps_message(client):
    answer = client("Imageclassification", "classification", "mouse.txt")
    assert answer["error"]["message"] == "Error when uploading files:: Invalid file type"


def test_a_service_that_we_do_not_serve_says_so(client):
    path = "/ml/api/v2alpha1/image/face-detection"
    error = client("FaceDetection", "faceDetection", "temple.jpg", path=path)["error"]
    assert error["code"] == "404"
    assert "URL does not exist" in error["message"]
