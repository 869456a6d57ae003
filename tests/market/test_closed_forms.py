"""Two formulas that explain the main results, and that the market must reproduce."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import norm

import simulator
from simulator import Vote
from simulator.experiments.paired_experiments import best_by_score, whole_errors
from simulator.market.streams import Streams
from tests.helpers import LARGE, small

GAINS = {
    "majority": lambda r: 3 / np.pi * np.arccos(r / (1 + r)),
    "mean": lambda r: np.sqrt(3 / (1 + 2 * r)),
}


@pytest.mark.parametrize("correlation", [0, 0.4, 0.8])
@pytest.mark.parametrize("rule", GAINS)
def test_a_panel_of_three_enlarges_a_small_shared_taste(rule, correlation):
    table, pairs, lift = small({"evidence.shared": correlation}).model_table(), 400_000, 0.15
    scores = whole_errors(table, table.indexes(LARGE), Streams(1), "pairs", np.arange(2 * pairs))

    def effect(seats):
        """How much more often the first of a pair wins with the lift than against it."""
        shift = np.tile([lift, 0], pairs)
        wins = [
            (best_by_score(seats + s * shift, 2, 1, Vote(rule)) % 2 == 0).mean() for s in (1, -1)
        ]
        return wins[0] - wins[1]

    assert effect(scores) / effect(scores[:1]) == pytest.approx(GAINS[rule](correlation), rel=0.03)


@pytest.mark.parametrize(("intensity", "size"), [(1, 0.6), (5, 0.05), (5, 0.2)])
def test_under_a_shared_taste_shares_follow_the_callback_rates(intensity, size):
    lifts = size * np.array([1, 0.5, 0])
    keys = {f'models."{j}".lifts': dict(zip(LARGE, lifts.tolist(), strict=True)) for j in LARGE}
    keys |= {"applicants.writers": dict.fromkeys(LARGE, 1 / 3), "applicants.intensity": intensity}
    # The formula has applicants who know the rates, and none who stay on after being passed over.
    keys |= {"applicants.public_weight": 1e9, "applicants.patience": 1, "rounds": 100}
    keys |= {"applicants.count": 4000, "employers.count": 100, "replicates": 2}
    shares = simulator.run("lock-in", overrides=keys, workers=1).shares
    ends = shares.query("side == 'writer' and round >= 40").groupby("model")["share"].mean()

    def predicted(threshold):
        weights = norm.sf(threshold - lifts) ** intensity
        return weights / weights.sum()

    callback_rate = 100 * 10 / (4000 * 5)
    threshold = brentq(lambda t: predicted(t) @ norm.sf(t - lifts) - callback_rate, 0, 5)
    assert ends[LARGE].to_numpy() == pytest.approx(predicted(threshold), abs=0.03)
