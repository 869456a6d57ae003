"""What must hold in any market."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simulator
from tests.helpers import (
    assert_same_course,
    assert_same_tables,
    history,
    markets,
    played,
    row,
    small,
    with_policy,
)

ARMS = st.sampled_from(["baseline", *small(name="mitigations").default_arms()])


@given(markets(), ARMS)
def test_shares_seats_and_people_are_conserved(keys, arm):
    scenario = small(keys | {"policies.judge-cap.cap": 1}, "mitigations")
    market, hired_before = played(scenario, arm, 0), set()
    state, settings = market.state, scenario.employers
    for _ in range(scenario.rounds):
        market.step()
        sent, shares = state.applications, dict(state.records)["shares"]
        assert shares["writer"].sum() == pytest.approx(1) == shares["judge"].sum()
        assert all(len(set(picks)) == len(picks) for picks in sent.employer)
        calls = np.bincount(sent.employer[sent.called], minlength=settings.count)
        assert (calls == np.minimum(sent.pools.sizes, settings.shortlist)).all()
        assert np.bincount(sent.employer.ravel()[sent.hires]).max() <= settings.openings
        assert sent.called.ravel()[sent.hires].all()
        hired = set(state.applicants.person[sent.sender(sent.hires)])
        assert len(hired) == len(sent.hires) == market.metrics["hires"]
        assert not hired & hired_before
        hired_before |= hired
        assert state.applicants.age.max() < scenario.applicants.patience
        assert not np.isinf(list(market.metrics.values())).any()


@given(markets())
def test_renaming_models_changes_nothing_but_names(keys):
    def named(one, other):
        models = {one: {"bias": 0.7, "validity": 0.6}, other: {"bias": 0.4, "lifts": {one: 0.2}}}
        offer = {"applicants.writers": {"human": 0.4, other: 0.3, one: 0.3}}
        offer["employers.judges"] = {one: 0.5, other: 0.5}
        return history(small(keys | offer | {"models": models}))

    first, second = named("a", "b"), named("zebra", "=1+1")
    for table in ("shares", "screeners", "displaced_by_writer"):
        second[table]["model"] = second[table]["model"].replace({"zebra": "a", "=1+1": "b"})
    assert_same_tables(first, second)


@given(markets(), st.sampled_from(["baseline", "majority-vote", "peer-vote"]))
def test_a_constant_added_to_a_judges_lifts_changes_no_shortlist(keys, arm):
    table = small(keys).model_table()
    strength = keys["evidence.strength"] or 1
    raised = dict(zip(table.names, table.lift[1] / strength + 2, strict=True))
    one, other = (played(small(keys | more), arm) for more in ({}, {"models.gpt-4o.lifts": raised}))
    assert (one.state.applications.called == other.state.applications.called).all()


@given(markets(), st.sampled_from(["majority", "mean"]))
def test_a_panel_of_one_is_that_judge(keys, vote):
    alone = with_policy({"kind": "panel", "add": [], "vote": vote}, keys)
    assert_same_course(history(alone, "p"), history(alone))
    fixed = {"kind": "panel", "judges": ["deepseek-v3"], "vote": vote}
    scenario = with_policy(fixed, keys | {"employers.judges": {"deepseek-v3": 1}})
    assert_same_course(history(scenario, "p"), history(scenario))


def test_arms_are_identical_until_a_policy_starts():
    scenario = small({"policies.majority-vote.start": 5})
    base, voted = (history(scenario, arm)["rounds"] for arm in ("baseline", "majority-vote"))
    assert base[:5].equals(voted[:5])
    assert base["hire_quality"][5] != voted["hire_quality"][5]


def test_results_do_not_depend_on_workers_or_on_other_arms():
    together = simulator.compare(small(), workers=1)
    assert_same_tables(together.tables, simulator.compare(small(), workers=2).tables)
    alone = simulator.run(small(), "peer-vote").rounds
    assert together.rounds.query("arm == 'peer-vote'").reset_index(drop=True).equals(alone)


def test_seeds_one_and_two_share_no_replicate():
    runs = [simulator.run(small({"rounds": 1}), seed=seed, replicates=10).rounds for seed in (1, 2)]
    assert len({*runs[0]["hire_quality"], *runs[1]["hire_quality"]}) == 20


def test_no_writer_has_an_advantage_without_bias():
    keys = {"applicants.count": 2000, "applicants.revision_rate": 0, "applicants.patience": 1}
    results = simulator.run(small(keys, "no-bias"), replicates=20)
    assert row(results.summary, metric="human_penalty")[["mean", "low", "high"]].tolist() == [0] * 3
    rates = results.shares.query("side == 'writer'").groupby("model")["callback_rate"].mean()
    assert rates.to_numpy() == pytest.approx(0.01, rel=0.1)


def test_skipping_the_penalty_changes_nothing_else():
    full, quick = played(small(), rounds=0), played(small(), rounds=0)
    quick.skip_penalty_until(5)
    for round in range(15):  # The model penalty pools ten rounds.
        full.step(), quick.step()
        assert np.isnan(quick.metrics["human_penalty"]) == (round < 5)
    assert full.metrics == quick.metrics


def test_screening_in_blocks_changes_nothing(monkeypatch):
    whole = history(small(), "majority-vote")
    monkeypatch.setattr("simulator.market.screening.BLOCK", 400)
    assert_same_tables(whole, history(small(), "majority-vote"))


def test_the_penalty_is_sampled_over_several_employers_even_when_pools_are_huge():
    keys = {"applicants.count": 8000, "rounds": 6, "applicants.revision_rate": 0}
    assert history(small(keys))["rounds"]["human_penalty"].between(0.3, 0.9).all()
