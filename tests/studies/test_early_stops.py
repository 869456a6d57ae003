"""Runs that an answer does not need are left out, and the answer stays the same."""

import numpy as np
import pytest

import simulator
from simulator.engine.execution import Run, Runner
from simulator.engine.recording import is_decided
from tests.helpers import row, small, with_policy

QUICK = {"applicants.revision_rate": 0.4, "employers.revision_rate": 0.25}
WON = np.full(120, 0.97)


def test_only_a_market_that_stays_won_and_expects_nothing_new_is_decided():
    assert is_decided(WON, small(), "baseline")
    assert not is_decided(np.linspace(1, 0.91, 120), small(), "baseline")
    assert not is_decided(WON, small({"employers.revision_rate": 0.01}), "baseline")
    assert not is_decided(WON, with_policy({"kind": "prompt", "start": 5}), "p")


def test_only_a_head_start_that_stays_lost_ends_its_market():
    lost, regaining = np.full(120, 0.4), np.linspace(0.3, 0.49, 120)
    assert is_decided(lost, small(), "baseline", "holder")
    assert not is_decided(lost, small(), "baseline", "winner")
    assert not is_decided(regaining, small(), "baseline", "holder")


@pytest.mark.slow
def test_each_arm_of_lockin_plays_only_until_it_has_settled():
    late = {"late": {"kind": "prompt", "start": 50}}
    keys = {"rounds": 12, "applicants.count": 300, "employers.count": 8, "policies": late}
    keys |= {"applicants.revision_rate": 0.8, "employers.revision_rate": 0.8}
    keys |= {"evidence.strength": 4, "long_run": True}
    results = simulator.lockin("lock-in", overrides=keys, knockouts=False, workers=1)
    baseline, late = results.verdicts["horizon"]
    assert baseline < late and results.verdicts["settled"].all()
    assert results.paths.groupby("arm")["round"].max().tolist() == [baseline - 1, late - 1]


def test_a_won_market_ends_early_with_the_winner_that_it_would_keep():
    scenario = small(QUICK | {"rounds": 300, "applicants.count": 800, "evidence.strength": 2})
    early, whole = (
        Runner(1).simulate([Run({}, scenario, "baseline", keep, [0])])
        for keep in ("winner", "final")
    )
    assert (early["trends"]["rounds"].item(), whole["trends"]["rounds"].item()) == (120, 300)
    winners = [t["shares"].query("side == 'writer'").nlargest(1, "share") for t in (early, whole)]
    assert winners[0]["model"].item() == winners[1]["model"].item()


@pytest.mark.parametrize(("stated", "played"), [({}, 8), ({"replicates": 9}, 9)])
def test_lockin_stops_at_a_certain_verdict_unless_replicates_are_stated(stated, played, capsys):
    keys = QUICK | {"rounds": 30, "applicants.count": 600, "employers.count": 15} | stated
    options = {"knockouts": False, "workers": 1, "quiet": False}
    results = simulator.lockin("lock-in", "baseline", overrides=keys, **options)
    assert row(results.verdicts, arm="baseline")[["verdict", "n"]].tolist() == ["lock-in", played]
    assert "lock-in" in capsys.readouterr().err  # It is said as soon as it is known.


def test_a_market_is_played_once_for_all_that_is_asked_of_it(monkeypatch):
    from simulator.market.model import HiringMarket

    steps, step = [], HiringMarket.step
    monkeypatch.setattr(HiringMarket, "step", lambda market: steps.append(step(market)))
    control, runner = small({"evidence.control": True, "replicates": 1}), Runner(1)
    runner.simulate([Run({"arm": arm}, control, arm, "all") for arm in ("baseline", "prompt")])
    runner.simulate([Run({}, control, "baseline", "final")])
    assert len(steps) == control.rounds
