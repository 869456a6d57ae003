"""`panels`."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator.experiments.paired_experiments import with_coin
from simulator.studies import panels
from simulator.studies.panels import screens
from simulator.studies.panels.screens import Sample, Screen
from tests.helpers import FROZEN, LARGE, SAMPLES, assert_same_tables, played, row, small

CALIBRATED = SAMPLES / "format-1" / "commands" / "calibrate"
QUICK = {"replicates": 2, "workers": 1, "report": False}


@pytest.fixture
def few_resumes(monkeypatch):
    monkeypatch.setattr(screens, "APPLICATIONS", 1500)
    monkeypatch.setattr(screens, "FEWEST_POOLS", 10)
    monkeypatch.setattr(screens, "PAIRS", 500)


def test_a_control_is_never_unbeaten_and_beats_nothing():
    columns = ["role", "model_penalty", "quality_change", "cost"]
    rows = [("panel", 1, 2, 1), ("panel", 2, 2, 1), ("one judge", 2, 0, 0), ("coin flips", 0, 9, 0)]
    found = panels._unbeaten(pd.DataFrame(rows, columns=columns), "cost")
    assert found.tolist() == [True, False, True, False]


def test_the_quick_trial_gives_the_known_biases_and_the_markets_penalty():
    writers = dict.fromkeys(["human", *LARGE], 0.25)
    scenario = small(FROZEN | {"applicants.writers": writers, "employers.judges": {"gpt-4o": 1}})
    tried = [
        Screen(("gpt-4o",)),
        Screen(("gpt-4o", "coin flip", "coin flip"), "majority"),
        Screen(("gpt-4o",) * 3, "majority"),
        Screen(("gpt-4o-mini",)),
        Screen(("gpt-4o",), corrected=True),
        Screen(("gpt-4o",), lottery=80),
    ]
    sample = Sample(with_coin(scenario), tried)
    alone, coins, repeated, unused, corrected, lottery = (sample.trial(s)[0] for s in tried)
    assert [alone["bias"], coins["bias"], unused["bias"]] == pytest.approx(
        [0.819, 0.819 / 2, 0.679], abs=0.04
    )
    assert repeated["bias"] > 0.8 and repeated["cost"] == pytest.approx(0.012)
    in_market = [
        played(scenario, rounds=10, replicate=n).metrics["model_penalty"] for n in range(5)
    ]
    assert alone["model_penalty"] == pytest.approx(np.mean(in_market), abs=0.03)
    assert unused["model_penalty"] > 0.5  # Nobody writes with it yet, but anybody could.
    assert corrected["model_penalty"] < alone["model_penalty"] / 2
    assert lottery["hire_quality_high"] < alone["hire_quality_low"]


def test_the_quick_trial_corrects_as_the_market_does():
    policies = Screen(("gpt-4o", "llama-3.2-1b"), "recusal", corrected=True).policies()
    policies["its-correction"]["items"] = 10_000
    scenario = small({"policies": policies})
    in_market = played(scenario, "+".join(policies)).state.screenings[0][0].notes["correction"]
    sample, writers = Sample(scenario, [Screen(("gpt-4o",))]), scenario.applicants.writers
    writers = tuple(sorted(sample.table.indexes(writers)))
    assert sample._tastes(writers)[0, writers] == pytest.approx(in_market[1, writers], abs=0.02)


def test_a_calibrations_folder_gets_a_screen_that_can_be_pasted(few_resumes, tmp_path):
    keys = {"rounds": 12, "applicants.count": 300, "employers.count": 10}
    results = simulator.panels(CALIBRATED, overrides=keys, out=tmp_path, **QUICK)
    chosen, theirs = row(results.panels, recommended=True), simulator.load_scenario(CALIBRATED)
    assert chosen["unbeaten_in_dollars"] and chosen["role"] in screens.CANDIDATES
    assert set(chosen["panel"].split(" + ")) <= set(theirs.employers.judges)
    assert {"alone", "mean", "borda", "veto", "recusal"} <= set(results.panels["vote"])
    assert (results.long_run["n"].max(), results.confirmation["n"].max()) == (2, 4)
    text = (tmp_path / "policy.toml").read_text()
    assert text in str(results)
    pasted = simulator.load_scenario(theirs, tomllib.loads(text))
    assert played(pasted, "recommended").metrics["judge_calls"] == chosen["judge_calls"]
    finished = simulator.panels(CALIBRATED, overrides=keys, out=tmp_path, resume=True, **QUICK)
    assert finished.findings == results.findings
    again = simulator.panels(tmp_path / "manifest.json", workers=1)
    assert_same_tables(results.tables, again.tables)
    assert simulator.load_results(tmp_path).findings == results.findings and results.plot().axes


def test_with_no_bias_the_cheapest_good_judge_wins_alone():
    keys = {"rounds": 12, "evidence.control": True}
    results = simulator.panels(simulator.load_scenario("lock-in", keys), 1, **QUICK)
    chosen = row(results.panels, recommended=True)
    assert (chosen["panel"], chosen["correction"]) == ("gpt-4o-mini", "none")
    assert results.findings[0].values["meets"]


def test_a_screen_must_serve_in_every_world_or_is_called_the_closest(few_resumes):
    scenario = small({"employers.attribution": 0.3})
    results = simulator.panels(scenario, 1, world=["own-style", "current-models"], **QUICK)
    assert list(results.panels.query("recommended")["world"].sort_values()) == [
        "current-models",
        "own-style",
    ]
    assert not results.findings[0].values["meets"] and "closest is" in results.findings[0]
    assert any("stands for gpt-4o" in text for text in results.assumptions)


def test_a_judge_whose_tastes_are_filled_in_is_not_recommended_in_silence():
    results = simulator.panels("as-measured", 1, overrides={"rounds": 12}, **QUICK)
    assert "The tastes of gpt-4o-mini are partly assumed" in results.findings[0]


def test_a_users_rule_and_the_small_judges_validity_are_tried(few_resumes):
    @simulator.register("champion")
    class Champion(simulator.VotingRule):
        def merit(self, scores, pool):
            return scores.max(axis=0)

    results = simulator.panels(small({"rounds": 2}), 2, **QUICK)
    assert (results.panels["vote"] == "champion").sum() == 2 * 36
    varied = results.small_validity.query("vote == 'mean'")
    assert varied["hire_quality"].is_monotonic_increasing and np.ptp(varied["bias"]) < 0.01


def test_a_size_out_of_range_is_refused():
    with pytest.raises(simulator.InputError, match="a size from 1 to 9"):
        simulator.panels(small(), 10)
