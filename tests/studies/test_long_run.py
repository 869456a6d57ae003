from threading import Lock

import pandas as pd
import pytest

from simulator.engine import jobs
from simulator.engine.execution import Run, Runner
from simulator.experiments.playing import lengthened, play
from simulator.market import model
from tests.helpers import FROZEN, assert_same_tables, small

SHORT = {"rounds": 12, "replicates": 2, "long_run": True}


@pytest.fixture
def opened(monkeypatch):
    """An entry for each market that starts from round 0."""
    markets, open_market = [], model.open_market
    monkeypatch.setattr(model, "open_market", lambda *how: markets.append(1) or open_market(*how))
    return markets


def runs_of(scenario, keep="final", arms=("baseline",), **labels):
    return [Run({**labels, "arm": arm}, scenario, arm, keep) for arm in arms]


@pytest.mark.parametrize(
    ("name", "keep"),
    [
        ("lock-in", "final"),
        ("lock-in", "paths"),
        ("unequal-access", "all"),
        ("labels", "all"),
    ],
)
def test_a_long_run_gives_the_tables_of_a_plain_run_of_that_length(name, keep):
    scenario = small(SHORT, name)
    arms = ["baseline", *scenario.policies][:2]
    long = play(Runner(1), runs_of(scenario, keep, arms), most_doublings=2)
    assert long.horizons["rounds"].tolist() == [48] * len(arms)
    plain = Runner(1).simulate(runs_of(small(SHORT | {"rounds": 48}, name), keep, arms))
    assert_same_tables(long.tables, plain)


def test_releases_vendors_and_a_monitor_go_on_from_where_they_stopped():
    keys = SHORT | {"segments": {"vendor": {"share": 0.4, "together": True}}}
    keys["policies"] = {"versions": {"kind": "releases"}, "watch": {"kind": "monitor"}}
    long = play(Runner(1), runs_of(small(keys), "all", ["watch"]), most_doublings=1)
    plain = Runner(1).simulate(runs_of(small(keys | {"rounds": 24}), "all", ["watch"]))
    assert {"releases", "monitor_rounds", "segment_rounds"} < set(plain)
    assert_same_tables(long.tables, plain)


def test_no_round_is_played_twice(opened):
    played = play(Runner(1), runs_of(small(SHORT)), most_doublings=2)
    assert played.horizons["rounds"][0] == 48 and len(opened) == 2


def test_markets_that_do_not_fit_in_memory_start_again(opened, monkeypatch):
    kept = play(Runner(1), runs_of(small(SHORT)), most_doublings=1)
    opened.clear()
    monkeypatch.setattr(jobs, "MOST_BYTES", 0)
    again = play(Runner(1), runs_of(small(SHORT)), most_doublings=1)
    assert len(opened) == 4
    assert_same_tables(kept.tables, again.tables)


def test_a_market_that_cannot_be_pickled_starts_again(opened, monkeypatch):
    monkeypatch.setattr(
        model.HiringMarket, "skip_penalty_until", lambda self, *_: setattr(self, "lock", Lock())
    )
    played = play(Runner(1), runs_of(small(SHORT)), most_doublings=1)
    assert played.rounds == 24 and len(opened) == 4


def test_markets_go_on_in_worker_processes():
    runs = runs_of(small(SHORT), "all")
    with Runner(2) as runner:
        shared = play(runner, runs, most_doublings=1)
    assert_same_tables(shared.tables, Runner(1).simulate([lengthened(run, 24) for run in runs]))


def test_a_resumed_long_run_skips_finished_stages_and_the_journal_holds_no_market(tmp_path, opened):
    runs = runs_of(small(SHORT))
    with Runner(1, journal=tmp_path) as runner:
        whole = play(runner, runs, most_doublings=2)
    opened.clear()
    with Runner(1, journal=tmp_path) as runner:
        assert not any(jobs.PAUSED in output for output in runner.finished.values())
        assert_same_tables(play(runner, runs, most_doublings=2).tables, whole.tables)
    assert not opened


def test_each_point_stops_by_itself_with_all_its_arms():
    arms = ["baseline", "prompt"]
    runs = runs_of(small(SHORT | FROZEN), arms=arms, point="still")
    runs += runs_of(small(SHORT), arms=arms, point="moving")
    played = play(Runner(1), runs, by=["point", "arm"], together=["point"], most_doublings=1)
    assert played.horizons["rounds"].tolist() == [12, 12, 24, 24]
    assert played.horizons["settled"][:2].all()


def test_worlds_of_one_replicate_are_judged_by_their_average():
    worlds = [
        small({"rounds": 8, "applicants.intensity": 4 + n / 4, "applicants.count": 2000})
        for n in range(8)
    ]
    runs = [
        Run({"world": n, "arm": "a"}, w, "baseline", "final", [n]) for n, w in enumerate(worlds)
    ]
    assert play(Runner(1), runs).horizons["settled"].tolist() == [False]
    assert play(Runner(1), runs, by=["world"]).horizons["settled"].isna().all()


def test_a_lone_replicate_that_stands_still_stops_undecided():
    horizons = play(Runner(1), runs_of(small(SHORT | FROZEN | {"replicates": 1}))).horizons
    assert horizons["rounds"].tolist() == [12] and pd.isna(horizons["settled"][0])


def test_a_still_market_is_played_past_a_policy_that_ends_later():
    scenario = small(SHORT | FROZEN | {"policies.prompt.end": 20})
    assert play(Runner(1), runs_of(scenario, arms=["prompt"])).horizons["rounds"][0] == 48


@pytest.mark.parametrize(
    ("rounds", "replicates", "most"), [(120, 20, 1920), (60_000, 2, 60_000), (120, 40_000, 240)]
)
def test_the_cap_is_a_length_that_a_plain_run_may_have(rounds, replicates, most):
    assert small(SHORT | {"rounds": rounds, "replicates": replicates}).most_rounds() == most
