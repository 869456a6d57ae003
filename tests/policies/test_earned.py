"""A remedy gets no credit for what nobody measured it on."""

import numpy as np
import pytest

from tests.helpers import LARGE, played, small, with_policy


def typed(policy, own, shared, keys=None):
    lifts = {j: {w: own * (j == w) + shared * (w == LARGE[0]) for w in LARGE} for j in LARGE}
    models = {judge: {"lifts": its} for judge, its in lifts.items()}
    return with_policy(policy, {"models": models} | (keys or {}))


def lifts_in_force(scenario):
    state = played(scenario, "p").state
    return state.screenings[0][0].lift_in_effect[np.ix_(*[state.table.indexes(LARGE)] * 2)]


@pytest.mark.parametrize(
    ("keys", "left"), [({"spillover": 0}, 1), ({}, 0.55), ({"spillover": 1}, 0.1)]
)
def test_steering_removes_self_preference_and_only_some_of_a_shared_taste(keys, left):
    found = lifts_in_force(typed({"kind": "steering"} | keys, own=1, shared=0.5))
    assert found == pytest.approx(0.1 * np.eye(3) + left * np.array([0.5, 0, 0]), abs=1e-4)


def test_half_of_a_style_survives_a_rewrite():
    found = lifts_in_force(typed({"kind": "rewrite", "model": "gpt-4o-mini"}, own=0, shared=1))
    assert found[:, 0] - found[:, 1] == pytest.approx([0.5] * 3)


@pytest.mark.parametrize(("own", "shared"), [(1.5, 0), (0, 1.5)])
def test_tailors_learn_which_writer_each_judge_likes(own, shared):
    keys = {"applicants.count": 900, "employers.revision_rate": 0, "applicants.revision_rate": 0.3}
    state = played(typed({"kind": "tailoring", "uptake": 1}, own, shared, keys), "p", 25).state
    sent = state.applications
    liked = state.employers.judge[sent.employer] if own else state.table.index(LARGE[0])
    assert np.mean(sent.writer == liked) > 0.95


def test_naming_the_judge_does_not_open_a_market_with_a_shared_taste():
    keys = {"policies.p": {"kind": "tailoring"}, "applicants.count": 1200, "employers.count": 30}
    scenario = small(keys, "current-models")
    alone, named = (played(scenario, arm, 60).metrics for arm in ("baseline", "p"))
    assert named["top_model_share"] > 0.8 * alone["top_model_share"] > 0.5
