import numpy as np
import pytest

import simulator
from tests.helpers import FROZEN, SAMPLES, small

ONE_JUDGE = {"applicants.writers": {"human": 1}, "employers.judges": {"gpt-4o": 1}}
TWO_FIRMS = {"applicants.count": 60_000, "applicants.applications": 2, "network.neighbours": 0}
TWO_FIRMS |= {"employers.count": 2, "employers.shortlist": 30_000}


def two_firms(keys):
    market = simulator.HiringMarket(small(ONE_JUDGE | TWO_FIRMS | FROZEN | keys), 1)
    market.step()
    return market.state


@pytest.mark.parametrize("fit", [0, 0.5, 1])
def test_two_rejections_match_the_closed_form(fit):
    state = two_firms({"applicants.job_fit": fit})
    correlation = (1 - fit) * (1 - 0.15 * (1 - 0.68**2))  # All but the fresh error lasts.
    both = 1 / 4 + np.arcsin(correlation) / (2 * np.pi)
    assert (state.applications.callbacks == 0).mean() == pytest.approx(both, abs=0.005)


@pytest.mark.parametrize("fit", [0, 0.5, 1])
def test_within_a_pool_nothing_changes(fit):
    groups = {"a": {"share": 0.5, "quality": 1}, "b": {"share": 0.5}}
    state = two_firms({"applicants.job_fit": fit, "groups": groups})
    ids = np.flatnonzero(state.applications.employer == 0)
    in_a = state.applicants.group[state.applications.sender(ids)] == 0
    one, other = (
        state.score(state.screenings[0][0], state.table.index(judge), ids[in_a])
        for judge in ("gpt-4o", "deepseek-v3")
    )
    value = state.value(ids)
    assert value[in_a].mean() - value[~in_a].mean() == pytest.approx(1, abs=0.03)
    agreement = 0.68 * 0.67 + 0.653 * np.sqrt((1 - 0.68**2) * (1 - 0.67**2))
    found = np.corrcoef([one, other, value[in_a]])[0]
    assert [one.std(), *found[1:]] == pytest.approx([1, agreement, 0.68], abs=0.015)


def test_a_pair_keeps_its_fit_from_round_to_round_and_in_every_arm():
    def values(arm, rounds):
        market = simulator.HiringMarket(small(), 1, arm)
        for _ in range(rounds):
            market.step()
        sent, person = market.state.applications, market.state.applicants.person
        ids = sent.pools.applications
        pairs = zip(person[sent.sender(ids)], sent.employer_of(ids), strict=True)
        return dict(zip(pairs, market.state.value(ids), strict=True))

    one, other = values("baseline", 1), values("peer-vote", 2)
    again = one.keys() & other.keys()
    assert len(again) > 100 and all(one[pair] == other[pair] for pair in again)


def test_a_stored_manifest_means_no_job_fit_and_no_kinship():
    stored = simulator.load_scenario(SAMPLES / "format-1" / "results" / "manifest.json")
    assert (stored.applicants.job_fit, small().applicants.job_fit) == (0, 0.5)
    assert stored.evidence.data.kinship.value == 0 < small().evidence.data.kinship.value


@pytest.mark.parametrize("rule", ["score-chasing", "hire-quality"])
def test_leniency_draws_only_employers_who_compare_scores(rule):
    keys = {"employers.rule": rule, "employers.revision_rate": 0.5}
    plain, lenient = (
        simulator.run(small(keys | {"models.deepseek-v3.leniency": size})) for size in (0, 3)
    )
    last = lenient.shares.query("side == 'judge' and model == 'deepseek-v3' and round == 11")
    assert (last["share"].mean() > 0.95) == (rule == "score-chasing")
    assert plain.rounds.equals(lenient.rounds) == (rule != "score-chasing")
