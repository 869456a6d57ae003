import tomllib

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simulator
from simulator import InputError
from simulator.experiments.paired_experiments import paired_picks
from simulator.market.streams import Streams
from simulator.scenario.lifts import lift_table, own_text_edge
from simulator.scenario.parameters import correlations, parameters
from tests.helpers import LARGE, SAMPLES, SMALL, hiresim, row
from tests.judges.calibrate.coverage import coverage
from tests.judges.calibrate.planted import (
    EDGE,
    FAMILIES,
    FIVE_POINTS,
    LIFTS,
    SHARES,
    VALIDITY,
    scores,
)


def grid(results, column="lift"):
    return results.lifts.pivot(index="judge", columns="writer", values=column).to_numpy()


def edge(results):
    return row(results.edges, a="all", b="all")


def test_a_lift_is_the_mean_difference_over_the_sd_within_writers(fit):
    log = scores(60).query("reading == 0")
    wide = log.query("judge == 'bo'").pivot(index="item", columns="writer", values="score")
    differences, spread = wide["cy"] - wide["human"], wide.var().mean() ** 0.5
    found = row(fit(log).lifts, judge="bo", writer="cy")
    assert found["lift"] == pytest.approx(differences.mean() / spread)
    assert found["high"] - found["lift"] == pytest.approx(2 * differences.sem() / spread, rel=0.1)


@pytest.mark.parametrize("cuts", [None, FIVE_POINTS])
def test_what_was_planted_is_recovered(fit, cuts):
    results = fit(scores(4000, cuts=cuts), families=FAMILIES)
    assert grid(results) == pytest.approx(LIFTS, abs=0.04)
    assert edge(results)["edge"] == pytest.approx(EDGE, abs=0.02)
    assert results.judges["validity"].to_numpy() == pytest.approx(VALIDITY, abs=0.025)
    shares = results.errors.set_index("part")["value"].drop("wording").to_dict()
    assert shares == pytest.approx(SHARES, abs=0.025)
    assert ("is coarse" in " ".join(results.notes)) == bool(cuts)


@pytest.mark.parametrize(("items", "cuts"), [(80, None), (80, FIVE_POINTS), (15, None)])
@pytest.mark.slow
def test_about_95_percent_of_intervals_cover_the_truth(items, cuts):
    found = coverage(items, cuts, logs=25).mean()
    assert 0.9 < found["lifts"] < 0.995 and 0.9 < found.drop("lifts").mean() < 0.995


@pytest.mark.parametrize("cuts", [None, FIVE_POINTS])
def test_scale_offset_order_and_layout_make_no_difference(fit, cuts):
    log = scores(40, cuts=cuts)
    rescaled = log.assign(score=log["score"].mask(log["judge"] == "bo", 17 * log["score"] + 300))
    wide = rescaled.pivot(
        index=["item", "writer", "reading", "quality"], columns="judge", values="score"
    )
    wide = (
        wide.add_suffix("_score")
        .reset_index()
        .assign(length=400)
        .sort_values("quality", kind="stable")
    )
    plain, other = fit(log), fit(wide)
    for name, table in plain.tables.items():
        kept = [column for column in table if "leniency" not in column]  # That takes one scale.
        pd.testing.assert_frame_equal(other.tables[name][kept], table[kept], atol=1e-6)


def test_copies_of_a_reading_add_no_certainty(fit):
    log = scores(60).query("reading == 0")
    widths = [grid(r, "high") - grid(r, "low") for r in (fit(log), fit(pd.concat([log] * 3)))]
    assert widths[1][:, :3] == pytest.approx(widths[0][:, :3], rel=0.02)


def test_a_writer_of_only_the_best_items_gains_no_lift_from_that(fit):
    log = scores(1500).query("writer != 'cy' or quality > 0.3")
    found = row(fit(log).lifts, judge="ada", writer="cy")
    assert found["lift"] == pytest.approx(LIFTS[0, 2], abs=0.08)


