"""Batch scoring of a million simulated rows of 30 columns, beside bare LightGBM."""

import tempfile
import time
from pathlib import Path

import lightgbm
import pyarrow.csv as arrow_csv

from benchmarks.common import command_line
from benchmarks.server import checked, running_server
from benchmarks.tables import simulated_table, train
from sfumato_models.runtime.cores import available_cores

TARGET = "outcome"


def bare_lightgbm(settings, training, path):
    """Seconds to predict rows that are in memory, and to go from one CSV file to another."""
    frame = training.to_pandas(strings_to_categorical=True)
    labels = frame.pop(TARGET)
    parameters = {"objective": "binary", "verbosity": -1, "num_threads": available_cores()}
    whole = {name: int(value) for name, value in settings.items() if value == int(value)}
    booster = lightgbm.train(settings | whole | parameters, lightgbm.Dataset(frame, labels))
    started = time.perf_counter()
    table = arrow_csv.read_csv(path)
    rows = table.drop_columns(TARGET).to_pandas(strings_to_categorical=True)
    read = time.perf_counter()
    scores = booster.predict(rows)
    predicted = time.perf_counter()
    arrow_csv.write_csv(table.append_column("score", [scores]), path.with_name("bare.csv"))
    return booster.num_trees(), predicted - read, time.perf_counter() - started


def score(server, file_format):
    """Seconds from the submission until the job has succeeded, and its peak memory."""
    with server.watching_memory(jobs=True) as memory:
        started = time.perf_counter()
        job_id = server.submit("batch-scoring", "rows", "model", {"format": file_format})
        job = server.finished(job_id)
        seconds = time.perf_counter() - started
    if job["error"] or job["metrics"]["failed_rows"]:
        raise RuntimeError(f"The job did not score every row: {job}")
    return seconds, memory.peak_mb


def main():
    parser = command_line(__doc__, reads_data=False)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--training-rows", type=int, default=50_000)
    arguments = parser.parse_args()
    training, count = simulated_table(arguments.training_rows), arguments.rows
    with running_server() as server, tempfile.TemporaryDirectory() as folder:
        train(server, Path(folder), "model", "table-classification", training, TARGET)
        report = checked(server.http.get("/v1/models/model/versions/1"))["report"]
        path = Path(folder, "rows.csv")
        arrow_csv.write_csv(simulated_table(count, seed=1), path)
        with path.open("rb") as stream:
            server.upload("rows", {path.name: stream})
        trees, in_memory_s, files_s = bare_lightgbm(report["settings"], training, path)
        print(
            f"Bare LightGBM, {trees} trees: {count / in_memory_s:,.0f} rows/s in memory, "
            f"{count / files_s:,.0f} from CSV to CSV with Arrow"
        )
        for file_format in ("csv", "parquet"):
            seconds, peak_mb = score(server, file_format)
            print(
                f"A whole job to {file_format}: {count / seconds:,.0f} rows/s in {peak_mb:,} MB, "
                f"{in_memory_s / seconds:.0%} of the rate in memory (aim 80%) and "
                f"{files_s / seconds:.0%} of that from file to file"
            )


if __name__ == "__main__":
    main()
