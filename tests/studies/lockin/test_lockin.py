import json

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator.experiments.verdicts import started_on, verdict
from simulator.studies.lockin.analysis import knockout_runs, repealed
from tests.helpers import FROZEN, LARGE, SAMPLES, assert_same_tables, finding, hiresim, row, small

QUICK = {"applicants.count": 600, "employers.count": 20, "rounds": 40, "replicates": 6}
QUICK["employers.revision_rate"] = 0.1
OPEN_SCREENING = {"screener_low": 0.3, "screener_high": 0.4, "control_screener": 0.35}
OPEN_SCREENING |= {"control_screener_high": 0.4, "rounds": 12, "settled": True}
OPEN_SCREENING |= {"control_share_low": 0.2}


@pytest.mark.parametrize(
    ("name", "changes", "expected", "reason"),
    [
        ("lock-in", {}, "lock-in", "history picks"),
        ("no-bias", {}, "plural", "without a majority"),
        (
            "as-measured",
            {"models.deepseek-v3.writer_effect": 2},
            "dominance",
            "deepseek-v3 holds every",
        ),
        ("lock-in", FROZEN, "inconclusive", "control"),
        ("lock-in", {"replicates": 1}, "inconclusive", "One replicate"),
    ],
)
def test_verdicts(name, changes, expected, reason):
    results = simulator.lockin(small(QUICK | changes, name), "baseline", knockouts=False, workers=1)
    found = row(results.verdicts, arm="baseline")
    assert (found["verdict"], found["horizon"]) == (expected, 40) and reason in found["reason"]
    opening = {"lock-in": "the market locks in: ", "dominance": "deepseek-v3 wins whichever"}
    opening |= {"plural": "applicants stay spread", "inconclusive": "it is not clear"}
    assert results.findings[0].startswith(f"With no policy, {opening[expected]}")


def test_one_leader_near_the_line_is_inconclusive_and_says_who():
    starts = pd.DataFrame({"start": list("aabb"), "model": list("abab"), "share": [0.2, 0.52] * 2})
    starts = starts.assign(
        share_low=starts["share"] - 0.05, holds=False, leader_high=0.57, control_leader_low=0.3
    )
    found = verdict(starts.assign(**OPEN_SCREENING), small())
    assert found["verdict"] == "inconclusive" and found["reason"].startswith(
        "b leads from every start"
    )


def test_a_start_puts_eighty_percent_on_both_sides():
    scenario = started_on(small(), "deepseek-v3")
    assert list(scenario.applicants.writers.values()) == pytest.approx([0.2 / 3] * 3 + [0.8])
    assert list(scenario.employers.judges.values()) == pytest.approx([0.1, 0.1, 0.8])


@pytest.mark.slow
def test_tipping_knock_outs_and_lifting(tmp_path):
    scenario = small({"rounds": 30, "employers.revision_rate": 0.2, "replicates": 5})
    results = simulator.lockin(scenario, "peer-vote", out=tmp_path, workers=1)
    rounds = simulator.compare(scenario, "peer-vote").rounds
    first = rounds[rounds["top_model_share"] >= 0.8].groupby(["arm", "replicate"])["round"].min()
    tipping = results.tipping.set_index(["arm", "replicate"])
    assert tipping.loc[~tipping["censored"], "round"].to_dict() == first.to_dict()
    assert 0 < len(first) < len(tipping)
    for arm, curve in results.survival.groupby("arm"):
        assert curve["not_tipped"].iloc[-1] == tipping.loc[arm, "censored"].mean()
        assert (np.diff(curve["not_tipped"]) <= 0).all()

    cuts = results.knockouts.query("arm == 'baseline' and metric == 'top_model_share'")
    assert len(cuts) == 12 and row(cuts, knockout="bias off")["diff_high"] < 0
    assert row(cuts, knockout="applicants frozen")["mean"] == pytest.approx(0.25 / 0.45, abs=0.005)
    assert row(cuts, knockout="employers: score-chasing")["diff"] == 0
    frozen = row(results.knockouts, knockout="applicants frozen", metric="memory")
    assert frozen["mean"] == pytest.approx((0.8 - 0.2 / 3) / (1 - 0.2 / 3))

    lifted, voted = (
        row(results.lifting, arm="peer-vote"),
        rounds.query("arm == 'peer-vote' and round >= 20"),
    )
    assert lifted["before"] == pytest.approx(voted["top_model_share"].mean())
    assert lifted["lifted_at"] == 30 and lifted["after"] > lifted["before"]
    assert len(list((tmp_path / "figures").glob("*.svg"))) == 4


def test_two_models_are_enough_and_one_is_refused():
    two = small({"applicants.writers": {"gpt-4o": 0.5, "deepseek-v3": 0.5}})
    assert simulator.lockin(two, "baseline", knockouts=False).plot().axes[0].get_xlabel() == "Round"
    with pytest.raises(simulator.InputError, match="two or more"):
        simulator.lockin(small({"applicants.writers": {"gpt-4o": 1}}))


def test_a_writer_that_is_no_judge_can_dominate():
    starts = pd.DataFrame(
        {"start": list("aabb"), "model": list("acbc"), "holds": [False, True] * 2}
    )
    found = verdict(starts.assign(share_low=0.6, control_leader_low=0.3, **OPEN_SCREENING), small())
    assert (found["verdict"], found["reason"][:7]) == ("dominance", "c holds")


