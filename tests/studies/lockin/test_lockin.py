import numpy as np
import pandas as pd
import pytest

import simulator
from simulator.studies.verdicts import started_on, verdict
from tests.helpers import FROZEN, row, small

QUICK = {"applicants.count": 600, "employers.count": 20, "rounds": 40, "replicates": 6}
QUICK["employers.revision_rate"] = 0.1
OPEN_SCREENING = {"screener_low": 0.3, "screener_high": 0.4, "control_screener": 0.35}
OPEN_SCREENING |= {"control_screener_high": 0.4, "rounds": 12, "settled": True}


@pytest.mark.parametrize(
    ("name", "changes", "expected", "reason"),
    [
        ("lock-in", {}, "lock-in", "history picks"),
        ("no-bias", {}, "plural", "less than half"),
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


def test_tipping_knock_outs_and_lifting(tmp_path):
    scenario = small({"rounds": 30, "employers.revision_rate": 0.2, "replicates": 5})
    results = simulator.lockin(scenario, "peer-vote", out=tmp_path, workers=1)
    rounds = simulator.compare(scenario, "peer-vote").rounds
    first = rounds[rounds["top_writer_share"] >= 0.8].groupby(["arm", "replicate"])["round"].min()
    tipping = results.tipping.set_index(["arm", "replicate"])
    assert tipping.loc[~tipping["censored"], "round"].to_dict() == first.to_dict()
    assert 0 < len(first) < len(tipping)
    for arm, curve in results.survival.groupby("arm"):
        assert curve["not_tipped"].iloc[-1] == tipping.loc[arm, "censored"].mean()
        assert (np.diff(curve["not_tipped"]) <= 0).all()

    cuts = results.knockouts.query("arm == 'baseline' and metric == 'top_writer_share'")
    assert len(cuts) == 12 and row(cuts, knockout="bias off")["diff_high"] < 0
    assert row(cuts, knockout="applicants frozen")["mean"] == 0.25
    assert row(cuts, knockout="employers: score-chasing")["diff"] == 0
    frozen = row(results.knockouts, knockout="applicants frozen", metric="memory")
    assert frozen["mean"] == pytest.approx(0.8 - 0.2 / 3)

    lifted, voted = (
        row(results.lifting, arm="peer-vote"),
        rounds.query("arm == 'peer-vote' and round >= 20"),
    )
    assert lifted["before"] == pytest.approx(voted["top_writer_share"].mean())
    assert lifted["lifted_at"] == 30 and lifted["after"] > lifted["before"]
    assert len(list((tmp_path / "figures").glob("*.svg"))) == 5


def test_two_models_are_drawn_without_a_simplex_and_one_is_refused():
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
