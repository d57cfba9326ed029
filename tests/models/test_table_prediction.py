import json
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from sfumato.demo.files import as_csv
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import files_in
from sfumato_models.tables.options import ClassificationOptions, RegressionOptions
from sfumato_models.tables.prediction.layout import Layout
from sfumato_models.tables.prediction.learner import Lesson
from sfumato_models.tables.prediction.linear.fitting import LinearLearner
from sfumato_models.tables.prediction.measures import gains
from sfumato_models.tables.prediction.predictor import TablePredictor
from sfumato_models.tables.prediction.target import Target
from sfumato_models.tables.prediction.training import fit, train
from sfumato_models.tables.prediction.trees.export import arrays_of_trees
from sfumato_models.tables.prediction.trees.forest import Forest
from sfumato_models.task import TrainingContext
from sfumato_models.training.metrics import auc
from tests.subscribers import subscribers
from tests.tables import table_of, upload

ROWS = subscribers(600)
NEW_ROWS = subscribers(40, seed=1)
SHORT = {"search": "random", "trials": 2, "folds": 2}


def with_columns(rows, **columns):
    return [row | {name: cell(row) for name, cell in columns.items()} for row in rows]


def kind_of(row):
    """Three classes that no straight line separates."""
    return "middle" if 35 < row["age"] < 60 else "odd" if row["calls"] % 2 else "even"


def options_for(target, **options):
    is_number = target in ("spend", "curve")
    return (RegressionOptions if is_number else ClassificationOptions)(target=target, **options)


def fitted(rows, target, **options):
    return fit(table_of(as_csv(rows)), options_for(target, **SHORT | options))


def trained(folder, rows, target, incumbent=None, **options):
    folder.mkdir(exist_ok=True)
    context = TrainingContext(folder, folder, "cpu", None, lambda *_: None, incumbent)
    return train([upload(as_csv(rows))], options_for(target, **options), context)


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    tables = {
        "churned": ROWS,
        "spend": ROWS,
        "kind": with_columns(ROWS, kind=kind_of),
        "curve": with_columns(ROWS, curve=lambda row: abs(row["age"] - 50) * row["calls"]),
    }
    options = {"churned": {"group_by": "plan"}, "kind": SHORT, "curve": SHORT}
    return {
        target: trained(tmp_path_factory.mktemp(target), rows, target, **options.get(target, {}))
        for target, rows in tables.items()
    }


@pytest.fixture(scope="module", params=["churned", "spend", "kind", "curve"])
def model(request, versions):
    return TablePredictor(versions[request.param].files, "cpu")


def test_a_straight_relation_gets_the_linear_model_and_a_bent_one_trees(versions):
    reports = {target: version.report for target, version in versions.items()}
    assert [report["model"] for report in reports.values()] == ["linear"] * 2 + ["lightgbm"] * 2
    assert reports["churned"]["auc"] > 0.85
    assert reports["kind"]["accuracy"] > 0.9
    assert min(reports["spend"]["r2"], reports["curve"]["r2"]) > 0.85


def test_contributions_add_up_to_the_prediction(model):
    for prediction in model.explain([*NEW_ROWS, dict.fromkeys(ROWS[0])]):
        explanation = prediction["explanation"]
        total = explanation["base"] + sum(c["contribution"] for c in explanation["contributions"])
        expected = prediction["results"][0]["score"] if model.labels else prediction["value"]
        assert total == pytest.approx(expected, abs=1e-9)


def test_a_table_is_scored_as_its_rows_are(model):
    table = table_of(as_csv(NEW_ROWS))
    features, errors = model.preparation.of_table(table)
    alone = [model.predict([row])[0]["value"] for row in NEW_ROWS]
    values = model.results(features, table.text)["value"]
    assert (values.tolist(), errors) == (pytest.approx(alone), {})


def test_unseen_and_extreme_values_get_finite_answers(model):
    row = NEW_ROWS[0] | {"plan": "Gold", "age": 1e308, "calls": None, "signed_up": "9999-12-31"}
    assert "value" in json.loads(json.dumps(model.explain([row])[0], allow_nan=False))


