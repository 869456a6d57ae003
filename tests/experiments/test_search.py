"""The search for a threshold, on curves whose crossings are known."""

import numpy as np
import pytest
from scipy.special import expit

from simulator.experiments.search import Counts, Search, find_crossings

CURVES = {  # Each is one half at a distance of zero.
    "logistic": lambda distance: expit(distance / 0.04),
    "lopsided": lambda distance: 1 - 0.5 ** np.exp(distance / 0.08),
    "levels off at 80%": lambda distance: 0.8 * expit(distance / 0.04 + np.log(5 / 3)),
    "falling": lambda distance: expit(-distance / 0.04),
}


def searched(chance, rng, low=0.0, high=2.0, precision=0.06, budget=60, **more):
    search = Search(low, high, precision, budget, **more)
    while values := search.next_values():
        for value in values:
            search.record(value, rng.random() < chance(value))
    return search


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.slow
def test_about_95_percent_of_intervals_cover_the_threshold(name):
    rng, covered, widths = np.random.default_rng(0), [], []
    for truth in rng.uniform(0.4, 1.6, 100):
        crossings = searched(lambda value, at=truth: CURVES[name](value - at), rng).crossings()
        _, low, high = crossings[0].estimate() if len(crossings) == 1 else (0, np.inf, np.inf)
        covered.append(low <= truth <= high)
        widths.append(high - low if len(crossings) == 1 else np.inf)
    assert np.mean(covered) >= 0.89  # 95% less 2.75 standard errors.
    assert np.median(widths) < 0.15  # Wide intervals would cover it too.


@pytest.mark.parametrize("chance", [0, 0.1, 0.9, 1])
def test_a_flat_chance_has_no_crossing(chance):
    rng = np.random.default_rng(1)
    assert not any(searched(lambda _: chance, rng).crossings() for _ in range(30))


def test_two_crossings_are_both_found():
    search = searched(
        lambda x: min(expit((x - 0.6) / 0.03), expit((1.3 - x) / 0.03)), np.random.default_rng(2)
    )
    up, down = search.crossings()
    assert up.rises and not down.rises
    assert [up.estimate()[0], down.estimate()[0]] == pytest.approx([0.6, 1.3], abs=0.08)


def test_a_peak_at_one_value_of_the_grid_is_followed_up():
    search = searched(lambda x: 0.9 < x < 1.1, np.random.default_rng(0), precision=0.02)
    found = [crossing.estimate()[0] for crossing in search.crossings()]
    assert found == pytest.approx([0.9, 1.1], abs=0.02)


def test_the_search_stops_at_the_precision_or_the_budget():
    rng = np.random.default_rng(3)
    sharp = searched(lambda x: x > 0.777, rng, precision=0.001, budget=500)
    (crossing,) = sharp.crossings()
    assert sharp.is_precise(crossing) and len(sharp.values) < 150
    assert crossing.estimate()[1] <= 0.777 <= crossing.estimate()[2]
    vague = searched(lambda x: expit((x - 1) / 0.1), rng, precision=0.001, budget=30)
    assert not vague.is_precise(vague.crossings()[0]) and len(vague.values) < 100


def test_whole_numbers_stay_whole():
    search = searched(lambda x: x >= 4, np.random.default_rng(0), 1, 30, 0.1, whole=True)
    assert all(value.is_integer() for value in search.values)
    assert 3 < search.crossings()[0].estimate()[0] < 4


def test_with_much_data_the_curve_is_the_true_one():
    values, totals = np.linspace(0, 1, 21), np.full(21, 400)
    chances = expit((values - 0.42) / 0.0625)
    (crossing,) = find_crossings(Counts(values, np.round(totals * chances), totals))
    assert crossing.estimate() == pytest.approx([0.42] * 3, abs=0.01)
    assert crossing.curve(values)[0] == pytest.approx(chances, abs=0.02)
