"""Segments, vendors and people who screen, each against a value worked out independently."""

import numpy as np
import pytest
from scipy import stats

import simulator
from simulator import InputError
from tests.helpers import FROZEN, LARGE, assert_same_course, history, played, row, small

VOTE = {"kind": "panel", "judges": LARGE}
MIXED = {
    "segments.vendor": {"share": 0.4, "together": True},
    "segments.people": {"share": 0.3, "screener": "human"},
}


def judges_by_segment(market):
    found = {}
    for employer in market.employers:
        found.setdefault(employer.segment, []).append(employer.judge)
    return found


def test_a_vendor_moves_all_its_customers_at_once_and_people_never_take_a_model():
    market, vendors = played(small(MIXED | {"employers.revision_rate": 1}), rounds=0), set()
    for _ in range(12):
        found = judges_by_segment(market)
        assert [len(found[name]) for name in ("vendor", "people", None)] == [4, 3, 3]
        assert len(set(found["vendor"])) == 1 and set(found["people"]) == {"human"}
        vendors |= set(found["vendor"])
        market.step()
    assert len(vendors) > 1


@simulator.register("by-index")
class ByIndex(simulator.EmployerRule):
    def signal(self, state, screening, employers, candidates):
        # Most employers mildly prefer the first candidate, and employer 0 strongly the second.
        return np.where(employers[:, None] == 0, [0, 20, 0], [1, 0, 0])


def test_a_vendor_chooses_on_the_mean_of_its_customers_signals():
    keys = {"share": 1, "together": True, "rule": "by-index", "revision_rate": 1, "intensity": 1}
    scenario = small({"segments.vendor": keys, "applicants.count": 20})
    chosen = [played(scenario, replicate=n).state.employers.judge[0] for n in range(400)]
    second = scenario.model_table().index("llama-3.3-70b")
    weights = np.exp([0.9, 2, 0])
    assert np.mean(np.equal(chosen, second)) == pytest.approx(weights[1] / weights.sum(), abs=0.07)


def test_a_person_has_the_stated_validity_no_lift_and_no_error_in_common_with_others():
    people = {"share": 1, "screener": "human", "human_validity": 0.5, "shortlist": 8000}
    keys = {"applicants.count": 40_000, "applicants.applications": 2, "employers.count": 2}
    market = played(small(FROZEN | keys | {"segments.people": people}))
    called = market.state.applications.called
    bar = stats.norm.isf(0.2)
    worth = market.state.value(np.flatnonzero(called))
    assert worth.mean() == pytest.approx(0.5 * stats.norm.pdf(bar) / 0.2, abs=0.03)
    # Two people agree through worth alone, and half of that is particular to the job.
    both = stats.multivariate_normal(cov=[[1, 0.125], [0.125, 1]], seed=0).cdf([-bar, -bar])
    assert called.all(axis=1).mean() == pytest.approx(both, abs=0.004)
    metrics = market.metrics
    assert (metrics["human_penalty"], metrics["judge_calls"], metrics["screen_hhi"]) == (0, 0, 0)
    assert (metrics["human_readings"], metrics["cost"]) == (1, 0.5)
    assert np.isnan(metrics["top_screener_share"])


def test_a_segment_has_its_own_settings_and_inherits_the_rest():
    own = {"share": 0.5, "shortlist": 3, "openings": 1, "screener": "mistral-7b"}
    market = played(small({"segments.a": own, "segments.b": {"share": 0.5, "screener": LARGE}}))
    sent = market.state.applications
    for employer in market.employers:
        calls = sent.called[sent.employer == employer.index].sum()
        assert (calls, employer.hires) == ((3, 1) if employer.segment == "a" else (10, 2))
    assert set(judges_by_segment(market)["a"]) == {"mistral-7b"}
    assert market.metrics["screen_hhi"] == 0.5


def test_a_segment_with_nothing_of_its_own_screens_as_the_others_do():
    keys = {"employers.judges": {"gpt-4o": 1}}
    split, whole = history(small(keys | {"segments.a": {"share": 0.3}})), history(small(keys))
    assert list(split["rounds"].pop("cost")) == pytest.approx(list(whole["rounds"]["cost"]))
    assert_same_course(split, whole)


