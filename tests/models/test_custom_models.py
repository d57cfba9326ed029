import warnings

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.images.protocols import ImageClassifier
from sfumato_models.inputs.file import InputFile
from sfumato_models.packages.reading import read_package
from sfumato_models.runtime.numpy import softmax
from sfumato_models.tasks import load_model
from tests.brought_models import (
    CHANNEL_MEANS,
    COLOURS,
    DOUBLER,
    exported,
    iris,
    npz_file,
    onnx_file,
    package,
    plain_image,
)

ORANGE = InputFile.from_bytes("orange.png", plain_image((255, 102, 0)))
ORANGE_VALUES = np.array([1, 0.4, 0], "float32")


@pytest.fixture
def bring(tmp_path):
    def load(data):
        files = read_package(InputFile.from_bytes("upload", data), tmp_path).files
        return load_model("custom", files, "cpu")

    return load


def means(signature, axes, then="Identity"):
    return onnx_file(
        f"""g ({signature} x) => (float[?, ?] y) {{
            values = Cast<to = 1>(x)
            means = ReduceMean<axes = {axes}, keepdims = 0>(values)
            y = {then}(means)
        }}"""
    )


def colour_package(model=CHANNEL_MEANS, **preprocessing):
    return package({"labels": COLOURS, "preprocessing": preprocessing}, model)


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        RandomForestClassifier(3, random_state=0),
        MLPClassifier(4, max_iter=3, random_state=0),
        GaussianNB(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_default_skl2onnx_export_answers_as_scikit_learn_does(bring, estimator):
    rows, species = iris()
    with warnings.catch_warnings(action="ignore"):
        estimator.fit(rows, species)
    model = bring(exported(estimator, rows[:1]))
    outputs = model.tensors.run({"X": rows})
    assert outputs["output_label"].tolist() == estimator.predict(rows).tolist()
    assert outputs["output_probability"] == pytest.approx(estimator.predict_proba(rows), abs=1e-4)
    assert model.labels == estimator.classes_.tolist()
    assert model.tensors.batchable


def test_a_linear_classifier_exported_from_float64_rows_answers(bring):
    rows, species = iris()
    rows = rows.astype("float64")
    estimator = LogisticRegression(max_iter=500).fit(rows, species)
    outputs = bring(exported(estimator, rows[:1])).tensors.run({"X": rows})
    assert outputs["output_probability"] == pytest.approx(estimator.predict_proba(rows), abs=1e-6)


def test_a_text_pipeline_needs_no_english_locale(bring):
    texts = np.array(["Good day", "bad night"], dtype=object)
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, ["up", "down"])
    model = bring(exported(pipeline, texts))
    assert model.tensors.run({"X": texts})["output_label"].tolist() == ["up", "down"]


def test_a_numpy_network_answers_as_scikit_learn_does(bring):
    rows, species = iris()
    with warnings.catch_warnings(action="ignore"):
        mlp = MLPClassifier(5, max_iter=3, random_state=0).fit(rows, species)
    arrays = npz_file(
        W1=mlp.coefs_[0], b1=mlp.intercepts_[0], W2=mlp.coefs_[1], b2=mlp.intercepts_[1]
    )
    layers = [
        {"weights": "W1", "bias": "b1", "activation": "relu"},
        {"weights": "W2", "bias": "b2", "activation": "softmax"},
    ]
    network = bring(package({"layers": layers}, arrays, "weights.npz")).tensors
    assert network.run({"input": rows})["output"] == pytest.approx(
        mlp.predict_proba(rows), abs=1e-5
    )


def test_a_model_without_preprocessing_is_no_image_classifier(bring):
    assert not isinstance(bring(package({"labels": COLOURS}, CHANNEL_MEANS)), ImageClassifier)


