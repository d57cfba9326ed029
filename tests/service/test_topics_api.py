import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.samples import FLOWER, zip_of
from tests.topic_samples import THREE_DOCUMENTS, simulated_texts

NATIVE = "/v1/topics/detect"
SAP = "/ml/topicdetection/topic-detection"
SAP_V1 = "/ml/topicdetection/inference_sync"
ARCHIVE = {"docs.zip": zip_of(THREE_DOCUMENTS)}


def parts(files):
    return [("files", part) for part in files.items()]


def sap(http, files, path=SAP, **options):
    return http.post(path, files=parts(files), data={"options": json.dumps(options)})


def test_each_document_gets_its_topic(http):
    answer = http.post(NATIVE, files=parts(ARCHIVE)).json()
    best = {
        item["name"]: answer["topics"][item["topics"][0]["id"]]["keywords"][0]
        for item in answer["predictions"]
    }
    assert best == {"soup.txt": "onion", "car.txt": "engine", "stars.txt": "planets"}
    assert [topic["share"] for topic in answer["topics"]] == [1 / 3] * 3


def test_large_calls_side_by_side_get_the_answer_of_a_lone_one(http):
    texts, _ = simulated_texts(themes=4, each=60)
    archive = zip_of({f"{at}.txt": f"{text} " * 30 for at, text in enumerate(texts)})

    def detect(_):
        return http.post(NATIVE, files={"files": archive}).json()

    alone = detect(0)
    with ThreadPoolExecutor(4) as clients:
        assert list(clients.map(detect, range(4))) == [alone] * 4
    assert len(alone["topics"]) == 4


def test_texts_give_the_same_topics_as_files(http):
    from_texts = http.post(NATIVE, data={"texts": list(THREE_DOCUMENTS.values())}).json()
    assert [item["name"] for item in from_texts["predictions"]] == ["0", "1", "2"]
    assert from_texts["topics"] == http.post(NATIVE, files=parts(THREE_DOCUMENTS)).json()["topics"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_of_a_file_changes_nothing(http, encoding):
    files = {"a": "Le café est très chaud.".encode(encoding), "b.md": b"La voiture est en panne."}
    topics = http.post(NATIVE, files=parts(files)).json()["topics"]
    assert topics[0]["keywords"] == ["café", "chaud"]


def test_unreadable_and_empty_files_keep_their_places(http):
    files = {"flower.jpg": FLOWER, "empty.txt": b"", "a.pdf": b"%PDF-1.4 obj"} | THREE_DOCUMENTS
    photo, empty, pdf, soup, *_ = http.post(NATIVE, files=parts(files)).json()["predictions"]
    assert "flower.jpg is not" in photo["error"]
    assert "not plain text" in pdf["error"]
    assert empty["topics"] == []
    assert soup["topics"][0]["score"] == pytest.approx(1)


def test_twenty_thousand_documents_fit_in_one_call(http):
    texts, _ = simulated_texts(5, 4000)
    answer = http.post(NATIVE, data={"texts": texts}).json()
    assert [topic["size"] for topic in answer["topics"]] == [4000] * 5


def test_an_encoder_groups_by_meaning(http):
    texts = ["my puppy barks", "the car needs fuel", "a dog is howling", "trucks burn diesel"]
    form = {"texts": [*texts, ""], "num_topics": 2, "model": "minilm-en"}
    answer = http.post(NATIVE, data=form).json()
    assert answer["predictions"].pop()["topics"] == []
    puppy, car, dog, truck = (item["topics"][0]["id"] for item in answer["predictions"])
    assert puppy == dog != car == truck
    assert answer["model"] == "minilm-en"


@pytest.mark.parametrize(
    ("form", "status", "reason"),
    [
        ({}, 422, "form with files, texts"),
        ({"texts": ["soup", " "]}, 422, "at least 2 documents"),
        ({"texts": ["soup", "cars"], "num_topics": 3}, 422, "number of texts, 2, not 3"),
        ({"texts": ["soup", "cars"], "num_topics": 0}, 422, "num_topics"),
        ({"texts": ["1", "2"]}, 422, "no topic"),
        ({"texts": ["soup", "cars"], "model": "missing"}, 404, "missing"),
    ],
)
def test_a_refusal_says_why(http, form, status, reason):
    response = http.post(NATIVE, data=form)
    assert response.status_code == status
    assert reason in response.json()["detail"]


def test_a_huge_document_is_refused_unread(http):
    archive = zip_of(THREE_DOCUMENTS | {"huge.txt": "a " * (3 << 20)})
    response = http.post(NATIVE, files=parts({"docs.zip": archive}))
    assert response.status_code == 413
    assert "'huge.txt' is larger than the limit of 5 MB" in response.json()["detail"]


@pytest.mark.parametrize(
    ("path", "key"),
    [
        (SAP, "predictions"),
        ("/api/v2/text/topic-detection/", "predictions"),
        ("/mlfs/api/v2/text/topic-detection", "predictions"),
        (SAP_V1, "topicDetection"),
    ],
)
def test_sap_lists_parallel_arrays_by_falling_score(http, path, key):
    response = sap(http, ARCHIVE, path, numTopics=3, numTopicsPerDoc=2, numKeywordsPerTopic=2)
    assert response.json()[key][1] == {
        "docName": "car.txt",
        "topics": [1, 0],
        "scores": [pytest.approx(1), 0],
        "keywords": [["engine", "burns"], ["onion", "simmer"]],
    }


def test_sap_clamps_the_topics_of_a_document(http):
    items = sap(http, ARCHIVE, numTopics=1, numTopicsPerDoc=2).json()["predictions"]
    assert [item["topics"] for item in items] == [[0]] * 3


def test_sap_needs_no_options_and_takes_folders(http):
    archive = zip_of({f"docs/{name}": text for name, text in THREE_DOCUMENTS.items()})
    items = http.post(SAP, files=parts({"docs.zip": archive})).json()["predictions"]
    assert [item["topics"] for item in items] == [[0], [1], [2]]


def test_sap_caps_the_vocabulary(http):
    items = sap(http, ARCHIVE, numTopics="1", numFeatures=2).json()["predictions"]
    assert len(items[0]["keywords"][0]) == 2


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"flower.jpg": FLOWER}, "Error when uploading files:: Invalid file type"),
        (
            {"a.txt": b"soup"},
            "Invalid request: This service requires at least 2 files or 1 archive",
        ),
        (
            {"docs.zip": zip_of({"a.txt": "soup", "b.txt": "\n"})},
            "Invalid request: This service requires at least 2 documents with content, "
            "only 1 is provided",
        ),
        (
            ARCHIVE,
            "Invalid request: Number of topics should not exceed the number of documents."
            "#Topics: 4, #Documents: 3",
        ),
    ],
)
def test_sap_errors_have_their_exact_texts(http, files, message):
    error = sap(http, files, numTopics=4).json()["error"]
    assert (error["code"], error["message"]) == ("400", message)


def test_sap_names_a_bad_option(http):
    assert "options.numTopics" in sap(http, ARCHIVE, numTopics="many").json()["error"]["message"]
