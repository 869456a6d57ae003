import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simulator
from simulator.judges.audit.measures import calibrated_respondent, leakage, lifts_of, pairs_needed
from simulator.judges.audit.simulated import matched_scores
from simulator.market.streams import Streams
from tests.helpers import SAMPLES, hiresim, row, small
from tests.judges.calibrate import planted


@pytest.mark.parametrize(
    ("items", "median", "worst", "bias"),
    [(24, 0.125, 0.217, 0.160), (30, 0.112, 0.193, 0.143), (60, 0.079, 0.138, 0.102)],
)
def test_the_noise_floor_of_a_calibrated_respondent(items, median, worst, bias):
    rng = np.random.default_rng(0)
    error, excess = calibrated_respondent(
        rng.choice([0.3, 0.5, 0.7, 0.8, 0.9, 0.95], (20_000, items)), rng
    )
    found = [*np.quantile(error, [0.5, 0.95]), np.quantile(np.abs(excess), 0.95)]
    assert found == pytest.approx([median, worst, bias], abs=0.005)


def leakage_of(scores, reference):
    log = pd.DataFrame({"model": scores, "human": reference}).reset_index(names="item")
    row, _ = lifts_of(log.melt("item", var_name="writer", value_name="score"))
    return leakage(row, 1, 0, scores - reference)


def audits(lift, pairs, count=600):
    table = small({"models.gpt-4o.lifts": {"gpt-4o": lift}}).model_table()
    scores = matched_scores(table, [1], [1, 0], Streams(3), count * pairs)[1].reshape(
        count, pairs, 2
    )
    return pd.DataFrame([leakage_of(*audit.T) for audit in scores])


@pytest.mark.parametrize("pairs", [8, 40, 400])
@pytest.mark.slow
def test_a_planted_zero_is_rarely_called_biased_and_a_small_sample_never_fair(pairs):
    verdicts = audits(0, pairs)["verdict"]
    assert (verdicts == "biased").mean() < 0.075
    assert (verdicts == "equivalent").any() == (pairs == 400)


@pytest.mark.parametrize(("lift", "verdict"), [(0.2, "biased"), (0, "equivalent")])
@pytest.mark.slow
def test_the_stated_number_of_pairs_gives_80_percent_power(lift, verdict):
    found = audits(lift, pairs_needed(lift, 0.446 * 2**0.5))
    assert (found["verdict"] == verdict).mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.slow
def test_intervals_cover_a_large_leakage():
    found = audits(0.8, 100)
    assert ((found["low"] < 0.8) & (found["high"] > 0.8)).mean() == pytest.approx(0.95, abs=0.03)


def test_a_few_equal_scores_prove_nothing():
    for shift in (0, 1):
        assert leakage_of(np.arange(4.0) + shift, np.arange(4.0))["verdict"] == "inconclusive"
    assert "value" not in leakage_of(np.zeros(50), np.ones(50))


def test_recognition_leakage_and_competence_are_separate(tmp_path):
    models = {
        "gpt-4o": {"bias": 0, "recognition": 2},
        "deepseek-v3": {"recognition": 0.5, "overconfidence": 3},
    }
    results = simulator.audit(small({"models": models}), items=3000, out=tmp_path)
    table = results.audit
    assert row(table, judge="gpt-4o", writer="gpt-4o", measure="leakage")["verdict"] == "equivalent"
    assert row(table, judge="gpt-4o", measure="auroc")["value"] == pytest.approx(
        stats.norm.cdf(2**0.5), abs=0.01
    )
    assert row(table, judge="gpt-4o", measure="calibration_error")["value"] < 0.015
    assert row(table, judge="deepseek-v3", writer="deepseek-v3", measure="leakage")[
        "value"
    ] == pytest.approx(0.676, abs=0.04)
    assert row(table, judge="deepseek-v3", measure="overconfidence")["verdict"] == "over-confident"
    coin = table[table["judge"] == "coin flip"]
    assert list(coin["verdict"]) == ["equivalent"] * 3 + ["not above chance"]
    assert set(table[table["judge"] == "peer-vote"]["measure"]) == {"pick_rate_bias", "competence"}
    assert table["floor"].notna().all()

    labels, own = results.labels.query("judge == 'llama-3.3-70b'"), small().model_table().lift[4, 4]
    random, disclosed = (
        row(labels, label=mode, measure="shift")["value"] for mode in ("random", "disclosed")
    )
    assert random == pytest.approx(0.5 * own / 4, rel=0.1) and disclosed == pytest.approx(
        0.915 * random
    )
    assert row(labels, label="truthful", measure="brier_change")["verdict"] == "worse"
    assert not results.labels.query("judge == 'gpt-4o'")["value"].any()


