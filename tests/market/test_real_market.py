"""Money, volume, masking, releases and detectors, each against a value worked out independently."""

import numpy as np
import pytest
from scipy import optimize, stats

import simulator
from simulator.scenario.parameters import parameters
from tests.helpers import FROZEN, history, played, small, with_policy

ONE_JUDGE = FROZEN | {"employers.judges": {"gpt-4o": 1}, "models.gpt-4o.price": 0.01}
DUEL = ONE_JUDGE | {
    "applicants.writers": {"human": 0.5, "gpt-4o": 0.5},
    "applicants.count": 40_000,
    "applicants.applications": 1,
    "employers.shortlist": 800,
    "evidence.strength": 0,
}


@pytest.mark.parametrize(
    ("policy", "dollars"),
    [
        ({"kind": "prompt"}, 0.01),
        ({"kind": "panel", "add": ["llama-3.2-1b", "llama-3.2-3b"]}, 0.01 + 2 * 0.0002),
        ({"kind": "rewrite", "model": "gpt-4o"}, 0.02),
        ({"kind": "human-review", "depth": 30}, 0.01 + 0.5 * 10 * 30 / 1500),
        ({"kind": "detector", "price": 0.1}, 0.11),
        ({"kind": "subsidy", "writer": "gpt-4o", "discount": 1, "bill": 2}, 0.01 + 2 * 0.25),
        ({"kind": "subsidy", "writer": "gpt-4o", "bill": 2}, 0.01),
    ],
)
def test_the_cost_of_an_application(policy, dollars):
    assert played(with_policy(policy, ONE_JUDGE), "p").metrics["cost"] == pytest.approx(dollars)


def test_both_sides_respond_to_prices():
    keys = {"applicants.count": 8000, "employers.count": 8000, "models.gpt-4o.price": 0.014}
    offers = {"applicants.writers": {"human": 1, "gpt-4o": 0}}
    offers["employers.judges"] = {"gpt-4o": 1, "deepseek-v3": 0}
    for side in ("applicants", "employers"):
        keys |= {f"{side}.intensity": 0, f"{side}.revision_rate": 1}
        keys |= {f"{side}.price_sensitivity": 100}
    state = played(small(keys | offers | {"employers.rule": "imitate"})).state
    shares = [(state.applicants.writer == 1).mean(), (state.employers.judge == 1).mean()]
    assert shares == pytest.approx(stats.logistic.cdf([-1.4, -1.0]), abs=0.015)


def test_volume_multiplies_applications_but_not_a_writers_share():
    keys = {"applicants.count": 8000, "applicants.applications": 3, "models.gpt-4o.volume": 1.5}
    market = played(small(FROZEN | keys))
    sent = (market.state.applications.employer >= 0).sum(axis=1)
    uses = market.state.applicants.writer == 1
    assert set(sent[~uses]) == {3} and set(sent[uses]) == {4, 5}
    assert sent[uses].mean() == pytest.approx(4.5, abs=0.04)
    assert market.metrics["top_writer_share"] == 0.25


def test_masking_lowers_validity_on_that_writers_text_alone():
    state = played(small(DUEL | {"models.gpt-4o.masking": 0.5})).state
    called, people = state.applications.called[:, 0], state.applicants
    worth = state.value(np.arange(len(called)))
    found = [worth[called & (people.writer == writer)].mean() for writer in (0, 1)]
    selection = stats.norm.pdf(stats.norm.isf(0.2)) / 0.2
    assert found == pytest.approx([0.68 * selection, 0.34 * selection], abs=0.04)
    seen = state.read_by_person("test", np.flatnonzero(people.writer == 1), 0)
    assert np.corrcoef(seen, worth[people.writer == 1])[0, 1] == pytest.approx(0.5, abs=0.02)


def test_groups_learn_at_their_own_speed():
    groups = {"slow": {"share": 0.5, "revision_rate": 0.1}, "usual": {"share": 0.5}}
    keys = {"applicants.count": 20_000, "applicants.intensity": 0, "applicants.revision_rate": 0.8}
    keys |= {"applicants.writers": {"human": 1, "gpt-4o": 0}, "groups": groups}
    people = played(small(keys)).state.applicants
    moved = [people.writer[people.group == group].mean() for group in (0, 1)]
    assert moved == pytest.approx([0.05, 0.4], abs=0.015)


