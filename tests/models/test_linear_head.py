import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.numpy import softmax
from sfumato_models.training.calibration import fit_temperature
from sfumato_models.training.head import LinearHead
from sfumato_models.training.logistic import fit_head
from sfumato_models.training.matrices import Joined

LABELS = ["a", "b", "größe"]
_random = np.random.default_rng(0)
CLASSES = _random.choice(3, 120, p=[0.6, 0.3, 0.1])
DENSE = (np.eye(3, 8)[CLASSES] + _random.normal(2, 0.7, (120, 8))).astype(np.float32)
SPARSE = sparse.random_array((120, 30), density=0.1, format="csr", dtype=np.float32, rng=_random)
WEIGHTS = _random.uniform(0.1, 3, 120).astype(np.float32)


@pytest.mark.parametrize(
    ("features", "plain"),
    [
        (DENSE, DENSE),
        (SPARSE, SPARSE.toarray()),
        (Joined(DENSE, SPARSE), np.hstack([DENSE, SPARSE.toarray()])),
    ],
    ids=["dense", "sparse", "joined"],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_it_finds_what_scikit_learn_finds(features, plain, weights):
    head = fit_head(features, CLASSES, LABELS, 2, sample_weights=weights, tolerance=1e-7)
    peer = LogisticRegression(C=2, solver="newton-cg", tol=1e-8)
    peer.fit(plain.astype(float), CLASSES, weights)
    np.testing.assert_allclose(head.probabilities(features), peer.predict_proba(plain), atol=3e-3)


def test_neither_a_warm_start_nor_a_shift_of_the_features_changes_the_result():
    def fitted(features, start=None):
        head = fit_head(features, CLASSES, LABELS, 2, start=start, tolerance=1e-7)
        return head.probabilities(features)

    start = fit_head(DENSE, CLASSES, LABELS, 100)
    np.testing.assert_allclose(fitted(DENSE, start), fitted(DENSE), atol=3e-3)
    np.testing.assert_allclose(fitted(DENSE + 50), fitted(DENSE), atol=3e-3)


def test_features_that_say_nothing_give_the_shares_of_the_classes():
    features = np.ones((120, 4), np.float32)
    head = fit_head(features, CLASSES, [*LABELS, "absent"], 1000)
    shares = np.bincount(CLASSES, minlength=4) / 120
    np.testing.assert_allclose(head.probabilities(features)[0], shares, atol=1e-3)


def test_a_saved_head_answers_the_same(tmp_path):
    head = fit_head(DENSE, CLASSES, LABELS, 2)
    head.save(tmp_path / "head.npz")
    loaded = LinearHead.load(StoredFile.at(tmp_path / "head.npz"))
    assert loaded.labels == tuple(LABELS)
    np.testing.assert_array_equal(loaded.probabilities(DENSE), head.probabilities(DENSE))


@pytest.mark.parametrize(
    "fault",
    [
        {"labels": np.array(["a"])},
        {"labels": np.array(["a", None])},
        {"weights": np.full((4, 2), np.nan, np.float32)},
        {"bias": np.array(["x", "y"])},
        {"temperature": np.float64(0)},
    ],
)
def test_a_malformed_head_is_refused(tmp_path, fault):
    sound = {
        "labels": np.array(["a", "b"]),
        "weights": np.ones((4, 2), np.float32),
        "bias": np.ones(2, np.float32),
        "temperature": np.float64(1),
    }
    np.savez(tmp_path / "head.npz", **sound | fault)
    with pytest.raises(InvalidModelError):
        LinearHead.load(StoredFile.at(tmp_path / "head.npz"))


def test_calibration_recovers_a_known_temperature():
    random = np.random.default_rng(1)
    logits = random.normal(0, 2, (5000, 4)).astype(np.float32)
    classes = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    assert fit_temperature(logits * 3, classes) == pytest.approx(3, rel=0.05)


def test_ten_right_answers_do_not_make_it_certain():
    classes = np.arange(10) % 2
    logits = np.eye(2, dtype=np.float32)[classes] * 20
    scores = softmax(logits / fit_temperature(logits, classes))
    assert scores.max() == pytest.approx(11 / 12, abs=0.001)
