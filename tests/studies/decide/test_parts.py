"""The targets, worlds and statistics of `decide`."""

import shutil

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.experiments.designs import with_polish
from simulator.experiments.worlds import default_worlds, read_worlds, under
from simulator.studies.decide.analysis import measurement_table
from simulator.studies.decide.search import Standard
from simulator.studies.decide.targets import parse_target
from tests.helpers import LARGE, SAMPLES, assert_same_tables, small

CALIBRATED = SAMPLES / "format-1" / "commands" / "calibrate"


@pytest.mark.parametrize(
    ("text", "stored", "words", "passes", "fails"),
    [
        (" Top_Writer_Share ≤ 50 %", "top_writer_share<=0.5", "at most 50%", 0.5, 0.51),
        ("hire_quality>=1", "hire_quality>=1", "at least 1", 1, 0.99),
        ("hire_quality>=baseline - .05", "hire_quality>=baseline-0.05", "most 0.05 lower", 0, -0.1),
        ("shut_out<=baseline-5%", "shut_out<=baseline-0.05", "least 5 points lower", -0.1, 0),
        ("displaced<=control+5%", "displaced<=control+0.05", "higher than with no bias", 0, 0.1),
        ("cost<=baseline", "cost<=baseline+0", "no higher than with no rule", 0, 0.001),
    ],
)
def test_a_target(text, stored, words, passes, fails):
    target = parse_target(text)
    assert str(target) == stored and parse_target(stored) == target and words in target.describe()
    assert list(target.is_met_by(np.array([passes, fails, np.nan]))) == [True, False, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top_writer_share", "in quotes"),
        ("top_writer_share=0.5", "in quotes"),
        ("top_writer_share<=50", "50% or 0.5"),
        ("top_writer_share<=0,5", "not a number"),
        ("cost<=nan", "not a number"),
        ("cost<=baseline2", "not a number"),
        ("cost<=baseline+10%", "not a percentage"),
    ],
)
def test_a_bad_target(text, message):
    with pytest.raises(InputError, match=message):
        parse_target(text)


@pytest.mark.parametrize(
    ("name", "bundled"),
    [("own style", "lock-in"), ("as-measured", "as-measured"), ("whole résumé", "whole-resume")],
)
def test_a_named_hypothesis_is_that_of_the_bundled_scenario(name, bundled):
    (hypothesis,), _ = read_worlds([name])
    market, _ = under(hypothesis, small(name="no-bias"), [])
    assert market.model_table().lift == pytest.approx(small(name=bundled).model_table().lift)


def test_a_scenario_with_its_own_bias_is_taken_at_its_word():
    def names(scenario, held=(), changed=()):
        return [each.name for each in default_worlds(scenario, held, changed)]

    assert len(names(simulator.load_scenario({}))) == len(names(small(name="mitigations"))) == 4
    assert names(small(name="no-bias")) == names(small(), ["evidence.cross_model"]) == ["as-given"]
    assert names(small(name="mitigations"), changed=["evidence.strength"]) == ["as-given"]


def test_polish_changes_no_score_and_takes_its_share_of_what_other_judges_give():
    scenario = small({"evidence.strength": 0.5}, "as-measured")
    before = scenario.model_table()
    after = with_polish(scenario, 0.4, ["baseline"]).model_table()
    gpt, *_ = large = before.indexes(LARGE)
    in_use = np.ix_(large, [0, *large])
    assert (after.lift + after.polish)[in_use] == pytest.approx(before.lift[in_use])
    assert after.polish[gpt] == pytest.approx(0.4 * before.peers.shared_taste(before.lift)[gpt])
    assert after.polish[gpt] > 0.1 and after.polish[0] == 0