def test_a_linear_contribution_is_the_slope_times_the_distance(versions):
    model = TablePredictor(versions["spend"].files, "cpu")
    young, old = (
        {part["column"]: part["contribution"] for part in one["explanation"]["contributions"]}
        for one in model.explain([NEW_ROWS[0] | {"age": age} for age in (20, 70)])
    )
    assert old["age"] - young["age"] == pytest.approx(3 * 50, rel=0.05)
    assert old["plan"] == young["plan"]


def test_influencers_give_each_groups_effect(versions):
    report = versions["churned"].report
    assert (report["positive"], report["influencers"][0]["column"]) == ("yes", "calls")
    (plan,) = (one for one in report["influencers"] if one["column"] == "plan")
    (basic,) = (group for group in plan["groups"] if group["categories"] == ["Basic"])
    churned = [row["churned"] == "yes" for row in ROWS if row["plan"] == "Basic"]
    assert (basic["rows"], basic["target_mean"]) == (len(churned), pytest.approx(np.mean(churned)))
    assert basic["effect"] == pytest.approx(basic["target_mean"] - report["target_mean"])
    assert basic["contribution"] > 0
    for influencer in report["influencers"]:
        assert sum(group["rows"] for group in influencer["groups"]) == len(ROWS)


def test_the_metrics_of_groups_make_up_those_of_all_test_rows(versions):
    report = versions["churned"].report
    assert {group["label"] for group in report["groups"]} == {"Basic", "Plus", "Premium"}
    accuracy = sum(group["share"] * group["metrics"]["accuracy"] for group in report["groups"])
    assert accuracy == pytest.approx(report["accuracy"])


def test_a_gains_threshold_takes_all_rows_with_its_score():
    points = gains(np.array([0.1, 0.9, 0.5, 0.5]), np.array([0.0, 1, 1, 0]))
    assert (points[24].threshold, points[24].captured, points[24].lift) == (0.9, 0.5, 2)
    assert (points[49].threshold, points[49].selected, points[49].captured) == (0.5, 0.75, 1)


def test_auc_agrees_with_scikit_learn_on_ties():
    scores, truth = np.random.default_rng(0).integers([[5], [2]], size=(2, 200)).astype(float)
    assert auc(scores, truth) == pytest.approx(roc_auc_score(truth, scores))


@pytest.mark.parametrize(("objective", "outputs"), [("regression", 1), ("multiclass", 3)])
def test_stored_trees_answer_as_lightgbm_does(objective, outputs):
    random = np.random.default_rng(0)
    inputs = random.normal(size=(400, 3))
    labels = (inputs[:, 0] > 0.3).astype(int) + (inputs[:, 1] * inputs[:, 2] > 0)
    inputs[random.random(inputs.shape) < 0.1] = np.nan
    settings = {"objective": objective, "num_class": outputs, "verbosity": -1, "num_threads": 1}
    booster = lightgbm.train(settings, lightgbm.Dataset(inputs, labels), 10)
    arrays = arrays_of_trees(booster.model_to_string(), outputs, np.zeros(3))
    forest = Forest(arrays | {"encodings": np.zeros((0, 1))}, Layout(np.zeros(3, int)), outputs)
    expected = booster.predict(inputs, raw_score=True, num_threads=1).reshape(400, -1)
    np.testing.assert_allclose(forest.margins(inputs), expected, atol=1e-12)
    np.testing.assert_allclose(forest.base, expected.mean(axis=0), atol=1e-9)


def test_ridge_regression_agrees_with_scikit_learn():
    random, rows = np.random.default_rng(0), np.arange(200)
    features = np.column_stack([random.normal(50, 9, 200), random.integers(3, size=200)])
    target = Target("y", rows, features[:, 0] + 9 * (features[:, 1] == 1) + random.normal(size=200))
    lesson = Lesson(features, Layout(np.array([0, 4])), target, rows, 0)
    ours = LinearLearner(lesson, []).fit(rows, {"c": 0.1}, np.inf).margins(features)[:, 0]
    scaled = features[:, 0] / features[:, 0].std()
    design = np.column_stack([scaled, np.eye(3)[features[:, 1].astype(int)]])
    theirs = Ridge(alpha=10).fit(design, target.standard).predict(design)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("target", "cell"),
    [
        ("churned", lambda row: row["signed_up"] if row["churned"] == "yes" else ""),
        ("churned", lambda row: f"he is still in on {row['signed_up']}" * (row["churned"] == "no")),
        ("churned", lambda row: "closed" if row["churned"] == "yes" else "open"),
        ("churned", lambda row: (row["churned"] == "yes") + row["age"] / 100),
        ("spend", lambda row: round(row["spend"] * 1.19, 2)),
        ("spend", lambda row: round(np.exp(row["spend"] / 50), 2)),
    ],
)
def test_a_column_that_gives_the_target_away_is_left_out(target, cell):
    report = fitted(with_columns(ROWS[:400], telltale=cell), target).report
    assert {left.column: left.reason for left in report.left_out} == {
        "customer_id": "id",
        "telltale": "leak",
    }


