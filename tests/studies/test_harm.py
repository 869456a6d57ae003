"""Concentration is among those who use a model, and harm is what people really bear."""

import numpy as np
import pytest

import simulator
from tests.helpers import FROZEN, LARGE, finding, played, small, with_policy

FAST = {"applicants.revision_rate": 0.5, "employers.revision_rate": 0.5}
REMOVES_ALL = {"kind": "steering", "removes": 1, "spillover": 1, "validity_cost": 0}


def level(table, metric, arm="baseline", column="mean"):
    return table.set_index(["arm", "metric"]).loc[(arm, metric), column]


def test_shares_and_effective_models_leave_out_writing_by_hand():
    writers = {"human": 0.6, "gpt-4o": 0.3, "deepseek-v3": 0.1}
    found = played(
        small(FROZEN | {"applicants.writers": writers, "applicants.count": 40000})
    ).metrics
    assert found["top_writer_share"] == pytest.approx(0.3, abs=0.01)
    assert found["top_model_share"] == pytest.approx(0.75, abs=0.015)
    assert found["effective_models"] == pytest.approx(1 / (0.75**2 + 0.25**2), abs=0.04)


def test_displaced_callbacks_are_those_that_an_unbiased_twin_gives_to_others():
    market, twin = (played(small(FROZEN | {"evidence.strength": s})) for s in (1, 0))
    called, would_be = (m.state.applications.called for m in (market, twin))
    expected = np.sum(called & ~would_be) / called.sum()
    assert expected > 0.1
    assert market.metrics["displaced"] == pytest.approx(expected)
    assert twin.metrics["displaced"] == 0


def test_better_writing_displaces_nobody():
    found = played(small({"evidence.strength": 0, "models.gpt-4o.polish": 1.0})).metrics
    assert found["displaced"] == 0 < found["human_penalty"]


def test_a_market_locks_in_although_most_can_only_write_by_hand():
    groups = {"groups": {"most": {"share": 0.6, "access": 0}, "rest": {"share": 0.4}}}
    keys = FAST | groups | {"applicants.count": 1500, "employers.count": 40, "rounds": 40}
    results = simulator.lockin(
        small(keys | {"replicates": 6, "evidence.strength": 2}), "baseline", knockouts=False
    )
    assert results.verdicts["verdict"].tolist() == ["lock-in"]
    assert results.paths.query("model != 'human' and round > 30")["share"].max() < 0.5


def test_a_fixed_panels_third_of_the_calls_is_not_called_a_gain():
    results = simulator.compare(small(FAST | {"rounds": 40}), "peer-vote")
    assert level(results.summary, "top_screener_share", "peer-vote") == pytest.approx(
        1 / len(LARGE)
    )
    assert "fixed panel" in finding(results, "screening", arms=["peer-vote"])


def test_the_penalty_is_told_only_where_people_write_by_hand():
    def told(by_hand):
        writers = {"human": by_hand, "gpt-4o": 0.5, "deepseek-v3": 0.5 - by_hand}
        results = simulator.compare(small(FROZEN | {"applicants.writers": writers}), "prompt")
        return " ".join([*results.findings, results.to_markdown()])

    assert "by hand" in told(0.3)
    assert "by hand" not in told(0.001)


@pytest.mark.slow
def test_a_policy_that_removes_every_lift_meets_the_default_targets():
    scenario = with_policy(
        REMOVES_ALL, {"rounds": 60, "applicants.count": 1500, "employers.count": 40}
    )
    results = simulator.decide(scenario, world=["own-style", "as-measured"], draws=6, pairs=0)
    assert results.decision.query("recommended")["arm"].tolist() == ["p"]
    assert results.outcomes.query("arm == 'p'")["displaced"].max() == pytest.approx(0, abs=1e-9)


def test_candidates_that_the_runs_cannot_tell_apart_are_named():
    twins = {"policies": {"one": REMOVES_ALL, "other": REMOVES_ALL}}
    targets = ["displaced<=0.01", "cost<=0"]
    results = simulator.decide(small(twins), targets, draws=4, pairs=0)
    assert set(results.decision.query("tied")["arm"]) == {"one", "other"}
    assert "cannot tell which of one and other" in results.findings[0]


def test_every_table_of_a_long_run_describes_its_end():
    results = simulator.run(small({"rounds": 20, "applicants.count": 400}), long_run=True)
    last = results.rounds[results.rounds["round"] > results.rounds["round"].max() - 10]
    assert last["round"].min() > 20
    assert level(results.summary, "top_model_share") == pytest.approx(
        last["top_model_share"].mean()
    )


def test_a_slow_start_is_not_called_prevention():
    results = simulator.compare("lock-in", "majority-vote", overrides={"rounds": 40})
    assert results.concentration["effect"].item() in ("too early to say", "only delays")
    assert not results.concentration["settled"].fillna(False).item()
    assert "market open" not in " ".join(results.findings)
