"""In a world, what the user stated is played or refused, and a label names what was played."""

import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.studies.compare import Compare
from tests.helpers import LARGE, SMALL, finding, played, row, small, with_policy

OF_2026 = {"gpt-6-luna": 0.5, "claude-haiku-5.5": 0.5}


def market(scenario, world, keys=None):
    return Compare.given(scenario=scenario, world=world, overrides=keys or {}).market


def markets(scenario, keys=None):
    study = Compare.given(scenario=scenario, overrides=keys or {})
    return {name: part.market for name, part in study._in_worlds.items()}


@pytest.fixture
def two_judges(tmp_path):
    table = pd.DataFrame({"judge": ["alpha", "beta"], "alpha": [1, 0], "beta": [0, 1]})
    table.to_csv(tmp_path / "t.csv", index=False)
    simulator.calibrate(tmp_path / "t.csv", matrix="lift", out=tmp_path / "mine", report=False)
    return tmp_path / "mine"


@pytest.mark.parametrize("name", ["current-models", "whole-resume", "self-critical", "calibrated"])
def test_as_measured_is_the_published_study_on_any_scenario(name, two_judges):
    scenario = two_judges / "scenario.toml" if name == "calibrated" else name
    found, study = market(scenario, "as-measured"), simulator.load_scenario("as-measured")
    assert found.employers.judges == study.employers.judges
    assert (found.model_table().lift[:10, :10] == study.model_table().lift).all()


def test_lifts_that_a_world_replaces_are_named():
    (note,) = Compare.given(scenario="self-critical", world="as-measured").notes
    assert all(judge in note for judge in LARGE)


def test_set_keys_go_on_top_of_the_world():
    keys = {"applicants.writers": OF_2026, "employers.judges": OF_2026}
    keys |= {"models.gpt-6-luna": {"polish": 0.3, "price": 0.5, "validity": 0.2}}
    found = market("lock-in", "current-models", keys)
    table, luna = found.model_table(), found.model_table().index("gpt-6-luna")
    assert found.applicants.writers == found.employers.judges == OF_2026
    assert (table.polish[luna], found.price("gpt-6-luna"), table.validity[luna]) == (0.3, 0.5, 0.2)


def test_a_stand_in_takes_over_the_keys_in_a_file():
    assert market("mixed-market", "current-models").models["gpt-6-luna"].volume == 1.5


@pytest.mark.parametrize(
    ("scenario", "world", "keys", "fix"),
    [
        ("lock-in", "current-models", {"models.gpt-4o.polish": 0.3}, "does not use gpt-4o"),
        ("overview", [], {"models.gpt-4o.price": 1}, "--world"),
        ("overview", [], {"applicants.writers": {"gpt-4o": 0.5, "human": 0.5}}, "current-models"),
        ("overview", [], {"evidence.cross_model": 0}, "as-given"),
        ("lock-in", "current-models", {"evidence.cross_model": 0}, "as-given"),
        ("lock-in", "as-measured", {"models.gpt-4o.bias": 0.1}, "as-given"),
        ("lock-in", "own-style", {"evidence.control": True}, "as-given"),
    ],
)
def test_a_set_key_that_cannot_be_played_is_refused(scenario, world, keys, fix):
    with pytest.raises(InputError, match=fix):
        market(scenario, world, keys)


def test_a_varied_key_may_not_turn_one_world_into_another():
    for world, key in (("own-style", "cross_model"), ("whole-resume", "strength")):
        with pytest.raises(InputError, match="as-given"):
            simulator.sweep(small(), f"evidence.{key}=0,1", world=world)


def test_strength_multiplies_each_worlds_own(tmp_path):
    found = markets("overview", {"evidence.strength": 0.3})
    assert [each.evidence.strength for each in found.values()] == [0, 0.3, 0.3, 0.3]
    (tmp_path / "s.toml").write_text(
        'worlds = ["whole-resume", "own-style"]\nevidence.strength = 0.5'
    )
    assert [each.evidence.strength for each in markets(tmp_path / "s.toml").values()] == [0.05, 0.5]
    assert "0.5 times" in Compare.given(scenario=tmp_path / "s.toml").notes[0]


def test_no_judge_stands_in_twice_and_the_memo_names_those_played(two_judges):
    panel = market("lock-in", two_judges).policies["peer-vote"].judges
    assert panel == ["alpha", "beta", "deepseek-v3"]
    options = {"policy": "peer-vote", "world": "current-models", "draws": 2, "pairs": 0}
    tables = simulator.decide(small(), **options).to_markdown("Every option")
    assert "gpt-6-luna" in tables and "gpt-4o" not in tables


def test_retraining_goes_on_at_no_strength_and_stops_in_the_control():
    policy = {"kind": "retraining", "every": 2}
    for keys, learns in (({"evidence.strength": 0}, True), ({"evidence.control": True}, False)):
        assert played(with_policy(policy, keys), rounds=4).state.table.lift.any() == learns


def test_the_control_has_no_lifts_from_a_policy():
    scenario = with_policy({"kind": "drift", "lift": 1.0}, {"evidence.control": True})
    assert played(scenario, "p").metrics["model_penalty"] == 0


def test_varying_the_edge_leaves_what_a_policy_adds():
    scenario = with_policy({"kind": "drift", "lift": 0.5}, {"evidence.strength": 0.1, "rounds": 2})
    results = simulator.sweep(scenario, "edge=0.1,0.2")
    edges = results.replicates.groupby(["edge", "arm"])["edge_in_force"].mean()
    assert edges.tolist() == pytest.approx([0.1, 0.6, 0.2, 0.7])
    assert results.findings and results.plot().axes


@pytest.mark.parametrize(
    ("keys", "metric"),
    [
        ({"groups": {"a": {"share": 0.5}, "b": {"share": 0.5}}}, "impact_ratio"),
        ({"policies.late": {"kind": "detector", "start": 3}}, "wrongly_flagged"),
        ({"policies.late": {"kind": "human-review", "start": 3}}, "human_readings"),
    ],
)
def test_a_sweep_takes_any_metric_that_its_markets_end_with(keys, metric):
    results = simulator.sweep(small(keys | {"rounds": 5}), "seed=1,2", metric=metric, replicates=2)
    assert results.sweep.query("metric == @metric")["mean"].notna().any()


def test_a_market_whose_groups_revise_slowly_is_not_called_settled():
    keys = {"rounds": 40, "applicants.revision_rate": 0.5, "employers.revision_rate": 0}
    results = simulator.run(small(keys | {"groups.all": {"share": 1, "revision_rate": 1e-4}}))
    assert not results.settling["settled"].fillna(False).any()


def test_of_two_models_the_leader_needs_more_than_half():
    keys = {
        "applicants.writers": {"gpt-4o": 0.56, "deepseek-v3": 0.44},
        "applicants.revision_rate": 0,
    }
    said = finding(simulator.run("lock-in", overrides=SMALL | keys), "outcome")
    assert "no model takes over 60%" in said and "the leader has 56%" in said


def test_a_policy_is_praised_beside_its_effect_on_quality_and_cost():
    results = simulator.compare(small({"applicants.count": 1500}), "majority-vote")
    assert row(results.summary, arm="majority-vote", metric="hire_quality")["diff_high"] < 0
    said = finding(results, "policies")
    assert "the quality of hires by -0." in said and "application by +$0.0004" in said
