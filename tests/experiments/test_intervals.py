import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simulator
from simulator.experiments.impact import flagged_by_chance, impact_ratio
from simulator.experiments.intervals import wilson
from simulator.experiments.summary import final_values, summarise
from tests.helpers import FROZEN, row, small, with_policy


@pytest.mark.slow
def test_about_95_percent_of_intervals_cover_a_known_effect():
    """With all who are called hired, quality is validity times a known order statistic."""
    keys = {"applicants.count": 20, "applicants.applications": 1, "employers.count": 1, "rounds": 1}
    keys |= {"employers.shortlist": 1, "employers.judges": {"gpt-4o": 1}, "evidence.strength": 0}
    policy = {"kind": "steering", "removes": 0.5, "validity_cost": 1}
    scenario = with_policy(
        policy, FROZEN | keys | {"employers.shortlist": 5, "employers.openings": 5}
    )
    rounds = simulator.compare(scenario, replicates=1600, workers=1).rounds
    rounds["experiment"] = rounds["replicate"] // 8
    by = ["experiment", "arm"]
    table = summarise(final_values({"rounds": rounds}, by), by).query(
        "metric == 'hire_quality' and arm == 'p'"
    )
    truth = 0.34 * np.mean([1.8675, 1.4076, 1.1309, 0.9210, 0.7454])  # The best five of twenty.
    for low, high, value in (("low", "high", truth), ("diff_low", "diff_high", -truth)):
        assert ((table[low] < value) & (value < table[high])).mean() == pytest.approx(
            0.95, abs=0.045
        )


def test_the_summary_is_a_paired_t_interval_over_the_last_ten_rounds():
    results = simulator.compare(small(), "prompt", replicates=5)
    means = results.rounds.query("round >= 2").groupby(["arm", "replicate"])["hire_quality"].mean()
    found = row(results.summary, arm="prompt", metric="hire_quality")
    interval = stats.ttest_rel(means["prompt"], means["baseline"]).confidence_interval()
    assert found[["mean", "diff_low", "diff_high"]].tolist() == pytest.approx(
        [means["prompt"].mean(), *interval]
    )


def test_one_replicate_gives_empty_intervals_and_no_effects():
    results = simulator.compare(small(), replicates=1)
    assert results.summary[["low", "high", "diff_low", "diff_high"]].isna().all(axis=None)
    assert "gains" not in str(results) and not pd.isna(results.summary["mean"]).any()


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_wilson(hits):
    assert wilson(hits, 20)[1:] == pytest.approx(
        stats.binomtest(hits, 20).proportion_ci(method="wilson")
    )


@pytest.mark.parametrize(("size", "flagged"), [(100, 0.59), (500, 0.24)])
def test_the_four_fifths_rule_flags_fair_employers(size, flagged):
    audits = flagged_by_chance(np.full((40_000, 2), size), 0.1, np.random.default_rng(0))
    assert audits.mean() == pytest.approx(flagged, abs=0.015)


def test_exactly_four_fifths_is_not_below_the_line():
    assert impact_ratio(np.array([8, 10]), np.array([100, 100]))[0] == 0.8


def test_an_employers_impact_interval_covers_and_an_absent_group_gives_none():
    selected = np.random.default_rng(0).binomial(500, [0.1, 0.2], (4000, 2))
    _, low, high = impact_ratio(selected, np.full_like(selected, 500))
    assert ((low < 0.5) & (high > 0.5)).mean() == pytest.approx(0.95, abs=0.015)
    assert np.isnan(impact_ratio(np.array([[3, 0], [0, 0]]), np.array([[9, 0], [9, 9]]))).all()
