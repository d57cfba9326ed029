"""Ticket classification's accuracy through a real server, against TF-IDF with a linear SVM.

Every dataset starts with no cached vectors, unless `--cache` names a cache folder to use.
`--scale ROWS` instead trains on that many simulated tickets of 100 words, and on a quarter as many.
"""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.metrics import accuracy_score, f1_score
from sklearn.svm import LinearSVC

from benchmarks.common import command_line, read_rows
from benchmarks.peers.ticket_pipeline import tf_idf
from benchmarks.server import checked, running_server, wait_for
from benchmarks.text_races import help_desk
from sfumato.demo.files import as_csv
from sfumato.settings import Settings
from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.training.metrics import calibration_error

TASK = "ticket-classification"
WORDS_A_TICKET = 100


def column(rows, name):
    return [row[name] for row in rows]


def train(server, name, rows, inputs, outputs):
    """The seconds from upload to deployed."""
    data = as_csv(rows)
    start = time.perf_counter()
    server.upload(name, {"tickets.csv": data})
    server.train(TASK, name, name, {"inputs": inputs, "outputs": outputs})
    return time.perf_counter() - start


def classify(server, name, rows, inputs, **options):
    tickets = [{key: row[key] for key in inputs} for row in rows]
    request = {"model": name, "tickets": tickets, **options}
    return checked(server.http.post("/v1/tickets/classify", json=request))["predictions"]


def best(predictions, output):
    return [prediction["fields"][output][0]["label"] for prediction in predictions]


def baseline(training, test, inputs, outputs, **svm_options):
    """Each output's answers by word and character TF-IDF under a linear SVM."""
    vectoriser = tf_idf()
    learned, asked = ([" ".join(map(row.get, inputs)) for row in rows] for rows in (training, test))
    features, questions = vectoriser.fit_transform(learned), vectoriser.transform(asked)
    svm = LinearSVC(random_state=0, tol=1e-2, **svm_options)
    return {name: svm.fit(features, column(training, name)).predict(questions) for name in outputs}


def flagged(predictions):
    return np.array([bool(prediction["needs_review"]) for prediction in predictions])


def banking77(server, data):
    training, test = read_rows(data / "banking77/train.csv"), read_rows(data / "banking77/test.csv")
    train(server, "banking77", training, ["text"], ["category"])
    predictions = classify(server, "banking77", test, ["text"], top_k=1)
    right = np.equal(best(predictions, "category"), column(test, "category"))
    scores = np.array([[one["fields"]["category"][0]["score"]] for one in predictions])
    print(f"Banking77: {right.mean():.2%} (target 94.0%)")
    print(f"  calibration error: {calibration_error(scores, 1 - right):.3f} (target 0.03)")
    for target in (0.95, 0.99):
        passed = ~flagged(classify(server, "banking77", test, ["text"], target_accuracy=target))
        print(f"  target {target}: {passed.mean():.1%} automated, {right[passed].mean():.1%} right")


def ten_shot(server, data):
    training, test = (
        read_rows(data / "banking77/train_10.csv"),
        read_rows(data / "banking77/test.csv"),
    )
    train(server, "ten-shot", training, ["text"], ["category"])
    answers = best(classify(server, "ten-shot", test, ["text"]), "category")
    accuracy = accuracy_score(column(test, "category"), answers)
    print(f"Banking77, 10-shot: {accuracy:.2%} (target 85.5%)")


def clinc150(server, data):
    folder = data / "clinc150"
    train(server, "clinc150", read_rows(folder / "train.csv"), ["text"], ["intent"])
    test, strays = read_rows(folder / "test.csv"), read_rows(folder / "oos_test.csv")
    ordinary, stray = (classify(server, "clinc150", rows, ["text"]) for rows in (test, strays))
    accuracy = accuracy_score(column(test, "intent"), best(ordinary, "intent"))
    print(f"CLINC150: {accuracy:.2%} (target 96.0%)")
    print(f"  out-of-scope queries flagged: {flagged(stray).mean():.1%} (target at least 80%)")
    print(f"  other queries flagged: {flagged(ordinary).mean():.1%} (target at most 10%)")


