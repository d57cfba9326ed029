import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from sfumato_models.files import StoredFile
from sfumato_models.training.classification import Examples, train_classifier
from sfumato_models.training.incumbent import Seen, clearly_better, compare_with_incumbent
from sfumato_models.training.metrics import calibration_error, wilson_interval
from sfumato_models.training.options import SearchOptions
from sfumato_models.training.report import evaluate
from sfumato_models.training.splits import split_by_class

LABELS = ["a", "b", "c"]


def simulated(rows, columns, signal):
    classes = np.arange(rows) % 3
    noise = np.random.default_rng(0).normal(size=(rows, columns))
    features = ((np.eye(3, columns)[classes] * signal + noise) / columns**0.5).astype(np.float32)
    return Examples(features, classes, LABELS, np.arange(rows, dtype=np.uint64), str)


def trained(examples, parts=None):
    split = split_by_class(examples.classes, examples.keys, 0, parts)
    return train_classifier(examples, split, SearchOptions())


def test_the_figures_are_scikit_learns():
    random = np.random.default_rng(0)
    probabilities = random.dirichlet([1, 1, 1], 90).astype(np.float32)
    classes, predicted = random.integers(0, 3, 90), probabilities.argmax(axis=1)
    report = evaluate(probabilities, classes, LABELS, str)
    assert report.confusion_matrix == metrics.confusion_matrix(classes, predicted).tolist()
    assert report.macro_f1 == pytest.approx(metrics.f1_score(classes, predicted, average="macro"))
    assert report.log_loss == pytest.approx(metrics.log_loss(classes, probabilities))
    np.testing.assert_allclose(
        [(row.precision, row.recall, row.f1, row.support) for row in report.classes],
        np.transpose(metrics.precision_recall_fscore_support(classes, predicted)),
    )


@pytest.mark.parametrize("right", [0, 7, 20])
def test_the_interval_is_wilsons(right):
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    assert wilson_interval(right, 20) == pytest.approx(tuple(expected))


def test_the_calibration_error_is_the_gap_between_score_and_accuracy():
    probabilities = np.tile(np.float32([0.9, 0.1]), (10, 1))
    assert calibration_error(probabilities, np.arange(10) % 2) == pytest.approx(0.4)


def test_a_wrong_label_is_the_most_confident_mistake():
    examples = simulated(300, 4, signal=6)
    examples.classes[290] = 0
    report = trained(examples, ["training"] * 240 + ["test"] * 60).report
    assert report.mistakes[0].model_dump(exclude={"score"}) == {
        "name": "290",
        "label": "a",
        "predicted": "c",
    }


@pytest.mark.parametrize(
    ("rows", "columns", "signal", "verdict"),
    [(600, 4, 5, "good"), (60, 200, 2, "overfitting"), (600, 4, 0.7, "underfitting")],
)
def test_the_verdict_names_the_trouble(rows, columns, signal, verdict):
    assert trained(simulated(rows, columns, signal)).report.fit.verdict == verdict


def test_scores_are_calibrated():
    assert trained(simulated(9000, 30, signal=1.5)).report.calibration_error < 0.035


def test_the_users_test_part_has_no_say_in_the_model():
    parts = ["training"] * 240 + ["test"] * 60
    examples, tampered = simulated(300, 8, 2), simulated(300, 8, 2)
    tampered.classes[240:] = 0
    tampered.features[240:] *= 9
    honest, other = trained(examples, parts), trained(tampered, parts)
    assert honest.report.trials == other.report.trials
    np.testing.assert_array_equal(honest.head.weights, other.head.weights)


def test_two_items_a_class_are_measured_on_validation():
    report = trained(simulated(6, 4, signal=9)).report
    assert (report.measured_on, report.items, report.trained_on) == ("validation", 6, 6)


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "is_clear"),
    [
        (5, 0, 20, True),
        (4, 0, 20, False),
        (30, 20, 50, False),
        (0, 0, 9, False),
        (9, 0, 999, False),
    ],
)
def test_clearly_better_needs_a_lead_that_is_neither_luck_nor_trifling(
    wins, losses, ties, is_clear
):
    incumbent = np.repeat([True, False, True], [wins, losses, ties])
    new = np.repeat([False, True, True], [wins, losses, ties])
    assert (clearly_better(incumbent, new) is not None) == is_clear


def test_an_incumbent_does_not_win_by_memory(tmp_path):
    examples = simulated(300, 4, signal=1)
    classifier = trained(examples)
    Seen.by(classifier, examples).save(tmp_path / "seen.npz")

    def recite(rows):
        return [LABELS[number] for number in examples.classes[rows]]

    seen = StoredFile.at(tmp_path / "seen.npz")
    assert compare_with_incumbent(classifier, examples, seen, recite) is None
    assert "clearly better" in compare_with_incumbent(classifier, examples, None, recite)
