import json

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from sfumato.demo.files import as_csv
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.tasks import load_model
from tests.customers import customers
from tests.every_task import Case, train

TASK = "table-clustering"
ROWS, SEGMENTS = customers(400)


def cluster(folder, rows, **options):
    trained = train(TASK, folder, Case("rows.csv", as_csv(rows), None, [], options))
    model = load_model(TASK, trained.files, "cpu")
    return trained, [prediction["value"] for prediction in model.predict(rows)]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return cluster(tmp_path_factory.mktemp("clusters"), ROWS)


def test_segments_are_found_among_ids_skewed_money_and_unrelated_categories(found):
    trained, labels = found
    assert adjusted_rand_score(SEGMENTS, labels) > 0.98
    assert [(one["column"], one["reason"]) for one in trained.report["left_out"]] == [
        ("customer_id", "id")
    ]


def test_clusters_are_numbered_by_size_as_the_report_counts_them(found):
    trained, labels = found
    sizes = [one["rows"] for one in trained.report["clusters"]]
    assert sizes == np.bincount(labels).tolist() == sorted(sizes, reverse=True)


def test_a_cluster_is_described_by_what_sets_it_apart_in_the_tables_units(found):
    traits = {trait["column"]: trait for trait in found[0].report["clusters"][2]["traits"]}
    assert traits.keys() >= {"orders", "basket", "channel"}
    assert traits.keys().isdisjoint({"country", "height", "since"})
    assert traits["basket"]["label"] == "high basket"
    assert traits["basket"]["value"] == pytest.approx(np.exp(7), rel=0.1)
    assert traits["channel"]["text"].startswith("channel is 'agent' in ")


@pytest.mark.parametrize(
    ("sizes", "centres"),
    [
        ([15, 15], [[0, 0], [12, 3]]),
        ([80, 80, 80], [[0, 0], [8, 0], [60, 60]]),
        ([270, 20, 10], [[0, 0], [12, 0], [6, 14]]),
        ([30] * 9, [[x, y] for x in (0, 12, 24) for y in (0, 12, 24)]),
    ],
    ids=["few rows", "two near and one far", "uneven", "a grid"],
)
def test_the_obvious_number_is_found(tmp_path, sizes, centres):
    points, truth = make_blobs(sizes, centers=centres, random_state=0)
    _, labels = cluster(tmp_path, [{"x": x, "y": y} for x, y in points.round(2).tolist()])
    assert adjusted_rand_score(truth, labels) > 0.98


def test_empty_and_absurd_cells_make_no_cluster_of_their_own(tmp_path):
    rows = [row | {"basket": None} if number % 5 == 1 else row for number, row in enumerate(ROWS)]
    _, labels = cluster(tmp_path, [rows[0] | {"height": 1e9}, *rows[1:]])
    assert adjusted_rand_score(SEGMENTS, labels) > 0.95


def test_a_given_number_is_kept(tmp_path):
    trained, labels = cluster(tmp_path, ROWS, clusters=5)
    assert trained.metrics["clusters"] == len(set(labels)) == 5


def test_a_table_without_groups_is_not_said_to_have_any(tmp_path, found):
    trained, _ = cluster(tmp_path, [{"a": row["height"], "b": row["since"]} for row in ROWS])
    assert "overlap" in trained.report["verdict"]
    assert "natural" in found[0].report["verdict"]


def test_more_clusters_than_different_rows_are_refused(tmp_path):
    with pytest.raises(InputError, match="at most 3"):
        cluster(tmp_path, [{"channel": row["channel"], "one": 1} for row in ROWS], clusters=4)


def test_an_unseen_category_is_assigned_by_the_other_columns(found):
    trained, labels = found
    (prediction,) = load_model(TASK, trained.files, "cpu").predict([ROWS[0] | {"channel": "fax"}])
    assert prediction["value"] == labels[0]


def test_centres_that_do_not_fit_are_refused(found, tmp_path):
    files = found[0].files
    stored = json.loads(files["clusters.json"].path.read_text())
    stored["clusters"][0]["centre"].pop()
    (path := tmp_path / "clusters.json").write_text(json.dumps(stored))
    with pytest.raises(InvalidModelError, match="do not fit"):
        load_model(TASK, files | {"clusters.json": StoredFile.at(path)}, "cpu")
