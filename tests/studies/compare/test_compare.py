import pandas as pd
import pytest

import simulator
from tests.helpers import (
    FROZEN,
    LARGE,
    SAMPLES,
    SMALL_FLAGS,
    finding,
    findings,
    hiresim,
    row,
    small,
    with_policy,
)

QUICK = {"rounds": 60, "replicates": 6, "employers.revision_rate": 0.2}


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_a_long_run_gives_the_tables_of_a_plain_run_of_its_length(tmp_path):
    keys = {"rounds": 8, "replicates": 2}
    simulator.compare(small(keys), "prompt", long_run=True, out=tmp_path, report=False)
    stored, long = simulator.load_results(tmp_path), simulator.compare(tmp_path / "manifest.json")
    (horizon,) = long.long_run["rounds"].unique()
    plain = simulator.compare(small(keys | {"rounds": horizon}), "prompt")
    assert horizon > 8 and f"After {horizon} rounds" in long.findings[0]
    assert stored.findings == long.findings
    pd.testing.assert_frame_equal(long.long_run.drop(columns=["rounds", "settled"]), plain.summary)
    for table in ("summary", "control", "rounds", "shares", "screeners", "winners", "settling"):
        pd.testing.assert_frame_equal(long.tables[table], plain.tables[table])


def test_the_flag_shows_progress_and_the_cap(tmp_path):
    flags = [*SMALL_FLAGS, "--set", "rounds=4", "--long-run", "--no-report", "--out", tmp_path]
    assert "to round 4, of at most 64" in hiresim("run", "lock-in", *flags).stderr
    header = (tmp_path / "settling.csv").read_text("utf-8").splitlines()[0]
    assert header == "arm,metric,change,low,high,settled" and (tmp_path / "long_run.csv").exists()


@pytest.mark.parametrize(
    ("keys", "words", "label"),
    [
        (
            {"replicates": 12, "employers.count": 40, "applicants.count": 1200},
            "is still moving",
            "still moving",
        ),
        (FROZEN, "have settled after 12 rounds", "settled"),
        (FROZEN | {"replicates": 1}, "replicates are too few", "may be moving"),
        ({"rounds": 3}, "too few rounds", "may be moving"),
    ],
)
def test_settledness_is_in_the_sentences_and_on_the_figure(keys, words, label):
    results = simulator.run(small(keys))
    assert words in str(results)
    assert results.plot().axes[0].get_title("left") == f"no policy ({label})"


def test_the_change_is_that_of_the_stored_rounds():
    results = simulator.run(small())
    share = results.rounds.groupby("round")["top_writer_share"].mean()
    found = row(results.settling, metric="top_writer_share")
    assert found["change"] == pytest.approx(share[9:].mean() - share[6:9].mean())


def test_a_fixed_panel_is_shown_and_not_its_idle_lead_judges():
    results = simulator.run(with_policy({"kind": "panel", "judges": ["mistral-7b"]}), "p")
    assert row(results.summary, metric="top_screener_share")["mean"] == 1
    figure = results.plot()
    (line,) = (line for line in figure.axes[1].lines if len(line.get_ydata()) == 12)
    assert set(line.get_ydata()) == {1.0} and "mistral-7b" in legend(figure)


def test_a_policy_that_frees_only_the_applicants_is_said_to():
    results = simulator.compare(with_policy({"kind": "rewrite", "model": "gpt-4o"}, QUICK))
    assert finding(results, "screening", arms=["p"])


def test_a_subsidy_changes_the_winner():
    subsidy = {"kind": "subsidy", "writer": "llama-3.3-70b", "discount": 3}
    results = simulator.compare(with_policy(subsidy, QUICK))
    usual = results.winners.sort_values("wins").groupby("arm")["winner"].last()
    assert usual.to_dict() == {"baseline": "gpt-4o", "p": "llama-3.3-70b"}


@pytest.mark.slow
def test_a_late_policy_undoes_concentration_and_its_start_is_told():
    late = {"policies.peer-vote.start": 30, "rounds": 240, "replicates": 12}
    late["applicants.count"] = 2000
    results = simulator.compare(small(QUICK | late), ["peer-vote", "prompt"], workers=1)
    assert row(results.concentration, arm="peer-vote")["effect"] == "prevents"
    assert "(peer-vote, starting after 30 rounds)" in results._report.tables[0].note


def test_a_policy_that_cannot_act_is_not_said_to_have_no_effect():
    scenario = with_policy({"kind": "subsidy", "writer": "gpt-4o"})
    results = simulator.compare(scenario)
    assert results.concentration["effect"].tolist() == ["cannot act"]
    assert "concentration" not in finding(results, "policies")
    assert "ends exactly as" in simulator.lockin(scenario, knockouts=False).notes[0]


def test_the_edge_is_the_mean_lift_for_own_text_when_a_rival_gets_none():
    results = simulator.run(small({"rounds": 1}))
    own = results.lifts.query("judge == writer")
    assert list(own["judge"]) == LARGE
    assert results.edges["edge"][0] == pytest.approx(own["lift"].mean())
    assert f"own-text edge is {own['lift'].mean():.2f} [" in str(results)


def test_many_models_are_drawn_as_the_leaders_and_the_rest():
    names = [f"m{n}" for n in range(20)]
    shares = dict.fromkeys(names, 0.05)
    keys = {"models": {name: {"bias": 0.5} for name in names}, "rounds": 4, "replicates": 2}
    results = simulator.run(
        small(keys | {"applicants.writers": shares, "employers.judges": shares})
    )
    figure = results.plot()
    assert len(legend(figure)) == 9 and legend(figure)[-1] == "other models"
    assert len({line.get_color() for line in figure.axes[0].lines}) == 9
    assert sum(line.get_ydata()[-1] for line in figure.axes[0].lines) == pytest.approx(1)
    assert len(results.plot("lifts").axes[0].get_xticks()) == 8


def test_older_results_are_not_called_settled():
    results = simulator.load_results(SAMPLES / "format-1" / "results")
    assert "settling" not in results.tables and not findings(results, "settled")
    assert "lead judge" in results.plot().axes[1].get_ylabel()


def test_a_detector_can_turn_the_penalty_into_an_advantage():
    keys = {"evidence.strength": 0.1, "rounds": 40, "applicants.revision_rate": 0.3}
    results = simulator.compare(small(keys, name="detectors"), "all-detect-evenly", workers=1)
    penalty = results.summary.query("metric == 'human_penalty'").set_index("arm")
    assert penalty["high"]["all-detect-evenly"] < 0 < penalty["mean"]["baseline"]


def test_a_shock_that_reaches_nobody_is_not_described_as_present():
    results = simulator.run(small({"policies.new": {"kind": "releases", "adoption": 0}}), workers=1)
    assert "With no policy" in str(results)
