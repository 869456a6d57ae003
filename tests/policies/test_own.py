"""Users' own policies and rules, from an unguarded script, on spawned workers."""

import subprocess
import sys

import pytest

import simulator
from simulator.scenario.registry import POLICIES
from tests.helpers import SMALL, hiresim, played, row, small, with_policy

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
"""


def test_they_run_on_workers_and_their_results_open_without_them(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    results = simulator.load_results(tmp_path / "results")
    assert row(results.summary, arm="mine", metric="human_penalty")["mean"] == 0
    assert row(results.summary, arm="mine", metric="top_judge_share")["mean"] > 0.99
    assert results.scenario.policies["mine"].keeps == 0
    assert any("mine" in finding for finding in results.findings)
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