def test_a_merely_strong_column_stays():
    random = np.random.default_rng(0)
    rows = with_columns(ROWS, score=lambda row: random.normal(3 * (row["churned"] == "yes")))
    assert fitted(rows, "churned").report.influencers[0].column == "score"


def test_a_near_perfect_column_stays_with_a_note_when_no_other_tells_anything():
    rows = [{"age": r["age"], "plan": r["plan"], "spend": 9 * r["age"] + r["calls"]} for r in ROWS]
    report = fitted(rows, "spend").report
    assert report.r2 > 0.99
    assert any("'age' alone explains" in note for note in report.notes)


def test_the_main_cause_in_a_tiny_table_is_no_leak():
    rows = [
        {"area": area, "rooms": area // 30, "spend": 3000 * area + 5000 * (-1) ** area}
        for area in (45, 52, 60, 71, 75, 83, 90, 104, 118, 131, 142, 160)
    ]
    assert fitted(rows, "spend").predictor.preparation.names == ["area", "rooms"]


def test_copies_of_a_row_cannot_flatter_the_test():
    random = np.random.default_rng(0)
    rows = with_columns(ROWS[:200], luck=lambda row: random.choice(["won", "lost"]))
    copies = [row | {"customer_id": f"C{number}"} for number, row in enumerate(rows * 5)]
    assert fitted(copies, "luck").report.auc < 0.7


@pytest.mark.parametrize("options", [{"split_by": "Customer ID"}, {"ignore": ["customer_id"]}])
def test_rows_of_one_customer_cannot_flatter_the_test(options):
    random = np.random.default_rng(0)
    rows = with_columns(ROWS[:150], luck=lambda row: random.choice(["won", "lost"]))
    report = fitted(
        with_columns(rows * 5, calls=lambda _: random.random()), "luck", **options
    ).report
    assert report.auc < 0.7
    assert [left.column for left in report.left_out] == ["customer_id"]


def test_splitting_by_a_column_of_few_values_is_refused():
    with pytest.raises(InputError, match="'plan' needs 10 or more values"):
        fitted(ROWS, "churned", split_by="plan")


def test_rows_that_repeat_by_chance_are_split_like_others():
    rows = [{name: row[name] for name in ("plan", "postcode", "churned")} for row in ROWS]
    assert fitted(rows, "churned").report.splits["test"] == 120


def test_free_text_teaches_by_its_words():
    random, words = np.random.default_rng(0), ["bill", "call", "plan", "phone", "help", "about"]

    def comment(row):
        cancels = random.random() < (0.8 if row["churned"] == "yes" else 0.05)
        return " ".join([*random.choice(words, 6), "cancel" if cancels else "today"])

    influencers = fitted(with_columns(ROWS, comment=comment), "churned").report.influencers
    (text,) = (one for one in influencers if one.column == "comment")
    assert max(text.groups, key=lambda group: group.effect).word == "cancel"


def target_of(cells, **options):
    table = table_of(as_csv([{"n": 1, "y": cell} for cell in cells]))
    return Target.of_classes(table, ClassificationOptions(target="Y", **options))


@pytest.mark.parametrize(
    ("cells", "labels", "positive", "used"),
    [
        (["Yes", "Yes", "y", "TRUE", "no", "no", "0", "", "N/A"], ["no", "Yes"], "Yes", 7),
        (["X", "", ""], ["no", "X"], "X", 3),
        (["X", "X", "ja", ""], ["no", "X"], "X", 4),
        ([">50K", ">50K", ">50K.", "low", "low", "low", "low"], [">50K", "low"], ">50K", 7),
        (["None", "None", "High", "?"], ["High", "None"], "High", 3),
        (["1", "1", "1.0", "2"], ["1", "2"], "2", 4),
    ],
)
def test_a_targets_spellings_are_merged_and_its_blanks_skipped(cells, labels, positive, used):
    target = target_of(cells * 5)
    assert (target.labels, target.labels[target.positive]) == (labels, positive)
    assert len(target.rows) == 5 * used


def test_a_rare_class_is_set_aside_and_named():
    target = target_of(["a", "b"] * 10 + ["c"], positive="B")
    assert (target.labels, target.positive) == (["a", "b"], 1)
    assert "'c'" in target.notes[0]


@pytest.mark.parametrize(
    ("rows", "target", "message"),
    [
        (with_columns(ROWS, kind=lambda row: row["spend"]), "kind", "use table-regression"),
        (with_columns(ROWS, curve=lambda row: row["plan"]), "curve", "use table-classification"),
        (with_columns(ROWS, kind=lambda row: "same"), "kind", "at least 2 classes"),
        (with_columns(ROWS, curve=lambda row: 5), "curve", "same in all rows"),
        (with_columns(ROWS, kind=lambda row: ""), "kind", "10 or more rows"),
        ([{"id": r["customer_id"], "spend": r["spend"]} for r in ROWS], "spend", "`keep`"),
    ],
)
def test_a_table_that_cannot_teach_says_why(rows, target, message):
    with pytest.raises(InputError, match=message):
        fitted(rows, target)


@pytest.mark.parametrize("target", ["churned", "spend"])
def test_a_dozen_rows_train_with_a_warning(target):
    report = fit(table_of(as_csv(ROWS[:12])), options_for(target)).report
    assert any("rough" in note for note in report.notes)


def test_a_date_column_tests_on_the_latest_rows():
    result = fitted(ROWS, "spend", date_column="signed up")
    tested = [ROWS[row]["signed_up"] for row in result.held_out.rows[: result.report.items]]
    assert sorted(tested) == sorted(row["signed_up"] for row in ROWS)[-len(tested) :]


def test_a_spent_time_budget_still_gives_a_model_and_says_so():
    options = options_for("spend").model_copy(update={"time_budget_s": 0})
    report = fit(table_of(as_csv(ROWS)), options).report
    assert [trial.settings["model"] for trial in report.trials] == ["linear", "lightgbm"]
    assert any("time budget" in note for note in report.notes)


@pytest.mark.parametrize(("ignore", "is_worse"), [([], False), (["calls"], True)])
def test_only_a_clearly_worse_version_loses_to_the_incumbent(tmp_path, versions, ignore, is_worse):
    incumbent = versions["churned"].files
    version = trained(tmp_path, ROWS, "churned", incumbent, ignore=ignore, seed=1, folds=2)
    assert bool(version.worse_than_incumbent) == is_worse


def _with(array, place, value):
    array[place] = value
    return array


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("children", lambda array: _with(array, (1, 0), 0)),
        ("children", lambda array: _with(array, (0, 0), 2**30)),
        ("inputs", lambda array: _with(array, 0, 1000)),
        ("inputs", lambda array: _with(array, 0, -1)),
        ("outputs", lambda array: array + 7),
        ("roots", lambda array: array[:0]),
        ("values", lambda array: array * np.nan),
        ("thresholds", lambda array: array.astype(str)),
        ("encodings", lambda array: array[1:]),
    ],
)
def test_damaged_trees_are_refused_before_they_run(tmp_path, versions, name, damage):
    files = versions["kind"].files
    with np.load(files["weights.npz"].path) as stored:
        np.savez(tmp_path / "weights.npz", **dict(stored) | {name: damage(stored[name])})
    with pytest.raises(InvalidModelError):
        TablePredictor(files | files_in(tmp_path), "cpu")


@pytest.mark.parametrize("name", ["weights.npz", "preparation.json", "outcome.json"])
def test_a_file_of_another_version_is_refused(versions, name):
    donor = versions["kind"].files[name]
    if name == "preparation.json":
        donor = replace(donor, path=versions["kind"].files["outcome.json"].path)
    with pytest.raises(InvalidModelError):
        TablePredictor(versions["spend"].files | {name: donor}, "cpu")
