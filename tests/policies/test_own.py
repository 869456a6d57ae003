"""Users' own policies and rules, from an unguarded script, on spawned workers."""

import re
import subprocess
import sys

import numpy as np
import pytest

import simulator
from simulator.scenario.parameters import models_in_use, parameters
from simulator.scenario.registry import APPLICANT_RULES, POLICIES
from tests.helpers import (
    ROOT,
    SMALL,
    assert_same_course,
    hiresim,
    history,
    played,
    row,
    small,
    with_policy,
)

SCRIPT = f"""
import numpy as np
import simulator

@simulator.register("blind")
class Blind(simulator.Policy):
    keeps: float = 0.5

    def change_screening(self, screening, state):
        screening.lift *= self.keeps

@simulator.register("last")
class Last(simulator.EmployerRule):
    def signal(self, state, screening, employers, candidates):
        return np.arange(len(candidates))

keys = {SMALL} | {{"employers.rule": "last", "employers.revision_rate": 1}}
keys["policies"] = {{"mine": {{"kind": "blind", "keeps": 0}}}}
simulator.compare("lock-in", overrides=keys, workers=2, out="results", report=False)

quick = {{"overrides": keys | {{"rounds": 4}}, "workers": 1, "report": False}}
simulator.lockin("lock-in", out="lockin", knockouts=False, **quick)
simulator.sweep("lock-in", "policies.mine.keeps=0,1", out="sweep", **quick)
simulator.tipping("lock-in", None, "majority", out="tipping", precision=0.5, **quick)
simulator.decide("lock-in", draws=2, out="decide", **quick)
simulator.audit("lock-in", items=50, out="audit", **quick)
"""


