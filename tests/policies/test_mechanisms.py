"""Each policy against a value worked out independently."""

import numpy as np
import pytest
from scipy import optimize, stats

import simulator
from simulator.market.columns import Version
from simulator.market.counterfactual import called_if
from simulator.market.hiring import interview
from simulator.market.scoring import read
from simulator.market.screening import shortlists
from tests.helpers import FROZEN, LARGE, history, played, row, small, with_policy

OWN = 0.446 * 2**0.5 * stats.norm.ppf((1 + 0.819) / 2)  # gpt-4o's lift for its own text.
DUEL = FROZEN | {
    "applicants.writers": {"human": 0.5, "gpt-4o": 0.5},
    "employers.judges": {"gpt-4o": 1},
    "applicants.count": 40_000,
    "applicants.applications": 1,
    "employers.shortlist": 800,
}


def scores(market):
    state = market.state
    pools = state.applications.pools
    marks = read(state, state.screenings[0][0], pools, state.employers.judge[:, None])[0, 0]
    senders = state.applications.sender(pools.applications)
    return marks, state.value(pools.applications), state.applicants.writer[senders]


def callback_gap(market):
    """The lift that the two writers' callback rates imply."""
    tally = market.state.tally
    human, model = stats.norm.ppf(tally.callbacks[0, :2] / tally.applications[0, :2])
    return model - human


@pytest.mark.parametrize(
    ("policy", "lift"),
    [
        ({"kind": "prompt"}, 0.446 * 2**0.5 * stats.norm.ppf(0.805)),
        ({"kind": "steering", "removes": 0.6}, 0.4 * OWN),
        ({"kind": "rewrite", "model": "gpt-4o"}, 0.5 * OWN),
        ({"kind": "rewrite", "model": "gpt-4o", "style_kept": 0}, 0),
        ({"kind": "label", "mode": "truthful", "uptake": 0.5}, 1.5 * OWN),
        ({"kind": "release", "model": "gpt-4o", "lift_scale": -0.5}, -0.5 * OWN),
        ({"kind": "release", "model": "gpt-4o", "lifts": {"human": 0.3}}, OWN - 0.3),
        ({"kind": "drift", "lift": -0.8, "over": 4}, OWN - 0.2),
    ],
)
@pytest.mark.parametrize("polish", [0, 0.3])
def test_the_lift_that_is_left_and_polish_that_no_policy_removes(policy, lift, polish):
    market = played(with_policy(policy, DUEL | {"models.gpt-4o.polish": polish}), "p")
    assert callback_gap(market) == pytest.approx(lift + polish, abs=0.05)


def test_the_interviewer_rewards_polish_too():
    state = played(
        small(DUEL | {"models.gpt-4o.polish": 0.3, "employers.interview_noise": 0})
    ).state
    extra = interview(state, np.arange(100)) - state.value(np.arange(100))
    assert extra == pytest.approx(0.3 * state.applicants.writer[:100])


def test_an_occupation_scales_the_lift():
    market = played(small(DUEL | {"occupations": {"mine": {"scale": 0.25}}}))
    assert callback_gap(market) == pytest.approx(OWN / 4, abs=0.05)


def test_applicants_stay_within_their_occupation_and_apply_to_all_if_it_is_small():
    market = played(small({"occupations": {"sales": 0.8, "chef": 0.2}}))
    trade = {employer.index: employer.occupation for employer in market.employers}
    for applicant in market.applicants:
        expected = [applicant.occupation] * (2 if applicant.occupation == "chef" else 5)
        assert [trade[index] for index in applicant.applied_to] == expected


def test_steering_costs_validity():
    policy = {"kind": "steering", "removes": 0.8, "validity_cost": 0.5}
    marks, quality, writer = scores(played(with_policy(policy, DUEL), "p"))
    assert np.corrcoef(marks[writer == 0], quality[writer == 0])[0, 1] == pytest.approx(
        0.68 * 0.6, abs=0.02
    )