def test_thin_cells_are_shrunk_and_empty_ones_assumed(fit):
    log = scores(200).query("not (judge == 'ada' and writer == 'bo' and item >= 3)")
    log = log.query("not (judge == 'bo' and writer == 'cy')")
    results = fit(log)
    thin, empty = (row(results.lifts, judge=j, writer=w) for j, w in (("ada", "bo"), ("bo", "cy")))
    assert (thin["status"], empty["status"]) == ("fitted", "assumed")
    pattern = row(
        fit(log.query("judge != 'ada' or writer != 'bo'")).lifts, judge="ada", writer="bo"
    )
    assert 0 < (thin["lift"] - pattern["lift"]) / (thin["uncorrected"] - pattern["lift"]) < 0.8
    assert empty["low"] < LIFTS[1, 2] < empty["high"]
    assert row(results.lifts, judge="cy", writer="ada")["lift"] == pytest.approx(
        row(results.lifts, judge="cy", writer="ada")["uncorrected"]
    )
    assert list(results.edges["a"] + results.edges["b"]) == ["adabo", "adacy", "allall"]


def test_what_the_log_cannot_give_is_assumed(fit, market):
    results = fit(scores(50).query("reading == 0").drop(columns="quality"))
    status = {p.key: p.status for p in parameters(market(results), ["baseline"])}
    keys = ["models.ada.validity", "evidence.shared", "evidence.family", "evidence.fresh"]
    assert {status[key] for key in keys} == {"assumed"}
    assert status["models.ada.measured_lifts.bo"] == "measured"


def test_a_constant_judge_is_left_out(fit):
    log = scores(50)
    log["score"] = log["score"].mask(log["judge"] == "cy", 7)
    results = fit(log)
    assert "scores of cy do not vary" in str(results)
    assert set(results.lifts["judge"]) == {"ada", "bo"}


@pytest.mark.parametrize("end", [{"upper": 0.3}, {"lower": 0.3}])
def test_a_ceiling_or_floor_does_not_shrink_the_lifts(fit, end):
    log = scores(600)
    assert grid(fit(log.assign(score=log["score"].clip(**end)))) == pytest.approx(
        grid(fit(log)), abs=0.08
    )


def test_quality_that_was_rated_on_the_text_gives_polish(fit, market):
    results = fit(scores(1500, polish=[0, 0.5, 0, 0]))
    polish = VALIDITY.mean() * 0.5
    assert results.polish["polish"].to_numpy() == pytest.approx([0, polish, 0, 0], abs=0.03)
    assert grid(results)[:, 1].mean() == pytest.approx(LIFTS[:, 1].mean(), abs=0.04)
    table = market(results).model_table()
    assert table.polish[table.index("bo")] == pytest.approx(polish, abs=0.03)


def test_a_second_log_gives_each_judges_prompt_ratio(fit, market, tmp_path):
    prompted = scores(600, seed=2)
    lift = np.repeat(np.tile(LIFTS[:, None], (1, 600, 1)), 2)
    prompted["score"] -= lift * prompted["judge"].map({"ada": 0.7, "bo": 0, "cy": 0.4})
    prompted.to_csv(tmp_path / "prompted.csv", index=False)
    results = fit(scores(600), prompted=tmp_path / "prompted.csv")
    assert results.prompt_ratios["ratio"].to_numpy() == pytest.approx([0.3, 1, 0.6], abs=0.12)
    assert market(results).model_table().prompt_ratio[1:] == pytest.approx(
        results.prompt_ratios["ratio"].to_numpy(), abs=1e-5
    )


def test_a_scenario_uses_the_whole_table_with_its_errors_and_cites_the_log(fit, market, tmp_path):
    results = fit(scores(50))
    market(results)
    (tmp_path / "own.toml").write_text(
        '[evidence]\nsource = "evidence.toml"\n'
        "[applicants]\nwriters = { human = 0.4, ada = 0.2, bo = 0.2, cy = 0.2 }\n"
        "[employers]\njudges = { ada = 0.4, bo = 0.3, cy = 0.3 }\n"
    )
    scenario = simulator.load_scenario(tmp_path / "own.toml", SMALL)
    numbers, keys = ["lift", "low", "high"], ["judge", "writer"]
    pd.testing.assert_frame_equal(
        lift_table(scenario, ["baseline"]).set_index(keys).sort_index()[numbers],
        results.lifts.set_index(keys)[numbers],
        atol=1e-4,
    )
    expected = edge(results)[["edge", "low", "high"]].tolist()
    assert own_text_edge(scenario) == pytest.approx(expected, abs=1e-4)
    said = " ".join(simulator.run(scenario, workers=1).assumptions)
    assert "log.csv" in said and "Xu" not in said and f"edge is {expected[0]:.2f} [" in said


