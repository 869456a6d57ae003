"""What is said to have no effect has none, and what has one is not warned of."""

import pytest

import simulator
from simulator import load_scenario
from simulator.experiments.cautions import cautions
from simulator.scenario.loading import bundled_names
from simulator.scenario.registry import POLICIES
from tests.helpers import LARGE, small, with_policy

BUSY = {"employers.revision_rate": 0.4}


def warned(scenario):
    return " ".join(cautions(scenario, ["baseline", *scenario.default_arms()]))


@pytest.mark.parametrize(
    "policy",
    [
        {"kind": "subsidy", "writer": "mistral-7b", "access": False, "discount": 3},
        {"kind": "subsidy", "writer": "gpt-4o"},
        {"kind": "drift", "judges": ["mistral-7b"], "validity": -0.4},
        {"kind": "judge-cap", "cap": 1},
        {"kind": "release", "model": "gpt-4o"},
        {"kind": "prompt", "adoption": 0},
        {"kind": "steering", "removes": 0, "adoption": 0.5},
    ],
)
def test_paired_runs_show_that_a_policy_changed_nothing(policy):
    scenario = with_policy(policy, BUSY | {"policies.acts": {"kind": "prompt"}})
    results = simulator.compare(scenario)
    assert [effect == "cannot act" for effect in results.concentration["effect"]] == [True, False]
    assert len(results.notes) == 1 and results.notes[0].startswith("With p, every market")


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("lockin", {"knockouts": False}),
        ("sweep", {"vary": "evidence.strength=1,2"}),
        ("sensitivity", {"samples": 2, "markets": 2, "vary": "applicants.intensity"}),
    ],
)
def test_other_studies_say_so_too(command, options):
    scenario = with_policy({"kind": "judge-cap", "cap": 1}, {"rounds": 4})
    assert "With p, every market" in getattr(simulator, command)(scenario, **options).notes[0]


def test_a_users_own_reason_becomes_a_note(monkeypatch):
    class Own(simulator.Policy):
        def why_idle(self, scenario, arm):
            return "it has no hooks"

    monkeypatch.setitem(POLICIES, "own", Own)
    assert warned(with_policy({"kind": "own"})) == "The policy p cannot act: it has no hooks."


def test_two_partial_policies_reach_the_very_same_employers():
    policies = {"a": {"kind": "prompt"}, "b": {"kind": "panel", "judges": LARGE}}
    halves = {name: policy | {"adoption": 0.5} for name, policy in policies.items()}
    scenario = small({"policies": halves, "arms.both": ["a", "b"]})
    assert "a and b reach the very same 5 employers" in warned(scenario)
    assert cautions(scenario, ["a", "b"]) == []


@pytest.mark.parametrize("name", sorted(set(bundled_names()) - {"no-bias"}))
def test_a_bundled_scenario_has_nothing_to_warn_of(name):
    assert warned(load_scenario(name)) == ""


def test_a_size_refusal_quotes_what_was_typed():
    with pytest.raises(ValueError, match=r"1,000,001 applicants .* from 50 to at least 51"):
        load_scenario("lock-in", {"applicants.count": 1_000_001})


@pytest.mark.parametrize(
    "setting", ["rounds=" + "[" * 3000, "a." * 3000 + "b=1"], ids=["value", "key"]
)
def test_a_deeply_nested_setting_is_refused(setting):
    with pytest.raises(ValueError, match="nested"):
        load_scenario("lock-in", [setting])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"employers.openings": 50}, "more openings than callbacks"),
        ({"network.neighbours": 1000}, "everybody knows everybody"),
    ],
)
def test_settings_that_cannot_be_met_are_named(keys, words):
    assert words in " ".join(cautions(small(keys), ["baseline"]))
