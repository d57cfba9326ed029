"""Scores, ratings, reasons, the risk of delay, health, and the stored files."""

import json
import shutil
from dataclasses import asdict
from datetime import date

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from examples.suppliers.simulate import simulate, write_csv
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import files_in
from sfumato_models.suppliers.newton import fit_effects
from sfumato_models.suppliers.options import Weights
from sfumato_models.suppliers.order import Order
from sfumato_models.suppliers.ranker import SupplierRanker
from sfumato_models.suppliers.validation import folds_in_time
from sfumato_models.training.metrics import auc
from tests.purchase_orders import DELIVERIES, EXAMPLE, deliveries, train


@pytest.fixture(scope="module")
def simulation():
    return simulate(lines=12_000, suppliers=40, seed=1)


@pytest.fixture(scope="module")
def simulated(simulation, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    return train(folder, write_csv(simulation.lines, folder / "orders.csv"), context=["shipping"])


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    rows = (
        deliveries("Steady", [0] * 19 + [4] + [0] * 20)
        + deliveries("Slow", [8, 0, 12] * 10)
        + deliveries("Lucky", [0])
        + deliveries("Boxer", [0] * 10, group="Packaging", material="Box")
    )
    return train(tmp_path_factory.mktemp("small"), DELIVERIES + rows)


def test_the_ranking_follows_the_true_quality(simulation, simulated):
    scores = {name: entry.score for name, entry in simulated.ranked().items()}
    truth = [simulation.quality[name] for name in scores]
    assert spearmanr(list(scores.values()), truth).statistic >= 0.95


def test_the_score_is_the_weighted_criteria_less_the_reserve(simulated):
    for entry in simulated.ranked(Order(material="M-100", quantity=900)).values():
        weighted = sum(part.score * part.weight for part in entry.criteria.values())
        assert entry.score == pytest.approx(weighted - entry.reserve, abs=0.03)
        assert entry.interval[0] < entry.score < entry.interval[1]


def test_weights_change_with_the_request(simulated):
    ranked = simulated.ranked(weights=Weights(price=3)).values()
    prices = [entry.criteria["price"].score - entry.reserve for entry in ranked]
    assert prices == pytest.approx([entry.score for entry in ranked], abs=0.02)


def test_a_supplier_scores_the_same_whoever_else_is_asked_for(simulated):
    order = Order(material_group="Bearings", quantity=50, context={"shipping": "sea"})
    alone = simulated.ranked(order, candidates=["Supplier 07"])["Supplier 07"]
    assert asdict(alone) | {"rank": 0} == asdict(simulated.ranked(order)["Supplier 07"]) | {
        "rank": 0
    }


@pytest.mark.parametrize("delays", [[0] * 19 + [3], [0] * 9 + [20], [0] * 4 + [5]])
def test_one_lucky_order_never_beats_a_long_good_record(tmp_path, delays):
    rows = deliveries("Long", delays * (60 // len(delays))) + deliveries("Lucky", [0])
    assert list(train(tmp_path, DELIVERIES + rows).ranked(Order(material="M1"))) == [
        "Long",
        "Lucky",
    ]


def test_one_lucky_order_of_many_lines_is_still_one_order(tmp_path):
    long = deliveries("Long", ([0] * 9 + [5]) * 5).splitlines()
    rows = [f"{number},1,{row}" for number, row in enumerate(long)]
    rows += [f"99,{item},{deliveries('Lucky', [0]).strip()}" for item in range(60)]
    result = train(tmp_path, "order_id,item," + DELIVERIES + "\n".join(rows))
    assert list(result.ranked()) == ["Long", "Lucky"]


def test_recent_orders_weigh_more(tmp_path):
    rows = deliveries("Better", [9] * 40 + [0] * 40) + deliveries("Worse", [0] * 40 + [9] * 40)
    better, worse = train(tmp_path, DELIVERIES + rows).ranked().values()
    assert (better.supplier, better.late_probability < worse.late_probability) == ("Better", True)
    assert "With recent orders counting more" in better.reasons[0]


@pytest.mark.parametrize(("reversal", "is_short"), [(0, False), (30, True)])
def test_the_half_life_is_short_where_suppliers_change(tmp_path, reversal, is_short):
    rows = ""
    for number in range(12):
        before, after = ([9], [0]) if number % 2 else ([0], [9])
        rows += deliveries(f"S{number}", before * (90 - reversal) + after * reversal)
    assert (train(tmp_path, DELIVERIES + rows).report["half_life_days"] < 365) == is_short


def test_estimates_shrink_from_the_material_to_the_supplier(tmp_path):
    rows = deliveries("A", [0] * 40) + deliveries("A", [9] * 10, material="M2")
    rows += deliveries("B", [0, 9] * 20, material="M3")
    result = train(tmp_path, DELIVERIES + rows)
    good, untried, bad = (
        result.ranked(Order(material=material))["A"].score for material in ("M1", "M3", "M2")
    )
    assert good > untried > bad > 35


def test_less_evidence_gives_a_wider_interval(small):
    widths = {name: np.diff(entry.interval)[0] for name, entry in small.ranked().items()}
    assert widths["Lucky"] > widths["Boxer"] > widths["Steady"]


def test_candidates_are_those_who_have_supplied_the_group(small):
    assert list(small.ranked(Order(material_group="bolts"))) == ["Steady", "Lucky", "Slow"]


def test_a_supplier_without_history_gets_the_prior_and_is_marked(small):
    ranked = small.ranked(candidates=["New", "Slow", "Steady"])
    assert list(ranked) == ["Steady", "New", "Slow"]
    assert (ranked["New"].has_history, ranked["New"].line_count) == (False, 0)
    assert "No history" in ranked["New"].reasons[0]


def test_an_unknown_group_suggests_near_names(small):
    with pytest.raises(InputError, match="Did you mean 'Packaging'"):
        small.ranked(Order(material_group="Pakaging"))


def test_a_new_material_is_ranked_by_its_group(small):
    ranking = small.model.rank(Order(material_group="Bolts", material="M77"))
    assert ranking.suppliers == small.model.rank(Order(material_group="Bolts")).suppliers
    assert "new material" in ranking.notes[0]


def test_a_criterion_without_data_is_left_out_and_said_to_be(small):
    ranking = small.model.rank(Order())
    assert ranking.left_out == small.report["left_out"] == ["quantity", "quality", "price"]
    assert list(ranking.suppliers[0].criteria) == ["delivery"]
    assert "Quality is left out: there is no data for it." in ranking.suppliers[0].reasons
    with pytest.raises(InputError, match="There is data for: delivery"):
        small.ranked(weights=Weights(price=1))


def test_reasons_give_the_figures(small):
    assert small.ranked(Order(material_group="Bolts"))["Slow"].reasons[0] == (
        "Delivery: 10 of 30 lines in Bolts on time (33%; all suppliers in Bolts 70%). "
        "20 missed the date by 10 days on average."
    )


@pytest.mark.parametrize(
    ("tolerances", "on_time"), [({}, 2), ({"late_days": 3}, 3), ({"early_days": 2}, 1)]
)
def test_tolerances_are_options(tmp_path, tolerances, on_time):
    result = train(tmp_path, DELIVERIES + deliveries("A", [-5, 0, 3, 4]), tolerances=tolerances)
    assert f"{on_time} of 4 lines on time" in result.ranked()["A"].reasons[0]


def test_rules_rate_lines_and_suppliers(tmp_path, small):
    table = """
        order_id,supplier,due_date,delivery_date,ordered_quantity,received_quantity
        1,A,2025-01-10,2025-01-10,100,100
        2,A,2025-01-10,2025-01-12,100,100
        3,A,2025-01-10,2025-01-12,100,95
        4,A,2025-01-10,2025-01-30,100,100
    """
    bad = "Non-Performing"
    assert train(tmp_path, table).column("rating") == ["Excellent", "Good", bad, bad]
    ratings = [small.ranked()[name].rating for name in ("Steady", "Lucky", "Slow")]
    assert ratings == ["Excellent", "Good", bad]
    assert small.ranked()["Slow"].reasons[-1].startswith("Non-Performing: below 75 overall")


def rated(supplier, delays, rating):
    return deliveries(supplier, delays).replace("\n", f",{rating}\n")


def test_ratings_are_learned_from_the_users_own(tmp_path):
    """This buyer minds early goods, and not a few days' delay."""
    rows = rated("A", [3, 4] * 10, "excellent") + rated("B", [-9, -8] * 10, "Non performing")
    rows += (
        rated("C", [0] * 20, "Good") + rated("Late", [4] * 30, "") + rated("Early", [-9] * 30, "")
    )
    result = train(tmp_path, DELIVERIES.replace("\n", ",rating\n") + rows)
    ratings = [result.ranked()[name].rating for name in ("Late", "C", "Early")]
    assert ratings == ["Excellent", "Good", "Non-Performing"]
    assert result.report["ratings"]["accuracy_on_latest_quarter"] == 1
    assert "days_late <= -4: Non-Performing (20 lines)" in result.report["ratings"]["rules"]


def test_ratings_of_unknown_meaning_need_a_mapping(tmp_path):
    table = DELIVERIES.replace("\n", ",rating\n") + rated("A", [0], "1")
    with pytest.raises(InputError, match=r"'1'.*rating_labels"):
        train(tmp_path, table)
    assert train(tmp_path, table, rating_labels={"1": "Good"}).column("rating") == ["Good"]


def test_ratings_come_from_clustering_on_request(tmp_path):
    rows = deliveries("A", [0] * 30) + deliveries("B", [2, 3] * 15) + deliveries("C", [28, 29] * 15)
    result = train(tmp_path, DELIVERIES + rows, ratings="clustering")
    assert [entry.rating for entry in result.ranked().values()] == [
        "Excellent",
        "Good",
        "Non-Performing",
    ]
    assert set(result.report["ratings"]["lines"].values()) == {30}


def test_the_risk_of_delay_follows_the_order_and_its_context(simulated):
    def assess(quantity, shipping):
        order = Order(material_group="Bearings", quantity=quantity, context={"Shipping": shipping})
        return simulated.ranked(order)["Supplier 01"]

    road, sea, large = assess(200, "road"), assess(200, "SEA"), assess(90_000, "sea")
    assert road.late_probability < sea.late_probability < large.late_probability
    assert road.score > sea.score > large.score
    assert "above its largest line" in large.reasons[-2]


def test_the_risk_of_delay_is_calibrated_and_beats_the_plain_mean(simulated):
    validation = simulated.report["late_probability"]["validation"]
    assert validation["model"]["auc"] > validation["plain_mean"]["auc"]
    for band in validation["calibration"]:
        assert abs(band["predicted"] - band["observed"]) < 1.5 / band["lines"] ** 0.5


def test_a_short_lead_time_counts_from_the_order_date(tmp_path):
    rush = [
        f"A,G,M,2025-01-{day:02},2025-01-{day + 2:02},2025-01-{day + 5:02}" for day in range(1, 25)
    ]
    result = train(tmp_path, DELIVERIES + deliveries("A", [0] * 24, "G", "M") + "\n".join(rush))
    soon, later = (
        result.ranked(Order(order_date=date(2026, 1, 1), due_date=date(2026, 1, day)))["A"]
        for day in (3, 21)
    )
    assert soon.late_probability > later.late_probability


def test_a_quantity_without_a_group_is_said_to_need_one(simulated):
    [note] = simulated.model.rank(Order(quantity=5)).notes
    assert note == "The quantity is not used: it needs a group."


def test_context_that_the_model_does_not_know_is_named(simulated):
    with pytest.raises(InputError, match="'shipping'"):
        simulated.ranked(Order(context={"plant": "1000"}))
    assert "'rail'" in simulated.model.rank(Order(context={"shipping": "rail"})).notes[0]


def test_validation_learns_only_from_outcomes_that_were_settled_at_the_cut():
    due_on = np.random.default_rng(0).integers(0, 400, 1000).astype(float)
    folds = folds_in_time(due_on, settled_on=due_on + 10)
    assert len(folds) == 5
    assert all(due_on[fold.known].max() + 10 < due_on[fold.later].min() for fold in folds)


def test_the_solver_and_the_auc_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    features = np.column_stack([np.ones(500), random.random((500, 8)) < 0.2]).astype(np.float32)
    truth, weights = (
        random.logistic(size=500) < features @ random.normal(size=9),
        random.random(500),
    )
    effects = fit_effects(sparse.csr_array(features), truth, weights, np.full(9, 0.5))
    peer = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-6).fit(features, truth, weights)
    assert effects == pytest.approx(peer.coef_[0], abs=0.005)
    assert auc(features @ effects, truth) == pytest.approx(roc_auc_score(truth, features @ effects))


def test_a_flawless_history_is_no_certainty(tmp_path):
    [entry] = train(tmp_path, DELIVERIES + deliveries("A", [0] * 10)).ranked().values()
    assert 0.01 < entry.late_probability < 0.1
    assert entry.criteria["delivery"].score < 100


def test_health_tells_growing_steady_and_fading_business_apart(tmp_path):
    rows = deliveries("Steady", [0] * 104) + deliveries("Fading", [0] * 50, end=54)
    rows += deliveries("Growing", [0] * 40) + deliveries("Gone", [0] * 10, end=150)
    health = {entry.supplier: entry for entry in train(tmp_path, DELIVERIES + rows).model.health()}
    trends = {name: entry.trend for name, entry in health.items()}
    assert trends == {
        "Steady": "stable",
        "Fading": "declining",
        "Growing": "growing",
        "Gone": "inactive",
    }
    assert health["Steady"].score > health["Fading"].score > health["Gone"].score
    assert health["Fading"].reasons[0].startswith("Trend: 0 orders in the last 365 days, 48 in")


def test_health_needs_dates(tmp_path):
    result = train(tmp_path, "supplier,ordered_quantity,received_quantity\nA,5,5")
    assert result.ranked()["A"].late_probability is None
    with pytest.raises(InputError, match="dates"):
        result.model.health()


def test_the_order_of_rows_does_not_matter(tmp_path):
    header, *rows = EXAMPLE.read_text().splitlines()[:150]
    forwards, backwards = (
        train(tmp_path, "\n".join([header, *order])).ranked() for order in (rows, rows[::-1])
    )
    assert [(e.supplier, e.score) for e in forwards.values()] == [
        (e.supplier, e.score) for e in backwards.values()
    ]


def test_the_example_is_what_its_generator_writes(tmp_path):
    written = write_csv(simulate(lines=600, suppliers=8).lines, tmp_path / "orders.csv")
    assert written.read_text() == EXAMPLE.read_text()


def test_the_report_is_plain_json(simulated):
    assert json.loads(json.dumps(simulated.report, allow_nan=False)) == simulated.report


@pytest.mark.parametrize("name", ["records.npz", "lateness.npz", "health.npz", "lines.npz"])
def test_every_damaged_array_is_refused(small, tmp_path, name):
    folder = shutil.copytree(small.trained.files[name].path.parent, tmp_path / "model")
    with np.load(folder / name) as stored:
        arrays = dict(stored)
    for key, array in arrays.items():
        for damaged in (array[None], np.append(array, [np.inf])):
            np.savez(folder / name, **{**arrays, key: damaged})
            with pytest.raises(InvalidModelError):
                SupplierRanker(files_in(folder), "cpu").lines()


@pytest.mark.parametrize("change", [{"format": 2}, {"suppliers": ["", "A"]}, {"priors": []}])
def test_a_damaged_description_is_refused(small, tmp_path, change):
    path = small.trained.files["suppliers.json"].path
    folder = shutil.copytree(path.parent, tmp_path / "model")
    (folder / path.name).write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InvalidModelError):
        SupplierRanker(files_in(folder), "cpu")
