import numpy as np
import pytest

import simulator
from tests.helpers import FROZEN, finding, row, small, with_policy

SHARES = {"human": 0.55, "gpt-4o": 0.25, "llama-3.3-70b": 0.1, "deepseek-v3": 0.1}
RETRAINING = {"kind": "retraining", "familiarity": 0.8, "every": 3, "step": 0.5}


def learned(policy, keys=None, rounds=7):
    scenario = with_policy(RETRAINING | policy, FROZEN | (keys or {}))
    market, hired = simulator.HiringMarket(scenario, 1), []
    for _ in range(rounds):
        market.step()
        hired.append(market.state.applications.writer_of(market.state.applications.hires))
    table = market.state.table
    return (table.lift - scenario.model_table().lift)[:, table.indexes(SHARES)], hired, table


@pytest.mark.parametrize(
    ("on", "shares"), [("applications", SHARES.values()), ("balanced", [0.25] * 4)]
)
def test_two_retrainings_go_three_quarters_of_the_way(on, shares):
    change, _, table = learned({"on": on, "frozen": ["deepseek-v3"]})
    assert change[table.index("gpt-4o")] == pytest.approx(0.75 * 0.8 * np.array([*shares]))
    assert not change[table.indexes(["human", "deepseek-v3"])].any()


def test_training_on_hires_goes_by_who_was_hired():
    change, hired, table = learned({"on": "hires"}, rounds=4)
    shares = [np.mean(np.concatenate(hired[:3]) == table.index(name)) for name in SHARES]
    assert change[1] == pytest.approx(0.5 * 0.8 * np.array(shares))


def test_the_control_is_never_retrained():
    assert not learned({}, {"evidence.control": True})[0].any()


def test_the_edge_in_force_follows_the_policies():
    policy = {"kind": "self-promotion", "judges": ["gpt-4o"], "lift": 0.6, "start": 4}
    results = simulator.run(with_policy(policy), replicates=1)
    edge = results.edges["edge"][0]
    assert results.rounds["edge"].tolist() == pytest.approx([edge] * 4 + [edge + 0.6 / 3] * 8)


def test_self_promotion_costs_validity_and_revenue_comes_from_both_sides():
    policy = {"kind": "self-promotion", "judges": ["gpt-4o"], "lift": 0.5, "validity_cost": 0.2}
    keys = FROZEN | {"employers.judges": {"gpt-4o": 1}, "models.gpt-4o.volume": 2}
    scenario = with_policy(policy | {"every_arm": False, "writing_calls": 2}, keys)
    (market := simulator.HiringMarket(scenario, 1, "p")).step()
    assert market.state.screenings[0][0].validity[1] == pytest.approx(0.68 - 0.5 * 0.2)
    vendors = simulator.compare(scenario).vendors
    for model, calls in (("gpt-4o", 1 + 2 * 0.5 / 1.25), ("deepseek-v3", 2 * 0.1 / 1.25)):
        found = row(vendors, arm="p", model=model)
        assert (found["revenue"], found["diff"]) == pytest.approx((1000 * 0.004 * calls, 0))


def test_lockin_does_not_blame_the_table_for_a_learned_taste():
    keys = {"rounds": 60, "replicates": 4, "policies.retraining.familiarity": 2}
    scenario = small(keys | {"policies.retraining.every": 2}, "learning-judges")
    results = simulator.lockin(scenario, "baseline", knockouts=False)
    assert finding(results, "verdict", verdict="lock-in", cause="learned taste")
