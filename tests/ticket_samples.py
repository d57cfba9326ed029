"""The simulated help desk of the documentation, and a way to train on tickets without a server."""

import csv
import io
from pathlib import Path

import numpy as np

from sfumato.demo.files import as_csv
from sfumato_models.dataset import Upload
from sfumato_models.files import StoredFile
from sfumato_models.inputs.file import InputFile
from sfumato_models.task import TrainingContext
from sfumato_models.tasks import find_task

EXAMPLE = (Path(__file__).parents[1] / "examples" / "tickets.csv").read_bytes()
ROWS = list(csv.DictReader(io.StringIO(EXAMPLE.decode())))
INPUTS = ["subject", "body"]

PASSWORD = {"subject": "Cannot sign in", "body": "I forgot my password and my account is locked."}
INVOICE = {"subject": "Invoice is wrong", "body": "You billed us twice, please refund the payment."}
RECIPE = {"subject": "Pancakes", "body": "How many eggs go into the batter?"}


def trainer(tmp_path_factory, pretrained):
    """A function that trains any of the tasks. All its jobs share one cache."""
    cache_dir = tmp_path_factory.mktemp("cache")
    encoders = {}

    def encoder(name):
        return encoders.get(name) or encoders.setdefault(name, pretrained(name))

    def train(task_name, data, incumbent=None, **options):
        task, folder = find_task(task_name), tmp_path_factory.mktemp("model")
        context = TrainingContext(folder, cache_dir, "cpu", encoder, lambda *_: None, incumbent)
        content = data if isinstance(data, bytes) else as_csv(data)
        name = "documents.zip" if content.startswith(b"PK") else "tickets.csv"
        dataset = [Upload(InputFile.from_bytes(name, content))]
        return task.train(dataset, task.options(**options), context)

    return train


def damaged(files, folder):
    """The files of a model, with one missing, and with each of its own malformed in turn."""
    yield {name: file for name, file in files.items() if name != "past.json"}
    for name, file in files.items():
        # A shorter list of known words is still a sound one.
        if name.startswith(("encoder/", "seen", "reference-words")) or name.endswith("-1.npz"):
            continue
        path = folder / name
        path.write_bytes(b"{}")
        if name.endswith(".npz"):
            with np.load(file.path) as stored:
                arrays = dict(stored)
            largest = max(arrays, key=lambda array: arrays[array].size)
            np.savez(path, **{**arrays, largest: arrays[largest][..., :1]})
        yield {**files, name: StoredFile.at(path)}