@pytest.mark.parametrize(("mode", "share"), [("random", 0.5), ("disclosed", 0.45)])
def test_a_random_label_adds_the_named_writers_lift(mode, share):
    scenario = with_policy({"kind": "label", "mode": mode, "disclosure": 0.1}, DUEL)
    (labelled, _, writer), (plain, _, _) = (
        scores(played(scenario, arm)) for arm in ("p", "baseline")
    )
    moved = (labelled - plain) / (share * OWN)
    assert np.abs(moved - moved.round()).max() < 1e-3 and moved.mean() == pytest.approx(
        0.5, abs=0.01
    )
    assert abs(np.corrcoef(moved, writer)[0, 1]) < 0.02


def test_a_mean_of_three_has_the_validity_that_the_errors_correlation_implies():
    policy = {"kind": "panel", "judges": LARGE, "vote": "mean"}
    state = played(with_policy(policy, DUEL | {"evidence.strength": 0}), "p").state
    v = np.array([0.68, 0.668, 0.67])
    noise = np.outer(*[np.sqrt(1 - v**2)] * 2) * (0.653 + 0.347 * np.eye(3))
    validity = v.sum() / np.sqrt(v.sum() ** 2 + noise.sum())
    called = state.value(np.flatnonzero(state.applications.called))
    assert called.mean() == pytest.approx(
        validity * stats.norm.pdf(stats.norm.isf(0.2)) / 0.2, abs=0.03
    )


def test_rotation_draws_evenly_and_anew_and_its_judges_go_when_it_ends():
    policy = {"kind": "rotation", "judges": ["gpt-4o", "mistral-7b"], "end": 2}
    market = played(with_policy(policy, FROZEN | {"employers.count": 4000}), "p", 0)
    first, second, after = (market.step() or market.state.employers.judge.copy() for _ in range(3))
    assert [(first == 1).mean(), (first == second).mean()] == pytest.approx([0.5, 0.5], abs=0.03)
    assert set(after) == set(market.state.table.indexes(LARGE))


def test_a_reviewer_who_reads_everything_perfectly_overrules_as_often_as_stated():
    policy = {"kind": "human-review", "depth": 1000, "noise": 0, "deference": 0.7}
    keys = {"applicants.count": 8000, "employers.count": 1000, "employers.shortlist": 8}
    market = played(with_policy(policy, keys), "p")
    sent, value = market.state.applications, market.state.value
    pools = np.split(sent.pools.applications, sent.pools.starts[1:-1])
    perfect = [sent.called.ravel()[pool[np.argsort(-value(pool))[:8]]].all() for pool in pools]
    assert np.mean(perfect) == pytest.approx(0.3, abs=0.04)
    assert market.metrics["human_readings"] == 1


@pytest.mark.parametrize(
    "arm", ["baseline", "majority-vote", "human-review", "rewrite", "tailoring"]
)
def test_the_counterfactual_is_what_screening_again_gives(arm):
    keys = {"applicants.count": 60, "employers.shortlist": 4, "policies.human-review.deference": 0}
    state = played(small(FROZEN | keys, "mitigations"), arm).state
    sent, screening = state.applications, state.screenings[0][0]
    pools, writers = sent.pools.of(np.array([0, 1])), sent.writers_to_change().reshape(-1)
    seats = screening.seats(state.employers.judge[:2])
    versions = [Version(0, 0), Version(1, 1)]
    for writer, predicted in enumerate(called_if(state, screening, pools, versions)):
        for application, called in zip(pools.applications, predicted, strict=True):
            before, writers[application] = writers[application], writer
            scores = read(state, screening, pools, seats)[0]
            again = shortlists(state, screening, pools, seats, scores)
            writers[application] = before
            assert called == (application in pools.applications[again[again >= 0]])


def test_a_cap_holds_in_every_round_and_moves_no_more_than_it_must():
    keys = {
        "employers.judges": dict(zip(LARGE, [1, 0, 0], strict=True)),
        "employers.revision_rate": 0.5,
    }
    tops = history(with_policy({"kind": "judge-cap", "cap": 0.65}, keys), "p")["rounds"][
        "top_judge_share"
    ]
    assert tops[0] == tops.max() == 0.6


GROUPS = {"groups": {"rich": {"share": 0.5}, "poor": {"share": 0.5, "access": 0}}}


