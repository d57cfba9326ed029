import json

import numpy as np
import pytest

from sfumato.demo.files import as_csv
from sfumato_models.dataset import Upload
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.tables import read_table
from sfumato_models.tasks import load_model
from tests.customers import customers
from tests.every_task import Case, train

TASK = "table-outliers"
CLEAN, SEGMENTS = customers(800)
YOUNG = CLEAN[SEGMENTS.argmin()] | {"country": "Japan", "currency": "JPY"}
PLANTED = {
    "an absurd cell": ({"height": 1720}, {"height"}),
    "a negative amount": ({"basket": -400}, {"basket"}),
    "a rare category": ({"channel": "pigeon"}, {"channel"}),
    "a date far off": ({"since": "1921-03-04"}, {"since"}),
    "a word for a number": ({"age": "old"}, {"age"}),
    "two categories at odds": ({"currency": "EUR"}, {"currency", "country"}),
    "a wrong product": ({"revenue": YOUNG["revenue"] * 1.5}, {"revenue", "basket", "orders"}),
}
ROWS = [YOUNG | change for change, _ in PLANTED.values()] + CLEAN


def learn(folder, rows, **options):
    return train(TASK, folder, Case("rows.csv", as_csv(rows), None, [], options))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("outliers"), ROWS)


@pytest.fixture(scope="module")
def model(trained):
    return load_model(TASK, trained.files, "cpu")


@pytest.mark.parametrize(("row", "kind"), list(enumerate(PLANTED)))
def test_the_report_names_a_planted_row_and_its_column(trained, row, kind):
    (listed,) = [one for one in trained.report["outliers"] if one["row"] == row]
    assert listed["where"] == f"rows.csv, line {row + 2}"
    assert {reason["column"] for reason in listed["reasons"]} <= PLANTED[kind][1]
    assert listed["reasons"]


def test_few_ordinary_rows_are_called_outliers(model):
    predictions = model.predict(customers(1000, seed=1)[0])
    assert np.mean([prediction["value"] for prediction in predictions]) < 0.02


def test_a_reason_gives_the_usual_range_in_the_tables_units(model):
    ((reason,),) = [one["reasons"] for one in model.predict([YOUNG | {"height": 17.2}])]
    assert reason["expected"] == pytest.approx([157, 187], abs=2)
    assert reason["text"].startswith("height is 17.2, where most rows have 15")


def test_a_reason_names_an_unseen_category(model):
    (prediction,) = model.predict([YOUNG | {"country": "Atlantis, Old"}])
    assert prediction["reasons"][0]["text"].startswith("country is 'Atlantis, Old', as in none")


def test_a_reason_calls_an_empty_category_empty(model):
    (prediction,) = model.predict([YOUNG | {"channel": None}])
    assert prediction["reasons"][0]["text"].startswith("channel is empty, as in")


def test_time_may_pass_but_a_mistyped_year_is_odd(model):
    predictions = model.predict([YOUNG | {"since": day} for day in ("2029-01-01", "2204-01-01")])
    assert [prediction["value"] for prediction in predictions] == [False, True]


def test_a_number_is_judged_among_its_categorys_rows(tmp_path):
    random, prices = np.random.default_rng(0), {"bolt": 1, "pump": 300, "valve": 40}
    rows = [
        {"part": part, "price": round(price * random.uniform(0.9, 1.1), 2)}
        for part, price in [*prices.items()] * 60
    ]
    (listed,) = learn(tmp_path, [*rows, {"part": "valve", "price": 55}]).report["outliers"]
    assert "where most rows with part 'valve' have 36" in listed["reasons"][0]["text"]


def test_an_amount_that_is_mostly_zero_is_not_odd_for_being_there(tmp_path):
    amounts = [0] * 470 + list(range(1000, 4000, 100)) + [900_000]
    rows = [{"refund": amount, "kind": "ab"[number % 2]} for number, amount in enumerate(amounts)]
    assert [one["row"] for one in learn(tmp_path, rows).report["outliers"]] == [500]


def test_an_absurd_cell_shows_in_a_dozen_rows(tmp_path):
    rows = [{"age": row["age"], "height": row["height"]} for row in [*CLEAN[:11], ROWS[0]]]
    assert [one["row"] for one in learn(tmp_path, rows).report["outliers"]] == [11]


def test_share_sets_how_many_rows_are_outliers(tmp_path):
    assert learn(tmp_path, CLEAN, share=0.1).metrics["outliers"] == pytest.approx(80, abs=2)


def test_the_largest_numbers_give_a_finite_score(model):
    (prediction,) = model.predict([YOUNG | {"orders": 1e308, "basket": 5e-324}])
    assert 0.9 < prediction["score"] < 1


def test_a_scored_table_agrees_with_the_report(trained, model):
    table = read_table([Upload(InputFile.from_bytes("a.csv", as_csv(ROWS)))])
    results = model.results(model.preparation.of_table(table).features, table.text)
    listed = {one["row"]: one["score"] for one in trained.report["outliers"]}
    assert {row: results["score"][row] for row in np.flatnonzero(results["outlier"])} == (
        pytest.approx(listed)
    )
    assert results["reasons"][2].startswith("channel is 'pigeon', as in")


@pytest.mark.parametrize("change", [{"column": 99}, {"given": 1}, {"column": 4}])
def test_checks_that_do_not_fit_are_refused(trained, tmp_path, change):
    stored = json.loads(trained.files["checks.json"].path.read_text())
    stored["checks"][0] |= change
    (path := tmp_path / "checks.json").write_text(json.dumps(stored))
    with pytest.raises(InvalidModelError, match="do not fit"):
        load_model(TASK, trained.files | {"checks.json": StoredFile.at(path)}, "cpu")
