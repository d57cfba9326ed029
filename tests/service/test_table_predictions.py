import pytest

from benchmarks.server import checked
from sfumato.demo.files import as_csv
from tests.subscribers import subscribers

ROWS = subscribers(300)
ROW = {"plan": "Basic", "postcode": 20095, "age": "41", "calls": 9, "signed_up": "14.03.2023"}


@pytest.fixture(scope="module")
def job(server):
    server.upload("subscribers", {"subscribers.csv": as_csv(ROWS)})
    options = {"target": "Churned", "ignore": ["spend"]}
    return server.train("table-classification", "subscribers", "churn", options)


@pytest.fixture
def predict(http, job):
    def post(*rows, **more):
        return http.post("/v1/tables/predict", json={"model": "churn", "rows": rows} | more)

    return post


def test_a_job_gives_a_deployed_model_that_explains_itself(job, predict):
    assert job["metrics"]["auc"] > 0.8
    (prediction,) = checked(predict(ROW, explain=True))["predictions"]
    assert [result["label"] for result in prediction["results"]] == ["yes", "no"]
    assert prediction["value"] == "yes"
    assert prediction["explanation"]["contributions"][0]["column"] == "calls"


def test_a_row_that_cannot_be_read_leaves_its_error_in_place(predict):
    predictions = checked(predict(*ROWS[:20], ROW | {"age": "old"}))["predictions"]
    assert all("value" in prediction for prediction in predictions[:20])
    assert predictions[20] == {"name": "row 21", "error": "age: 'old' is not a number."}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"plna" if name == "plan" else name: cell for name, cell in ROW.items()}, "'plna'"),
        ({}, "'plan', 'postcode', 'age', 'calls', 'signed_up' are missing"),
        (ROW | {"age": [41]}, "not a list or an object"),
        (ROW | {"signed_up": "03/04/2023"}, "could be 2023-04-03 or 2023-03-04"),
    ],
)
def test_a_call_without_a_readable_row_is_refused_with_the_reason(predict, row, message):
    response = predict(row)
    assert response.status_code == 422
    assert message in response.json()["detail"]


def test_an_unknown_target_is_refused_at_submission(http, job):
    request = {"task": "table-regression", "dataset": "subscribers", "model": "spending"}
    response = http.post("/v1/jobs", json=request | {"options": {"target": "spent"}})
    assert response.status_code == 422
    assert "'spend'" in response.json()["detail"]
