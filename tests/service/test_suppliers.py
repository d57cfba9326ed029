import pytest

from benchmarks.server import checked
from tests.purchase_orders import EXAMPLE

MODEL = "supplier-example"


@pytest.fixture(scope="module", autouse=True)
def job(server):
    server.upload(MODEL, {EXAMPLE.name: EXAMPLE.read_bytes()})
    return server.train("supplier-ranking", MODEL, MODEL, {"context": ["shipping"]})


def rank(http, **request):
    return http.post("/v1/suppliers/rank", json={"model": MODEL, **request})


def test_the_job_sets_the_model_beside_the_plain_mean(job):
    assert {"late_auc", "plain_mean_auc"} <= job["metrics"].keys()


def test_a_ranking_has_scores_ratings_and_reasons(http):
    order = {"material_group": "Fasteners", "quantity": 500, "due_date": "2026-02-01"}
    answer = checked(rank(http, **order, context={"shipping": "sea"}, top_k=3))
    best = answer["predictions"][0]
    assert [entry["rank"] for entry in answer["predictions"]] == [1, 2, 3]
    assert (answer["candidate_count"], answer["left_out"]) == (8, [])
    assert list(best["criteria"]) == ["delivery", "quantity", "quality", "price"]
    assert best["interval"][0] < best["score"] < best["interval"][1]
    assert 0 < best["late_probability"] < 1
    assert "lines in Fasteners on time" in best["reasons"][0]


def test_every_named_candidate_is_returned(http):
    answer = checked(rank(http, candidates=["supplier 01", *range(200)], weights={"price": 1}))
    assert len(answer["predictions"]) == 201
    assert [e["supplier"] for e in answer["predictions"] if e["has_history"]] == ["Supplier 01"]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"material_group": "Fastners"}, "Did you mean 'Fasteners'"),
        ({"material": "M-1000"}, "'M-100'"),
        ({"weights": {"price": 0}}, "weight above 0"),
        ({"weights": {"speed": 1}}, "speed"),
        ({"quantity": -1}, "quantity"),
        ({"candidates": []}, "candidates"),
        ({"candidates": [""]}, "candidates"),
        ({"context": {"plant": 1000}}, "shipping"),
    ],
)
def test_a_bad_request_is_told_what_to_change(http, request_, message):
    response = rank(http, **request_)
    assert (response.status_code, message in response.text) == (422, True)


def test_a_job_with_a_wrong_mapping_is_refused_at_once(http):
    request = {"task": "supplier-ranking", "dataset": MODEL, "model": MODEL}
    response = http.post("/v1/jobs", json=request | {"options": {"columns": {"supplier": "Who"}}})
    assert (response.status_code, "no column 'Who'" in response.text) == (422, True)


def test_health_marks_an_unknown_supplier_in_its_place(http):
    def health(*suppliers):
        return http.post("/v1/suppliers/health", json={"model": MODEL, "suppliers": suppliers})

    unknown, known = checked(health("Nobody", "Supplier 02"))["predictions"]
    assert "no order from 'Nobody'" in unknown["error"]
    assert (known["supplier"], 0 < known["score"] < 100) == ("Supplier 02", True)
    assert health("Nobody").status_code == 422


def test_rated_lines_are_listed_for_admins_only(server, http):
    query = {"model": MODEL, "supplier": "Supplier 02", "rating": "Non-Performing", "limit": 2}
    page = checked(http.get("/v1/suppliers/lines", params=query))
    assert [line["rating"] for line in page["items"]] == ["Non-Performing"] * 2
    assert page["total"] > 2
    with server.client(server.create_key("supplier-reader", models=[MODEL])) as reader:
        assert rank(reader).status_code == 200
        assert reader.get("/v1/suppliers/lines", params=query).status_code == 403