def test_they_run_on_workers_and_their_results_open_without_them(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    results = simulator.load_results(tmp_path / "results")
    assert row(results.summary, arm="mine", metric="human_penalty")["mean"] == 0
    assert row(results.summary, arm="mine", metric="top_judge_share")["mean"] > 0.99
    assert results.scenario.policies["mine"].keeps == 0
    assert any("mine" in finding for finding in results.findings)
    for study in ("lockin", "sweep", "tipping", "decide", "audit"):
        stored = simulator.load_results(tmp_path / study)
        assert "mine" in f"{stored} {stored.to_markdown()}" and stored.plot().axes
    assert "The code of mine is not loaded" in simulator.report(tmp_path / "results").notes[-1]
    with pytest.raises(simulator.InputError, match="Register it"):
        played(results.scenario.model_copy(update={"employers": small().employers}), "mine")
    again = hiresim("compare", tmp_path / "results" / "manifest.json")
    assert again.exit_code == 2 and "unknown kind 'blind'" in again.stderr


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(simulator.InputError, match="built in"):
        simulator.register("prompt")(simulator.Policy)


@pytest.mark.parametrize(
    ("hook", "fault", "words"),
    [
        ("change_screening", lambda s, _: setattr(s, "validity", s.validity * 1.6), "at most 1"),
        ("change_screening", lambda s, _: s.lift.fill(float("nan")), "finite"),
        ("change_screening", lambda s, _: s.panel.append("gpt-4o"), "by number"),
        ("change_screening", lambda s, _: setattr(s, "lifts", 0), "no attribute 'lifts'"),
        ("change_costs", lambda costs, _: costs.fill(float("inf")), "bars every writer"),
        ("before_applying", lambda state, _: state.applicants.writer.fill(99), "a writer that"),
        ("before_applying", lambda state, _: state.employers.judge.fill(0), "a judge that"),
        ("after_applying", lambda s, _: s.applications.writers_to_change().fill(-1), "a writer"),
    ],
)
def test_a_faulty_policy_gives_no_numbers(monkeypatch, hook, fault, words):
    faulty = type("Faulty", (simulator.Policy,), {hook: lambda _, *given: fault(*given)})
    monkeypatch.setitem(POLICIES, "faulty", faulty)
    with pytest.raises(simulator.RunError, match=words):
        simulator.run(with_policy({"kind": "faulty"}), "p")


def test_a_misspelt_hook_is_refused():
    with pytest.raises(simulator.InputError, match="Did you mean 'change_screening'"):

        @simulator.register("misspelt")
        class Misspelt(simulator.Policy):
            def change_screenings(self, screening, state):
                screening.lift *= 0


def own_policy(monkeypatch, policy, keys=None, **settings):
    monkeypatch.setitem(POLICIES, "own", policy)
    return with_policy({"kind": "own", **settings}, keys)


@pytest.mark.parametrize(
    ("annotation", "writes", "judges"),
    [(str, True, True), (simulator.Judge, False, True), (simulator.Writer | None, True, False)],
)
def test_a_model_counts_as_used_whatever_its_field_is_called(
    monkeypatch, annotation, writes, judges
):
    class Own(simulator.Policy):
        helper: annotation

    scenario = own_policy(monkeypatch, Own, helper="mistral-7b")
    assert ["mistral-7b" in side for side in models_in_use(scenario, ["p"])] == [writes, judges]
    ranged = {p.key for p in parameters(scenario, ["p"]) if p.plausible}
    assert ("models.mistral-7b.validity" in ranged) == judges


@pytest.mark.parametrize(("side", "has_adopters"), [("applicants", False), ("employers", True)])
def test_only_a_policy_that_acts_on_employers_has_adopters(monkeypatch, side, has_adopters):
    class Own(simulator.Policy):
        def before_applying(self, state, reach):
            assert getattr(reach, side).any()

    market = played(own_policy(monkeypatch, Own, adoption=0.5), "p")
    assert ("adopter_gain" in market.metrics) == has_adopters


def test_the_screening_hook_runs_once_per_round_even_beside_a_monitored_drift(monkeypatch):
    rounds = []

    class Own(simulator.Policy):
        def change_screening(self, screening, state):
            rounds.append(state.round)

    others = {
        "policies.decay": {"kind": "drift", "validity": -0.1},
        "policies.m": {"kind": "monitor"},
    }
    played(own_policy(monkeypatch, Own, others), "p+decay+m", 3)
    assert rounds == [0, 1, 2]


def test_an_audit_has_the_markets_guards(monkeypatch):
    class Own(simulator.Policy):
        def change_screening(self, screening, state):
            screening.validity *= 2

    with pytest.raises(simulator.InputError, match="at most 1"):
        simulator.audit(own_policy(monkeypatch, Own), items=10)


def test_one_class_brings_its_range_vote_metric_and_sentence(monkeypatch):
    class Own(simulator.Policy):
        own_metrics = {"idle": simulator.Metric("idle employers", percent=True)}  # noqa: RUF012
        level: float = simulator.assumed(0.25, "A level", (0, 1), ge=0)

        def change_screening(self, screening: simulator.Screening, state: simulator.MarketState):
            screening.panel, screening.vote = [2, 3], simulator.Vote("majority")

        def after_screening(self, state, reach):
            state.metrics["idle"] = self.level

        def finding(self, arm, values):
            return f"Under {arm}, {values['idle']} are idle."

    scenario = own_policy(monkeypatch, Own)
    simulator.register("own")(Own)
    results = simulator.compare(scenario)
    assert "Under p, 25% are idle." in results.findings
    assert next(p.plausible for p in parameters(scenario, ["p"]) if "level" in p.key) == (0, 1)
    panel = with_policy({"kind": "panel", "add": ["gpt-4o-mini", "gpt-4-turbo"]})
    assert_same_course(history(scenario, "p"), history(panel, "p"))


def test_an_applicant_rule_of_ones_own(monkeypatch):
    class ByHandIfStrong(simulator.ApplicantRule):
        def choose(self, state, applicants):
            return np.where(state.applicants.quality[applicants] > 0, 0, 1)

    monkeypatch.setitem(APPLICANT_RULES, "strong", ByHandIfStrong)
    market = played(small({"applicants.rule": "strong", "applicants.revision_rate": 1}))
    assert all(a.writer == ("human" if a.quality > 0 else "gpt-4o") for a in market.applicants)


def test_the_market_names_no_policy():
    source = " ".join(path.read_text("utf-8") for path in (ROOT / "simulator/market").glob("*.py"))
    assert not re.findall(
        r"simulator\.policies|\.kind [=!i]|drift|retun|rewrit", source.replace("dtype.kind", "")
    )
