"""A flag that cannot act is refused, and what nobody measured is not given as measured."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.scenario.lifts import lift_table, own_text_edge
from tests.helpers import small
from tests.judges.calibrate.planted import EDGE, scores

SCORES = scores(40)
PAIRS = pd.DataFrame(
    {
        "judge": "z",
        "a": "x",
        "b": "human",
        "winner": ["x", "x", "human", "x"],
        "order": list("abab"),
    }
)
COUNTS = pd.DataFrame({"judge": ["x"], "opponent": "human", "n": 40, "own_wins": 25})
RATES = pd.DataFrame({"judge": ["x", "y"], "human": 0.3, "x": [0.5, 0.4], "y": [0.4, 0.5]})


@pytest.mark.parametrize(
    ("log", "options", "flag"),
    [
        (SCORES, {"judge": "ada"}, "--judge ada"),
        (SCORES, {"winners": {"1": "a"}}, "--winner 1"),
        (SCORES, {"missing": -1}, "--missing -1"),
        (PAIRS, {"missing": "error"}, "--missing error"),
        (PAIRS, {"winners": {"x": "a", "0": "tie"}}, "--winner 0"),
        (SCORES, {"shuffled": True}, "--shuffled"),
        (SCORES, {"rescale": "ada"}, "--rescale ada"),
        (SCORES, {"low_is_best": "dee"}, "--low-is-best dee"),
        (SCORES, {"rename": {"dee": "ada"}}, "--rename dee"),
        (PAIRS, {"judge": "z"}, "--judge z"),
        (PAIRS, {"a_first": True}, "--a-first"),
        (PAIRS, {"low_is_best": "all"}, "--low-is-best all"),
        (COUNTS, {"missing": -1}, "--missing -1"),
        (COUNTS, {"shuffled": True}, "--shuffled"),
        (RATES, {"matrix": "pass-rate", "winners": {"1": "a"}}, "--winner 1"),
    ],
)
def test_calibrate_refuses_a_flag_that_cannot_act(fit, log, options, flag):
    with pytest.raises(InputError, match=f"Remove {flag}, which cannot act"):
        fit(log, **options)


def test_audit_refuses_a_flag_that_cannot_act(tmp_path):
    SCORES.to_csv(tmp_path / "log.csv", index=False)
    for flag, value in (("judge", "ada"), ("seed", 2), ("rescale", "ada"), ("missing", -1)):
        with pytest.raises(InputError, match=f"Remove --{flag}.*cannot act"):
            simulator.audit(tmp_path / "log.csv", **{flag: value})
    with pytest.raises(InputError, match="--low-is-best is for a log"):
        simulator.audit("lock-in", low_is_best="all")
    with pytest.raises(InputError, match="Remove --policy p, which cannot act"):
        simulator.audit(small({"policies": {"p": {"kind": "rotation"}}}), "p", items=10)


def test_each_name_for_a_files_judge_must_act(tmp_path):
    paths = [tmp_path / "ada.csv", tmp_path / "bo.csv"]
    SCORES.query("judge == 'ada'").drop(columns="judge").to_csv(paths[0], index=False)
    SCORES.query("judge == 'bo'").to_csv(paths[1], index=False)
    assert set(simulator.audit(paths, judge=["ada", "bo"]).audit["judge"]) == {"ada", "bo"}
    with pytest.raises(InputError, match="Remove --judge cy, which cannot act"):
        simulator.audit(paths, judge=["ada", "cy"])


def test_a_judge_that_heads_no_column_is_named(fit):
    wide = SCORES.pivot(index=["item", "writer", "reading"], columns="judge", values="score")
    with pytest.raises(InputError, match=r"unknown column 'adda'\. Did you mean 'ada'"):
        fit(wide.reset_index(), judge="adda")


def test_the_edge_of_judges_who_skip_their_own_text_is_unknown(fit, market):
    results = fit(SCORES.query("judge != writer"))
    assert results.edges["edge"].isna().all() and "cannot be measured" in str(results)
    scenario = market(results)
    assert np.isnan(own_text_edge(scenario)).all()
    own = lift_table(scenario, ["baseline"]).query("judge == writer")
    assert set(own["status"]) == {"unknown"}


def test_the_scenario_plays_the_measured_edge_and_states_no_default(fit, market):
    results = fit(SCORES)
    written = tomllib.loads(results.files["scenario.toml"])
    assert written["evidence"] == {"source": "evidence.toml"} and "rounds" not in written
    edge, low, high = own_text_edge(market(results))
    assert edge == pytest.approx(results.edges["edge"].iloc[-1], abs=1e-5) and low < EDGE < high


@pytest.mark.parametrize("judges", [[], ["ada"], ["ada", "bo", "cy"]])
def test_the_prompt_is_offered_only_if_every_judge_was_prompted(fit, market, tmp_path, judges):
    scores(40, seed=2).query("judge in @judges").to_csv(tmp_path / "prompted.csv", index=False)
    results = fit(SCORES, prompted=tmp_path / "prompted.csv" if judges else None)
    scenario = market(results)
    assert ("prompt" in scenario.policies) == (len(judges) == 3)
    assert ("effect on bo and cy is not measured" in str(results)) == (judges == ["ada"])
    evidence = scenario.evidence.data
    assert {name for name, model in evidence.models.items() if model.prompt_ratio} <= set(judges)
    assert evidence.prompt_ratio.status == "assumed"