def test_a_plural_verdict_says_when_one_model_does_the_screening():
    rewrite = {
        "policies": {"p": {"kind": "rewrite", "model": "gpt-4o", "style_kept": 0}},
        "replicates": 8,
    }
    results = simulator.lockin(small(QUICK | rewrite | {"rounds": 80}), knockouts=False, workers=1)
    found = row(results.verdicts, arm="p")
    assert (found["verdict"], found["screening"]) == ("plural", "concentrated")
    assert "among applicants only" in found["reason"]
    assert "Screening is concentrated." in finding(results, "verdict", arm="p")
    assert "among applicants only" in results.plot("paths").axes[1].get_title("left")


@pytest.mark.parametrize(
    ("biased", "control", "expected"),
    [
        (0.95, 0.4, "concentrated"),
        (0.95, 0.7, "concentrated"),  # More so than a large vendor alone makes it.
        (0.72, 0.7, "concentrated without bias too"),
        (0.35, 0.35, "plural"),
        (0.52, 0.35, "unclear"),
    ],
)
def test_screening_is_judged_against_the_control(biased, control, expected):
    starts = pd.DataFrame({"start": ["a"], "share_low": np.nan, "rounds": 12, "settled": True})
    starts = starts.assign(
        screener_low=biased - 0.05,
        screener_high=biased + 0.05,
        control_screener=control,
        control_screener_high=control + 0.05,
    )
    assert verdict(starts, small())["screening"] == expected


def test_a_large_vendor_concentrates_the_control_too():
    vendor = {"segments": {"platform": {"share": 1, "together": True}}}
    results = simulator.lockin(small(vendor), "baseline", knockouts=False)
    assert results.verdicts["screening"].tolist() == ["concentrated without bias too"]
    assert "with no bias too" in finding(results, "verdict")


def test_starts_and_knock_outs_reach_those_with_settings_of_their_own():
    own = {"share": 0.5, "revision_rate": 0.3, "judges": {"gpt-4o": 0.5, "deepseek-v3": 0.5}}
    groups = {"all": {"share": 1, "revision_rate": 0.4}}
    scenario = small({"segments": {"v1.2": own}, "groups": groups})
    started = started_on(scenario, "deepseek-v3").employer_segments()[0]
    assert started.settings.judges == pytest.approx({"gpt-4o": 0.2, "deepseek-v3": 0.8})
    cuts = {run.labels["knockout"]: run.scenario for run in knockout_runs(scenario, ["baseline"])}
    assert not any(s.settings.revision_rate for s in cuts["employers frozen"].employer_segments())
    assert not cuts["applicants frozen"].groups["all"].revision_rate
    assert not cuts["one unbiased judge for all"].segments


def test_a_verdict_on_a_moving_market_may_be_premature():
    results = simulator.lockin(
        small({"replicates": 8, "applicants.count": 2000}, "no-bias"), "baseline", knockouts=False
    )
    assert results.verdicts["settled"].tolist() == [False]
    assert finding(results, "unsettled", moving=["baseline"]) and "--long-run" in str(results)


def test_the_long_run_gives_the_tables_of_a_plain_run_of_that_length():
    keys = {"rounds": 4, "replicates": 2, "applicants.count": 100}
    long = simulator.lockin(small(keys), "prompt", knockouts=False, repeal=True, long_run=True)
    horizon = long.verdicts["horizon"][0]
    plain = simulator.lockin(
        small(keys | {"rounds": horizon}), "prompt", knockouts=False, repeal=True
    )
    assert horizon > 4 and f"for {horizon} rounds" in finding(long, "conditions")
    assert_same_tables(long.tables, plain.tables)


def test_policies_are_repealed_only_if_that_is_wanted(tmp_path):
    def has_repeal(name, *flags):
        out, tiny = tmp_path / name, ["--set", "rounds=2", "--replicates", 1, "--no-report"]
        hiresim("lockin", "lock-in", "--policy", "prompt", *tiny, *flags, "--out", out)
        assert (out / "verdicts.csv").exists()
        return (out / "lifting.csv").exists()

    assert not has_repeal("a", "--no-knockouts")
    assert has_repeal("b", "--no-knockouts", "--repeal")
    assert "lifting" not in simulator.lockin(tmp_path / "a" / "manifest.json").tables


def test_a_manifest_from_before_the_choice_still_repeals(tmp_path):
    manifest = json.loads((SAMPLES / "format-1/commands/lockin/manifest.json").read_text("utf-8"))
    manifest["options"]["knockouts"] = False
    (tmp_path / "manifest.json").write_text(json.dumps(manifest), "utf-8")
    assert "lifting" in simulator.lockin(tmp_path / "manifest.json").tables


def test_the_rounds_after_a_repeal_do_not_count_against_the_limit():
    scenario, at = repealed(small({"rounds": 60_000, "replicates": 100}), "prompt")
    assert (at, scenario.rounds) == (60_000, 120_000)


def test_paths_are_named_for_the_model_that_starts_ahead():
    figure = simulator.lockin(small({"replicates": 1}), "baseline", knockouts=False).plot("paths")
    names = [text.get_text() for text in figure.legends[0].texts]
    assert names == LARGE
