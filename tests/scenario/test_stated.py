"""What a user states is what is played, and what is left unstated follows other changes."""

import json
import tomllib

import numpy as np
import pytest

import simulator
from simulator.scenario.lifts import own_text_edge
from simulator.scenario.loading import load_scenario, locate
from tests.helpers import SAMPLES, SMALL, small

TWO = {
    "applicants": {"writers": {"human": 0.5, "a": 0.25, "b": 0.25}},
    "employers": {"judges": {"a": 0.5, "b": 0.5}},
}


def lifts_of(models, **evidence):
    table = load_scenario(TWO | {"models": models, "evidence": evidence}).model_table()
    return table.lift[np.ix_(table.indexes("ab"), table.indexes("ab"))]


@pytest.mark.parametrize("evidence", [{}, {"cross_model": 0}, {"cross_model": 0.5}])
def test_typed_lifts_are_played_under_any_hypothesis(evidence):
    # With a weight of one, a bias of 0.8 is a gap of 1.812, and a lead of 0.2 one of 0.358.
    leads = {"a": {"bias": 0.8, "against": {"b": 0.2}}, "b": {"bias": 0.8, "against": {"a": 0.2}}}
    expected = [[1.812, 1.454], [1.454, 1.812]]
    np.testing.assert_allclose(lifts_of(leads, wording=1, **evidence), expected, atol=0.001)
    shared = {name: {"writer_effect": 1.0, "self_effect": 0.2} for name in "ab"}
    np.testing.assert_allclose(lifts_of(shared, wording=1, **evidence), [[1.2, 1], [1, 1.2]])


def test_the_default_market_is_as_measured():
    assert own_text_edge(load_scenario({}))[0] == pytest.approx(0.017, abs=0.001)


def test_a_shown_scenario_follows_a_change_as_the_original_does(tmp_path):
    (tmp_path / "shown.toml").write_text(simulator.show("lock-in"), "utf-8")
    for source in ("lock-in", tmp_path / "shown.toml"):
        scenario = load_scenario(source, {"employers.rule": "imitate"})
        assert (scenario.employers.intensity, scenario.long_run) == (1, True)


@pytest.mark.parametrize("name", simulator.list("scenarios")["name"])
def test_no_bundled_file_restates_a_default(name):
    """It would be held by `decide` and `sensitivity`."""
    stated, defaults = tomllib.loads(locate(name).read_text("utf-8")), load_scenario({})
    restated = [
        f"{section}.{key}"
        for section in ("applicants", "employers", "network", "evidence")
        for key, value in stated.get(section, {}).items()
        if value == getattr(getattr(defaults, section), key)
    ]
    # That hypothesis is the scenario's subject.
    assert restated == (["evidence.cross_model"] if name == "as-measured" else [])


def test_rounds_that_are_stated_are_obeyed():
    assert load_scenario("lock-in").long_run
    assert not load_scenario("lock-in", {"rounds": 120}).long_run
    assert load_scenario("lock-in", {"rounds": 30, "long_run": True}).most_rounds() == 480


def test_values_in_a_file_are_held_like_those_that_are_set():
    keys = {"applicants.intensity": 3.0, "employers.rule": "imitate"}
    options = {"draws": 2, "pairs": 0, "policy": "baseline"}
    drawn = simulator.decide(small(), **options).worlds
    assert drawn["applicants.intensity"].nunique() > 1 < drawn["employers.rule"].nunique()
    for held in (
        simulator.decide(small(keys), **options),
        simulator.decide(small(), overrides=keys, **options),
    ):
        assert "applicants.intensity" not in held.worlds
        assert set(held.worlds["employers.rule"]) == {"imitate"}


def test_a_reading_that_cannot_act_is_refused():
    calibrated = SAMPLES / "format-2" / "scenario.toml"
    with pytest.raises(simulator.InputError, match="measure: this chooses among"):
        load_scenario(calibrated, {"evidence.measure": "statistical-parity"})


def test_a_manifest_holds_no_path_of_this_machine(tmp_path):
    source = (SAMPLES / "format-2" / "evidence.toml").resolve()
    overrides = SMALL | {"evidence.source": str(source), "rounds": 2}
    simulator.run(
        source.with_name("scenario.toml"), overrides=overrides, out=tmp_path, report=False
    )
    text = (tmp_path / "manifest.json").read_text("utf-8")
    assert "evidence.toml" in text and json.dumps(str(source.parent))[1:-1] not in text


def test_the_model_refuses_the_arms_that_the_command_refuses():
    for play in (simulator.HiringMarket, simulator.run):
        with pytest.raises(simulator.InputError, match="panel"):
            play(small(), policy="majority-vote+peer-vote")


@pytest.mark.parametrize("command", ["lockin", "tipping", "decide", "panels"])
def test_a_market_in_which_no_model_screens_is_refused_by_name(command):
    scenario = small({"segments": {"by-hand": {"share": 1.0, "screener": "human"}}})
    with pytest.raises(simulator.InputError, match="no model screens"):
        getattr(simulator, command)(scenario)