@pytest.mark.parametrize(
    ("model", "preprocessing", "logits"),
    [
        (CHANNEL_MEANS, {}, ORANGE_VALUES),
        (means("float[n, 8, 6, 3]", [1, 2]), {}, ORANGE_VALUES),
        (means("float[1, 3, 8, 8]", [2, 3]), {}, ORANGE_VALUES),
        (means("float16[4, 3, 8, 8]", [2, 3]), {}, ORANGE_VALUES),
        (means("float[n, 3, h, w]", [2, 3]), {"width": 9, "height": 5}, ORANGE_VALUES),
        (means("uint8[n, 8, 8, 3]", [1, 2]), {}, ORANGE_VALUES * 255),
        (means("float[n, 3, 8, 8]", [2, 3], "Softmax"), {}, ORANGE_VALUES),
        (CHANNEL_MEANS, {"channels": "bgr"}, ORANGE_VALUES[::-1]),
        (CHANNEL_MEANS, {"mean": [1, 0, 0.5], "std": 0.5}, np.array([0, 0.8, -1])),
    ],
    ids=["nchw", "nhwc", "batch 1", "batch 4", "free", "uint8", "softmax", "bgr", "normalised"],
)
def test_an_image_classifier_is_fed_as_it_wants(bring, model, preprocessing, logits):
    classifier = bring(colour_package(model, **preprocessing))
    first, unreadable, last = classifier.classify([ORANGE, InputFile.from_bytes("a", b"?"), ORANGE])
    assert first == pytest.approx(softmax(logits), abs=1e-3)
    assert last == pytest.approx(first)
    assert isinstance(unreadable, InputError)


def test_independent_scores_are_left_as_they_are(bring):
    classifier = bring(colour_package(means("float[n, 3, 8, 8]", [2, 3], "Sigmoid")))
    assert classifier.classify([ORANGE])[0] == pytest.approx(1 / (1 + np.exp(-ORANGE_VALUES)))


def test_quantised_probabilities_get_no_second_softmax(bring):
    model = onnx_file(
        """g (float[n, 3, 8, 8] x) => (float[n, 3] y) {
            means = ReduceMean<axes = [2, 3], keepdims = 0>(x)
            shares = Softmax(means)
            step = Constant<value = float {0.125}>()
            steps = QuantizeLinear(shares, step)
            y = DequantizeLinear(steps, step)
        }"""
    )
    scores = bring(colour_package(model)).classify([ORANGE])[0]
    assert scores == pytest.approx(softmax(ORANGE_VALUES), abs=0.0625)