def test_evidence_of_format_1_is_played_whole():
    evidence = SAMPLES / "format-1" / "commands" / "calibrate" / "evidence.toml"
    document = tomllib.loads(evidence.with_name("scenario.toml").read_text("utf-8"))
    scenario = simulator.load_scenario(document | {"evidence": {"source": str(evidence)}})
    assert scenario.evidence.cross_model == 1


def test_the_sample_of_format_2_opens():
    scenario = simulator.load_scenario(SAMPLES / "format-2" / "scenario.toml")
    assert scenario.evidence.data.format == 2
    assert own_text_edge(scenario) == pytest.approx((0.407, 0.269, 0.545), abs=1e-3)


def test_sensitivity_samples_the_table_with_its_correlations(fit, market):
    scenario = market(fit(scores(50)), SMALL | {"rounds": 2})
    keys = [f"models.ada.measured_lifts.{writer}" for writer in ("ada", "bo")]
    cells = [p for p in parameters(scenario, ["baseline"]) if p.key in keys]
    assert 0.3 < correlations(scenario, cells)[0, 1] < 0.8  # They share the reference's error.
    results = simulator.sensitivity(scenario, "peer-vote", samples=2, markets=4, workers=1)
    drawn = results.samples[keys[0]]
    assert drawn.nunique() > 3 and drawn.between(*np.add(cells[0].plausible, [-1e-9, 1e-9])).all()
    changed = simulator.load_scenario(scenario, {keys[1]: 2, "evidence.cross_model": 0.5})
    assert changed.model_table().lift[1, 2] == 1


def test_the_reference_changes_the_display_and_never_the_evidence(fit):
    log = scores(40).query("writer != 'human'")
    mean, named = fit(log), fit(log, reference="Bo")
    assert mean.files == named.files
    assert grid(named) == pytest.approx(grid(mean) - grid(mean)[:, [1]])
    assert "the average writer" in str(mean)


@pytest.mark.parametrize("name", ["lock-in", "as-measured"])
def test_a_simulated_audit_gives_back_its_market_and_predicts_a_held_out_vote(fit, market, name):
    audited = simulator.load_scenario(name)
    log = simulator.audit(audited, "prompt", items=3000).scores
    starts = {"applicants.writers": audited.applicants.writers}
    starts["employers.judges"] = audited.employers.judges
    rebuilt = market(fit(log.query("item < 1500")), starts)
    assert set(rebuilt.employers.judges) == set(LARGE)  # Not the control, nor prompted judges.
    truth, found = audited.model_table(), rebuilt.model_table()
    cells = [np.ix_(t.indexes(LARGE), t.indexes(LARGE)) for t in (truth, found)]
    assert found.lift[cells[1]] == pytest.approx(truth.lift[cells[0]], abs=0.07)
    assert found.wording == pytest.approx(truth.wording, abs=0.02)
    assert rebuilt.evidence.data.errors.shared.value == pytest.approx(0.653, abs=0.03)

    held_out = log.query("item >= 1500 and judge in @LARGE")
    wide = held_out.pivot(index=["item", "judge"], columns="writer", values="score")
    for pair in (("gpt-4o", "human"), ("deepseek-v3", "llama-3.3-70b")):
        counted = ((wide[pair[0]] > wide[pair[1]]).groupby("item").sum() >= 2).sum()
        seats, writers = list(found.indexes(LARGE)), tuple(found.indexes(pair))
        (picks,) = paired_picks(found, seats, [writers], Streams(5), 40_000)
        assert stats.binomtest(int(counted), 1500, picks / 40_000).pvalue > 0.001


