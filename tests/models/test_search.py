import math

import pytest

from sfumato_models.training.options import SearchOptions
from sfumato_models.training.search import Choice, Range, best_of, search

SPACE = {
    "c": Range(0.01, 10_000, likely=(0.1, 1, 10, 100, 1000)),
    "kind": Choice(("poor", "worse", "right")),
}


def bowl(settings):
    penalty = {"right": 0, "poor": 1, "worse": 2}[settings["kind"]]
    return math.log10(settings["c"] / 10) ** 2 + penalty, {}


@pytest.mark.parametrize("method", ["quick", "grid", "random", "bayesian"])
def test_each_method_comes_near_the_best_within_its_trials_and_repeats_itself(method):
    options = SearchOptions(search=method, trials=24)
    trials = search(SPACE, bowl, options)
    assert len(trials) <= 24
    assert best_of(trials).loss < 1
    assert trials == search(SPACE, bowl, options)


def test_the_quick_search_stops_once_the_loss_rises():
    assert max(trial.settings["c"] for trial in search(SPACE, bowl, SearchOptions())) == 100


def test_a_grid_never_exceeds_the_trials():
    assert len(search(SPACE, bowl, SearchOptions(search="grid", trials=2))) == 2


def test_a_spent_budget_leaves_the_first_trial():
    assert len(search(SPACE, bowl, SearchOptions(), budget_s=-1)) == 1
