"""`sweep`, `sensitivity` and `panels`."""

import numpy as np
import pytest

import simulator
from simulator.studies.panels.design import unbeaten
from tests.helpers import row, small


def test_unbeaten():
    assert list(unbeaten(np.array([[1, 2], [2, 1], [2, 2], [1, 2]]))) == [True, True, False, True]


def test_panels_and_their_controls(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.studies.panels.design.PAIRS", 5000)
    results = simulator.panels(small(), replicates=2, out=tmp_path, workers=1)
    table = results.panels
    assert table["role"].isin(["panel", "one family"]).sum() == 2 * 84
    voted = table[table["vote"] == "majority"]
    assert row(voted, role="coin flips")["bias"] == pytest.approx(0.819 / 2, abs=0.04)
    assert row(voted, role="one judge repeated")["bias"] > 0.8
    assert (voted["role"] == "one family").sum() == 2
    assert row(table, panel="gpt-4o-mini")["bias"] == pytest.approx(0.679, abs=0.04)
    assert str(results).count("one family (") == 2
    assert 0 < table["unbeaten"].sum() < 40
    varied = results.small_validity.query("vote == 'majority'")
    assert varied["hire_quality"].is_monotonic_increasing and np.ptp(varied["bias"]) < 0.002
