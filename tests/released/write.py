"""Writes a data folder in the present format, with the answers that it gives.

Run `python -m tests.released.write` once for each new format, and never change an earlier one.
"""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.server import Server, checked
from sfumato.lifecycle.registry import FORMAT_VERSION, NewVersion, Registry
from sfumato.settings import Settings
from sfumato.storage.folder import open_storage
from tests.brought_models import COLOUR_PACKAGE, deploy
from tests.every_task import CASES, ORDERS, train

# It needs no backbone, so a real job can train it and the folder stays small.
BY_JOB = "supplier-ranking"
_FEEDBACK = "/v1/models/text-classification/feedback"
_SAP_DATASETS = "/com.sap.aa.c4pa.services/api/analytics/dataset"


def answers_of(http, models):
    """Each model is named after its task, but for the uploaded one."""
    cases = CASES | {"uploaded": CASES["image-classification"]}
    return {name: cases[name].ask(http, name, cases[name].items) for name in models}


def write(folder):
    settings = Settings(data_dir=folder / "data", database_url=None, blob_url=None)
    trained_here = sorted(CASES.keys() - {BY_JOB})
    with open_storage(settings) as storage:
        for name in trained_here:
            trained = train(name, folder)
            new = NewVersion(
                name, "trained", trained.files, CASES[name].options, report=dict(trained.report)
            )
            Registry(*storage, settings.cache_dir).add_version(name, new)
    with Server(folder) as server:
        for name in trained_here:
            checked(server.http.put(f"/v1/models/{name}/deployment", json={"version": 1}))
        lists = _fill(server)
        models = [*CASES, "uploaded"]
        record = {
            "secret": server.create_key("shop", models=models),
            "answers": answers_of(server.http, models),
            "documents": {path: checked(server.http.get(path)) for path in _registered(server)},
            "files": {path: server.http.get(path).text for path in _scored(server)},
        }
        record["lists"] = {path: checked(server.http.get(path))["items"] for path in lists}
    (folder / "data" / "expected.json").write_text(json.dumps(record))
    target = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    shutil.make_archive(target, "zip", folder / "data")


def _fill(server):
    server.upload("orders", {"orders.csv": ORDERS})
    job = server.train(BY_JOB, "orders", BY_JOB)
    deploy(server.http, "uploaded", COLOUR_PACKAGE)
    example = {"text": "The printer is jammed", "label": "hardware"}
    checked(server.http.post(_FEEDBACK, json={"examples": [example]}))
    return [
        _FEEDBACK,
        "/v1/datasets",
        "/v1/jobs",
        f"/v1/jobs/{job['id']}/log",
        f"/v1/models/{BY_JOB}/versions",
    ]


def _registered(server):
    server.upload("SHOP/Rows", {"rows.csv": CASES["table-regression"].data})
    location = {"schema": "SHOP", "table": "Rows"}
    registration = checked(server.http.post(f"{_SAP_DATASETS}/sync", json={"location": location}))
    return [f"{_SAP_DATASETS}/{registration['ID']}"]


def _scored(server):
    job = server.finished(server.submit("batch-scoring", "SHOP/Rows", "table-regression"))
    return [f"/v1/jobs/{job['id']}/result"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
