"""Each judge's own cells, and what they share."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import simulator
from simulator.scenario.evidence.schema import read_evidence
from simulator.scenario.lifts import lift_table, own_text_edge
from tests.helpers import SAMPLES, finding, row
from tests.judges.calibrate import pair_coverage, planted

QUALITY = pd.Series({"a": 1.2, "b": 0.8, "c": 0.4, "d": -0.4, "e": 0.9, "human": 0})


def table(change=None):
    grid = pd.DataFrame([QUALITY] * 5, list("abcde"))
    if change:
        change(grid)
    return grid.assign(n=2000).reset_index(names="judge")


def test_a_pairwise_log_gives_each_judge_its_own_cells(fit, market):
    lifts = np.array([[0.9, 0.2, -0.3], [1.2, 0.7, 0.5], [0.3, 1.0, 0.4]])
    rows = [
        (judge, other, 10**6, round(10**6 * special.ndtr((own[j] - own[w]) / 0.239 / 2**0.5)))
        for j, (judge, own) in enumerate(zip("abc", np.pad(lifts, ((0, 0), (0, 1))), strict=True))
        for w, other in enumerate(["a", "b", "c", "human"])
        if w != j
    ]
    results = fit(pd.DataFrame(rows, columns=["judge", "opponent", "n", "own_wins"]))
    for found in (results.lifts, lift_table(market(results), ["baseline"])):
        assert found.query("writer != 'human'")["lift"].tolist() == pytest.approx(
            lifts.flat, abs=0.002
        )


@pytest.mark.parametrize("items", [60, 8])
@pytest.mark.slow
def test_intervals_cover_planted_tastes_in_thick_and_thin_logs(items):
    assert 0.88 < pair_coverage.coverage(items, 30)["lifts"].mean() < 0.995


def test_a_sharper_judge_that_writes_well_does_not_favour_itself(fit):
    def sharper(grid):
        grid.loc["a"] *= 2

    results = fit(table(sharper), matrix="lift")
    assert (
        row(results.effects, term="self", name="a")["low"] > 0.5
        and results.edges["low"].iloc[-1] > 0
    )
    own, slope = (row(results.tastes, term=term, name="a") for term in ("self", "slope"))
    assert own["low"] < 0 < own["high"] and slope["low"] < 2 < slope["high"]
    assert "favours itself" not in finding(results, "self_preference")


def test_what_all_like_what_each_likes_in_itself_and_in_its_vendor_are_told_apart(fit):
    def partial(grid):
        grid.loc["b", ["b", "e"]] += [0.5, 0.2]

    results = fit(table(partial), matrix="lift", families={"b": "v", "e": "v"})
    found = results.tastes.set_index(["term", "name"])["estimate"]
    assert found["writer"].to_dict() == pytest.approx(QUALITY.to_dict())
    assert found["self"].tolist() == pytest.approx([0, 0.5, 0, 0, 0], abs=1e-6)
    assert found["vendor"].to_dict() == pytest.approx({"b": 0.2, "e": 0}, abs=1e-6)


@pytest.mark.parametrize("writers", [planted.WRITERS, planted.WRITERS[:3]])
def test_leniency_is_measured_on_one_scale_only(fit, market, writers):
    log = planted.scores(200, 1).query("writer in @writers")
    added = pd.Series([0.6, 0, -0.6], planted.JUDGES)
    log["score"] += 6 + log["judge"].map(added)
    zero = planted.LIFTS[:, 3] if "human" in writers else planted.LIFTS[:, :3].mean(axis=1)
    results, truth = fit(log), added + zero - zero.mean()
    found = results.judges.set_index("judge").loc[planted.JUDGES]
    assert found["leniency"].tolist() == pytest.approx(truth.tolist(), abs=0.12)
    assert not market(results).model_table().leniency.any()  # It is reported, and not played.
    log.loc[log["judge"] == planted.JUDGES[0], "score"] *= 10
    assert fit(log).judges["leniency"].isna().all()


def test_the_bundled_replication_has_the_published_cells():
    keys = {"policies.p": {"kind": "panel", "judges": ["llama-3.3-70b"]}}
    scenario = simulator.load_scenario("current-models", keys)
    lifts = lift_table(scenario, ["baseline", "p"])
    assert row(lifts, judge="claude-haiku-5.5", writer="claude-haiku-5.5")["lift"] == pytest.approx(
        0.96 * 0.239 / 0.446, abs=0.01
    )
    assert row(lifts, judge="llama-3.3-70b", writer="gemini-4-hydrogen")["lift"] == pytest.approx(
        1.78 * 0.239 / 0.446, abs=0.01
    )
    assert set(lifts["status"]) == {"measured", "reference"} and own_text_edge(scenario)[1] > 0


def test_stored_evidence_with_leniency_opens():
    evidence = read_evidence(SAMPLES / "format-3" / "evidence.toml")
    assert sum(model.leniency is not None for model in evidence.models.values()) == 2