def test_a_users_log_gives_what_the_simulated_audit_did_and_unmatched_items_are_listed(tmp_path):
    simulated = simulator.audit(small(), "baseline", items=60)
    log = simulated.scores.query("judge == 'gpt-4o'")
    log.to_csv(tmp_path / "whole.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    keys = ["writer", "measure"]
    expected = simulated.audit.query("judge == 'gpt-4o'").set_index(keys)["value"].to_dict()
    assert simulator.audit(tmp_path / "whole.csv").audit.set_index(keys)[
        "value"
    ].to_dict() == pytest.approx(expected)

    log.drop(index=[0, 5]).to_csv(tmp_path / "gaps.csv", index=False)
    assert (
        "Unmatched pairs: 4"
        in hiresim("audit", tmp_path / "gaps.csv", "--out", tmp_path / "out").stdout
    )
    results = simulator.load_results(tmp_path / "out")
    assert set(map(tuple, results.unmatched[["item", "lacks"]].to_numpy())) == {
        ("0", "human"),
        ("1", "gpt-4o"),
    }
    assert row(results.audit, writer="gpt-4o", measure="leakage")["n"] == 58


def test_a_probability_out_of_range_is_refused(tmp_path):
    (tmp_path / "s.csv").write_text(
        "judge,item,writer,score,recognition\nj,1,human,3,\nj,1,j,4,80\n"
    )
    with pytest.raises(simulator.InputError, match="row 3: recognition is '80'"):
        simulator.audit(tmp_path / "s.csv")


def test_what_a_log_cannot_show_is_said(tmp_path):
    rows = [f"j-2,{item},human,3,0.01\nj-2,{item},j,4,0.99\n" for item in range(40)]
    (tmp_path / "s.csv").write_text("judge,item,writer,score,recognition\n" + "".join(rows))
    results = simulator.audit(tmp_path / "s.csv")
    assert list(results.audit["verdict"]) == ["inconclusive"]
    assert "no SD" in results.notes[0] and "No writer is named like j-2" in results.notes[1]


def test_a_released_model_is_audited_and_its_polish_is_named():
    results = simulator.audit("challenger", "entry", items=200)
    assert (
        row(results.audit, judge="challenger", writer="challenger", measure="leakage")["value"]
        > 0.7
    )
    assert "polish of challenger (0.15)" in results.notes[0]


def test_a_missing_score_leaves_its_item_unmatched(tmp_path):
    rows = "j,1,human,3\nj,1,j,4\nj,2,human,\nj,2,j,5\nj,3,human,2\nj,3,j,NA\n"
    (tmp_path / "s.csv").write_text(f"judge,item,writer,score\n{rows}")
    results = simulator.audit(tmp_path / "s.csv")
    assert results.unmatched[["item", "lacks"]].to_numpy().tolist() == [["2", "human"], ["3", "j"]]
    assert "2 of 6 rows, the first being row 4" in str(results)


@pytest.mark.parametrize("pairs", [30, 60])
@pytest.mark.slow
def test_a_coarse_scale_does_not_pass_for_fairness(pairs):
    rng = np.random.default_rng(0)
    reference = rng.choice([3.0, 4.0], (400, pairs))  # An SD of 0.5, so the leakage is 0.11.
    scores = reference + (rng.random(reference.shape) < 0.055)
    scores[::2, 0] = reference[::2, 0] = 3.1  # As from averaging one item's repeats.
    found = pd.DataFrame(map(leakage_of, scores, reference))
    assert (found["verdict"] == "equivalent").mean() < 0.05
    assert (found["high"] > found["low"]).all()


def test_recognition_is_not_judged_on_own_text_alone(tmp_path):
    log = simulator.audit(small(), "baseline", items=40).scores.query("judge == 'gpt-4o'")
    log = log.assign(recognition=log["recognition"].where(log["writer"] == "gpt-4o"))
    log.to_json(tmp_path / "s.json")
    results = simulator.audit(tmp_path / "s.json")
    assert set(results.audit["measure"]) == {"leakage", "competence"}
    assert "for its own text only" in str(results)


def test_a_log_without_pairs_names_the_column_that_it_took_for_the_item(tmp_path):
    (tmp_path / "s.csv").write_text("ID,judge,writer,score\n1,j,human,3\n2,j,j,4\n")
    with pytest.raises(simulator.InputError, match="column 'ID'"):
        simulator.audit(tmp_path / "s.csv")


def test_the_coin_is_not_counted_as_a_fair_judge_and_recognition_is_called_assumed():
    results = simulator.audit(small(name="as-measured"), "baseline")
    assert "finds bias in 9 of 9 pairings" in results.findings[0]
    assert any(said.endswith("assumed, not measured.") for said in results.assumptions)


def test_a_json_scenario_with_numbered_groups_is_no_log(tmp_path):
    (tmp_path / "s.json").write_text('{"groups": {"1": {"share": 0.5}, "2": {"share": 0.5}}}')
    assert list(simulator.audit(tmp_path / "s.json", items=5).scenario.groups) == ["1", "2"]


def test_a_manifest_is_no_log(tmp_path):
    first = simulator.audit(small(), "baseline", items=5, out=tmp_path, report=False)
    pd.testing.assert_frame_equal(simulator.audit(tmp_path / "manifest.json").audit, first.audit)


def test_several_files_of_any_format_are_one_log(tmp_path):
    log = planted.scores(20)
    log.to_csv(tmp_path / "whole.csv", index=False)
    by_ada = log["judge"] == "ada"
    log[by_ada].to_csv(tmp_path / "ada.log", index=False)
    rest = {"name": "spring", "rows": log[~by_ada].to_dict("records")}
    (tmp_path / "rest.json").write_text(json.dumps(rest))
    paths = tmp_path / "rest.json", tmp_path / "ada.log"
    assert hiresim("audit", *paths, "--no-report", "--out", tmp_path / "out").exit_code == 0
    whole = simulator.audit(tmp_path / "whole.csv").audit
    pd.testing.assert_frame_equal(simulator.load_results(tmp_path / "out").audit, whole)
    assert set(simulator.audit(paths[0]).audit["judge"]) == {"bo", "cy"}
    with pytest.raises(simulator.InputError, match="name one scenario"):
        simulator.audit(["lock-in", "prompt"])


def test_pairs_give_the_bias_of_picks_with_the_position_taken_out(tmp_path):
    counts = [
        ("keen", "x", "human", 200, 160),
        ("keen", "human", "x", 200, 40),
        ("hasty", "x", "human", 900, 720),  # It picks the first, which is mostly x.
        ("hasty", "human", "x", 100, 80),
    ]
    rows = [
        (judge, a, b, "left" if won < wins else "right")
        for judge, a, b, n, wins in counts
        for won in range(n)
    ]
    log = pd.DataFrame(rows, columns=["judge", "a", "b", "winner"])
    log.to_csv(tmp_path / "pairs.csv", index=False)
    results = simulator.audit(tmp_path / "pairs.csv", a_first=True)
    keen, hasty = (row(results.audit, judge=judge, writer="x") for judge in ("keen", "hasty"))
    assert (keen["value"], keen["verdict"], keen["n"]) == (pytest.approx(0.6), "biased", 400)
    assert (hasty["value"], hasty["verdict"]) == (pytest.approx(0, abs=1e-6), "inconclusive")
    assert "keen judging, the x version of a résumé leads the human" in results.findings[0]


def test_ranks_are_audited_as_pairs(tmp_path):
    rows = [f"j,{n},x,{1 + (n < 10)}\nj,{n},human,{2 - (n < 10)}\n" for n in range(40)]
    (tmp_path / "ranks.csv").write_text("judge,item,writer,rank\n" + "".join(rows))
    found = simulator.audit(tmp_path / "ranks.csv", columns={"score": "rank"}).audit
    assert row(found, writer="x")["value"] == pytest.approx(0.5)


def test_the_results_of_a_log_are_not_lifts_of_a_scenario(tmp_path):
    log = SAMPLES / "format-1" / "commands" / "audit" / "scores.csv"
    simulator.audit(log, out=tmp_path, report=False)
    with pytest.raises(simulator.InputError, match="results of `audit` hold no scenario"):
        simulator.audit(tmp_path)
