import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from simulator import InputError, Vote, VotingRule
from simulator.experiments.paired_experiments import best_by_score
from simulator.market import ranking
from simulator.market.voting import Ballots
from tests.helpers import assert_same_course, history, played, with_policy

NAMES, FAMILY = ("human", "a", "a2", "b", "c", "d"), np.array([0, 1, 1, 3, 4, 5])
RULES = ["mean", "weighted", "majority", "first", "median", "borda", "veto", "recusal"]


def vote_for(rule, seats):
    if rule == "weighted":
        return Vote("mean", weights=range(1, seats + 1))
    return Vote("majority", "first") if rule == "first" else Vote(rule, "mean")


def ballots(vote, scores, guesses, starts):
    judges = np.tile(np.arange(1, len(scores) + 1), (len(starts) - 1, 1))
    return Ballots(vote, scores, np.array(starts), judges, guesses, FAMILY, NAMES)


def in_order(rule, scores, guesses):
    """Each rule as the manual words it, by brute force."""
    mean, seats, everyone = scores.mean(axis=0), range(len(scores)), range(scores.shape[1])

    def beats(a, b):
        votes = (scores[:, a] > scores[:, b]).sum()
        decider = scores[0] if rule == "first" else mean
        return 2 * votes > len(seats) or (2 * votes == len(seats) and decider[a] > decider[b])

    def merit(a):
        own = scores[:, a].tolist()
        if rule in ("majority", "first"):
            return sum(beats(a, b) for b in everyone)
        outsiders = [own[s] for s in seats if FAMILY[s + 1] != FAMILY[guesses[a]]] or own
        return {
            "mean": sum(own),
            "weighted": sum((s + 1) * own[s] for s in seats),
            "median": sorted(own)[len(own) // 2] + sorted(own)[(len(own) - 1) // 2],
            "borda": sum(own[s] > scores[s, b] for s in seats for b in everyone),
            "veto": min(own),
            "recusal": sum(outsiders) / len(outsiders),
        }[rule]

    return sorted(everyone, key=lambda a: (-merit(a), -mean[a]))


@pytest.mark.parametrize("rule", RULES)
@given(st.integers(0, 999), st.integers(1, 5), st.integers(0, 25), st.integers(1, 8))
def test_the_best_are_those_of_a_brute_force_ranking(rule, seed, seats, size, places):
    rng = np.random.default_rng(seed)
    scores = (rng.normal(size=(seats, 3 + size)) + rng.normal(size=3 + size)).astype(np.float32)
    guesses = rng.integers(6, size=3 + size)
    best = ranking.best(ballots(vote_for(rule, seats), scores, guesses, [0, 3, 3 + size]), places)
    assert list(best[1][best[1] >= 0] - 3) == in_order(rule, scores[:, 3:], guesses[3:])[:places]


@pytest.mark.parametrize("rule", RULES)
@given(st.integers(0, 999), st.integers(1, 4), st.integers(1, 11), st.integers(1, 4))
def test_a_counterfactual_place_is_what_ranking_again_gives(rule, seed, seats, size, places):
    rng = np.random.default_rng(seed)
    scores, changed = rng.normal(size=(2, seats, size)).astype(np.float32)
    guesses, new_guesses = rng.integers(6, size=(2, size))
    sent = ballots(vote_for(rule, seats), scores, guesses, [0, size])
    found = ranking.places_if(sent, changed[None], new_guesses[None], places)[0]
    for me in range(size):
        is_me = np.arange(size) == me
        again = in_order(
            rule, np.where(is_me, changed, scores), np.where(is_me, new_guesses, guesses)
        )
        assert min(found[me], places) == min(again.index(me), places)


@pytest.mark.parametrize(("rule", "winner"), [("majority", 0), ("mean", 1)])
def test_one_loud_judge_sways_a_mean_but_not_a_vote(rule, winner):
    assert best_by_score(np.array([[1, 0], [1, 0], [0, 9]]), 2, 1, Vote(rule))[0, 0] == winner


@pytest.mark.parametrize(
    ("seats", "size", "spread"), [(1, 700, 1), (3, 300, 1), (3, 90, 0.01), (4, 60, 40)]
)
def test_narrowing_a_pool_loses_nobody_however_large_or_tight_it_is(seats, size, spread):
    rng, guesses = np.random.default_rng(size), np.zeros(size, int)
    scores, changed = (spread * rng.normal(size=(2, seats, size))).astype(np.float32)

    def order(scores):
        voters = scores if seats % 2 else np.vstack([scores, scores.mean(axis=0)])
        beats = 2 * (voters[:, :, None] > voters[:, None, :]).sum(axis=0) > len(voters)
        return list(np.lexsort([-scores.mean(axis=0), -beats.sum(axis=1)]))

    sent = ballots(Vote("majority", "mean"), scores, guesses, [0, size])
    assert list(ranking.best(sent, 12)[0]) == order(scores)[:12]
    found = ranking.places_if(sent, changed[None], guesses[None], 12)[0].clip(max=12)
    for me in [*np.flatnonzero(found < 12), *order(changed)[:30]]:
        altered = np.where(np.arange(size) == me, changed, scores)
        assert found[me] == min(order(altered).index(me), 12)


def panel(vote, **more):
    policy = {"kind": "panel", "add": ["llama-3.3-70b", "mistral-7b"], "vote": vote, **more}
    return with_policy(policy, {"rounds": 3})


@pytest.mark.parametrize(
    ("built_in", "merit"),
    [
        ("mean", lambda scores: scores.sum(axis=0)),
        ("borda", lambda scores: scores.argsort().argsort().sum(axis=0)),
    ],
)
def test_a_users_rule_gives_every_metric_of_its_built_in_twin(built_in, merit):
    @simulator.register("mine")
    class Mine(VotingRule):
        def merit(self, scores, pool):
            return merit(scores)

    assert_same_course(history(panel("mine"), "p"), history(panel(built_in), "p"))


def test_only_a_rule_that_reads_the_attribution_pays_for_it():
    median, recusal = (played(panel(vote), "p").metrics["cost"] for vote in ("median", "recusal"))
    assert (median, recusal) == pytest.approx((0.0088, 0.009))


def test_what_a_rule_needs_with_one_panel_says_nothing_of_another():
    one_vendor, two_vendors = np.array([[1, 2]]), np.array([[1, 2], [1, 3]])
    found = [ranking.traits(Vote("recusal"), j, FAMILY, NAMES) for j in (one_vendor, two_vendors)]
    assert [each.reads_attribution for each in found] == [False, True]


def test_a_wrong_rule_is_refused_with_its_cause():
    @simulator.register("sideways")
    class Sideways(VotingRule):
        def merit(self, scores, pool):
            return scores.mean(axis=1)

    with pytest.raises(InputError, match=r"Sideways\.merit .* axis 0"):
        played(panel("sideways"), "p")
    with pytest.raises(InputError, match=r"unknown voting rule 'medain'.*median"):
        panel("medain")
    with pytest.raises(InputError, match="takes no weights"):
        panel("median", weights=[1, 2, 3])
    with pytest.raises(InputError, match="give 3 weights"):
        panel("mean", weights=[1, 2])
