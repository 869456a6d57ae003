"""`tipping`, on small markets."""

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.engine import jobs
from simulator.experiments import events
from simulator.experiments.summary import NO_MAJORITY
from simulator.experiments.vary import varied
from simulator.scenario.lifts import own_text_edge
from simulator.studies.tipping import analysis, other_intensities
from tests.helpers import (
    FROZEN,
    SAMPLES,
    SMALL_FLAGS,
    assert_same_tables,
    finding,
    hiresim,
    row,
    small,
)

# Both sides revise quickly, so that a market gets somewhere in a few rounds.
QUICK = {
    "rounds": 24,
    "employers.count": 20,
    "applicants.revision_rate": 0.4,
    "employers.revision_rate": 0.25,
    "replicates": 6,
    "applicants.rule": "logit",
    "employers.rule": "score-chasing",
}
LLAMA = "llama-3.3-70b"


def ending(winners, control_share=0.3, control_leader=None, control_is_open=False):
    """How a replicate ends if each start is won by this model, and the markets that it played."""
    starts = events.Event("lock-in").starts(small())
    trial = events.Trial(starts, "baseline", 0, "final", control_is_open=lambda: control_is_open)
    steps, played = events.Event("lock-in").steps(trial), 0
    wanted = next(steps)
    try:
        while True:
            played += len(wanted)
            wanted = steps.send(
                {
                    start: winners[list(starts).index(start)]
                    if not market.evidence.control
                    else (control_leader or start if control_share > 0.5 else NO_MAJORITY)
                    for start, market in wanted.items()
                }
            )
    except StopIteration as finished:
        return finished.value, played


def test_lock_in_means_that_history_picks_the_winner():
    first, second, third = events.Event("lock-in").starts(small())
    assert ending([first, second, first]) == ("lock-in", 4)
    assert ending([first, second, first], control_is_open=True) == ("lock-in", 2)
    assert ending([first, first, third]) == ("lock-in", 5)
    assert ending([first, first, first]) == (events.ONE_WINNER, 3)
    assert ending([second, first, third]) == (events.ONE_HOLDER, 2)
    assert ending([first, second, third], control_share=0.7) == (events.CONTROL_TOO, 4)
    by_chance = {"control_share": 0.7, "control_leader": first}
    assert ending([first, second, third], **by_chance) == ("lock-in", 4)


def test_a_frozen_market_keeps_its_start_without_being_locked_in():
    results = simulator.tipping(
        small(FROZEN | {"rounds": 4}), "evidence.strength=0:2", None, "baseline"
    )
    assert set(results.replicates["ending"]) == {events.CONTROL_TOO}
    assert results.threshold[["threshold", "low", "high"]].isna().all(axis=None)
    assert "without any bias too" in results.findings[0]


def test_a_frozen_market_is_won_from_a_start_of_half(tmp_path):
    offer = {"applicants.writers": {"gpt-4o": 0.4, LLAMA: 0.3, "deepseek-v3": 0.3}}
    market = small(FROZEN | offer | {"rounds": 2, "replicates": 8})
    vary, event = f"head_start.{LLAMA}", "wins:LLaMA-3.3-70b"
    results = simulator.tipping(market, vary, event, "baseline", out=tmp_path)
    found = row(results.threshold, arm="baseline", key=vary, event=f"wins:{LLAMA}")
    assert found["low"] <= 0.502 <= found["high"] and found["high"] - found["low"] < 0.04
    assert f"a win for {LLAMA} becomes more likely than not" in results.findings[0]
    assert_same_tables(simulator.tipping(tmp_path / "manifest.json").tables, results.tables)
    assert simulator.load_results(tmp_path).findings == results.findings


def test_two_crossings_are_reported_as_two():
    shares = {"applicants.writers": {"gpt-4o": 0.2, LLAMA: 0.6, "deepseek-v3": 0.2}}
    market = small(FROZEN | shares | {"rounds": 2, "replicates": 8})
    results = simulator.tipping(
        market, {"applicants.writers.gpt-4o": (0, 1)}, "majority", "baseline"
    )
    assert list(results.threshold["crossing"]) == ["falls", "rises"]
    assert list(results.threshold["threshold"]) == pytest.approx([1 / 3, 1 / 2], abs=0.02)
    assert "and then more likely past" in results.findings[0]
    assert results.plot().axes[0].get_xlabel() == "gpt-4o's starting share of applicants"


