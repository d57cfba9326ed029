import pytest

from tests.samples import FLOWER, zip_of

FEATURES = "/ml/docfeatureextraction/inference_sync"
CLASSIFY = "/api/v2/text/classification"
PRODUCTS = "/ml/producttextclassifier/inference_sync"
MOUSE = "Wireless mouse with 3 buttons and a scroll wheel"
TELEVISION = "55 inch smart TV with HDR"


def as_multipart(*texts):
    return [("texts", (None, text)) for text in texts]


def test_a_text_and_its_file_have_one_vector_under_different_ids(http):
    texts = http.post(FEATURES, files=as_multipart("", MOUSE)).json()
    files = http.post(FEATURES, files={"files": ("d.zip", zip_of({"m.txt": MOUSE}))}).json()
    assert [item["id"] for item in texts["doc_vectors"]] == ["0", "1"]
    assert files["doc_vectors"] == [texts["doc_vectors"][1] | {"id": "m.txt"}]
    assert (texts["request"]["files"], files["request"]["files"]) == (None, ["d.zip"])


def test_a_photo_is_an_invalid_file_type(http):
    error = http.post(FEATURES, files={"files": ("flower.jpg", FLOWER)}).json()
    assert (error["status_code"], error["error_description"]) == (400, "Invalid file type")


@pytest.mark.parametrize("path", [CLASSIFY, f"/mlfs{CLASSIFY}/"])
def test_text_classification_lists_all_fifty_categories(http, path):
    mouse, television = http.post(path, data={"texts": [MOUSE, TELEVISION]}).json()["predictions"]
    assert (list(mouse), len(mouse["results"])) == (["results"], 50)
    assert [one["results"][0]["label"] for one in (mouse, television)] == ["mice", "LED TVs"]
    assert sum(result["score"] for result in mouse["results"]) == pytest.approx(1, abs=1e-5)


def test_a_product_text_has_five_rounded_categories(http):
    (found,) = http.post(PRODUCTS, files=as_multipart(MOUSE)).json()["predictions"]
    best = found["results"][0]
    assert (found["description"], len(found["results"])) == (MOUSE, 5)
    assert best == {"category": "mice", "confidence": round(best["confidence"], 6)}


def test_a_product_file_is_known_by_name(http):
    (found,) = http.post(PRODUCTS, files={"files": zip_of({"m.txt": MOUSE})}).json()["predictions"]
    assert (found["file"], list(found)) == ("m.txt", ["file", "results"])


def test_a_retrained_model_answers_on_its_own_path(server):
    things = {"mice": MOUSE, "screens": TELEVISION}
    folders = {
        f"{label}/{n}.txt": f"{text}, model {n}" for label, text in things.items() for n in range(8)
    }
    server.upload("sap-texts", {"things.zip": zip_of(folders)})
    server.train("text-classification", "sap-texts", "sap-texts")
    path = f"{CLASSIFY}/models/sap-texts/versions/1"
    (found,) = server.http.post(path, data={"texts": "a wireless mouse"}).json()["predictions"]
    assert [result["label"] for result in found["results"]] == ["mice", "screens"]


@pytest.mark.parametrize(
    ("path", "options"),
    [
        (f"{CLASSIFY}/models/absent/versions/1", "{}"),
        *((path, '{"modelName": "absent"}') for path in (CLASSIFY, PRODUCTS, FEATURES)),
    ],
)
def test_a_named_model_is_never_replaced_by_the_pretrained_one(http, path, options):
    assert http.post(path, data={"texts": MOUSE, "options": options}).status_code == 404


@pytest.mark.parametrize(
    "path",
    [
        "/ml/languagedetection/lang-detect/",
        "/ml/api/v2alpha1/text/lang-detect/",
        "/api/v2alpha1/text/lang-detect",
    ],
)
def test_later_language_paths_wrap_what_the_first_answers(http, path):
    message = {"message": "Il mio computer non si accende più."}
    first = http.post("/ml/languagedetection/language", json=message).json()
    assert first == {
        "langCode": "it",
        "langStr": "Italian",
        "confidence": pytest.approx(1, abs=0.2),
    }
    assert http.post(path, json=message).json() == {"detections": [first]}
    assert http.get(f"{path}/version").json() == {"version": "1.0.0"}


def test_language_detection_without_a_message_is_a_400(http):
    assert http.post("/ml/languagedetection/language", json={}).json()["status_code"] == 400
    assert http.get("/ml/languagedetection/version").json() == {"version": "1.0.0"}
