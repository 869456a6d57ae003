"""`panels`."""

import numpy as np
import pytest

import simulator
from simulator.studies.panels.entries import unbeaten
from simulator.studies.results import build_report
from tests.helpers import SAMPLES, row, small


def test_unbeaten():
    assert list(unbeaten(np.array([[1, 2], [2, 1], [2, 2], [1, 2]]))) == [True, True, False, True]


@pytest.mark.slow
def test_panels_and_their_controls(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.studies.panels.entries.PAIRS", 5000)
    results = simulator.panels(small(), replicates=2, out=tmp_path, workers=1)
    table = results.panels
    assert table["role"].isin(["panel", "one family"]).sum() == 2 * 84
    voted = table[table["vote"] == "majority"]
    assert row(voted, role="coin flips")["bias"] == pytest.approx(0.819 / 2, abs=0.04)
    assert row(voted, role="one judge repeated")["bias"] > 0.8
    assert (voted["role"] == "one family").sum() == 2
    assert row(table, panel="gpt-4o-mini")["bias"] == pytest.approx(0.679, abs=0.04)
    assert 0 < table["unbeaten"].sum() < 40
    varied = results.small_validity.query("vote == 'majority'")
    assert varied["hire_quality"].is_monotonic_increasing and np.ptp(varied["bias"]) < 0.002


def test_a_slightly_more_biased_panel_that_hires_better_is_shown_too():
    results = simulator.load_results(SAMPLES / "format-1" / "commands" / "panels")
    table = results.tables["panels"]
    first, second = table.index[table["role"] == "panel"]
    columns = ["bias", "hire_quality", "quality_change_high"]
    table.loc[[first, second], columns] = [[0.22, 1.15, 0.01], [0.24, 1.24, 0.1]]
    choices = {line[0]: line[3:5] for line in build_report(results).tables[0].rows}
    assert [text[:4] for text in choices["the least bias"]] == ["22% ", "1.15"]
    better = choices["the best hires, within 5 points of that bias"]
    assert better[0].startswith("24") and better[1].startswith("1.24")
    assert results.findings[0].startswith("No panel is best on every count.")


@pytest.mark.slow
def test_costs_are_in_dollars_and_a_long_run_follows_the_unbeaten(monkeypatch):
    monkeypatch.setattr("simulator.studies.panels.entries.PAIRS", 500)
    prices = {"models.ada.price": 0.01, "models.bo.price": 0.002, "rounds": 4}
    scenario = simulator.load_scenario(SAMPLES / "format-1" / "scenario.toml", prices)
    results = simulator.panels(scenario, 2, long_run=True)
    table = results.panels.query("vote != 'mean'").set_index("panel")
    costs = table.loc[["ada", "bo", "ada + bo", "ada + coin flip"], "cost"]
    assert costs.tolist() == pytest.approx([0.01, 0.002, 0.012, 0.01])
    assert table.loc["bo", "unbeaten_in_dollars"]
    assert results.long_run["arm"].nunique() == 1 + results.panels["unbeaten_in_dollars"].sum()
    assert row(results.long_run, arm="bo (alone)", metric="top_screener_share")["mean"] == 1
    assert "Once the market moves" in str(results)
