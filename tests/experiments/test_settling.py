import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simulator.engine.recording import WATCHED, late_change
from simulator.experiments.playing import settledness, settling


def trends(writers, screeners=0.0):
    changes = dict(zip(WATCHED, (writers, writers, screeners), strict=True))
    return pd.DataFrame({"arm": "a", "rounds": 40, "long_enough": True, **changes})


def test_the_change_is_the_last_quarter_less_the_one_before():
    assert late_change(np.arange(9.0)[:, None] ** 2) == [(49 + 64) / 2 - (25 + 36) / 2]
    assert np.isnan(late_change(np.ones((3, 2)))).all()


def test_the_three_intervals_share_the_five_percent():
    changes = [0.02, 0.05, 0.03, 0.06]
    found = settling(trends(changes), ["arm"]).iloc[0]
    expected = stats.ttest_1samp(changes, 0).confidence_interval(1 - 0.05 / 3)
    assert (found["low"], found["high"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("writers", "screeners", "expected"),
    [
        ([0.04, 0.05, 0.06], 0.0, False),
        ([0.0, 0.0, 0.0], [-0.04, -0.05, -0.06], False),
        ([0.004, 0.005, 0.006], 0.0, True),  # Clear, but under a point.
        ([0.02, -0.01, 0.03, -0.02, 0.04, 0.01], 0.0, True),  # Over a point, but not clear.
        ([0.0, 0.0, 0.0], np.nan, True),  # No model screens.
        ([0.3, -0.2, 0.1], 0.0, pd.NA),
        ([0.3, -0.2, 0.1], [0.04, 0.05, 0.06], False),
        ([0.3], 0.0, pd.NA),
        ([np.nan, np.nan], np.nan, pd.NA),
    ],
)
def test_moving_settled_or_undecided(writers, screeners, expected):
    assert settledness(trends(writers, screeners), ["arm"])["settled"].tolist()[0] is expected


@pytest.mark.parametrize("starts", [1, 6])
def test_noise_is_called_movement_one_time_in_twenty(starts):
    labels = pd.MultiIndex.from_product([range(2000), range(starts), range(10)])
    table = labels.to_frame(index=False, name=["arm", "start", "replicate"]).assign(
        rounds=40, long_enough=True
    )
    table[list(WATCHED)] = np.random.default_rng(0).normal(0, 0.05, (len(table), 3))
    moving = ~settledness(table, ["arm"], ["start"])["settled"].fillna(True)
    assert moving.mean() == pytest.approx(0.05, abs=0.015)
