import json
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest

from sfumato_models.drift.comparison import compare
from sfumato_models.drift.reference import (
    REFERENCE,
    Column,
    Scores,
    read_reference,
    write_reference,
)
from sfumato_models.drift.watch import Watch
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import files_in
from sfumato_models.inputs.file import InputFile
from sfumato_models.tasks import load_model
from tests.customers import customers
from tests.every_task import train
from tests.labelled_photos import COLOURS, photo


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def watching(tmp_path):
    def watch_of(inputs, answers=()):
        folder = Path(mkdtemp(dir=tmp_path))
        write_reference(folder, inputs, answers)
        return turned_on(Watch(files_in(folder)), files_in(folder))

    return watch_of


def turned_on(watch, files):
    """The watch, and a function that gives the messages for what it has recorded since."""

    def messages():
        findings = compare(read_reference(files[REFERENCE]), watch.drain())
        return {finding.name: finding.message for finding in findings if finding.drifted}

    watch.is_on = True
    return watch, messages


def trained(task, folder):
    files = train(task, folder).files
    model = load_model(task, files, "cpu")
    return model, turned_on(model.watch, files)[1]


def scores(random, count, sureness):
    return random.dirichlet([1 / sureness] * 3, count)


@pytest.mark.parametrize("count", [30, 100, 5_000])
def test_items_like_those_of_training_seldom_raise_an_alarm(watching, random, count):
    def draw(count):
        return np.column_stack([random.lognormal(size=count), random.zipf(1.5, count) % 50])

    amounts, codes = draw(200).T
    code = Column("code", codes, list(map(str, range(50))), known_from=0)
    watch, messages = watching([Column("amount", amounts), code])
    alarms = 0
    for _ in range(40):
        watch.record(draw(count))
        alarms += bool(messages())
    assert alarms <= 1


def test_a_shifted_number_is_named_with_how_far_it_moved(watching):
    watch, messages = watching([Column("age", np.arange(1000) % 50 + 20)])
    watch.record(np.arange(200.0)[:, None] % 25 + 45)
    assert messages()["age"] == (
        "The input 'age' has risen: it is over 44 for 100% of items, against 50% in training."
    )


def test_a_column_that_has_gone_empty_is_said_to_be(watching, random):
    watch, messages = watching([Column("age", random.normal(size=1000))])
    watch.record(np.where(np.arange(200) % 2, np.nan, random.normal(size=200))[:, None])
    assert messages() == {
        "age": "The input 'age' is empty for 50% of items, against 0% in training."
    }


def test_a_column_that_was_constant_shows_any_other_value(watching):
    watch, messages = watching([Column("rate", np.full(500, 0.19))])
    watch.record(np.full((100, 1), 0.19, np.float32))
    assert messages() == {}
    watch.record(np.full((100, 1), 0.16))
    assert "has fallen" in messages()["rate"]


def test_unseen_categories_are_counted_together(watching):
    watch, messages = watching([Column("land", np.arange(400) % 2, ["DE", "FR"])])
    watch.record(np.arange(100.0)[:, None] % 4)
    assert "values unseen in training for 50% of items, against 0%" in messages()["land"]


def test_as_many_new_categories_as_training_foretold_are_no_drift(watching, random):
    known, codes = np.unique(random.integers(0, 4000, 2000), return_inverse=True)
    watch, messages = watching([Column("customer", codes, list(map(str, known)))])
    fresh = random.integers(0, 4000, 2000)
    watch.record(np.where(np.isin(fresh, known), np.searchsorted(known, fresh), -1)[:, None])
    assert messages() == {}


def test_confidence_drifts_when_it_falls_and_not_when_it_rises(watching, random):
    watch, messages = watching([], [Scores("team", "abc", scores(random, 1000, sureness=4))])
    watch.record(np.empty((500, 0)), scores(random, 500, sureness=50))
    assert messages() == {}
    watch.record(np.empty((500, 0)), scores(random, 500, sureness=0.5))
    assert messages()["team"].startswith("Confidence in 'team' has fallen")