def xsid(server, data):
    for languages in (["de"], ["de", "en"]):
        training, test = (
            read_rows(*(data / f"xsid/{language}.{part}.csv" for language in languages))
            for part in ("valid", "test")
        )
        name = "-".join(["xsid", *languages])
        train(server, name, training, ["text"], ["intent"])
        truth = column(test, "intent")
        ours = accuracy_score(truth, best(classify(server, name, test, ["text"]), "intent"))
        theirs = accuracy_score(truth, baseline(training, test, ["text"], ["intent"])["intent"])
        print(f"xSID {' and '.join(languages)}: {ours:.2%} (baseline {theirs:.2%})")


def helpdesk(server, data):
    training, test = help_desk(data)
    inputs, outputs = list(test[0])[:2], list(test[0])[2:]
    train(server, "helpdesk", training, inputs, outputs)
    predictions = classify(server, "helpdesk", test, inputs)
    contenders = {
        "Sfumato": {name: best(predictions, name) for name in outputs},
        "baseline": baseline(training, test, inputs, outputs),
        "balanced baseline": baseline(training, test, inputs, outputs, class_weight="balanced"),
    }
    print("Help desk, means over 7 outputs:")
    for contender, answers in contenders.items():
        pairs = [(column(test, name), answers[name]) for name in outputs]
        macro_f1 = fmean(f1_score(*pair, average="macro") for pair in pairs)
        accuracy = fmean(accuracy_score(*pair) for pair in pairs)
        print(f"  {contender}: macro-F1 {macro_f1:.3f}, accuracy {accuracy:.1%}")


def simulated_tickets(data, count):
    """Queries of one Banking77 class, then help-desk words. One label in ten is wrong."""
    random = np.random.default_rng(0)
    queries = {}
    for row in read_rows(data / "banking77/train.csv"):
        queries.setdefault(row["category"], []).append(row["text"])
    labels = list(queries)
    filler = np.array(" ".join(column(read_rows(data / "helpdesk-tickets.csv"), "body")).split())
    for label in random.choice(labels, count):
        asked = " ".join(queries[label][at] for at in random.choice(len(queries[label]), 3))
        words = [f"#{random.integers(10**7)}", *asked.split(), *random.choice(filler, 100)]
        given = label if random.random() < 0.9 else labels[random.integers(len(labels))]
        yield {"text": " ".join(words[:WORDS_A_TICKET]), "category": given}


def scale(server, data, count):
    name = f"scale-{count}"
    server.upload(name, {"tickets.csv": as_csv(list(simulated_tickets(data, count)))})
    options = {"inputs": ["text"], "outputs": ["category"]}
    start = time.perf_counter()
    with server.watching_memory(jobs=True) as memory:
        job = server.finished(server.submit(TASK, name, name, options))
    seconds = time.perf_counter() - start
    print(
        f"{count:,} tickets: {job['status']} in {seconds:.0f} s, {1000 * seconds / count:.1f} ms "
        f"a ticket, peak {memory.peak_mb / 1024:.2f} GB (target 4 GB)"
    )


@contextmanager
def fresh_server(cache):
    """With the encoders built, and by default no vector cached."""
    usual = Settings().cache_dir
    for model in (CATALOG["minilm-en"], CATALOG["minilm-multilingual"]):
        pretrained_files(model, model.first_default["cpu"], usual)
    with tempfile.TemporaryDirectory() as empty:
        Path(empty, "graphs").symlink_to(usual / "graphs")
        with running_server(cache_dir=cache or empty, log_level="warning") as server:
            wait_for(lambda: server.http.get("/readyz").is_success)
            yield server


def main():
    parts = {part.__name__: part for part in (banking77, ten_shot, clinc150, xsid, helpdesk)}
    parser = command_line(__doc__, parts)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--scale", type=int, metavar="ROWS")
    arguments = parser.parse_args()
    if arguments.scale:
        for count in (arguments.scale // 4, arguments.scale):
            with fresh_server(arguments.cache) as server:
                scale(server, arguments.data, count)
        return
    with fresh_server(arguments.cache) as server:
        for name in arguments.only:
            parts[name](server, arguments.data)


if __name__ == "__main__":
    main()
