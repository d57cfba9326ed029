import numpy as np
import pytest

from tests.samples import FLOWER, zip_of

CARD = "My new card has still not arrived."
SOUP = "Simmer the onions in broth and season the soup."


def predictions(response):
    assert response.status_code == 200, response.text
    return response.json()["predictions"]


def vectors(http, texts, **more):
    found = predictions(http.post("/v1/texts/features", json={"texts": texts, **more}))
    return [prediction["vector"] for prediction in found]


def best(response):
    return [prediction["results"][0]["label"] for prediction in predictions(response)]


def test_vectors_come_in_input_order_whatever_their_length(http):
    texts = [SOUP * 3, "ok", "x" * 20_001, CARD]
    assert vectors(http, texts) == [vectors(http, [text])[0] for text in texts]


def test_a_document_gets_the_vector_of_its_text_in_any_encoding(http):
    text = "Le café est prêt."
    archive = zip_of({"a.txt": text, "b/c.md": text.encode("cp1252"), "d": text.encode("utf-16")})
    found = predictions(http.post("/v1/documents/features", files={"files": archive}))
    (vector,) = vectors(http, [text])
    assert found == [{"name": name, "vector": vector} for name in ("a.txt", "b/c.md", "d")]


def test_an_unreadable_document_is_an_error_in_its_place(http):
    files = [
        ("files", ("flower.jpg", FLOWER)),
        ("files", ("a.txt", CARD)),
        ("files", ("b.txt", "\n")),
    ]
    photo, text, empty = predictions(http.post("/v1/documents/features", files=files))
    assert "flower.jpg" in photo["error"]
    assert empty["error"] == "b.txt is empty."
    assert len(text["vector"]) == 384
    assert http.post("/v1/documents/features", files=files[:1]).status_code == 422


def test_the_multilingual_encoder_matches_a_translation(http):
    texts = [CARD, "Meine neue Karte ist noch nicht da.", SOUP]
    english, german, soup = np.array(vectors(http, texts, model="minilm-multilingual"))
    assert english @ german > english @ soup + 0.5


def test_labels_in_the_request_classify_with_no_training(http):
    request = {"texts": [CARD, SOUP], "labels": ["recipe", "card_delivery", "sport"], "top_k": 2}
    response = http.post("/v1/texts/classify", json=request)
    assert (response.json()["model"], best(response)) == ("minilm-en", ["card_delivery", "recipe"])
    assert len(predictions(response)[0]["results"]) == 2


def test_an_empty_text_gets_an_error_and_no_label(http):
    request = {"texts": ["", CARD, " \n"], "labels": ["recipe", "card_delivery"]}
    empty, card, blank = predictions(http.post("/v1/texts/classify", json=request))
    assert empty == {"name": "text 1", "error": "Text 1 is empty."}
    assert (card["results"][0]["label"], blank["name"]) == ("card_delivery", "text 3")


def test_german_labels_choose_the_multilingual_encoder(http):
    labels = ["Rechnung", "Lieferung", "Kündigung"]
    request = {"texts": ["Mein Paket ist nicht angekommen."], "labels": labels}
    response = http.post("/v1/texts/classify", json=request)
    assert (response.json()["model"], best(response)) == ("minilm-multilingual", ["Lieferung"])


def test_sentiment_is_a_classifier_like_any_other(http):
    request = {"texts": ["Thank you, that was quick!", "This is useless."], "model": "sentiment-en"}
    assert best(http.post("/v1/texts/classify", json=request)) == ["positive", "negative"]


def test_languages_can_be_narrowed(http):
    request = {"texts": ["Mijn printer werkt niet", "Hello there"]}
    free = predictions(http.post("/v1/texts/language", json=request))
    narrow = predictions(
        http.post("/v1/texts/language", json=request | {"languages": ["de", "en"]})
    )
    assert [(one["language"], one["name"]) for one in free] == [("nl", "Dutch"), ("en", "English")]
    assert {one["language"] for one in narrow} <= {"de", "en"}


@pytest.mark.parametrize(
    ("path", "request_body", "status", "words"),
    [
        ("features", {"texts": []}, 422, "texts"),
        ("features", {"texts": ["a"], "model": "resnet-50"}, 422, "not for this call"),
        ("features", {"texts": ["a"] * 20_001}, 413, "20,000 texts"),
        ("features", {"texts": ["a", "b" * 1_000_001]}, 413, "Text 2"),
        ("features?model=minilm-multilingual", {"texts": ["a"]}, 422, "not in the URL"),
        ("classify", {"texts": ["a"]}, 422, "`labels`"),
        ("classify", {"texts": ["a"], "labels": ["x"]}, 422, "at least 2"),
        ("classify", {"texts": ["a"], "labels": ["x", " "]}, 422, "labels"),
        ("classify", {"texts": ["a"], "labels": ["x", "y", "x"]}, 422, "'x' is given more"),
        ("classify", {"texts": [""], "labels": ["x", "y"]}, 422, "is empty"),
        ("classify", {"texts": ["a"], "model": "absent"}, 404, "absent"),
        ("language", {"texts": ["a"], "languages": ["english"]}, 422, "'english'"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(http, path, request_body, status, words):
    response = http.post(f"/v1/texts/{path}", json=request_body)
    assert response.status_code == status
    assert words in response.json()["detail"]
