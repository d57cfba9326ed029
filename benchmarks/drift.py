"""How often drift is reported on held-out and on shifted data, and what watching costs a call.

Each item goes through a trained model once. Windows of items are then drawn from those counts.
"""

import io
import random
import tempfile
import time
import timeit
from functools import partial
from itertools import compress
from pathlib import Path

from PIL import Image, ImageEnhance, ImageFilter

from benchmarks.common import command_line, read_members, read_rows
from sfumato.demo.files import as_csv
from sfumato.serving.traffic import Traffic, Visit
from sfumato.settings import Settings
from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.dataset import Upload
from sfumato_models.drift.comparison import compare
from sfumato_models.drift.reference import REFERENCE, read_reference
from sfumato_models.drift.watch import add_counts, no_counts
from sfumato_models.inputs.file import InputFile
from sfumato_models.task import TrainingContext
from sfumato_models.tasks import find_task, load_model

WINDOWS = (30, 100, 300, 1000)
QUIET_ROUNDS, SHIFTED_ROUNDS = 200, 20
ADULT_COLUMNS = (
    "age,workclass,fnlwgt,education,education_num,marital_status,occupation,relationship,race,sex,"
    "capital_gain,capital_loss,hours_per_week,native_country,income"
)


class Watched:
    """A model trained with default options, and the verb that answers one item."""

    def __init__(self, folder, task_name, uploads, verb, **options):
        task, cache_dir = find_task(task_name), Settings().cache_dir

        def pretrained(name):
            return pretrained_files(CATALOG[name], CATALOG[name].first_default["cpu"], cache_dir)

        context = TrainingContext(folder, cache_dir, "cpu", pretrained, lambda *_: None)
        dataset = [Upload(InputFile.from_bytes(*upload)) for upload in uploads]
        files = task.train(dataset, task.options(**options), context).files
        self.model = load_model(task_name, files, "cpu")
        self.model.watch.is_on = True
        self.answer = getattr(self.model, verb)
        self.signals = read_reference(files[REFERENCE])

    def counts(self, items):
        def of(item):
            self.answer([item])
            return self.model.watch.drain()

        return [of(item) for item in items]

    def messages(self, counts):
        total = no_counts()
        for one in counts:
            add_counts(total, one)
        return [finding.message for finding in compare(self.signals, total) if finding.drifted]

    def show(self, name, counts, rounds=SHIFTED_ROUNDS):
        draw = random.Random(0).sample
        rates = {
            size: sum(bool(self.messages(draw(counts, size))) for _ in range(rounds)) / rounds
            for size in WINDOWS
            if size < len(counts)
        }
        whole = self.messages(counts)
        alarms = ", ".join(f"{rate:.1%} at {size}" for size, rate in rates.items())
        print(f"  {name}: {alarms}; all {len(counts):,}: {whole[0] if whole else 'steady'}")


def shuffled(items):
    return random.Random(0).sample(items, len(items))


def shuffled_rows(path, names=None):
    return shuffled(read_rows(path, fieldnames=names, skipinitialspace=True))


def as_upload(rows):
    return "rows.csv", as_csv(rows)


def tickets(data, folder):
    rows = shuffled_rows(data / "banking77" / "train.csv")
    options = {"inputs": ["text"], "outputs": ["category"]}
    watched = Watched(
        folder, "ticket-classification", [as_upload(rows[:3000])], "classify", **options
    )
    held_out = watched.counts(rows[3000:6000])
    strays = watched.counts(shuffled_rows(data / "clinc150" / "test.csv")[:600])
    about_cards = ["card" in row["category"] for row in rows[3000:6000]]
    print("Banking77, trained on 3,000")
    watched.show("held out", held_out, QUIET_ROUNDS)
    watched.show("CLINC150", strays)
    watched.show("a quarter CLINC150", held_out[:1800] + strays)
    watched.show("card intents only", list(compress(held_out, about_cards)))
    texts = [rows[0]["text"]]
    answers = watched.model.probabilities(texts).values()
    show_cost("a ticket", lambda: watched.model.watch.record_texts(texts, *answers))


def tables(data, folder):
    rows = shuffled_rows(data / "adult" / "adult-train.csv", ADULT_COLUMNS.split(","))
    training, test = [as_upload(rows[:5000])], rows[5000:11000]
    watched = Watched(folder, "table-classification", training, "predict", target="income")
    held_out, some = watched.counts(test), test[:1500]
    rich = list(compress(held_out, (row["income"].startswith(">") for row in test)))
    poor = list(compress(held_out, (row["income"].startswith("<") for row in test)))
    print("adult, trained on 5,000")
    watched.show("held out", held_out, QUIET_ROUNDS)
    for years in (5, 10):
        older = [row | {"age": int(row["age"]) + years} for row in some]
        watched.show(f"{years} years older", watched.counts(older))
    recoded = [row | {"workclass": row["workclass"].replace("Private", "P")} for row in some]
    watched.show("a category recoded", watched.counts(recoded))
    watched.show("half over 50K", rich + poor[: len(rich)])
    features = watched.model.preparation.of_rows(test[:1]).features
    outputs = watched.model.predictor.outputs(features)
    show_cost("a row", lambda: watched.model.watch.record(features, outputs))


def photos(data, folder):
    trash, others = (shuffled_photos(data / name) for name in ("trashnet.zip", "imagenet-val.zip"))
    training = [(name.partition("/")[2], content) for name, content in trash[:600]]
    watched = Watched(folder, "image-classification", training, "classify")
    held_out = [content for _, content in trash[600:1200]]

    def show(name, contents, rounds=SHIFTED_ROUNDS):
        files = (InputFile.from_bytes("photo", content) for content in contents)
        watched.show(name, watched.counts(files), rounds)

    print("TrashNet, trained on 600")
    show("held out", held_out, QUIET_ROUNDS)
    show(
        "a fifth darker",
        edited(held_out[:150], lambda it: ImageEnhance.Brightness(it).enhance(0.8)),
    )
    show("blurred", edited(held_out[:150], lambda it: it.filter(ImageFilter.GaussianBlur(2))))
    show("ImageNet", [content for _, content in others[:150]])


def shuffled_photos(path):
    return shuffled(sorted(read_members(path, (".jpg", ".jpeg")).items()))


def edited(contents, edit):
    for content in contents:
        result = io.BytesIO()
        edit(Image.open(io.BytesIO(content))).save(result, "JPEG", quality=90)
        yield result.getvalue()


def show_cost(what, record):
    """With its share of the binning, which happens once for many items."""
    calls = 2048
    seconds = min(timeit.repeat(record, timer=time.process_time, number=calls, repeat=5))
    print(f"  Counting {what} takes {seconds / calls * 1e6:.1f} µs")


def main():
    parts = {part.__name__: part for part in (tickets, tables, photos)}
    arguments = command_line(__doc__, parts).parse_args()
    print("The share of windows of each size in which drift is reported")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](arguments.data, Path(folder))
    show_cost("a call", partial(Traffic(database=None).count, Visit("model", 1), 200, 0.001))


if __name__ == "__main__":
    main()
