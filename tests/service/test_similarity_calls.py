import json

import pytest

from tests.samples import zip_of

VECTORS = {"a": [1, 0], "b": [3, 4], "c": [-1, 0]}
ITEMS = [{"id": name, "vector": vector} for name, vector in VECTORS.items()]
SAP = "/api/v2/similarity-scoring"


def ranking(response, key="similarVectors"):
    assert response.status_code == 200, response.text
    return {
        prediction["id"]: [(match["id"], round(match["score"], 12)) for match in prediction[key]]
        for prediction in response.json()["predictions"]
    }


def archive(names):
    return ("files", ("v.zip", zip_of({f"{name}.txt": str(VECTORS[name]) for name in names})))


def test_all_against_all(http):
    found = ranking(http.post("/v1/similarity", json={"queries": ITEMS}), "matches")
    assert found["a"] == [("b", 0.6), ("c", -1)]
    assert list(found) == ["a", "b", "c"]


def test_queries_against_candidates_with_ids_by_position(http):
    request = {"candidates": ITEMS, "queries": [{"vector": [-2, 0]}], "top_k": 1}
    assert ranking(http.post("/v1/similarity", json=request), "matches") == {0: [("c", 1)]}


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("", "JSON"),
        ('{"queries": [{"vector": [1, 2', "Vector 1"),
        ('{"queries": [{"vector": [1]}, {"vector": [NaN]}]}', "Vector 2"),
        ('{"queries": [{"vector": 0}]}', "queries.0.vector"),
        ('{"queries": [{"\\u0076ector": [0]}]}', "escapes"),
        ('{"queries": [{"id": 99999999999999999999, "vector": [1]}]}', "queries.0.id"),
        ('{"queries": [{"vector": [1]}], "topk": 1}', "topk"),
        ('{"queries": [{"id": "a", "vector": [1]}, {"id": "b", "vector": [1, 2]}]}', "'b' has 2"),
    ],
)
def test_a_wrong_body_says_what_is_wrong(http, body, words):
    response = http.post("/v1/similarity", content=body)
    assert response.status_code == 422
    assert words in response.json()["detail"]


@pytest.mark.parametrize("path", [SAP, f"/mlfs{SAP}/", "/ml/similarityscoring/similarity-scoring"])
def test_sap_texts_with_one_set_and_too_many_neighbours_asked(http, path):
    form = {
        "texts": json.dumps({"0": ITEMS, "note": "ignored"}),
        "options": '{"numSimilarVectors": 9, "algorithm": "clustering"}',
    }
    assert ranking(http.post(path, data=form))["c"] == [("b", -0.6), ("a", -1)]


def test_sap_texts_with_two_sets(http):
    form = {
        "texts": json.dumps({"0": ITEMS[:1], "1": ITEMS}),
        "options": '{"numSimilarVectors": 1}',
    }
    assert ranking(http.post(SAP, data=form)) == {"a": [("a", 1)]}


def test_sap_takes_the_first_of_two_archives_for_the_queries(http):
    found = ranking(http.post(SAP, files=[archive("a"), archive("cb")]))
    assert found == {"a.txt": [("b.txt", 0.6), ("c.txt", -1)]}


def test_sap_first_generation_answers_under_both_keys(http):
    response = http.post("/ml/similarityscoring/inference_sync", files=[archive("ab")])
    assert ranking(response) == {"a.txt": [("b.txt", 0.6)], "b.txt": [("a.txt", 0.6)]}
    assert response.json()["similarityScoring"] == response.json()["predictions"]


@pytest.mark.parametrize(
    ("form", "files", "words"),
    [
        ({}, [], "either `files` or `texts`"),
        ({"texts": "{}"}, [archive("a")], "either `files` or `texts`"),
        ({"texts": '{"0": []}'}, [], "no vectors"),
        ({"options": '{"numSimilarVectors": -1}'}, [archive("a")], "numSimilarVectors"),
        ({}, [archive("a")] * 3, "one archive, or two"),
    ],
)
def test_sap_errors_have_saps_shape(http, form, files, words):
    error = http.post(SAP, data=form, files=files).json()["error"]
    assert error["code"] == "400"
    assert words in error["message"]
