import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simulator
from simulator.policies.monitor import alarm_line
from simulator.policies.monitor.analysis import drift_episodes
from tests.helpers import FROZEN, played, row, small, with_policy

ONE_OF_EACH = FROZEN | {
    "applicants.count": 1200,
    "applicants.writers": {"gpt-4o": 1},
    "employers.judges": {"gpt-4o": 1},
}


def test_the_rule_alone_rings_in_eleven_percent_of_weeks():
    scores = np.random.default_rng(0).normal(size=(200_000, 4))
    assert (scores[:, 0] < alarm_line(scores[:, 1:])).mean() == pytest.approx(0.113, abs=0.003)


def test_raters_miss_a_lift_that_everybody_gets_and_the_probe_does_not():
    keys = ONE_OF_EACH | {"rounds": 100, "replicates": 8}
    biased = simulator.run(with_policy({"kind": "monitor"}, keys), "p").monitoring
    fair = simulator.run(
        with_policy({"kind": "monitor"}, keys | {"evidence.strength": 0}), "p"
    ).monitoring
    for table, probe in ((biased, 1), (fair, 0.05)):
        assert row(table, measure="false_alarms")["mean"] == pytest.approx(0.09, abs=0.03)
        assert row(table, measure="probe_one_writer")["mean"] == pytest.approx(probe, abs=0.025)
        assert row(table, measure="ratings_a_round")["mean"] == 900


def test_an_alarm_undoes_a_drift():
    drift = {"kind": "drift", "validity": -0.6, "start": 5, "every_arm": True}
    scenario = with_policy({"kind": "monitor"}, ONE_OF_EACH | {"policies.decay": drift})
    validity = {
        arm: played(scenario, arm, 7).state.screenings[0][0].validity[1]
        for arm in ("baseline", "p")
    }
    assert validity == pytest.approx({"baseline": 0.08, "p": 0.68})
    episodes = simulator.run(scenario, "p").drifts
    assert episodes[["began", "delay", "detected"]].to_numpy().tolist() == [[5, 0, 1]] * 3


def test_an_undetected_drift_is_censored():
    checks = pd.DataFrame({"arm": "a", "replicate": 0, "judge": "j", "round": range(8)})
    checks["drifted"], checks["alarm"] = [0, 1, 1, 1, 0, 1, 1, 1], [1, 0, 0, 1, 0, 0, 0, 0]
    assert drift_episodes(checks)[["began", "delay", "detected"]].to_numpy().tolist() == [
        [1, 2, 1],
        [5, 2, 0],
    ]


def test_redrafts_pass_as_often_as_correlated_readings_do_and_change_nobody():
    keys = FROZEN | {"applicants.count": 40_000, "applicants.writers": {"human": 1}}
    scenario = with_policy({"kind": "rewrite-loop", "critic": "gpt-4o", "gate": 0.3}, keys)
    market = played(scenario, "p")
    # Two drafts share all but their fresh error and the lasting part of their wording.
    same = 1 - 0.15 * (1 - 0.68**2) - 0.85 * 0.446**2
    all_fail = stats.multivariate_normal(cov=same + (1 - same) * np.eye(4), seed=0).cdf([0.3] * 4)
    assert market.metrics["first_pass_rate"] == pytest.approx(stats.norm.sf(0.3), abs=0.008)
    assert market.metrics["pass_rate"] == pytest.approx(1 - all_fail, abs=0.008)
    assert 0 < market.metrics["held_out_gain"] < market.metrics["critic_gain"]
    assert market.metrics["pass_quality"] < market.metrics["first_pass_quality"]
    assert (market.state.applicants.quality == played(scenario).state.applicants.quality).all()


def test_a_market_without_oversight_keeps_no_extra_tables():
    assert not {"monitoring", "drifts", "monitor_rounds"} & set(simulator.run(small()).tables)


@pytest.mark.parametrize("retune", [False, True])
def test_a_drift_too_small_to_see_is_caught_exactly_as_false_alarms_would_catch_it(retune):
    def measures(change):
        drift = {"kind": "drift", "validity": change, "start": 5, "end": 25, "every_arm": True}
        keys = {"policies.decay": drift, "rounds": 30}
        table = simulator.run(
            with_policy({"kind": "monitor", "retune": retune}, keys), "p"
        ).monitoring
        return table.set_index("measure")["mean"]

    tiny, large = measures(-1e-9), measures(-0.6)
    assert tiny["detection_delay"] == tiny["delay_by_chance"] > 0
    assert tiny["drifts_detected"] == tiny["detected_by_chance"]
    assert tiny["alarms_when_drifted"] == tiny["alarms_without_the_drift"]
    assert large["detection_delay"] < 0.5 < 2 < large["delay_by_chance"]
