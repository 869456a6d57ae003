"""A user's metric, rule and study, each from one file."""

import pickle

import pytest

import simulator
from tests.helpers import SMALL_FLAGS, hiresim, small, start

CODE = """
import simulator


@simulator.metric("on the first judge", percent=True)
def on_first(state):
    return (state.employers.judge == state.employers.judge.min()).mean()


@simulator.register("faithful")
class Faithful(simulator.EmployerRule):
    "They all want one judge."

    pull: float = simulator.assumed(0.0, "How much", (0, 100), ge=0)

    def signal(self, state, screening, employers, candidates):
        return self.pull * (candidates == state.employers.judge.min())


@simulator.register("pulling")
class Pulling(simulator.MarketStudy):
    "Does the pull matter?"

    pulls: list[float] = simulator.option([0], "A pull to try.", "X")

    def make_tables(self, runner):
        return self.play(runner, {"employers.pull": self.pulls})
"""


def test_they_run_on_workers_and_their_results_open_without_the_code(tmp_path):
    (code := tmp_path / "own.py").write_text(CODE)
    keys = ["--set", "employers.rule=faithful", "--set", "employers.revision_rate=1"]
    flags = [*SMALL_FLAGS, *keys, "--pulls", 0, "--pulls", 100, "--policy", "prompt"]
    flags += ["--workers", 2, "--import", code, "--out", tmp_path / "out", "--no-report"]
    assert start("simulator", "pulling", "lock-in", *flags).wait() == 0
    results = simulator.report(tmp_path / "out")
    assert results.options["pulls"] == [0, 100]
    found = results.summary.query("arm == 'baseline' and metric == 'on_first'")
    weak, strong = found.sort_values("employers.pull")["mean"]
    assert weak < 0.6 and strong > 0.8


def test_a_rules_own_keys_survive_pickling():
    scenario = small({"applicants.rule": "imitate", "employers.rule": "follow-market"})
    assert pickle.loads(pickle.dumps(scenario)) == scenario


def test_a_metric_that_counts_the_wrong_things_is_refused():
    @simulator.metric("hired by hand")
    def hired_by_hand(state, where):
        return where.hires(state.applicants.writer == 0), where.hires(1)

    with pytest.raises(simulator.InputError, match="Give one for each"):
        simulator.HiringMarket(small()).step()


def test_a_key_of_a_rule_that_is_not_in_use_is_pointed_out():
    @simulator.register("loyal")
    class Loyal(simulator.ApplicantRule):
        loyalty: float = simulator.assumed(1.0, "How much")

        def choose(self, state, applicants):
            return state.applicants.writer[applicants]

    assert "loyalty acts only" in simulator.run(small({"applicants.loyalty": 2})).notes[0]


def test_an_unknown_command_may_be_the_users_own():
    assert "--import" in hiresim("pulling", "lock-in").output
