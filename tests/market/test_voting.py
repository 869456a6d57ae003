import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simulator.market.voting import Vote

VOTES = st.sampled_from([Vote("mean"), Vote("majority", "mean"), Vote("majority", "first")])


def ranking(scores, vote):
    """The rule as the design words it, by brute force."""
    mean, seats = scores.mean(axis=0), len(scores)

    def beats(a, b):
        votes = (scores[:, a] > scores[:, b]).sum()
        decider = scores[0] if vote.ties == "first" else mean
        return 2 * votes > seats or (2 * votes == seats and decider[a] > decider[b])

    everyone = range(scores.shape[1])
    wins = [sum(beats(a, b) for b in everyone) * (vote.rule == "majority") for a in everyone]
    return sorted(everyone, key=lambda a: (-wins[a], -mean[a]))


@given(st.integers(0, 999), st.integers(1, 5), st.integers(0, 25), st.integers(1, 8), VOTES)
def test_the_best_are_those_of_a_brute_force_ranking(seed, seats, size, places, vote):
    rng = np.random.default_rng(seed)
    scores = (rng.normal(size=(seats, 3 + size)) + rng.normal(size=3 + size)).astype(np.float32)
    best = vote.best(scores, np.array([0, 3, 3 + size]), places)[1]
    assert list(best[best >= 0] - 3) == ranking(scores[:, 3:], vote)[:places]


@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 14), st.integers(1, 5), VOTES)
def test_a_counterfactual_place_is_what_ranking_again_gives(seed, seats, size, places, vote):
    scores, changed = np.random.default_rng(seed).normal(size=(2, seats, size)).astype(np.float32)
    found = vote.places_if(scores, changed[None], np.array([0, size]), places)[0]
    for me in range(size):
        altered = scores.copy()
        altered[:, me] = changed[:, me]
        assert found[me] == min(ranking(altered, vote).index(me), places)


@pytest.mark.parametrize(("rule", "winner"), [("majority", 0), ("mean", 1)])
def test_one_loud_judge_sways_a_mean_but_not_a_vote(rule, winner):
    assert Vote(rule).best(np.array([[1, 0], [1, 0], [0, 9]]), np.array([0, 2]), 1)[0, 0] == winner


@pytest.mark.parametrize(
    ("seats", "size", "spread"), [(1, 700, 1), (3, 300, 1), (3, 90, 0.01), (4, 60, 40)]
)
def test_narrowing_a_pool_loses_nobody_however_large_or_tight_it_is(seats, size, spread):
    rng, vote = np.random.default_rng(size), Vote("majority", "mean")
    scores, changed = (spread * rng.normal(size=(2, seats, size))).astype(np.float32)

    def order(scores):
        voters = scores if seats % 2 else np.vstack([scores, scores.mean(axis=0)])
        beats = 2 * (voters[:, :, None] > voters[:, None, :]).sum(axis=0) > len(voters)
        return list(np.lexsort([-scores.mean(axis=0), -beats.sum(axis=1)]))

    assert list(vote.best(scores, np.array([0, size]), 12)[0]) == order(scores)[:12]
    found = vote.places_if(scores, changed[None], np.array([0, size]), 12)[0]
    for me in [*np.flatnonzero(found < 12), *order(changed)[:30]]:
        altered = np.where(np.arange(size) == me, changed, scores)
        assert found[me] == min(order(altered).index(me), 12)
