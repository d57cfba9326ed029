import pytest

from benchmarks.server import checked
from tests.labelled_photos import photo, photos
from tests.samples import zip_of

TASK = "image-classification"
COLOURS = ["red", "blue"]


@pytest.fixture(scope="module")
def job(server):
    archive = zip_of(photos(range(5), "colours/", COLOURS) | {"colours/README.md": b"Simulated."})
    server.upload("retraining", {"colours.zip": archive})
    return server.train(TASK, "retraining", "retraining")


def test_folders_of_photos_become_a_classifier_behind_rest(job, http):
    files = [("files", (colour, photo(colour, 99))) for colour in COLOURS]
    answer = checked(http.post("/v1/images/classify", data={"model": "retraining"}, files=files))
    assert [item["results"][0]["label"] for item in answer["predictions"]] == COLOURS


def test_the_version_has_a_report(job, http):
    report = checked(http.get(f"/v1/models/retraining/versions/{job['version']}"))["report"]
    assert (report["backbone"], report["confusion_matrix"]) == ("dinov2-small", [[1, 0], [0, 1]])
    assert report["skipped"] == [{"name": "colours/README.md", "reason": "not an image"}]
