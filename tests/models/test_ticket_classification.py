import logging
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from sfumato_models.dataset import DatasetSummary
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.text.protocols import LabelsTexts
from sfumato_models.tickets.classifier import TicketClassifier
from sfumato_models.tickets.encoding import language_shares
from sfumato_models.tickets.held_out import above_threshold
from sfumato_models.tickets.tasks import CLASSIFICATION, TEXTS
from sfumato_models.tickets.texts import TextClassifier
from sfumato_models.training.keys import content_keys
from tests.samples import zip_of
from tests.ticket_samples import INPUTS, INVOICE, PASSWORD, RECIPE, ROWS, damaged, trainer

GERMAN = "Seit heute Morgen kann ich mich nicht mehr anmelden, weil mein Passwort abgelaufen ist."


@pytest.fixture(scope="module")
def train_task(tmp_path_factory, pretrained):
    return trainer(tmp_path_factory, pretrained)


@pytest.fixture(scope="module")
def train(train_task, model):
    """`model` keeps the encoder loaded for all jobs."""
    return lambda rows, **options: train_task(
        "ticket-classification", rows, **{"inputs": INPUTS, "outputs": ["team"], **options}
    )


@pytest.fixture(scope="module")
def trained(train_task):
    return train_task("ticket-classification", ROWS, inputs=INPUTS, outputs=["team", "urgency"])


@pytest.fixture(scope="module")
def model(trained):
    return TicketClassifier(trained.files, "cpu")


def team(model, result):
    return model.classes["team"][result.probabilities["team"].argmax()]


def test_one_model_answers_every_output(model):
    results = model.classify([PASSWORD, INVOICE])
    assert [team(model, result) for result in results] == ["accounts", "billing"]
    assert results[0].probabilities["urgency"].sum() == pytest.approx(1)
    assert not any("team" in result.needs_review for result in results)


def test_a_ticket_unlike_all_past_ones_needs_review(model):
    [result] = model.classify([RECIPE])
    assert (result.out_of_scope, result.needs_review) == (True, ["team", "urgency"])


def test_a_target_out_of_reach_sends_only_its_output_to_review(model):
    [result] = model.classify([PASSWORD], target_accuracy={"Urgency": 0.99999})
    assert result.needs_review == ["urgency"]


def test_a_ticket_alone_gets_what_it_gets_in_a_batch(model):
    alone, together = model.classify([PASSWORD])[0], model.classify([*ROWS[:5], PASSWORD])[-1]
    for output in model.outputs:
        expected = alone.probabilities[output]
        np.testing.assert_allclose(together.probabilities[output], expected, atol=1e-5)


def test_the_end_of_a_long_ticket_counts(model):
    greeting = "Hello and good morning to all of you. " * 30
    tickets = [{"body": greeting + ticket["body"] * 20} for ticket in (PASSWORD, INVOICE)]
    assert [team(model, result) for result in model.classify(tickets)] == ["accounts", "billing"]


def test_an_explanation_shows_words_and_past_tickets(model):
    [result] = model.classify([PASSWORD], explain=True)
    assert {word for word, _ in result.words["team"][:2]} == {"account", "password"}
    assert result.similar[0].fields.keys() == {*INPUTS, "team", "urgency"}
    assert result.similar[0].fields["team"] == "accounts"


def test_without_keep_tickets_no_file_holds_their_text(train):
    files = train(ROWS, keep_tickets=False).files
    own = b"".join(file.path.read_bytes() for name, file in files.items() if "/" not in name)
    assert b"password" not in own
    assert "password".encode("utf-32-le") not in own


def test_a_ticket_without_the_inputs_is_told_their_names(model):
    with pytest.raises(InputError, match=r"'subject', 'body'\. It has 'text'"):
        model.classify([{"text": "My printer is broken."}])


def test_the_report_and_the_stored_answers_agree(trained):
    report = trained.report["outputs"]["team"]
    everything, sure = (above_threshold(trained.files, score)["team"] for score in (0, 0.9))
    assert everything.confusion == report["confusion_matrix"]
    assert (everything.share, everything.accuracy) == (1, report["accuracy"])
    assert np.sum(sure.confusion) == round(sure.share * report["items"])
    assert report["trained_on"] == len(ROWS)
    shares = [point["share"] for point in report["automation"]]
    assert shares == sorted(shares, reverse=True)


def test_what_cannot_be_learned_is_set_aside_and_reported(train):
    odd = [{**ROWS[0], "team": "legal"}, {**ROWS[1], "team": ""}, dict.fromkeys(ROWS[0], "")]
    report = train([*ROWS, *odd[:2], {**odd[2], "team": "billing"}]).report
    output = report["outputs"]["team"]
    assert (output["set_aside"], output["empty"]) == ({"legal": 1}, 1)
    assert report["skipped"] == [
        {"name": "tickets.csv, line 64", "reason": "no text in the inputs"}
    ]