def test_the_threshold_agrees_with_a_grid_of_the_same_market():
    market = small(QUICK | {"replicates": 20})
    found = simulator.tipping(
        market, "evidence.strength=0:2", "majority", "baseline", workers=1
    ).threshold
    (low,), (high,) = found["low"], found["high"]
    grid = simulator.sweep(
        market, {"evidence.strength": [low - 0.05, high + 0.05]}, "baseline", seed=2, replicates=40
    )
    wins = (grid.replicates["winner"] != NO_MAJORITY).groupby(grid.replicates["evidence.strength"])
    below, above = wins.mean()
    assert below < 0.5 < above and high - low < 0.25


@pytest.mark.slow
def test_the_default_search_and_its_figure():
    results = simulator.tipping(
        small(QUICK | {"replicates": 1}), policy="peer-vote", intensities=True
    )
    base, vote = (row(results.threshold, arm=arm) for arm in ("baseline", "peer-vote"))
    own = own_text_edge(results.scenario)[0]
    assert base["key"] == "evidence.strength" and base["edge"] == pytest.approx(
        own * base["threshold"]
    )
    assert vote["crossing"] == "never" and pd.isna(vote["threshold"])
    assert (
        len(results.intensities.drop_duplicates(["applicants.intensity", "employers.intensity"]))
        == 7
    )
    chances, measured, intensities = results.plot().axes
    assert {"measured in real data", "this scenario"} == {text.get_text() for text in chances.texts}
    assert len(intensities.texts) == 7 and intensities.get_xlabel().startswith("Own-text edge")
    assert len(measured.texts) == 12 and results.edges["source"].notna().all()
    assert results.edges.iloc[1:][["low", "high", "about"]].notna().all(axis=None)


def test_a_negative_edge_is_told_beside_the_threshold():
    market = small(QUICK | {"replicates": 2}, "self-critical")
    results = simulator.tipping(market, policy="baseline", intensities=False, workers=1)
    found, own = row(results.threshold, key="edge"), own_text_edge(market)[0]
    assert own < 0 < found["low"]
    assert f"This scenario's is {own:.2f}" in results.findings[1]
    assert "Scaling every lift does not make lock-in likely" in str(results)


def test_where_scaling_gives_dominance_the_edge_is_raised_instead():
    liked = {
        f"models.{judge}.lifts": {"gpt-4o": 0.3, judge: 0.33 if judge == "gpt-4o" else 0.03}
        for judge in ("gpt-4o", LLAMA, "deepseek-v3")
    }
    results = simulator.tipping(
        small(QUICK | liked | {"replicates": 2}), policy="baseline", intensities=False, workers=1
    )
    assert list(results.threshold["key"]) == ["evidence.strength", "edge"]
    assert list(results.threshold["crossing"]) == ["never", "rises"]
    assert "which is dominance" in str(results)


@pytest.mark.parametrize(
    "source", ["as-measured", "no-bias", SAMPLES / "format-1/commands/calibrate/scenario.toml"]
)
def test_setting_the_edge_changes_only_lifts_for_own_text(source):
    market = simulator.load_scenario(source)
    variant = varied(market, {"edge": 0.6})
    assert own_text_edge(variant)[0] == pytest.approx(0.6)
    change = (variant.model_table().lift - market.model_table().lift)[1:]
    added = change - change[:, :1]  # A judge's lifts matter only against one another.
    expected = (0.6 - own_text_edge(market)[0]) * np.eye(len(change) + 1)[1:]
    assert added == pytest.approx(expected)


def test_the_default_range_reaches_an_edge_of_two():
    for strength in (0, 0.1, 1):
        market = small({"evidence.strength": strength})
        span = analysis.default_spans(market, ["baseline"], for_lock_in=True)[0]
        assert own_text_edge(span.variant(market, span.high))[0] == pytest.approx(2, abs=0.1)


def test_intensities_stay_in_the_range_of_the_rule_and_skip_a_frozen_side():
    market = small({"employers.rule": "imitate", "applicants.revision_rate": 0})
    assert [tuple(each.values()) for each in other_intensities(market)] == [(5, 0), (5, 2)]


