import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from benchmarks.series_simulated import STEADY
from sfumato_models.errors import InputError
from sfumato_models.series.change_points import find_changes
from sfumato_models.series.forecasting import forecast, seasonal_naive
from sfumato_models.series.reading import read_series


def simulated(kind, length, seed=0):
    return STEADY[kind](np.random.default_rng(seed), length).astype(float)


def noise(length):
    return np.random.default_rng(1).normal(size=length)


@pytest.mark.parametrize(
    ("values", "following"),
    [
        ([1, 2, 3, 4, 5], [6, 7]),
        ([-1, -2, None, -4, -5, -6], [-7, -8]),
        ([1, 2, 3, 4, 5, None], [7, 8]),
        ([7.5] * 3, [7.5, 7.5]),
        ([1, 5, 2, 8] * 3, [1, 5]),
        ([5] * 30 + [900] + [5] * 9, [5, 5]),
        (2.0 ** np.arange(12), [4096, 8192]),
        ([5, 4, 3, 2, 1, 0], [0, 0]),
    ],
)
def test_a_plain_rule_is_continued(values, following):
    assert forecast(read_series(values), 2).values == pytest.approx(following, rel=0.01, abs=0.01)


def test_a_growing_season_is_found_and_beats_the_seasonal_naive_forecast():
    values = simulated("growing season", 108)
    past, actual = values[:96].copy(), values[96:]
    past[[10, 40, 41, 70]] = np.nan
    made = forecast(read_series(past), 12)
    assert made.periods == [12]
    assert (
        np.abs(made.values - actual).mean()
        < 0.6 * np.abs(seasonal_naive(past, 12, 12) - actual).mean()
    )
    assert made.backtest.mae < made.backtest.seasonal_naive_mae


def test_hourly_values_have_a_daily_and_a_weekly_season():
    hours = np.arange(6 * 168)
    values = 5 * np.sin(2 * np.pi * hours / 24) - 4 * (hours % 168 >= 120) + noise(len(hours))
    dates = np.datetime64("2025-01-06", "s") + 3600 * hours
    assert sorted(forecast(read_series(values, dates), 1).periods) == [24, 168]


@pytest.mark.parametrize(
    "values", [noise(120), noise(120).cumsum(), np.repeat([1, 9], 12) + noise(24) / 5]
)
def test_noise_a_walk_and_a_shift_have_no_season(values):
    assert forecast(read_series(values), 1).periods == []


def test_a_day_that_is_always_closed_is_forecast_as_zero():
    made = forecast(read_series(simulated("shop, closed on Sundays", 70)), 7)
    assert made.upper[6] == 0
    assert made.lower[:6].min() > 10


def test_intermittent_demand_gets_its_mean_and_an_interval_from_zero():
    values = simulated("intermittent", 150)
    made = forecast(read_series(values), 1)
    assert made.values[0] == pytest.approx(values.mean(), rel=0.4)
    assert made.lower[0] == 0 < 3 < made.upper[0]


def test_zeros_before_a_launch_are_not_intermittent_demand():
    made = forecast(read_series(np.append(np.zeros(30), 100 + 3 * np.arange(20) + noise(20))), 5)
    assert (made.lower[-1], made.upper[-1]) == pytest.approx((172, 172), abs=8)
    assert made.notes == ["Zeros before the first other value, left out: 30."]


def weekly(values):
    return read_series(values, np.datetime64("2024-01-01") + 7 * np.arange(len(values)))


@pytest.mark.parametrize("phase", range(4))
def test_two_years_of_weeks_show_a_smooth_season(phase):
    values = 2.5 * np.sin(2 * np.pi * np.arange(104) / 52 + phase) + noise(104)
    assert forecast(weekly(values), 1).periods == [pytest.approx(52.18, abs=0.01)]


def test_one_year_of_weeks_is_said_to_be_too_short_for_a_season():
    assert "A yearly season needs 104 values" in forecast(weekly(noise(52)), 1).notes[0]


def test_a_jump_and_a_season_do_not_hide_each_other():
    months = np.arange(48)
    values = months + 30 * np.sin(months * np.pi / 6) + 5 * noise(48) + 70 * (months >= 28)
    found = find_changes(read_series(200 + values))
    assert (found.periods, [change.step for change in found.changes]) == ([12], [28])


def test_an_unfinished_last_week_is_no_change():
    assert find_changes(read_series(np.append(1000 + 60 * noise(51), 150))).changes == []


def test_the_intervals_of_noise_are_its_quantiles():
    series = read_series(noise(400))
    for level, quantile in ((0.8, 1.28), (0.95, 1.96)):
        made = forecast(series, 1, level=level)
        assert (made.upper - made.lower) / 2 == pytest.approx(quantile, rel=0.12)


def test_the_back_test_does_not_see_what_it_forecasts():
    values = np.append(np.arange(37.0), [136, 137, 138])
    assert forecast(read_series(values), 3).backtest.mae == pytest.approx(99 / 3, abs=0.1)


def test_a_season_that_was_not_seen_twice_is_left_out_with_a_note():
    made = forecast(read_series(noise(15)), 1, period=12)
    assert (made.periods, "needs 24 values" in made.notes[0]) == ([], True)


@pytest.mark.parametrize(
    ("values", "kind", "before", "after"),
    [
        (np.repeat([10, 15], 60) + noise(120), "level", 10, 15),
        (np.repeat([0, 5], 60) + np.tile([9, 0, -9, 0], 30) + noise(120), "level", 0, 5),
        (np.maximum(np.arange(120) - 59, 0) + noise(120), "trend", 0, 1),
        (np.repeat([1, 6], 60) * np.tile(stats.zscore(noise(60)), 2), "spread", 1, 6),
    ],
)
def test_a_change_is_found_with_its_kind_and_size(values, kind, before, after):
    (change,) = find_changes(read_series(values)).changes
    assert (change.kind, change.step) == (kind, pytest.approx(60, abs=3))
    assert (change.before, change.after) == pytest.approx((before, after), rel=0.2, abs=0.3)


def test_a_change_in_a_long_series_is_placed_exactly():
    values = np.repeat([0, 8], [12_345, 17_655]) + noise(30_000)
    assert [change.step for change in find_changes(read_series(values)).changes] == [12_345]


@pytest.mark.parametrize("kind", STEADY)
def test_a_series_that_keeps_its_rule_has_no_change(kind):
    assert find_changes(read_series(simulated(kind, 120))).changes == []


CELLS = st.one_of(st.sampled_from([None, 0, 0, 1, 1, 2]), st.floats(-1e100, 1e100))


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(CELLS, min_size=2, max_size=30), st.sampled_from([None, 2, 4]))
def test_any_series_gets_finite_ordered_answers_or_a_reason(values, period):
    try:
        series = read_series(values)
    except InputError:
        assert len([value for value in values if value is not None]) < 2
        return
    made, found = forecast(series, 3, period=period), find_changes(series, period=period)
    assert np.isfinite([made.lower, made.upper]).all()
    assert ((made.lower <= made.values) & (made.values <= made.upper)).all()
    assert ((found.scores >= 0) & (found.scores <= 1)).all()
