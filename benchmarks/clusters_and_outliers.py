"""Clustering and outliers through a server, beside scikit-learn's defaults in this process.

The anomalies are simulated: they are planted in real tables, whose other rows count as normal.
"""

import random
import re
import time

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction import DictVectorizer
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, roc_auc_score, silhouette_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import scale

from benchmarks.common import command_line, read_rows
from benchmarks.server import checked, running_server
from sfumato.demo.files import as_csv
from tests.customers import customers

PLANTED_SHARE, REVIEWED_SHARE = 0.003, 0.02
KINDS = ("absurd cell", "rare category", "odd combination")
MAX_BASELINE_CATEGORIES = 200


def real_tables(data):
    """Each with the pairs of columns that depend on each other."""
    names = re.findall(r"^([a-z-]+):", (data / "adult/adult.names").read_text(), re.MULTILINE)
    adult = read(data / "adult/adult-test.csv", [*names, "income"])
    deliveries = [
        {name: cell for name, cell in row.items() if not re.search(r"ID|#|Date|Weight|Cost", name)}
        for row in read(data / "scms-deliveries.csv")
    ]
    return {
        "adult": (adult, [("sex", "relationship"), ("education-num", "education")]),
        "california-housing": (
            read(data / "california-housing.csv"),
            [("households", "total_bedrooms"), ("ocean_proximity", "longitude")],
        ),
        "scms-deliveries": (
            deliveries,
            [("Line Item Value", "Line Item Quantity"), ("Dosage Form", "Item Description")],
        ),
    }


def read(path, names=None):
    def typed(text):
        return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else text or None

    rows = read_rows(path, fieldnames=names, skipinitialspace=True)
    return [{name: typed(text) for name, text in row.items()} for row in rows]


def plant(clean, pairs, seed):
    """The rows with some spoilt, and for each the kind of fault, and the columns to blame."""
    draw, rows = random.Random(seed), list(clean)
    kinds, blamed = np.full(len(rows), "", object), {}
    places = draw.sample(range(len(rows)), len(KINDS) * round(PLANTED_SHARE * len(rows)))
    for number, place in enumerate(places):
        kinds[place] = kind = KINDS[number % len(KINDS)]
        row = rows[place]
        if kind == "odd combination":
            name, other = blamed[place] = draw.choice(pairs)
            value = row[name]
            while not is_at_odds(clean, name, value, other, row[other]):
                row, value = draw.choice(clean), draw.choice(clean)[name]
        else:
            wanted = float if kind == "absurd cell" else str
            name = draw.choice([key for key, cell in row.items() if cell and type(cell) is wanted])
            value = row[name] * 100 if wanted is float else f"{row[name]} {number}"
            blamed[place] = (name,)
        rows[place] = row | {name: value}
    return rows, kinds, blamed


def is_at_odds(rows, name, value, other, given):
    """Whether at most one in 200 rows with about this `other` has about this value."""

    def is_near(first, second):
        if isinstance(first, float) and isinstance(second, float):
            return abs(first - second) <= (0.3 if first > 20 else 0.002) * abs(first)
        return first == second

    peers = [row[name] for row in rows[::4] if is_near(given, row[other])]
    return len(peers) >= 20 and sum(is_near(value, one) for one in peers) <= len(peers) / 200


def as_matrix(rows):
    """As scikit-learn's guide has it: standardised numbers, and one column a category."""
    names = [name for name in rows[0] if name != "customer_id"]
    numeric = [name for name in names if not any(isinstance(row[name], str) for row in rows)]
    nominal = [
        name
        for name in names
        if name not in numeric and len({row[name] for row in rows}) <= MAX_BASELINE_CATEGORIES
    ]
    numbers = np.array([[row[name] for name in numeric] for row in rows], float)
    texts = [{"": "", **{name: str(row[name]) for name in nominal}} for row in rows]
    one_hot = DictVectorizer(sparse=False).fit_transform(texts)[:, 1:]
    return np.hstack([scale(SimpleImputer().fit_transform(numbers)), one_hot])


