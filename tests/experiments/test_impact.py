"""Intervals for impact ratios allow for the lowest and highest groups having been picked."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simulator.experiments.impact import by_group, impact_ratio
from simulator.experiments.intervals import extremes_multiplier
from simulator.experiments.summary import final_values, summarise

SENT = 20_000


def audits(rates, trials, replicates=8):
    """Each arm is an independent trial, in which the groups have these true callback rates."""
    levels = [range(trials), range(replicates), range(len(rates))]
    table = pd.MultiIndex.from_product(levels, names=["arm", "replicate", "group"])
    table = table.to_frame(index=False).assign(round=0, applications=SENT, applicants=SENT)
    called = np.random.default_rng(0).binomial(SENT, np.array(rates)[table["group"]])
    return table.assign(callbacks=called, hires=called, by_hand=0)


def summary_of(groups):
    rounds = groups[["arm", "replicate", "round"]].drop_duplicates()
    return summarise(final_values({"rounds": rounds, "group_rounds": groups}, ["arm"]), ["arm"])


def test_the_multiplier_is_that_of_tukeys_table():
    assert extremes_multiplier(5, 10) * 2**0.5 == pytest.approx(4.654, abs=0.001)
    assert extremes_multiplier(3) * 2**0.5 == pytest.approx(3.314, abs=0.001)
    assert extremes_multiplier(2, 7) == pytest.approx(stats.t.ppf(0.975, 7))
    assert extremes_multiplier(2) == pytest.approx(stats.norm.ppf(0.975))


@pytest.mark.parametrize("groups", [3, 5])
@pytest.mark.slow
def test_identical_groups_look_unequal_in_5_percent_of_summaries(groups):
    table = summary_of(audits([0.1] * groups, 800))
    assert set(table["metric"]) == {"impact_ratio"}
    assert (table["high"] < 1).mean() == pytest.approx(0.05, abs=0.02)


def test_the_lowest_groups_interval_agrees_with_the_summary_and_sees_a_real_gap():
    groups = audits([0.1, 0.1, 0.07, 0.1, 0.1], 3)
    lowest = by_group(groups).query("measure == 'callback_ratio' and group == 2")
    ends = lowest[["mean", "low", "high"]].to_numpy(float)
    assert ends == pytest.approx(summary_of(groups)[["mean", "low", "high"]].to_numpy(), abs=0.002)
    assert list(lowest["four_fifths"]) == ["below"] * 3


@pytest.mark.parametrize("groups", [2, 3, 5])
@pytest.mark.slow
def test_identical_groups_look_unequal_in_5_percent_of_employers_audits(groups):
    called = np.random.default_rng(0).binomial(5000, 0.1, (20_000, groups))
    _, _, high = impact_ratio(called, np.full_like(called, 5000))
    assert (high < 1).mean() == pytest.approx(0.05, abs=0.006)


def test_a_change_in_a_share_stays_within_100_points():
    shares = {"arm": ["baseline"] * 2 + ["p"] * 2, "replicate": [0, 1] * 2}
    finals = pd.DataFrame(shares | {"top_writer_share": [0.9, 0.5, 0.3, 0.6]})
    found = summarise(finals, ["arm"]).iloc[1]
    assert found[["diff", "diff_low", "diff_high"]].tolist() == pytest.approx([-0.25, -1, 1])
