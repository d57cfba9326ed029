import json
from http.client import HTTPConnection

import numpy as np
import pytest

from benchmarks.server import checked, wait_for
from sfumato.demo.files import as_csv

BASE = "/com.sap.aa.c4pa.services/api/analytics"
ABSURD, MISPRICED = 5, 9


def flats():
    random, rents = np.random.default_rng(0), {"centre": 20, "suburb": 12, "village": 7}
    rows = []
    for number in range(300):
        area, size = str(random.choice(list(rents))), int(random.integers(30, 120))
        rent = round(rents[area] * size * random.uniform(0.95, 1.05), 2)
        floor = 99 if number % 10 == 0 else int(random.integers(0, 15))
        let = int(random.random() < (0.4 if area == "village" else 0.97))
        rows.append(
            {"id": number, "area": area, "size": size, "floor": floor, "rent": rent, "let": let}
        )
    rows[ABSURD]["rent"] = 1e7
    rows[MISPRICED] |= {"area": "village", "size": 40, "rent": 2000}
    return rows


def cash():
    days = np.busday_offset("2024-01-01", np.arange(60))
    return [{"Date": str(day), "Cash": 100 + at + 20 * (at % 5)} for at, day in enumerate(days)]


@pytest.fixture(scope="module")
def sap(server):
    with server.client() as client:
        client.auth, client.base_url, client.ids = ("admin", server.key), server.url + BASE, {}
        for name, rows in {"Flats": flats(), "Cash": cash()}.items():
            server.upload(f"ANALYSES/{name}", {"table.csv": as_csv(rows)})
            answer = client.post("dataset/sync", json={"hanaURL": f"ANALYSES/{name}"})
            client.ids[name] = checked(answer)["ID"]
        yield client


@pytest.fixture(scope="module")
def influencers(sap):
    request = {
        "datasetID": str(sap.ids["Flats"]),
        "targetColumn": "let",
        "targetKey": None,
        "numberOfInfluencers": 3,
        "skippedVariables": ["rent"],
        "variableDescription": [
            {"position": "1", "variable": "id", "value": "nominal", "key": "1"},
            {"position": "4", "variable": "floor", "value": "continuous", "missing": "99"},
            {"position": "2", "variable": "area", "value": "", "key": ""},
        ],
    }
    return checked(sap.post("keyinfluencer/sync", json=request))


def forecast_request(sap, **more):
    columns = {"targetColumn": "cash", "dateColumn": "Date"}
    return {"datasetID": sap.ids["Cash"], "numberOfForecasts": 3, **columns, **more}


def finished(sap, job):
    def status():
        answer = checked(sap.get(f"{job}/status"))
        return answer if answer["status"] in ("SUCCESSFUL", "FAILED") else None

    return wait_for(status)


def test_the_key_influencer_is_that_of_the_rarer_class(influencers):
    first = influencers["influencers"][0]
    village = max(first["groups"], key=lambda group: group["significance"])
    assert (first["variable"], village["group"], influencers["targetKey"]) == (
        "area",
        "{village}",
        "0",
    )
    assert village["targetMean"] == pytest.approx(0.6, abs=0.1)
    assert 0.5 < influencers["modelPerformance"]["predictivePower"] < 0.9


def test_an_influencers_groups_share_out_the_rows(influencers):
    for groups in (one["groups"] for one in influencers["influencers"]):
        assert sum(group["frequency"] for group in groups) == pytest.approx(1)
        assert sum(group["significance"] for group in groups) == pytest.approx(0, abs=1e-9)


def test_descriptions_and_skipped_variables_are_followed_and_echoed(sap, influencers):
    groups = {one["variable"]: one["groups"] for one in influencers["influencers"]}
    assert groups.keys() == {"area", "size", "floor"}
    assert groups["floor"][-1]["groupDefinition"]["kxmissingIncluded"] == 1
    assert groups["floor"][-1]["frequency"] == pytest.approx(0.1)
    assert influencers["parameters"]["datasetID"] == sap.ids["Flats"]


def test_a_sync_call_leaves_no_job_and_no_model(http, influencers):
    for path in ("/v1/jobs?limit=1000", "/v1/models?limit=1000"):
        assert "table-influencers" not in {one["task"] for one in checked(http.get(path))["items"]}


def test_outliers_miss_their_prediction_and_come_worst_first(sap):
    request = {"datasetID": sap.ids["Flats"], "targetColumn": "rent", "numberOfOutliers": 2}
    answer = checked(sap.post("outliers/sync", json=request | {"numberOfReasons": 2}))
    assert [one["dataPoint"] for one in answer["outliers"]] == [flats()[ABSURD], flats()[MISPRICED]]
    mispriced = answer["outliers"][1]
    assert mispriced["realValue"] == "2000"
    assert mispriced["predictedValue"] + mispriced["errorBar"] < 700
    assert {(one["variable"], one["value"]) for one in mispriced["reasons"]} == {
        ("area", "village"),
        ("size", "40"),
    }
    assert 2 <= answer["numberOfOutliers"] < 20


def test_a_forecast_job_keeps_the_calendar_and_shows_known_values(sap):
    request = forecast_request(sap, referenceDate="2024-03-20")
    started = checked(sap.post("forecast", json=request))
    assert (started["status"], started["type"], started["input"]) == ("NEW", "forecasts", request)
    job = f"forecast/{started['ID']}"
    assert finished(sap, job)["status"] == "SUCCESSFUL"
    answer = checked(sap.get(job))
    assert [(step["date"], step.get("realValue")) for step in answer["forecasts"]] == [
        ("2024-03-21", 218),
        ("2024-03-22", 239),
        ("2024-03-25", None),
    ]
    values = [step["forecastValue"] for step in answer["forecasts"]]
    assert values == pytest.approx([218, 239, 160], abs=5)
    assert answer["parameters"] == request
    assert sap.get(f"outliers/{started['ID']}").status_code == 404
    assert sap.delete(job).status_code == 204
    assert sap.get(f"{job}/status").status_code == 404


def test_a_sync_call_stops_when_its_client_leaves(server, sap):
    connection = HTTPConnection(server.url.removeprefix("http://"))
    body = json.dumps(forecast_request(sap))
    connection.request("POST", f"{BASE}/forecast/sync", body, {"APIKey": server.key})
    child = server.freeze_job()
    connection.close()
    assert wait_for(lambda: not child.is_running(), timeout_s=60)


def test_a_failed_job_says_why(sap):
    started = checked(sap.post("forecast", json=forecast_request(sap, referenceDate="2020-01-01")))
    job = f"forecast/{started['ID']}"
    assert "later than the reference date" in finished(sap, job)["message"]
    assert sap.get(job).status_code == 409


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"targetColumn": "Csah"}, 400, "'Csah'"),
        ({"datasetID": 999_999}, 404, "999999"),
        ({"weightVariable": "Cash"}, 400, "Weights"),
    ],
)
@pytest.mark.parametrize("path", ["forecast", "keyinfluencer/sync"])
def test_a_wrong_request_is_refused_at_once(sap, path, change, status, words):
    response = sap.post(path, json=forecast_request(sap, **change))
    assert response.status_code == status
    assert words in response.json()["error"]["message"]
