import pytest

SALES = [12, 18, 25, 14, 13, 20, 28, 15, 15, 21, 30, 17, 16, 23, 31, 18]
QUARTERS = [
    f"{year}-{day}" for year in range(2022, 2026) for day in ("03-31", "06-30", "09-30", "12-31")
]
SHIFT = [3, 4, 3, 4, 3, 3, 9, 8, 9, 9, 8, 9]
FORECAST = "/ml/timeseriesforecast/inference_sync"
CHANGES = "/ml/changepointdetection/inference_sync"


def as_form(texts, options="{}"):
    return {"files": {"texts": (None, texts), "options": (None, options)}}


def test_an_infer_key_reads_a_series_from_a_file(server):
    table = "Tag;Menge;Umsatz\n1.1.2025;3;1,5\n2.1.2025;4;\n3.1.2025;5;2,5\nSumme;12;4\n"
    files = {"file": ("sales.csv", table)}
    with server.client(server.create_key("reader")) as client:
        found, named, unknown = (
            client.post("/v1/series/read", files=files, data=data).json()
            for data in ({}, {"value": "menge"}, {"date": "day"})
        )
    assert (found["values"], named["values"]) == ([1.5, None, 2.5], [3, 4, 5])
    assert found["dates"] == ["2025-01-01", "2025-01-02", "2025-01-03"]
    assert found["number_columns"] == ["Menge", "Umsatz"]
    assert found["notes"] == ["Left out: sales.csv, line 5 (holds totals)."]
    assert "Tag" in unknown["detail"]


def test_an_infer_key_gets_a_forecast_with_dates_a_season_and_a_back_test(server):
    with server.client(server.create_key("planner")) as client:
        request = {"values": SALES, "dates": QUARTERS, "horizon": 3}
        answer = client.post("/v1/series/forecast", json=request).json()
    steps = answer["predictions"]
    assert [step["date"] for step in steps] == ["2026-03-31", "2026-06-30", "2026-09-30"]
    assert [step["value"] for step in steps] == pytest.approx([17, 25, 34], abs=2)
    assert all(step["lower"] < step["value"] < step["upper"] for step in steps)
    assert (answer["period"], answer["frequency"]) == (4, "quarter")
    assert answer["backtest"]["mae"] < answer["backtest"]["seasonal_naive_mae"]


def test_the_history_is_the_series_as_it_was_read(http):
    request = {"values": [5, 1, 2], "dates": [2023, 2020, 2021], "horizon": 1, "history": True}
    history = http.post("/v1/series/forecast", json=request).json()["history"]
    assert [step["value"] for step in history] == [1, 2, None, 5]
    assert history[2]["date"] == "2022-01-01"


def test_a_change_point_is_named_by_its_place_in_the_request(http):
    dates = [f"2025-{month:02}" for month in range(1, 13)]
    request = {"values": SHIFT[::-1], "dates": dates[::-1]}
    (change,) = http.post("/v1/series/change-points", json=request).json()["predictions"]
    assert (change["index"], change["date"], change["kind"]) == (5, "2025-07-01", "level")


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"values": [1], "horizon": 1}, "at least 2"),
        ({"values": [1, 2], "horizon": 10_001}, "horizon"),
        ({"values": [1, 2], "dates": ["2025-01-01"], "horizon": 1}, "2 values but 1 dates"),
        ({"values": [1, 2], "dates": ["2025-01-01", "soon"], "horizon": 1}, "'soon'"),
        ({"values": [1] * 100_001, "horizon": 1}, "100000"),
    ],
)
def test_a_bad_series_is_refused_with_the_reason(http, request_, words):
    response = http.post("/v1/series/forecast", json=request_)
    assert response.status_code == 422
    assert words in response.json()["detail"]


def test_saps_forecast_is_one_string_of_triples(http):
    form = as_form(",".join(map(str, SALES)), '{"period": 4, "periods_to_forecast": "2"}')
    (response,) = http.post(FORECAST, **form).json()["response"]
    native = http.post("/v1/series/forecast", json={"values": SALES, "horizon": 2, "period": 4})
    for triple, step in zip(response.split(","), native.json()["predictions"], strict=True):
        assert [float(number) for number in triple.split(":")] == pytest.approx([*step.values()])


def test_saps_change_points_score_the_gap_after_each_value_of_several_series(http):
    texts = "|".join(map(str, SHIFT)) + "#" + "|".join(["1"] * len(SHIFT))
    answer = http.post(CHANGES, **as_form(texts, '{"separator": "|", "series_separator": "#"}'))
    *scores, last = answer.json()["response"][0].split(",")
    assert last == "nan"
    assert [float(score) > 0.5 for score in scores] == [place == 5 for place in range(11)]
    assert answer.json()["request"]["files"] is None


def test_saps_calls_take_a_file_with_one_number_a_line(http):
    answer = http.post(FORECAST, files={"files": ("s.txt", b"1\r\n2\r\n3\r\n4\r\n5\r\n")}).json()
    assert float(answer["response"][0].split(":")[0]) == pytest.approx(6)


@pytest.mark.parametrize(
    ("texts", "words"), [("1,2,3:1,2", "equally long"), ("1;2;3", "separator")]
)
def test_saps_errors_keep_their_shape(http, texts, words):
    answer = http.post(CHANGES, **as_form(texts)).json()
    assert answer["status_code"] == 400
    assert words in answer["error_description"]