@pytest.mark.parametrize("file", ["", "scenario.toml", "evidence.toml"])
def test_calibrated_models_take_the_places_of_those_that_policies_name(file):
    (hypothesis,), files = read_worlds([CALIBRATED / file])
    market, replaced = under(hypothesis, small(name="mitigations"), [])
    theirs = simulator.load_scenario(CALIBRATED / "scenario.toml")
    assert hypothesis.name == "calibrate" and CALIBRATED / "evidence.toml" in files
    assert list(replaced) == LARGE[:2] and set(replaced.values()) == set(theirs.employers.judges)
    assert market.policies["peer-vote"].judges == [*replaced.values(), LARGE[2]]
    assert market.policies["subsidy"].writer == replaced["llama-3.3-70b"]
    table, known = market.model_table(), len(theirs.model_names())
    assert table.lift[:known, :known] == pytest.approx(theirs.model_table().lift)
    assert table.validity[table.index("llama-3.2-1b")] < 0.4


@pytest.mark.parametrize("name", simulator.list("scenarios")["name"])
@pytest.mark.parametrize("world", [CALIBRATED, SAMPLES / "measure"], ids=["pairs", "scores"])
def test_every_bundled_scenario_can_be_put_under_calibrated_evidence(name, world):
    (hypothesis,), _ = read_worlds([world])
    scenario = simulator.load_scenario(name)
    if world != CALIBRATED and name in ("detectors", "unequal-access"):
        with pytest.raises(simulator.InputError, match="no text that people wrote"):
            under(hypothesis, scenario, [])
        return
    market, _ = under(hypothesis, scenario, [])
    assert list(market.policies) == list(scenario.policies)
    assert market.employers.judges == hypothesis.judges


def test_a_manifest_repeats_a_users_world_without_its_files(tmp_path):
    world, out = shutil.copytree(CALIBRATED, tmp_path / "ours"), tmp_path / "out"
    quick = {"draws": 2, "policy": "peer-vote", "report": False}
    first = simulator.decide(small({"rounds": 1}), world=[world, "own-style"], out=out, **quick)
    shutil.rmtree(world)
    assert_same_tables(first.tables, simulator.decide(out).tables)
    assert "stands for gpt-4o" in str(first)


def _measurements(seed, fails):
    rng = np.random.default_rng(seed)
    worlds = pd.DataFrame(rng.random((60, 4)), columns=list("abcd")).assign(
        sample="search", hypothesis=["one", "two"] * 30, draw=range(60)
    )
    outcomes = worlds[["sample", "hypothesis", "draw"]].assign(arm="baseline")
    table = measurement_table(outcomes.assign(meets=~fails(worlds, rng)), worlds, "baseline")
    return table.set_index("unknown")


def test_the_unknown_behind_the_failures_is_found():
    table = _measurements(
        0, lambda worlds, _: (worlds["c"] > 0.5) & (worlds["hypothesis"] == "one")
    )
    assert set(table.index[table["clear"]]) == {"c", "hypothesis"}
    assert table.loc["c", "where"].startswith("above") and table.loc["hypothesis", "where"] == "one"


@pytest.mark.slow
def test_failures_that_are_pure_chance_seldom_single_out_a_parameter():
    tables = [_measurements(seed, lambda _, rng: rng.random(60) < 0.4) for seed in range(40)]
    assert sum(table.drop("hypothesis")["clear"].any() for table in tables) <= 4


@pytest.mark.parametrize(("cheap_wins", "closest"), [(9, "prompt"), (2, "peer-vote")])
def test_a_dear_policy_is_the_closest_only_if_its_lead_is_more_than_chance(cheap_wins, closest):
    draw = np.arange(24)
    arms = {"peer-vote": (draw < 12, 0.07), "prompt": (draw >= 24 - cheap_wins, 0.001)}
    outcomes = pd.concat(
        pd.DataFrame({"arm": arm, "hypothesis": "one", "draw": draw, "meets": meets}).assign(
            targets_met=meets + 1, cost=extra + 0.004, extra_cost=extra
        )
        for arm, (meets, extra) in arms.items()
    )
    assert Standard(small(), 24, 0.8).closest(outcomes) == closest
