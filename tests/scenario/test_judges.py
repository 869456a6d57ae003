"""The lifts that judges get: the scale of pick rates, shared taste, and leniency."""

import numpy as np
import pandas as pd
import pytest

import simulator
from tests.helpers import LARGE, SAMPLES, played, small

OF_2026 = ["claude-haiku-5.5", "gpt-6-luna", "gemini-4-hydrogen", "deepseek-v4.1-flash"]


def lifts(scenario, judge, writers):
    table = scenario.model_table()
    return table.lift[table.index(judge), table.indexes(writers)]


def typed(rows, more=None):
    """A market of these judges, each with its lifts for a, b and c."""
    models = {j: {"lifts": dict(zip("abc", row, strict=True))} for j, row in rows.items()}
    even = dict.fromkeys("abc", 1 / 3)
    offers = {"applicants.writers": even, "employers.judges": even, "policies": {}}
    return small({"models": models | (more or {})} | offers)


def test_raw_pick_rates_have_their_own_scale(tmp_path):
    assert simulator.load_scenario("as-measured").model_table().wording == 0.446
    assert lifts(small(name="current-models"), OF_2026[0], OF_2026[:1]) == 0.239 * 2.152
    rates = pd.DataFrame({"judge": ["x", "y"], "x": [0.7602, 0.5], "y": [0.5, 0.7602]})
    rates.to_csv(tmp_path / "rates.csv", index=False)
    results = simulator.calibrate(
        tmp_path / "rates.csv", matrix="win-rate", out=tmp_path / "out", report=False
    )
    again = simulator.run(tmp_path / "out" / "scenario.toml", overrides={"rounds": 1}, replicates=1)
    for edges in (results.edges, again.edges):  # A win rate of 76% is one unit of wording.
        assert edges["edge"].iloc[-1] == pytest.approx(0.239, abs=0.001)


def test_an_old_file_from_a_pairwise_log_gets_that_scale_too():
    scenario = simulator.load_scenario(SAMPLES / "format-1/commands/calibrate/scenario.toml")
    assert scenario.model_table().wording == 0.239


@pytest.mark.parametrize(
    ("validity", "factor", "part"), [(0.67, 1, 1), (0.335, 1, 0.5), (0, 1, 0), (0.67, 0, 0)]
)
def test_an_unmeasured_judge_gets_the_shared_taste_by_its_validity(validity, factor, part):
    # The taste is 0.6, 0.2 and 0.1. Each judge adds 1 for its own text, and a is the harshest.
    rows = {"a": [1.3, -0.1, -0.2], "b": [0.6, 1.2, 0.1], "c": [0.9, 0.5, 1.4]}
    scenario = typed(rows, {"new": {"validity": validity}})
    scenario = simulator.load_scenario(scenario, {"evidence.unmeasured_taste": factor})
    assert lifts(scenario, "new", "abc") == pytest.approx(
        part * np.array([0.6, 0.2, 0.1]), abs=1e-4
    )
    table = scenario.model_table()
    own = table.peers.self_preference(table.lift)[np.ix_(*[table.indexes("abc")] * 2)]
    assert own == pytest.approx(np.eye(3), abs=1e-4)


def test_lifts_that_are_measured_or_typed_stay():
    new = {"new": {"lifts": {OF_2026[0]: -1.0}}}
    with_taste, without = (
        small({"models.new": new["new"], "evidence.unmeasured_taste": n}, "current-models")
        for n in (1, 0)
    )
    assert lifts(with_taste, "new", OF_2026)[0] == -1 and lifts(with_taste, "new", OF_2026)[1] > 0.4
    for judge in OF_2026:
        assert (lifts(with_taste, judge, OF_2026) == lifts(without, judge, OF_2026)).all()
    usual, doubled = (small({"evidence.unmeasured_taste": n}, "as-measured") for n in (1, 2))
    assert (lifts(usual, "llama-3.2-3b", LARGE) == lifts(doubled, "llama-3.2-3b", LARGE)).all()


def test_adding_unmeasured_large_judges_is_no_cure():
    keys = {"models.x.validity": 0.67, "models.y.validity": 0.67, "applicants.count": 2000}
    keys |= {"policies.p": {"kind": "panel", "add": ["x", "y"]}}
    scenario = small(keys, "current-models")
    alone, voting = (played(scenario, arm, 5).metrics["model_penalty"] for arm in ("baseline", "p"))
    assert voting > 0.9 * alone > 0.3


def test_adding_to_all_of_a_judges_scores_changes_no_market(tmp_path):
    log = pd.read_csv(SAMPLES / "format-1/commands/audit/scores.csv")
    is_first, markets = log["judge"] == log["judge"][0], []
    for added in (0, 0.5):
        log.assign(score=log["score"] + added * is_first).to_csv(tmp_path / "log.csv", index=False)
        out = tmp_path / str(added)
        results = simulator.calibrate(tmp_path / "log.csv", out=out, report=False)
        markets.append(
            (results.judges["leniency"].max(), played(small(name=out / "scenario.toml")))
        )
    (before, plain), (after, lenient) = markets
    assert after != pytest.approx(before, abs=0.05)
    assert not plain.state.table.leniency.any() and not lenient.state.table.leniency.any()
