import pandas as pd
import pytest

from tests.helpers import hiresim


@pytest.mark.slow
def test_the_published_results_are_reproduced(tmp_path):
    assert hiresim("validate", "--out", tmp_path).exit_code == 0
    table = pd.read_csv(tmp_path / "validation.csv")
    assert list(table)[:7] == ["check", "role", "published", "simulated", "low", "high", "holds"]
    assert table["role"].value_counts().to_dict() == {"input": 34, "held-out": 11, "fitted": 6}
    assert table["holds"].isna().sum() == 5 and table["holds"].dropna().all()
    assert (tmp_path / "figures" / "validation.svg").exists()


@pytest.mark.slow
def test_independent_judges_fail_the_held_out_checks_only(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.studies.validate.checks.PAIRS", 100_000)
    monkeypatch.setattr("simulator.studies.validate.checks.market_rows", lambda *_: [])
    independent = ["--set", "evidence.shared=0", "--set", "evidence.family=0"]
    assert hiresim("validate", *independent, "--out", tmp_path, "--no-report").exit_code == 1
    table = pd.read_csv(tmp_path / "validation.csv").dropna(subset="holds")
    assert list(table["holds"]) == list(~table["experiment"].isin(["vote", "rejection"]))
