import numpy as np
import pytest

import simulator
from simulator.market.employer_rules import HireQuality, ScoreChasing
from simulator.market.hiring import interview
from tests.helpers import FROZEN, history, played, small


@pytest.mark.parametrize("public_weight", [0, 30])
def test_logit_applicants_choose_by_the_stated_belief(public_weight):
    keys = {"applicants.count": 6000, "employers.count": 150, "applicants.revision_rate": 1}
    keys |= {"applicants.public_weight": public_weight, "applicants.intensity": 2}
    market = played(small(keys | {"applicants.costs": {"gpt-4o": 0.7}}))
    sent, offer = market.state.applications, market.state.table.indexes(small().applicants.writers)
    uses = sent.writer[:, :1] == offer
    sends, calls = 5 * uses, uses * sent.called.sum(axis=1, keepdims=True)
    overall = calls.sum() / sends.sum()
    public = (calls.sum(axis=0) + 20 * overall) / (sends.sum(axis=0) + 20)
    expected = np.zeros(4)
    for node in market.network:
        circle = [node, *market.network[node]]
        heard = sends[circle].sum(axis=0) + public_weight
        belief = (calls[circle].sum(axis=0) + public_weight * public) / np.maximum(heard, 1)
        weights = np.where(heard, belief, overall) ** 2 * np.exp([0, -0.7, 0, 0])
        expected += weights / weights.sum() if weights.any() else uses[node]
    chosen = (market.state.applicants.writer[:, None] == offer).mean(axis=0)
    assert chosen == pytest.approx(expected / 6000, abs=0.02)


def test_imitators_copy_only_neighbours_who_did_strictly_better():
    market = played(small({"applicants.rule": "imitate", "applicants.revision_rate": 1}))
    used, calls = (
        market.state.applications.writer[:, 0],
        market.state.applications.called.sum(axis=1),
    )
    now = market.state.applicants.writer
    for node in market.network:
        better = {used[other] for other in market.network[node] if calls[other] > calls[node]}
        assert now[node] in (better or {used[node]})
    assert (now != used).any()


@pytest.mark.parametrize(("rule", "found"), [("logit", True), ("imitate", False)])
def test_only_logit_discovers_an_unused_writer(rule, found):
    keys = {"applicants.rule": rule, "applicants.writers": {"human": 1, "gpt-4o": 0}}
    assert (history(small(keys))["rounds"]["top_writer_share"].max() > 0) == found


def test_a_revision_rate_of_zero_freezes_a_side():
    assert history(small(FROZEN))["shares"].groupby(["side", "model"])["share"].nunique().max() == 1


def test_a_trial_of_the_present_judge_is_the_real_shortlist():
    state = played(small(FROZEN)).state
    signal = HireQuality().signal(
        state, state.screenings[0][0], np.array([3]), state.employers.judge[[3]]
    )
    shortlist = np.flatnonzero(state.applications.called & (state.applications.employer == 3))
    assert signal[0, 0] == pytest.approx(interview(state, shortlist).mean())


@pytest.mark.parametrize(("who", "share"), [("lead", 1), ("panel", 1 / 3)])
def test_score_chasing_sees_the_lift_and_a_panel_mean_divides_it(who, share):
    def signal(strength):
        keys = {"applicants.writers": {"gpt-4o": 1}, "evidence.strength": strength}
        state = played(small(FROZEN | keys | {"employers.trial_score": who}), "majority-vote").state
        return ScoreChasing().signal(state, state.screenings[0][0], np.arange(10), np.array([1, 6]))

    own = small().model_table().lift[1, 1]
    assert signal(1) - signal(0) == pytest.approx(np.tile([share * own, 0], (10, 1)), abs=1e-5)


def test_followers_choose_by_writers_shares_less_the_switching_cost():
    keys = {
        "employers.count": 20_000,
        "employers.rule": "follow-market",
        "employers.revision_rate": 1,
    }
    keys |= {"employers.switching_cost": 1, "employers.judges": {"gpt-4o": 0, "deepseek-v3": 1}}
    judges = played(small(keys)).state.employers.judge
    assert (judges == 1).mean() == pytest.approx(1 / (1 + np.exp(10 * (0.1 - 0.25) + 1)), abs=0.01)


def test_an_employer_with_an_empty_pool_keeps_its_judge():
    scenario = small({"applicants.count": 1, "employers.count": 60, "employers.revision_rate": 1})
    before, state = played(scenario, rounds=0).state.employers.judge, played(scenario).state
    empty = state.applications.pools.sizes == 0
    assert empty.sum() == 55 and (state.employers.judge == before)[empty].all()


def test_first_ages_are_spread_so_that_nobody_leaves_in_waves():
    ages = played(simulator.load_scenario("lock-in"), rounds=0).state.applicants.age
    assert np.bincount(ages) / 2000 == pytest.approx([1 / 3] * 3, abs=0.04)
