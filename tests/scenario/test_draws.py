"""Each replicate draws the uncertain keys from their ranges."""

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.scenario.draws import drawn_values
from tests.helpers import SMALL, assert_same_tables, row, small

STRENGTH, INTENSITY = KEYS = ["evidence.strength", "applicants.intensity"]


def test_one_replicate_falls_in_each_equal_part_of_a_range():
    scenario = small({"uncertain": KEYS, "replicates": 9})
    drawn = pd.DataFrame(drawn_values(scenario, 1, n) for n in range(9))
    assert sorted(((drawn[STRENGTH] - 0.1) / 0.1).astype(int)) == list(range(9))
    assert sorted((drawn[INTENSITY] - 1).astype(int)) == list(range(9))
    assert not drawn[STRENGTH].rank().equals(drawn[INTENSITY].rank())


def test_a_market_plays_what_it_drew_and_a_stated_value_is_held():
    scenario = small({"uncertain": [*KEYS, "models.gpt-4o.bias"], INTENSITY: 3})
    drawn, market = drawn_values(scenario, 1, 2), simulator.HiringMarket(scenario, 1, replicate=2)
    assert list(drawn) == [STRENGTH, "models.gpt-4o.bias"]
    assert market.state.scenario.applicants.intensity == 3
    stated = small({STRENGTH: drawn[STRENGTH], "models.gpt-4o.bias": drawn["models.gpt-4o.bias"]})
    assert market.state.table.lift == pytest.approx(stated.model_table().lift)
    assert any("is held" in note for note in simulator.run(scenario).notes)


def test_a_rule_gives_a_key_its_own_range():
    scenario = small({"uncertain": ["employers.intensity"], "employers.rule": "imitate"})
    assert all(drawn_values(scenario, 1, n)["employers.intensity"] < 2 for n in range(3))


@pytest.mark.parametrize(
    ("key", "fix"),
    [("evidence.strenght", "evidence.strength"), ("applicants.rule", "--behaviours plausible")],
)
def test_a_key_without_a_range_is_refused(key, fix):
    with pytest.raises(InputError, match=fix):
        simulator.run(small(), uncertain=key)


def test_the_summary_has_the_range_and_a_manifest_repeats_it(tmp_path):
    options = {"uncertain": KEYS, "replicates": 6, "out": tmp_path, "report": False}
    results = simulator.compare(small(), "prompt", **options)
    finals = (
        results.rounds.query("arm == 'prompt' and round > 1").groupby("replicate")["edge"].mean()
    )
    found = row(results.summary, arm="prompt", metric="edge")[["p10", "median", "p90"]]
    assert list(found) == pytest.approx(np.quantile(finals, [0.1, 0.5, 0.9]))
    assert finals.corr(results.behaviours[STRENGTH]) == pytest.approx(1)
    assert "not a probability" in results._report.tables[0].title
    assert_same_tables(simulator.compare(tmp_path / "manifest.json").tables, results.tables)
    assert "median" not in simulator.run(small()).summary


def test_the_overviews_worlds_share_their_draws():
    results = simulator.compare("overview", "majority-vote", overrides=SMALL)
    drawn = results.behaviours.set_index(["world", "replicate"])
    assert set(drawn) == {
        *KEYS,
        "evidence.unmeasured_taste",
        "employers.intensity",
        "employers.attribution",
    }
    pd.testing.assert_frame_equal(drawn.loc["own-style"], drawn.loc["current-models"])
    assert drawn.loc["no-bias", STRENGTH].isna().all() and not results.notes
    table = results.to_markdown()
    assert "quality of hires" in table and "dollars per 1,000" in table and "% [" not in table


def test_a_policy_that_removes_every_lift_removes_all_of_the_excess():
    perfect = {"kind": "steering", "removes": 1, "spillover": 1, "validity_cost": 0}
    keys = {"policies.p": perfect, "rounds": 40, "evidence.wording": 1, "replicates": 4}
    keys |= {"applicants.revision_rate": 0.5, "employers.revision_rate": 0.5}
    found = simulator.compare(small(keys), "p", uncertain=STRENGTH).concentration.iloc[0]
    assert found["removed_in"] > 1 and found["removed_p10"] == found["removed_p90"] == 1


def test_a_stated_rule_keeps_only_the_fitted_behaviours_that_have_it(tmp_path):
    rules = {"score-chasing": 18.0, "imitate": 1.5}
    entries = (
        f'[[behaviours]]\n"employers.rule" = "{rule}"\n"employers.intensity" = {intensity}\n'
        for rule, intensity in rules.items()
    )
    (tmp_path / "behaviours.toml").write_text("format = 1\n" + "".join(entries))
    scenario = small({"behaviours": tmp_path, "employers.rule": "imitate"})
    assert {drawn_values(scenario, 1, n)["employers.intensity"] for n in range(4)} == {1.5}
    with pytest.raises(InputError, match="none of the fitted behaviours"):
        small({"behaviours": tmp_path, "employers.rule": "follow-market"})