def test_a_subsidy_opens_one_writer_for_as_long_as_it_lasts():
    policy = {"kind": "subsidy", "writer": "gpt-4o", "start": 2, "end": 6}
    market = played(with_policy(policy, GROUPS), "p", 0)
    poor = market.state.applicants.group == 1
    used = [market.step() or set(market.state.applications.writer[poor, 0]) for _ in range(8)]
    assert used == [{0}] * 3 + [{0, 1}] * 3 + [{0}] * 2


def test_a_discount_and_a_groups_own_cost_shift_the_odds():
    keys = {"applicants.count": 20_000, "applicants.intensity": 0, "applicants.revision_rate": 1}
    keys |= {"applicants.writers": {"human": 1, "gpt-4o": 0}, "applicants.costs": {"gpt-4o": 1}}
    keys["groups"] = {"a": {"share": 0.5}, "b": {"share": 0.5, "costs": {"gpt-4o": 3}}}
    people = played(
        with_policy({"kind": "subsidy", "writer": "gpt-4o", "discount": 2}, keys), "p"
    ).state.applicants
    shares = [people.writer[people.group == group].mean() for group in (0, 1)]
    assert shares == pytest.approx(stats.logistic.cdf([1, -1]), abs=0.015)


def test_tailors_choose_only_writers_that_they_can_use():
    keys = GROUPS | {"applicants.revision_rate": 1, "employers.revision_rate": 0}
    market = played(with_policy({"kind": "tailoring", "uptake": 1}, keys), "p", rounds=2)
    sent, poor = market.state.applications, market.state.applicants.group == 1
    assert (np.ptp(sent.writer[~poor], axis=1) > 0).mean() > 0.5
    assert not sent.writer[poor].any()
    by_hand = dict(market.state.records)["group_rounds"]["by_hand"]
    assert by_hand == pytest.approx([(sent.writer[~poor] == 0).mean() * 150, 150])


def test_a_release_comes_on_offer_at_its_round():
    policy = {"kind": "release", "model": "new", "start": 4, "first_users": 0.2}
    keys = {"models.new.bias": 0.99, "applicants.count": 3000, "employers.revision_rate": 0.5}
    new = history(with_policy(policy, keys), "p")["shares"].query("model == 'new'")
    assert not new.query("round < 4")["share"].any()
    assert row(new, round=4, side="writer")["share"] == pytest.approx(0.2, abs=0.025)
    assert row(new, round=11, side="judge")["share"] > 0.5


def test_unequal_access_gives_the_impact_ratio_of_the_closed_form():
    keys = (
        DUEL | GROUPS | {"applicants.writers": {"human": 0, "gpt-4o": 1}, "applicants.patience": 1}
    )
    results = simulator.run(small(keys | {"rounds": 2}))
    bar = optimize.brentq(lambda x: stats.norm.sf([x, x - OWN]).mean() - 0.2, -5, 5)
    found = row(results.groups, group="poor", measure="callback_ratio")
    assert found["mean"] == pytest.approx(stats.norm.sf(bar) / stats.norm.sf(bar - OWN), abs=0.01)
    assert (found["four_fifths"], found["reference"]) == ("below", "rich")
    assert (results.employer_audits["high"] < 0.8).all()
    assert "not a legal audit" in str(results)


def test_policies_combine():
    market = played(small(name="mitigations"), "steering+rewrite+peer-vote")
    screening = market.state.screenings[0][0]
    assert market.metrics["judge_calls"] == 4 and screening.lift[1, 1] == pytest.approx(0.1 * OWN)


def test_a_cap_can_count_on_a_judge_only_once_it_is_released():
    release = {"kind": "release", "model": "qwen-2.5-72b", "start": 3, "every_arm": True}
    cap = {"kind": "judge-cap", "cap": 0.3, "start": 3}
    rounds = history(small({"policies": {"new": release, "cap": cap}}), "cap")["rounds"]
    assert set(rounds["top_judge_share"][3:]) == {0.3}
    for change in ({"start": 4}, {"end": 11}, {"adoption": 0.5}, {"every_arm": False}):
        with pytest.raises(simulator.InputError, match="no market can meet"):
            small({"policies": {"new": release | change, "cap": cap}})
