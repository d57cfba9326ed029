import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

from sfumato_models.errors import InvalidModelError
from sfumato_models.runtime.interruption import run_until
from sfumato_models.tickets.classifier import TicketClassifier
from sfumato_models.tickets.held_out import above_threshold
from sfumato_models.tickets.shortcut_fit import WordsAlone
from sfumato_models.training.classification import HeldOut
from tests.ticket_samples import damaged, trainer

SUBJECTS = {
    "devices": ["printer", "laptop", "screen", "keyboard", "phone", "mouse", "dock", "cable"],
    "billing": ["invoice", "refund"],
}
FAULTS = ["broken", "missing", "wrong", "late", "lost", "stuck", "gone", "bad", "old", "slow"]
TIMES = ["today", "again", "now", "still", "often", "too", "here", "daily", "always", "sadly"]
ROWS = [
    {"text": f"{subject} {fault} {time}{ending}", "team": team}
    for team, subjects in SUBJECTS.items()
    for subject in subjects
    for fault in FAULTS
    for time in TIMES
    for ending in ("", " please")[: 1 + (len(fault) > 4)]
]
USUAL, REWORDED = {"text": "laptop broken today please"}, {"text": "You overcharged my account"}
STRAY = {"text": "How many eggs go into the batter?"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, pretrained):
    train = trainer(tmp_path_factory, pretrained)
    return train("ticket-classification", ROWS, inputs=["text"], outputs=["team"], folds=2)


@pytest.fixture(scope="module")
def model(trained):
    return TicketClassifier(trained.files, "cpu")


def is_encoded(model, ticket):
    """The encoder is the only step that stops when its caller has left."""
    abandoned = threading.Event()
    abandoned.set()
    try:
        run_until(abandoned, lambda: model.classify([ticket]))
    except CancelledError:
        return True
    return False


def test_only_unfamiliar_tickets_are_encoded(model):
    assert [is_encoded(model, ticket) for ticket in (USUAL, REWORDED, STRAY)] == [False, True, True]


def test_a_stray_is_flagged_though_most_tickets_have_one_class(model):
    usual, stray = model.classify([USUAL, STRAY])
    assert (usual.needs_review, usual.out_of_scope, stray.out_of_scope) == ([], False, True)


@pytest.mark.parametrize("explain", [False, True])
def test_a_ticket_gets_the_same_answer_alone_in_a_batch_and_explained(model, explain):
    tickets = [STRAY, USUAL, REWORDED, *ROWS[::200]]
    for ticket, together in zip(tickets, model.classify(tickets, explain=explain), strict=True):
        [alone] = model.classify([ticket])
        expected = alone.probabilities["team"]
        np.testing.assert_allclose(together.probabilities["team"], expected, atol=1e-6)
        assert together.needs_review == alone.needs_review


def test_an_answer_by_words_is_explained_like_any_other(model):
    [result] = model.classify([USUAL], explain=True)
    assert (result.words["team"][0][0], len(result.similar)) == ("laptop", 3)


def test_the_report_tells_the_share_that_words_answer(trained):
    report = trained.report["outputs"]["team"]
    assert report["by_words_alone"] > 0.6
    assert above_threshold(trained.files, 0)["team"].confusion == report["confusion_matrix"]


def test_a_damaged_shortcut_is_refused(trained, model, tmp_path):
    for files in damaged(trained.files, tmp_path):
        with pytest.raises(InvalidModelError):
            TicketClassifier(files, "cpu")


@pytest.mark.parametrize(("wrong_below", "lowest"), [(0.9, 0.9), (0.7, 0.7), (1, 0.999)])
def test_the_gate_closes_where_words_begin_to_lose(wrong_below, lowest):
    scores, rows = np.linspace(0.51, 1, 2000, dtype=np.float32), np.arange(2000)
    truths = (scores < wrong_below).astype(np.intp)
    answers = HeldOut(rows, np.column_stack([scores, 1 - scores]))
    words = WordsAlone(None, answers, answers, familiarity=np.ones(2000, np.float32))
    gate = words.gate(HeldOut(rows, np.eye(2, dtype=np.float32)[truths]), truths, 0)
    assert gate.score == pytest.approx(lowest, abs=0.002)


@pytest.mark.parametrize(("unfamiliar", "out_of_scope_share"), [(1, 0), (400, 0.05)])
def test_words_never_answer_a_text_whose_words_are_unknown(unfamiliar, out_of_scope_share):
    rows = np.arange(2000)
    answers = HeldOut(rows, np.tile(np.float32([0.99, 0.01]), (2000, 1)))
    familiarity = (rows >= unfamiliar).astype(np.float32)
    words = WordsAlone(None, answers, answers, familiarity)
    gate = words.gate(answers, np.zeros(2000, np.intp), out_of_scope_share)
    assert gate.admits(answers.probabilities[:2], np.float32([0, 1])).tolist() == [False, True]