def ours(server, task, rows):
    """Each row's prediction by a model of the same rows, and the seconds that its job took."""
    server.upload("rows", {"rows.csv": as_csv(rows)})
    started = time.perf_counter()
    server.train(task, "rows", task)
    seconds, predictions = time.perf_counter() - started, []
    for start in range(0, len(rows), 5000):
        request = {"model": task, "rows": rows[start : start + 5000]}
        predictions += checked(server.http.post("/v1/tables/predict", json=request))["predictions"]
    return predictions, seconds


def compare_outliers(server, name, rows, pairs, seed):
    rows, kinds, blamed = plant(rows, pairs, seed)
    predictions, seconds = ours(server, "table-outliers", rows)
    matrix = as_matrix(rows)
    methods = {
        "Sfumato": np.array([one["score"] for one in predictions]),
        "IsolationForest": -IsolationForest(random_state=0).fit(matrix).score_samples(matrix),
        "LocalOutlierFactor": -LocalOutlierFactor().fit(matrix).negative_outlier_factor_,
    }
    print(f"{name}: {len(rows):,} rows, {len(blamed)} planted; the job took {seconds:.1f} s")
    for method, scores in methods.items():
        is_reviewed = scores >= np.quantile(scores, 1 - REVIEWED_SHARE)
        found = "".join(f"  {kind} {is_reviewed[kinds == kind].mean():4.0%}" for kind in KINDS)
        print(f"  {method:<19} AUC {roc_auc_score(kinds != '', scores):.3f}{found}")
    is_flagged = np.array([one["value"] for one in predictions])
    caught = [row for row in blamed if is_flagged[row]]
    right = np.mean([predictions[row]["reasons"][0]["column"] in blamed[row] for row in caught])
    print(
        f"  Called outliers: {len(caught) / len(blamed):.0%} of the planted rows and "
        f"{is_flagged[kinds == ''].mean():.1%} of the others. First reason right: {right:.0%}."
    )


def compare_clusters(server, name, rows, truth=None):
    predictions, seconds = ours(server, "table-clustering", rows)
    matrix = as_matrix(rows)
    tried = [KMeans(count, random_state=0).fit_predict(matrix) for count in range(2, 11)]
    methods = {
        "Sfumato": [one["value"] for one in predictions],
        "KMeans by silhouette": max(
            tried, key=lambda one: silhouette_score(matrix, one, sample_size=2000, random_state=0)
        ),
    }
    groups = "" if truth is None else f" in {len(set(truth))} groups"
    print(f"{name}: {len(rows):,} rows{groups}; the job took {seconds:.1f} s")
    for method, labels in methods.items():
        sizes = np.bincount(labels) / len(rows)
        agreement = "" if truth is None else f", ARI {adjusted_rand_score(truth, labels):.2f}"
        print(f"  {method:<21} {len(sizes)} clusters, the smallest {sizes.min():.1%}{agreement}")


def labelled_tables():
    yield "simulated customers", *customers(5000, seed=7)
    for load in (datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer):
        table = load()
        rows = [dict(zip(table.feature_names, row, strict=True)) for row in table.data.tolist()]
        yield load.__name__.removeprefix("load_"), rows, table.target


def time_many_rows(server, count):
    server.upload("many", {"many.csv": as_csv(customers(count)[0])})
    for task in ("table-clustering", "table-outliers"):
        started = time.perf_counter()
        with server.watching_memory(jobs=True) as memory:
            metrics = server.train(task, "many", task)["metrics"]
        seconds = time.perf_counter() - started
        print(f"{task}, {count:,} simulated rows: {seconds:.0f} s, {memory.peak_mb} MB, {metrics}")


def main():
    parser = command_line(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the planted anomalies")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the large table, or 0")
    arguments = parser.parse_args()
    tables = real_tables(arguments.data)
    with running_server() as server:
        print(f"Planted rows that are among the {REVIEWED_SHARE:.0%} with the highest scores.")
        for name, (rows, pairs) in tables.items():
            compare_outliers(server, name, rows, pairs, arguments.seed)
        for name, rows, truth in labelled_tables():
            compare_clusters(server, name, rows, truth)
        for name, (rows, _) in tables.items():
            compare_clusters(server, name, rows)
        if arguments.rows:
            time_many_rows(server, arguments.rows)


if __name__ == "__main__":
    main()