def test_adoption_is_searched_under_its_own_policy():
    results = simulator.tipping(small(QUICK), "policies.peer-vote.adoption", "majority")
    base, vote = (row(results.threshold, arm=arm) for arm in ("baseline", "peer-vote"))
    assert vote["crossing"] == "falls" and 0 < vote["threshold"] < 1
    assert not base["key_acts"] and base["replicates"] == 6
    assert (
        results.findings[0].startswith("Under peer-vote") and "less likely" in results.findings[0]
    )


def test_a_policy_moves_a_threshold_by_the_difference():
    entry = {"policies": {"p": {"kind": "prompt"}}, "rounds": 2, "replicates": 8}
    results = simulator.tipping(small(FROZEN | entry), "head_start.gpt-4o", "wins:gpt-4o")
    base, policy = (row(results.threshold, arm=arm) for arm in ("baseline", "p"))
    assert policy["shift"] == policy["threshold"] - base["threshold"] and pd.isna(base["shift"])
    assert policy["shift_low"] < 0 < policy["shift_high"]
    assert "not clearly different" in finding(results, "threshold", arm="p")


def test_a_key_that_does_nothing_is_said_to():
    results = simulator.tipping(
        small({"rounds": 3}), "network.homophily=0:1", "majority", "baseline"
    )
    assert "has no effect on the market" in results.findings[0]


def test_a_long_run_repeats_the_search_at_longer_horizons():
    market = small(QUICK | {"rounds": 3, "applicants.revision_rate": 0.2})
    arguments = "evidence.strength=0:3", "majority", "baseline"
    results = simulator.tipping(market, *arguments, long_run=True, workers=1)
    horizons = list(results.horizons["rounds"].unique())
    assert horizons == [3, 6, 12, 24][: len(horizons)] and len(horizons) > 2
    plain = simulator.tipping(market, *arguments, overrides={"rounds": int(horizons[-1])})
    assert results.replicates.equals(plain.replicates)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vary": "evidence.strength=0:1:6"}, "not LOW:HIGH"),
        ({"vary": "evidence.strength=1:0"}, "lower one first"),
        ({"vary": "evidence.strength=0:inf"}, "finite"),
        ({"vary": "evidence.strenght=0:1"}, "Did you mean 'strength'"),
        ({"vary": "employers.rule=0:1"}, "does not take a number"),
        ({"vary": "applicants.count"}, "no usual range"),
        ({"vary": "applicants.count=10.5:99"}, "whole numbers"),
        ({"vary": "applicants.revision_rate=0:2"}, "at applicants.revision_rate=2"),
        ({"vary": ["edge=0:1", "rounds=1:9"]}, "one key"),
        ({"vary": "head_start.gpt-4o"}, "sets its own starting shares"),
        ({"vary": "head_start.gpt4o", "event": "majority"}, "Did you mean 'gpt-4o'"),
        ({"vary": "policies.prompt.adoption", "policy": "peer-vote"}, "--policy prompt"),
        ({"vary": "rounds=1:9", "long_run": True}, "chooses the number of rounds"),
        ({"vary": "applicants.intensity", "intensities": True}, "sets both"),
        ({"event": "lockin"}, "Did you mean 'lock-in'"),
        ({"event": "wins"}, "name the model"),
        ({"event": "wins:human"}, "unknown model"),
        ({"event": "majority:gpt-4o"}, "only `wins`"),
        ({"precision": 0}, "a number above 0"),
        ({"overrides": {"applicants.writers": {"human": 0.5, "gpt-4o": 0.5}}}, "two or more"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(tmp_path, monkeypatch, options, words):
    monkeypatch.delattr(jobs, "play")
    with pytest.raises(InputError, match=words):
        simulator.tipping(small(), **options, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_command_writes_the_promised_columns(tmp_path):
    flags = ["--vary", "edge=0:1", "--policy", "baseline", "--set", "rounds=2"]
    done = hiresim("tipping", "lock-in", *SMALL_FLAGS, *flags, "--no-report", "--out", tmp_path)
    assert done.exit_code == 0 and not (tmp_path / "intensities.csv").exists()
    assert (tmp_path / "threshold.csv").read_text().startswith("arm,key,event,threshold,low,high,")
