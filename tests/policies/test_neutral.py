"""A policy that reaches nobody, or does nothing, leaves the market exactly as it was."""

import numpy as np
import pytest

from simulator.scenario.registry import POLICIES, built_in
from tests.helpers import assert_same_course, history, played, with_policy

ONE_JUDGE = {"employers.judges": {"gpt-4o": 1}}
ONE_WRITER = {"applicants.writers": {"gpt-4o": 1}, "employers.attribution_price": 0}
NO_BIAS = {"evidence.strength": 0}
APART = {"every_arm": False}
# For each kind: settings that act, settings that are neutral, and a market in which they are.
CASES = {
    "prompt": ({}, {}, ONE_JUDGE | {"models.gpt-4o.prompt_ratio": 1}),
    "panel": ({"add": ["mistral-7b", "gpt-4o"]}, {"add": []}, {}),
    "rotation": ({"judges": ["mistral-7b"]}, {"judges": ["gpt-4o"]}, ONE_JUDGE),
    "steering": ({}, {"removes": 0}, {}),
    "rewrite": ({"model": "gpt-4o"}, {"model": "gpt-4o"}, NO_BIAS),
    "human-review": ({}, {"depth": 10}, {}),
    "lottery": ({}, {"depth": 10}, {}),
    "correction": ({}, {"source": "pool"}, ONE_WRITER),
    "judge-cap": ({"cap": 0.4}, {"cap": 1}, {}),
    "subsidy": ({"writer": "gpt-4o", "discount": 2}, {"writer": "gpt-4o"}, {}),
    "tailoring": ({}, {"uptake": 0}, {}),
    "release": ({"model": "mistral-7b"}, {"model": "gpt-4o"}, {}),
    "label": ({"mode": "random"}, {"mode": "random", "uptake": 0}, {}),
    "drift": ({"validity": -0.3}, {"validity": 0}, {}),
    "detector": ({}, {"penalty": 0}, {}),
    "releases": ({"every_arm": False}, {"every_arm": False, "polish": 0, "validity": 0}, {}),
    "retraining": (
        APART | {"every": 2, "familiarity": 2},
        APART | {"every": 2, "familiarity": 0},
        {},
    ),
    "self-promotion": (APART, APART | {"lift": 0}, {}),
    "monitor": ({}, {}, {}),
    "rewrite-loop": ({"critic": "gpt-4o"}, {"critic": "mistral-7b", "redrafts": 0}, {}),
}
BUSY = {"employers.revision_rate": 0.4}


def test_every_built_in_kind_is_covered():
    assert set(CASES) == set(built_in(POLICIES))


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("reach", [{"adoption": 0}, {"start": 3, "end": 3}])
def test_zero_reach(kind, reach):
    scenario = with_policy({"kind": kind, **CASES[kind][0], **reach}, BUSY)
    assert_same_course(history(scenario, "p"), history(scenario))


@pytest.mark.parametrize("kind", CASES)
def test_full_reach_with_neutral_settings(kind):
    scenario = with_policy({"kind": kind, **CASES[kind][1]}, BUSY | CASES[kind][2])
    own, base = history(scenario, "p"), history(scenario)
    own["rounds"]["judge_calls"] -= kind == "rewrite"
    if kind in ("rewrite", "human-review", "monitor", "detector"):  # They cost all the same.
        assert (own["rounds"].pop("cost") > base["rounds"]["cost"]).all()
    assert_same_course(own, base)


@pytest.mark.parametrize("kind", [kind for kind in CASES if kind != "monitor"])
def test_the_acting_settings_do_act(kind):
    scenario = with_policy({"kind": kind, **CASES[kind][0]}, BUSY)
    assert not history(scenario, "p")["shares"].equals(history(scenario)["shares"])


def test_adopters_are_drawn_once_and_nested():
    def adopters(adoption, rounds):
        policy = {"kind": "panel", "add": ["gpt-4o"] * 2, "adoption": adoption}
        screenings = played(with_policy(policy), "p", rounds).state.screenings
        return set(np.concatenate([members for s, members in screenings if s.panel]))

    assert adopters(0.3, 1) == adopters(0.3, 5) < adopters(0.7, 1)
    assert len(adopters(0.3, 1)) == 3


def test_the_end_is_exclusive():
    policy = {"kind": "panel", "add": ["gpt-4o"] * 2, "start": 2, "end": 4}
    assert list(history(with_policy(policy), "p")["rounds"]["judge_calls"][:6]) == [
        1,
        1,
        3,
        3,
        1,
        1,
    ]