def test_a_rewrite_leaves_the_share_of_style_that_survives():
    policy = {"kind": "rewrite", "model": "deepseek-v3", "style_kept": 0.3}
    state = played(with_policy(policy, {"evidence.cross_model": 1}), "p").state
    lift = state.table.lift[1]
    expected = 0.3 * lift + 0.7 * lift[state.table.index("deepseek-v3")]
    assert state.screenings[0][0].lift_in_effect[1] == pytest.approx(expected)


def test_a_detector_marks_down_at_each_groups_own_rates():
    policy = {"kind": "detector", "hit_rate": 0.8, "false_alarm_rate": 0, "penalty": 1}
    policy["false_alarm_rates"] = {"B": 0.6}
    groups = {"groups": {"a": {"share": 0.5}, "b": {"share": 0.5}}}
    market = played(with_policy(policy, DUEL | groups), "p")
    flagged = np.array([0, 0.6, 0.8, 0.8])  # By hand in each group, then with the model.

    def rates(bar):
        return flagged * stats.norm.sf(bar + 1) + (1 - flagged) * stats.norm.sf(bar)

    people, called = market.state.applicants, market.state.applications.called[:, 0]
    found = [called[2 * people.writer + people.group == kind].mean() for kind in range(4)]
    bar = optimize.brentq(lambda bar: rates(bar).mean() - 0.2, -5, 5)
    assert found == pytest.approx(rates(bar), abs=0.012)
    assert market.metrics["wrongly_flagged"] == pytest.approx(0.6 / 2.2, abs=0.01)


RELEASES = {"kind": "releases", "every": 4, "polish": 0.2, "persistence": 0.6}


def test_versions_come_as_often_and_differ_as_much_as_stated():
    keys = {"applicants.count": 10, "rounds": 1500, "models.gpt-4o.polish": 0.5}
    versions = history(small(FROZEN | keys | {"policies": {"new": RELEASES}}))["releases"]
    assert len(versions) / 9 / 1500 == pytest.approx(1 / 4, abs=0.012)
    polish = versions.groupby("model")["polish"]
    assert polish.mean()["gpt-4o"] == pytest.approx(0.5, abs=0.07)
    assert polish.std().mean() == pytest.approx(0.2 / np.sqrt(1 - 0.6**2), abs=0.015)


def test_arms_stay_paired_through_releases():
    scenario = small({"policies.new": RELEASES, "policies.peer-vote.start": 6})
    base, voted = history(scenario), history(scenario, "peer-vote")
    assert len(base["releases"]) > 9 and base["releases"].equals(voted["releases"])
    assert base["rounds"][:6].equals(voted["rounds"][:6])
    assert not base["rounds"].equals(history(small())["rounds"])


def test_a_stated_source_lapses_when_its_value_is_changed():
    def rate(changes):
        found = parameters(simulator.load_scenario("mixed-market", changes), ["baseline"])
        return next(p for p in found if p.key == "employers.revision_rate")

    assert rate({}).status == "fitted" and "Menlo" in rate({}).source
    assert rate({"employers.revision_rate": 0.5}).status == "assumed"


def test_every_source_of_mixed_market_describes_a_value_in_force():
    scenario = simulator.load_scenario("mixed-market")
    in_force = {p.source for p in parameters(scenario, ["baseline"])}
    assert {source.source for source in scenario.sources} <= in_force


def test_an_applicant_shows_who_called_and_who_hired_it():
    market = played(small(), rounds=2)
    hirers = [applicant.hired_by for applicant in market.applicants if applicant.hired]
    assert list(np.bincount(hirers, minlength=10)) == market.employers.get("hires")
    for applicant in market.applicants:
        assert len(applicant.called_by) == applicant.callbacks
        assert applicant.hired_by in (applicant.called_by if applicant.hired else [None])