def test_several_files_each_with_its_own_judge(fit, tmp_path):
    log, arguments = scores(30), []
    for judge, rows in log.groupby("judge"):
        rows.drop(columns="judge").to_csv(tmp_path / f"{judge}.csv", index=False)
        arguments += [tmp_path / f"{judge}.csv", "--judge", judge]
    assert hiresim("calibrate", *arguments, "--no-report", "--out", tmp_path / "o").exit_code == 0
    pd.testing.assert_frame_equal(simulator.load_results(tmp_path / "o").lifts, fit(log).lifts)


@pytest.mark.parametrize("command", [simulator.calibrate, simulator.audit])
def test_a_code_for_a_failed_grading_is_never_lifts_of_a_score(command, tmp_path):
    log = scores(40, cuts=FIVE_POINTS).query("reading == 0")
    failed = log.eval("writer == 'ada' and item < 6")
    log.assign(score=log["score"].mask(failed, -1)).to_csv(tmp_path / "a.csv", index=False)
    log[~failed].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"row 2 .*add --missing -1\. .*--missing none"):
        command(tmp_path / "a.csv")
    found, expected = command(tmp_path / "a.csv", missing=-1), command(tmp_path / "b.csv")
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table)
    assert "Left out" not in str(command(tmp_path / "a.csv", missing="none"))


@pytest.mark.parametrize("codes", [(-1, -99), (999, 99)])
def test_each_of_several_codes_is_asked_about(fit, codes):
    log = scores(20, cuts=FIVE_POINTS)
    log.loc[:1, "score"] = codes
    for known in range(2):
        with pytest.raises(InputError, match=rf"add --missing {codes[known]}\."):
            fit(log, missing=codes[:known])
    pd.testing.assert_frame_equal(fit(log, missing=codes).lifts, fit(log[2:]).lifts)


def test_99_is_a_score_on_a_scale_of_100(fit):
    log = scores(20, cuts=FIVE_POINTS)
    assert grid(fit(log.assign(score=19 * log["score"] + 4))) == pytest.approx(grid(fit(log)))


def test_a_second_column_that_could_hold_the_writer_is_named(fit):
    log = scores(20).rename(columns={"writer": "generator"})
    assert grid(fit(log.assign(model="v2"))) == pytest.approx(grid(fit(log)))
    both = log.assign(model=log["generator"], generator=log["generator"] == "human")
    with pytest.raises(InputError, match="or --column writer=model"):
        fit(both)
    assert grid(fit(both, columns={"writer": "model"})) == pytest.approx(grid(fit(log)))


def test_one_judge_gets_its_own_lift_and_is_not_called_self_preferring(fit):
    results = fit(scores(60).query("judge == 'ada'"))
    lift = row(results.lifts, judge="ada", writer="ada")["lift"]
    assert results.findings[0].startswith(f"ada gives its own text a lift of {lift:.2f} [")
    assert "favours itself" not in str(results)


def test_one_stray_spelling_renames_nobody(fit):
    log = scores(20)
    log.loc[0, "judge"] = "ADA"
    assert set(fit(log).lifts["judge"]) == {"ada", "bo", "cy"}


def test_audit_reads_a_column_per_judge_and_a_log_with_no_judge(tmp_path):
    log = scores(30).query("reading == 0").drop(columns=["reading", "quality"])
    log.to_csv(tmp_path / "long.csv", index=False)
    wide = log.pivot(index=["item", "writer"], columns="judge", values="score")
    wide.to_csv(tmp_path / "wide.csv")
    wide["bo"].rename("score").to_csv(tmp_path / "bo.csv")
    expected = simulator.audit(tmp_path / "long.csv").audit
    pd.testing.assert_frame_equal(simulator.audit(tmp_path / "wide.csv").audit, expected)
    with pytest.raises(InputError, match="add --judge NAME"):
        simulator.audit(tmp_path / "bo.csv")
    for file in ("wide.csv", "bo.csv"):
        found = simulator.audit(tmp_path / file, judge="bo").audit
        pd.testing.assert_frame_equal(found, expected.query("judge == 'bo'").reset_index(drop=True))