def test_one_score_serves_two_labels_of_a_grey_numpy_network(bring):
    manifest = {
        "labels": [0, 1],
        "layers": [{"weights": "W", "bias": None, "activation": "linear"}],
        "preprocessing": {"width": 2, "height": 2, "channels": "grey"},
    }
    classifier = bring(package(manifest, npz_file(W=np.full((4, 1), 0.25)), "model.npz"))
    bright = 1 / (1 + np.exp(-136 / 255))
    assert classifier.classify([ORANGE])[0] == pytest.approx([1 - bright, bright])
    assert classifier.labels == ["0", "1"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (colour_package(width=9), r"shape \[3, 8, 9\]"),
        (colour_package(mean=[0, 0]), "one number, or 3"),
        (colour_package(std=0), "std"),
        (colour_package(size=8), "size: Extra inputs"),
        (colour_package(means("float[n, 3, h, w]", [2, 3])), "width: Field required"),
        (package({"preprocessing": {}}, CHANNEL_MEANS), '"labels"'),
        (package({"labels": list("abcd"), "preprocessing": {}}, CHANNEL_MEANS), "4 labels.*has 3"),
        (package({"lables": COLOURS}, DOUBLER), "lables"),
        (package({}, npz_file(W=np.eye(2)), "model.npz"), "The arrays W need"),
        (onnx_file("g (bfloat16[n] x) => (bfloat16[n] y) { y = Identity(x) }"), "'x' is not"),
        (onnx_file("g (float[n] x) => (seq(float[n]) y) { y = SequenceConstruct(x) }"), "'y' is"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_misfit_is_named_at_upload(bring, data, reason):
    with pytest.raises(InvalidModelError, match=reason):
        bring(data)


def rows_graph(body, output="float[?, ?]"):
    return onnx_file(f"g (float[n, 4] x) => ({output} y) {{ {body} }}")


@pytest.mark.parametrize(
    "body",
    [
        "y = Softmax(x)",
        "m = ReduceMean<axes = [1]>(x) y = Sub(x, m)",
        "s = Shape(x) flat = Flatten(x) y = Reshape(flat, s)",
        "i = Constant<value = int64[2] {3, 0}>() y = Gather<axis = 1>(x, i)",
        "p = Constant<value = int64[2] {0, 1}>() pads = Concat<axis = 0>(p, p) y = Pad(x, pads)",
    ],
)
def test_rows_that_never_meet_are_batched(bring, body):
    assert bring(rows_graph(body)).tensors.batchable


# Hides a dependence from any trial whose values are small.
WHEN_LARGE = "k = Constant<value = float {1000}>() over = Greater(t, k) y = Where(over, t, x)"


@pytest.mark.parametrize(
    "body",
    [
        "q, scale, zero = DynamicQuantizeLinear(x) y = DequantizeLinear(q, scale, zero)",
        f"t = ReduceMax<axes = [0]>(x) {WHEN_LARGE}",
        f"t = ReduceMax(x) {WHEN_LARGE}",
        f"t = Softmax<axis = 0>(x) {WHEN_LARGE}",
        f"t = LpNormalization<axis = -2>(x) {WHEN_LARGE}",
        f"a = Constant<value = int64 {{0}}>() t = CumSum(x, a) {WHEN_LARGE}",
        f"u = Transpose(x) gram = MatMul(x, u) t = MatMul(gram, x) {WHEN_LARGE}",
        f"i = ArgMin<axis = 1, keepdims = 0>(x) z = Sub(i, i) t = Gather(x, z) {WHEN_LARGE}",
        f"""back = Constant<value = int64[1] {{-1}}>() end = Constant<value = int64[1] {{-99}}>()
        a = Constant<value = int64[1] {{0}}>() t = Slice(x, back, end, a, back) {WHEN_LARGE}""",
        f"""s = Shape<end = 1>(x) square = Concat<axis = 0>(s, s)
        ones = ConstantOfShape<value = float[1] {{1}}>(square) t = MatMul(ones, x) {WHEN_LARGE}""",
        f"""p = Constant<value = int64[2] {{1, 0}}>() q = Neg(p) pads = Concat<axis = 0>(p, q)
        t = Pad(x, pads) {WHEN_LARGE}""",
        "s = Shape<end = 1>(x) count = Cast<to = 1>(s) y = Div(x, count)",
        "noise = RandomUniformLike(x) y = Add(x, noise)",
        "y = Concat<axis = 0>(x, x)",
    ],
)
def test_rows_that_may_meet_are_not_batched(bring, body):
    assert not bring(rows_graph(body)).tensors.batchable


@pytest.mark.parametrize(
    ("regroup", "batchable"),
    [
        ("rows = Flatten(x)", True),
        ("eights = Constant<value = int64[2] {-1, 8}>() rows = Reshape(x, eights)", False),
        ("rows = Squeeze(x)", False),
    ],
)
def test_rows_must_stay_apart_at_any_width(bring, regroup, batchable):
    body = f"{regroup} shares = Softmax(rows) shape = Shape(x) y = Reshape(shares, shape)"
    model = onnx_file(f"g (float[n, m] x) => (float[?, ?] y) {{ {body} }}")
    assert bring(model).tensors.batchable == batchable


def test_a_manifest_can_forbid_batching(bring):
    assert not bring(package({"batchable": False}, DOUBLER)).tensors.batchable


def test_a_manifest_cannot_force_batching(bring):
    model = rows_graph("y = Softmax<axis = 0>(x)")
    assert not bring(package({"batchable": True}, model)).tensors.batchable