def test_single_items_count_as_one_batch_does(watching, random):
    values = random.normal(size=(1300, 1))
    watch, _ = watching([Column("x", values[:, 0])])
    watch.record(values)
    together = watch.drain()
    for row in values:
        watch.record(row[None])
    assert watch.drain() == together


def test_a_model_counts_nothing_until_it_is_served(watching):
    watch, _ = watching([Column("x", np.arange(9))])
    watch.is_on = False
    watch.record(np.ones((5, 1)))
    assert watch.drain() == {}


def test_without_a_reference_the_answers_are_still_counted():
    watch = Watch({}, {"team": ["a", "b"]})
    watch.is_on = True
    watch.record(np.empty((2, 0)), np.array([[0.05, 0.95], [0.3, 0.7]]))
    counts = watch.drain()
    assert counts["prediction:team"] == {"b": 2}
    assert counts["confidence:team"] == {"over 90%": 1, "60% to 80%": 1}


@pytest.mark.parametrize(
    "change",
    [{"bins": {"edges": [2, 1]}}, {"training": {"up to 0": -1}}, {"source": -1}, {"kind": "x"}],
)
def test_a_malformed_reference_is_refused(tmp_path, change):
    write_reference(tmp_path, [Column("x", np.arange(9))])
    (signal,) = json.loads((tmp_path / REFERENCE).read_text())["signals"]
    (tmp_path / REFERENCE).write_text(json.dumps({"signals": [signal | change]}))
    with pytest.raises(InvalidModelError, match=REFERENCE):
        Watch(files_in(tmp_path))


def test_items_are_counted_under_the_labels_that_stored_references_have(tmp_path):
    ranges = {"up to 0.5%": 1, "0.5% to 1,000%": 1, "over 1,000%": 1, "(empty)": 1}
    categories = {"DE": 1, "(other)": 1, "(unseen)": 1, "(empty)": 1}
    signals = [
        {"name": "rate", "source": 0, "bins": {"edges": [0.5, 1000], "unit": "%"}},
        {"name": "land", "source": 1, "bins": {"named": {"0": "DE"}, "known": 2}},
    ]
    stored = {"signals": [signal | {"kind": "input"} for signal in signals]}
    (tmp_path / REFERENCE).write_text(json.dumps(stored))
    watch, _ = turned_on(Watch(files_in(tmp_path)), files_in(tmp_path))
    watch.record(np.array([[0.5, 0], [1000, 1], [1001, 2], [np.nan, np.nan]]))
    assert watch.drain() == {"totals": {"items": 4}, "input:rate": ranges, "input:land": categories}


def test_a_photo_model_notices_that_one_class_has_taken_over(tmp_path):
    model, messages = trained("image-classification", tmp_path)

    def classify(colours):
        model.classify([InputFile.from_bytes("a", photo(c, 9 + n)) for n, c in enumerate(colours)])

    classify([*COLOURS] * 20)
    assert messages() == {}
    classify(["red"] * 60)
    assert "'red' for 100% of items, against 33% in training" in messages()["label"]


@pytest.mark.parametrize(
    ("task", "verb"), [("ticket-classification", "classify"), ("ticket-clustering", "assign")]
)
def test_a_ticket_model_notices_another_language(tmp_path, task, verb):
    model, messages = trained(task, tmp_path)
    getattr(model, verb)([{"body": f"Mein Drucker druckt seit {n} Tagen nicht"} for n in range(40)])
    assert "has risen" in messages()["share of unseen words"]


def test_a_table_model_names_the_shifted_column_and_counts_no_unreadable_row(tmp_path):
    model, messages = trained("table-clustering", tmp_path)
    rows, _ = customers(300, seed=1)
    model.predict([*rows, *[{"age": 1}] * 300])
    assert messages() == {}
    model.predict([row | {"height": row["height"] / 2.54} for row in rows])
    assert "has fallen" in messages()["height"]
