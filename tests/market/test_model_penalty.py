"""What it costs not to use the model that judges treat best."""

import numpy as np
import pytest

import simulator
from tests.helpers import FROZEN, LARGE, played, small

ONE_JUDGE = {"employers.judges": {"gpt-4o": 1}}


def penalty(keys, arm="baseline", rounds=1):
    return played(small(FROZEN | keys), arm, rounds).metrics["model_penalty"]


@pytest.mark.parametrize("keys", [{}, {"policies.p": {"kind": "detector", "every_arm": True}}])
def test_it_is_what_each_resume_would_get_with_each_model(keys):
    state = played(small(FROZEN | keys | {"applicants.count": 200})).state
    (screening, _), sent, callbacks = state.screenings[0], state.applications, np.zeros(3)
    for employer, judge in enumerate(state.employers.last_judge):
        ids = np.flatnonzero(sent.employer.ravel() == employer)
        as_sent = state.score(screening, judge, ids)
        for number, model in enumerate(state.table.indexes(LARGE)):
            beaten_by = as_sent > state.score(screening, judge, ids, model)[:, None]
            np.fill_diagonal(beaten_by, False)
            callbacks[number] += (beaten_by.sum(axis=1) < 10).sum()
    best, *others = sorted(callbacks, reverse=True)
    assert state.metrics["model_penalty"] == pytest.approx(1 - np.mean(others) / best)


def test_it_grows_with_the_bias_and_leaves_out_polish():
    found = [penalty(ONE_JUDGE | {"evidence.strength": size}) for size in (0, 0.2, 0.5, 1)]
    assert found[0] == 0 and (np.diff(found) > 0.1).all()
    assert penalty({"evidence.strength": 0, "models.gpt-4o.polish": 1.0}) == 0


def test_it_is_largest_in_a_locked_market_where_displaced_is_least():
    locked = small(
        FROZEN | ONE_JUDGE | {"applicants.writers": dict(zip(LARGE, [1, 0, 0], strict=True))}
    )
    alone, voting = (played(locked, arm, 10).metrics for arm in ("baseline", "peer-vote"))
    assert alone["displaced"] == 0 and alone["model_penalty"] > 0.7 > 0.2 > voting["model_penalty"]


def test_pooling_rounds_takes_out_most_of_the_luck_of_the_sample():
    """Each model has a third of both sides, so the true penalty is 0."""
    keys = {"applicants.count": 2400, "employers.count": 60}
    keys |= {f'models."{j}".lifts': {w: 0.8 * (j == w) for w in LARGE} for j in LARGE}
    keys |= dict.fromkeys(["employers.judges", "applicants.writers"], dict.fromkeys(LARGE, 1 / 3))
    first, tenth = (
        np.mean([penalty(keys | {"seed": seed}, rounds=rounds) for seed in range(8)])
        for rounds in (1, 10)
    )
    assert tenth < first / 2


def test_it_follows_a_policy_at_once():
    perfect = {"kind": "steering", "removes": 1, "spillover": 1, "start": 3}
    assert penalty({"policies.p": perfect}, "p", 3) > 0 == penalty({"policies.p": perfect}, "p", 4)


def test_a_run_that_keeps_only_its_end_has_the_same_value():
    scenario = small({"rounds": 30})
    whole, ends = (
        simulator.run(scenario).summary,
        simulator.sweep(scenario, "seed=1", "baseline").sweep,
    )
    one, other = (t.query("metric == 'model_penalty'")["mean"].item() for t in (whole, ends))
    assert one == other
