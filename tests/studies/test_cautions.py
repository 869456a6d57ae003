"""What is said to have no effect has none, and what has one is not warned of."""

import pytest

from simulator import load_scenario
from simulator.scenario.sources import bundled_names
from simulator.studies.cautions import cautions, why_idle
from tests.helpers import LARGE, assert_same_course, history, small, with_policy

BUSY = {"employers.revision_rate": 0.4}


def warned(scenario):
    return " ".join(cautions(scenario, ["baseline", *scenario.default_arms()]))


@pytest.mark.parametrize(
    ("key", "value", "context", "cure"),
    [
        ("models.gpt-4o.bias", 0.1, {"evidence.strength": 0}, {}),
        ("models.mistral-7b.validity", 0.1, {}, {"employers.judges": {"mistral-7b": 1}}),
        (
            "models.mistral-7b.polish",
            1,
            {},
            {"applicants.writers": {"human": 0.5, "mistral-7b": 0.5}},
        ),
        ("evidence.kinship", 1, {"policies": {}}, {"employers.judges": {"gpt-4o-mini": 1}}),
        ("applicants.intensity", 1, {"applicants.revision_rate": 0}, {}),
        ("applicants.public_weight", 1, {"applicants.rule": "imitate"}, {}),
        ("applicants.public_decay", 0.1, {"applicants.public_weight": 0}, {}),
        ("employers.switching_cost", 2, {"employers.revision_rate": 0}, {}),
        ("network.rewiring", 0.5, {"network.kind": "scale-free"}, {}),
        ("employers.human_validity", 0.1, {}, {"segments.a": {"share": 0.5, "screener": "human"}}),
    ],
)
def test_an_idle_value(key, value, context, cure):
    idle, working = small(BUSY | context | {key: value}), small(BUSY | cure | {key: value})
    assert f"{key} can have no effect" in warned(idle) and key not in warned(working)
    assert_same_course(history(idle), history(small(BUSY | context)))
    assert not history(working)["rounds"].equals(history(small(BUSY | cure))["rounds"])


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (
            {"kind": "subsidy", "writer": "mistral-7b", "access": False, "discount": 3},
            "not on offer",
        ),
        ({"kind": "subsidy", "writer": "gpt-4o"}, "discount is 0"),
        (
            {"kind": "subsidy", "writer": "gpt-4o", "discount": 3, "adoption": 0.001},
            "300 applicants",
        ),
        ({"kind": "drift", "judges": ["mistral-7b"], "validity": -0.4}, "no employer can use"),
        ({"kind": "judge-cap", "cap": 1}, "exceed"),
        ({"kind": "release", "model": "gpt-4o"}, "neither"),
        ({"kind": "prompt", "adoption": 0}, "none of 10 employers"),
    ],
)
def test_an_idle_policy(policy, words):
    scenario = with_policy(policy, BUSY)
    assert words in why_idle(scenario, "p") and "The policy p cannot act" in warned(scenario)
    assert_same_course(history(scenario, "p"), history(scenario))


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
