"""Users' own policies and rules, from an unguarded script, on spawned workers."""

import subprocess
import sys

import pytest

import simulator
from tests.helpers import SMALL, hiresim, played, row, small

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
    assert results.findings[1].startswith("What mine gains")
    with pytest.raises(simulator.InputError, match="Register it"):
        played(results.scenario.model_copy(update={"employers": small().employers}), "mine")
    again = hiresim("compare", tmp_path / "results" / "manifest.json")
    assert again.exit_code == 2 and "unknown kind 'blind'" in again.stderr


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(simulator.InputError, match="built in"):
        simulator.register("prompt")(simulator.Policy)