def test_where_only_a_sign_tells_the_class_words_are_emphasised(train):
    signs = "🟥🟦🟩🟨🟪🟫" * 10  # all one unknown token to the encoder
    rows = [{**row, "subject": sign, "team": sign} for row, sign in zip(ROWS, signs, strict=True)]
    assert train(rows).report["outputs"]["team"]["word_emphasis"] > 1


def test_an_output_with_one_class_is_refused_by_name(train):
    with pytest.raises(InputError, match="'team' needs at least 2 classes"):
        train([{**row, "team": "all"} for row in ROWS])


def test_with_a_date_column_the_latest_tickets_are_the_test(train):
    rows = [*ROWS[:48], *({**row, "team": "outsourced"} for row in ROWS[48:])][::-1]
    report = train(rows, date_column="Opened").report["outputs"]["team"]
    assert (report["items"], report["accuracy"]) == (12, 0)


def test_after_an_append_only_the_new_rows_are_encoded(train, caplog):
    with caplog.at_level(logging.INFO):
        train([*ROWS, {**ROWS[0], "body": "A new sentence."}])
    assert "60 vectors are cached, and 1 are computed." in caplog.messages


def test_the_same_data_and_seed_give_the_same_files(train, trained):
    again = train(ROWS, outputs=["team", "urgency"])
    hashes = [{name: file.sha256 for name, file in one.files.items()} for one in (trained, again)]
    assert hashes[0] == hashes[1]


def test_a_clearly_better_default_version_is_named(train, trained):
    rows = [{**row, "subject": "", "body": f"Ticket {at}"} for at, row in enumerate(ROWS)]
    known = [{**row, "body": f"{row['body']} Thanks."} for row in ROWS]
    # The dates put the meaningless tickets before the test, and the telling ones in it.
    early = [{**row, "opened": f"2020-01-{at % 28 + 1:02}"} for at, row in enumerate(rows * 4)]
    poor = train([*early, *known], date_column="opened", incumbent=trained.files)
    assert "The default version is clearly better" in poor.worse_than_incumbent


@pytest.mark.parametrize(("german", "share"), [(0, 0), (3, 0.05)])
def test_a_few_texts_in_another_language_are_noticed(german, share):
    texts = [row["body"] for row in ROWS[german:]] + [GERMAN] * german
    shares = language_shares(texts, content_keys(texts))
    assert 1 - shares["en"] == pytest.approx(share, abs=0.01)


@pytest.mark.external
def test_a_few_german_tickets_choose_the_multilingual_encoder(train_task):
    rows = [*ROWS[:20], {**ROWS[0], "body": GERMAN}]
    trained = train_task("ticket-classification", rows, inputs=["body"], outputs=["team"])
    assert trained.report["encoder"] == "minilm-multilingual"
    assert list(trained.report["languages"]) == ["en", "de"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": ["Body"]}, "cannot be an input too"),
        ({"outputs": ["team", "TEAM"]}, "names a column twice"),
        ({"outputs": ["queue"]}, "The columns are 'id', 'opened'"),
        ({"date_column": "closed"}, "no column 'closed'"),
        ({"target_accuracy": {"urgency": 0.9}}, "The outputs are 'team'"),
        ({"target_accuracy": 95}, "less than 1"),
    ],
)
def test_wrong_options_are_refused_before_a_job_starts(options, message):
    summary = DatasetSummary(kind="tables", rows=60, columns=list(ROWS[0]))
    options = {"inputs": INPUTS, "outputs": ["team"], **options}
    with pytest.raises((InputError, ValidationError), match=message):
        CLASSIFICATION.check(summary, CLASSIFICATION.options(**options))


def test_damaged_files_are_refused(trained, model, tmp_path):
    for files in damaged(trained.files, tmp_path):
        with pytest.raises(InvalidModelError):
            TicketClassifier(files, "cpu")


def test_serving_loads_no_training_library():
    script = (
        "import sys, sfumato_models.tickets.texts, sfumato_models.cases.recommender,"
        "sfumato_models.cases.clusters; assert not {'sklearn', 'pyarrow'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_label_folders_train_a_text_classifier_that_never_learns_its_test_folder(train_task, model):
    members = {
        f"{'test' if at < 12 else 'train'}/{row['team']}/{at}.txt": row["body"].encode()
        for at, row in enumerate(ROWS)
    }
    trained = train_task("text-classification", zip_of(members | {"train/billing/x.txt": b" \n"}))
    classifier = TextClassifier(trained.files, "cpu")
    assert isinstance(classifier, LabelsTexts)
    scores = classifier.classify_texts([PASSWORD["body"], INVOICE["body"], ""])
    assert [classifier.labels[best] for best in scores[:2].argmax(axis=1)] == [
        "accounts",
        "billing",
    ]
    assert (trained.report["items"], trained.report["trained_on"]) == (12, 48)
    assert trained.report["skipped"] == [{"name": "train/billing/x.txt", "reason": "empty"}]


def test_a_table_given_to_the_text_task_is_pointed_to_the_ticket_task():
    with pytest.raises(InputError, match="use ticket-classification"):
        TEXTS.check(DatasetSummary(kind="tables", rows=60), TEXTS.options())
