"""Classification and regression on tables, with default options, through a real server."""

import csv
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import r2_score, roc_auc_score

from benchmarks.common import command_line
from benchmarks.load_client import request
from benchmarks.race import Runner, race, running_peer
from benchmarks.server import checked, running_server

ADULT_COLUMNS = (
    "age workclass fnlwgt education education-num marital-status occupation relationship race sex "
    "capital-gain capital-loss hours-per-week native-country income"
)
PEER_SETUPS = {"peer": {}, "peer batching": {"max_batch_size": 8, "batch_timeout": 0.001}}
ROWS_A_CALL = 5_000


def read_adult(path):
    with path.open() as stream:
        lines = [line for line in csv.reader(stream, skipinitialspace=True) if line]
    cells = ([int(cell) if cell.isdigit() else cell.rstrip(".") for cell in line] for line in lines)
    return pa.Table.from_pylist(
        [dict(zip(ADULT_COLUMNS.split(), row, strict=True)) for row in cells]
    )


def train(server, folder, name, task, table, target):
    """The job, and the seconds from the start of the upload until its version is deployed."""
    path = folder / f"{name}.csv"
    arrow_csv.write_csv(table, path)
    started = time.perf_counter()
    with path.open("rb") as stream:
        server.upload(name, {path.name: stream})
    job = server.train(task, name, name, {"target": target})
    return job, time.perf_counter() - started


def predict(server, model, table):
    calls = ({"model": model, "rows": rows.to_pylist()} for rows in table.to_batches(ROWS_A_CALL))
    answers = (checked(server.http.post("/v1/tables/predict", json=call)) for call in calls)
    return [prediction for answer in answers for prediction in answer["predictions"]]


def default_lightgbm(kind, training, test, target):
    """A fitted model, and the test rows as it takes them."""
    frame = pa.concat_tables([training, test]).to_pandas(strings_to_categorical=True)
    labels, count = frame.pop(target), len(training)
    return kind(verbosity=-1).fit(frame[:count], labels[:count]), frame[count:]


def adult(server, data, folder):
    training, test = (
        read_adult(data / "adult" / f"adult-{part}.csv") for part in ("train", "test")
    )
    _, seconds = train(server, folder, "adult", "table-classification", training, "income")
    scores = [
        next(result["score"] for result in prediction["results"] if result["label"] == ">50K")
        for prediction in predict(server, "adult", test.drop_columns("income"))
    ]
    truth = np.array(test["income"]) == ">50K"
    peer, rows = default_lightgbm(LGBMClassifier, training, test, "income")
    scores_of_peer = peer.predict_proba(rows)[:, list(peer.classes_).index(">50K")]
    print(
        f"adult: AUC {roc_auc_score(truth, scores):.4f} (aim 0.9276) in {seconds:.1f} s (aim 30); "
        f"default LightGBM {roc_auc_score(truth, scores_of_peer):.4f}"
    )


def housing(server, data, folder):
    table, target = arrow_csv.read_csv(data / "california-housing.csv"), "median_house_value"
    is_test = np.arange(len(table)) % 5 == 0
    training, test = table.filter(~is_test), table.filter(is_test)
    _, seconds = train(server, folder, "housing", "table-regression", training, target)
    values = [one["value"] for one in predict(server, "housing", test.drop_columns(target))]
    peer, rows = default_lightgbm(LGBMRegressor, training, test, target)
    print(
        f"california-housing: R² {r2_score(test[target], values):.4f} (aim 0.85) "
        f"in {seconds:.1f} s (aim 30); "
        f"default LightGBM {r2_score(test[target], peer.predict(rows)):.4f}"
    )


def simulated_table(count, seed=0):
    """24 columns of numbers, 5 of categories, and the class `outcome`."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(24, count))
    columns = {f"x{place}": values.round(5) for place, values in enumerate(numbers)}
    logits = numbers[0] * numbers[1] + np.sin(2 * numbers[2:8]).sum(axis=0) + numbers[8]
    for place, size in enumerate((3, 8, 20, 100, 1000)):
        codes = random.integers(size, size=count)
        columns[f"c{place}"] = pa.array([f"v{code}" for code in range(size)]).take(codes)
        logits += np.random.default_rng(place).normal(0, 0.5, size)[codes]
    return pa.table(columns | {"outcome": random.logistic(size=count) < logits})


def million(server, data, folder):
    table = simulated_table(1_000_000)
    with server.watching_memory(jobs=True) as job_memory, server.watching_memory() as own_memory:
        job, seconds = train(server, folder, "million", "table-classification", table, "outcome")
    print(
        f"A million simulated rows of 30 columns: the job takes {job_memory.peak_mb:,} MB "
        f"(aim 4,096), the server {own_memory.peak_mb:,} MB; {seconds:.0f} s; "
        f"AUC {job['metrics']['auc']:.4f}"
    )


def race_rows(server, data, folder):
    if not (folder / "adult.csv").exists():
        adult(server, data, folder)
    rows = read_adult(data / "adult" / "adult-test.csv").drop_columns("income").to_pylist()
    random = np.random.default_rng(0)

    def as_call(row):
        return request("/v1/tables/predict", json={"model": "adult", "rows": [row]})

    def fresh(clients):
        return [rows[place] for place in random.integers(len(rows), size=300 + 50 * clients)]

    with ExitStack() as peers:
        runners = {"sfumato": Runner(server.url, as_call)}
        for name, setup in PEER_SETUPS.items():
            peer = running_peer("table_rows", path=folder / "adult.csv", target="income", **setup)
            url = peers.enter_context(peer)
            runners[name] = Runner(url, lambda row: request("/predict", json={"row": row}))
        race("A table row", runners, fresh, aim=3)


PARTS = {"adult": adult, "housing": housing, "race": race_rows, "million": million}


def main():
    arguments = command_line(__doc__, PARTS).parse_args()
    # The peers log no calls either.
    with running_server(log_level="warning") as server, tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            PARTS[name](server, arguments.data, Path(folder))


if __name__ == "__main__":
    main()
