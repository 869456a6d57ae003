"""Results from the literature, out of the production code."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

from simulator import load_scenario
from simulator.experiments import paired_experiments
from simulator.market.choice import logit_weights
from simulator.market.hiring import deferred_acceptance
from simulator.market.streams import Streams
from tests.helpers import FROZEN, LARGE, played


@pytest.mark.parametrize(("shared", "rank", "value"), [(True, 1.155, 0.667), (False, 3.007, 0.743)])
def test_monoculture_in_matching_as_in_peng_and_garg(shared, rank, value):
    rng, ranks, values = np.random.default_rng(0), [], []
    applicant = np.repeat(np.arange(1000), 10)
    for _ in range(100):
        worth = rng.random(1000)
        noise = rng.uniform(-0.5, 0.5, (1000, 1 if shared else 10)) * np.ones(10)
        firm = rng.random((1000, 10)).argsort(axis=1)
        seen = worth[applicant] + noise.ravel()
        pairs = deferred_acceptance(applicant, firm.ravel(), seen, np.full(10, 50))
        ranks.append((pairs % 10 + 1).mean())
        values.append(worth[applicant[pairs]].mean())
    assert np.mean(ranks) == pytest.approx(rank, rel=0.04)
    assert np.mean(values) == pytest.approx(value, abs=0.006)


@given(st.integers(0, 9999), st.integers(1, 2))
def test_deferred_acceptance_is_the_stable_matching_that_applicants_like_best(seed, seats):
    rng = np.random.default_rng(seed)
    wishes = [list(rng.permutation(3)[: rng.integers(1, 4)]) for _ in range(5)]
    opinion = rng.random((5, 3))

    def is_stable(places):  # Each applicant's place in its own list; past the end is no job.
        held = [[a for a in range(5) if wishes[a][places[a] :][:1] == [e]] for e in range(3)]
        blocks = (
            len(held[e]) < seats or any(opinion[a, e] > opinion[b, e] for b in held[e])
            for a in range(5)
            for e in wishes[a][: places[a]]
        )
        return max(map(len, held)) <= seats and not any(blocks)

    stable = list(filter(is_stable, product(*(range(len(wish) + 1) for wish in wishes))))
    applicant, employer = np.array([(a, e) for a in range(5) for e in wishes[a]]).T
    places = [len(wish) for wish in wishes]
    for pair in deferred_acceptance(
        applicant, employer, opinion[applicant, employer], np.full(5, seats)
    ):
        places[applicant[pair]] = wishes[applicant[pair]].index(employer[pair])
    assert tuple(places) in stable
    assert places == list(np.min(stable, axis=0))


def judges(shared, fresh=0.0, **model):
    keys = {"evidence.shared": shared, "evidence.family": 0, "evidence.fresh": fresh}
    keys |= {"evidence.cross_model": 1, "models": {f"j{n}": model for n in range(5)}}
    table = load_scenario("lock-in", keys).model_table()
    return table, [table.index(f"j{n}") for n in range(5)]


@pytest.mark.parametrize(("correlation", "right"), [(0, 0.7840), (0.3, 0.7485), (0.65, 0.7203)])
def test_a_correlated_jury(correlation, right):
    table, seats = judges(correlation, lifts={"gpt-4o": 0.446 * 2**0.5 * stats.norm.ppf(0.7)})
    picks = paired_experiments.paired_picks(table, seats[:3], [(1, 0)], Streams(1), 200_000)[0]
    assert picks / 200_000 == pytest.approx(right, abs=0.004)


def test_calling_one_judge_thrice_raises_its_bias():
    table, seats = judges(0, fresh=1, bias=0.819)
    picks = paired_experiments.paired_picks(
        table, seats[:1] * 3, [(seats[0], 0)], Streams(1), 200_000
    )[0]
    assert 2 * picks / 200_000 - 1 == pytest.approx(0.954, abs=0.004)


@pytest.mark.parametrize("firms", [1, 2, 5])
def test_rejection_by_all(firms):
    table, seats = judges(0.5, validity=0)
    rejected = paired_experiments.rejected_everywhere(
        table, seats[:firms], 0.5, Streams(1), 200_000
    )
    assert rejected.mean() == pytest.approx(1 / (firms + 1), abs=0.004)


def settled(shares, intensity):
    shares = np.array([shares])
    for _ in range(3000):
        weights = logit_weights(shares, intensity, np.zeros_like(shares))
        shares = weights / weights.sum()
    return shares.max()


def test_logit_choice_between_two_tips_beyond_an_intensity_of_two():
    assert settled([0.9, 0.1], 1.95) == pytest.approx(0.5, abs=1e-4)
    assert settled([0.51, 0.49], 3.0) == pytest.approx(0.9293, abs=1e-4)


def test_logit_choice_among_three_has_two_stable_states():
    assert settled([0.34, 0.33, 0.33], 2.9) == pytest.approx(1 / 3, abs=1e-4)
    assert settled([0.8, 0.1, 0.1], 2.9) == pytest.approx(0.7685, abs=1e-4)


def test_herding_employers_reach_the_logit_fixed_point():
    keys = {"employers.count": 20_000, "applicants.count": 50, "employers.rule": "imitate"}
    keys |= {"employers.intensity": 3, "employers.revision_rate": 1}
    keys["employers.judges"] = {"gpt-4o": 0.6, "deepseek-v3": 0.4}
    market = played(load_scenario("lock-in", keys), rounds=20)
    assert market.metrics["top_judge_share"] == pytest.approx(0.9293, abs=0.01)


def test_callback_rates_and_the_penalty_match_the_closed_form():
    keys = {"applicants.count": 40_000, "applicants.patience": 1, "applicants.applications": 2}
    keys |= {"employers.count": 8, "employers.shortlist": 1000, "employers.judges": {"gpt-4o": 1}}
    scenario = load_scenario("as-measured", FROZEN | keys)
    market, table = played(scenario, rounds=0), scenario.model_table()
    writers = table.indexes(["human", *LARGE])
    lifts, shares = table.lift[1, writers], table.spread(scenario.applicants.writers)[writers]
    bar = optimize.brentq(lambda x: shares @ stats.norm.sf(x - lifts) - 0.1, -5, 5)
    rates, penalties = [], []
    for _ in range(10):
        market.step()
        tally = market.state.tally
        rates.append(tally.callbacks[0, writers] / tally.applications[0, writers])
        penalties.append(market.metrics["human_penalty"])
    expected = stats.norm.sf(bar - lifts)
    assert np.mean(rates, axis=0) == pytest.approx(expected, rel=0.04)
    assert np.mean(penalties) == pytest.approx(1 - expected[0] / expected[1], abs=0.015)


def test_quality_of_hires_matches_the_closed_form_when_all_called_are_hired():
    keys = {"applicants.count": 100_000, "applicants.applications": 1, "employers.count": 10}
    keys |= {
        "employers.shortlist": 1000,
        "employers.openings": 1000,
        "employers.judges": {"gpt-4o": 1},
    }
    best_tenth = integrate.quad(lambda x: x * stats.norm.pdf(x), stats.norm.isf(0.1), 9)[0] / 0.1
    market = played(load_scenario("no-bias", keys))
    assert market.metrics["hire_quality"] == pytest.approx(0.68 * best_tenth, abs=0.025)