def test_policies_limited_to_different_segments_combine():
    policies = {
        "vote": VOTE | {"segments": ["Vendor"]},
        "pair": {
            "kind": "panel",
            "add": ["gpt-4o"],
            "vote": "mean",
            "segments": ["(other employers)"],
        },
    }
    market = played(small(MIXED | {"policies": policies}), "vote+pair")
    calls = {"vendor": 3, None: 2, "people": 0}
    expected = sum(calls[e.segment] * e.pool_size for e in market.employers) / 1500
    assert market.metrics["judge_calls"] == pytest.approx(expected)


def test_a_policy_for_judges_leaves_people_alone_and_says_so_if_that_is_all():
    policies = {"all": VOTE, "none": VOTE | {"segments": ["people"]}}
    results = simulator.compare(small(MIXED | {"policies": policies}))
    assert row(results.segments, arm="all", segment="people", metric="cost")["mean"] == 0.5
    vendor = row(results.segments, arm="all", segment="vendor", metric="top_screener_share")
    assert vendor["mean"] == pytest.approx(1 / 3)
    assert results.notes[0].startswith("With none, every market ends exactly")


def test_a_vendors_customers_return_to_one_judge_when_rotation_ends():
    keys = MIXED | FROZEN | {"employers.count": 50, "policies.p": {"kind": "rotation", "end": 2}}
    during, after = (judges_by_segment(played(small(keys), "p", n))["vendor"] for n in (2, 3))
    assert (len(set(during)), len(set(after))) == (3, 1)


def test_the_switch_rate_counts_changes_of_vendor_and_not_revisions():
    keys = {"employers.count": 3000, "employers.revision_rate": 0.5, "employers.intensity": 0}
    keys["employers.judges"] = {"gpt-4o": 0.25, "gpt-4o-mini": 0.25, "deepseek-v3": 0.5}
    keys |= {"employers.rule": "imitate"}
    # Half revise, and pick among three at random: two of OpenAI's, and one other.
    expected = 0.5 * (0.5 * 1 / 3 + 0.5 * 2 / 3)
    assert played(small(keys), rounds=2).metrics["switch_rate"] == pytest.approx(
        expected, abs=0.025
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"segments.a.share": 0.7, "segments.b.share": 0.6}, "sum to 1.3"),
        ({"segments.a.share": 0.01}, "less than one employer"),
        ({"segments.a.share": 0.5, "policies.prompt.segments": ["b"]}, "unknown segment 'b'"),
        ({"policies.prompt.segments": ["a"]}, "unknown segment 'a'"),
        ({"segments.a": {"share": 0.5, "screener": "humans"}}, "Did you mean 'human'"),
        ({"segments.a": {"share": 0.5, "count": 5}}, "Replace count with a share"),
        ({"segments.a": {"share": 0.5, "rule": "herd"}}, "segments.a.rule"),
        ({"segments.a": {"share": 0.5, "shortlist": 0}}, "segments.a.shortlist"),
        ({"segments.a": {"share": 0.5, "judges": {"gpt-4o": 0.5}}}, "sum to 0.5"),
        (
            MIXED | {"policies.p": {"kind": "subsidy", "writer": "gpt-4o", "segments": ["vendor"]}},
            "acts on applicants",
        ),
    ],
)
def test_impossible_segments_are_refused_with_the_reason(keys, words):
    with pytest.raises(InputError, match=words):
        small(keys)


@pytest.mark.parametrize(
    ("policy", "top", "alike"),
    [({"judges": ["mistral-7b"]}, 1, 1), ({"judges": LARGE}, 1 / 3, 1), ({"add": []}, None, 0.34)],
)
def test_concentration_among_those_who_really_screen(policy, top, alike):
    market = played(small(FROZEN | {"policies.p": {"kind": "panel", **policy}}), "p")
    read = {name: sum(e.pool_size for e in market.employers if e.judge == name) for name in LARGE}
    assert market.metrics["top_screener_share"] == pytest.approx(top or max(read.values()) / 1500)
    assert market.metrics["screen_hhi"] == pytest.approx(alike)
