import pandas as pd
import pytest

import simulator
from tests.helpers import finding, hiresim


@pytest.mark.slow
def test_held_out_rows_come_first_and_each_is_a_hit_or_a_miss_by_one_rule(tmp_path):
    assert hiresim("validate", "--out", tmp_path).exit_code == 0
    table = pd.read_csv(tmp_path / "validation.csv")
    assert list(table)[:7] == ["check", "role", "published", "simulated", "low", "high", "holds"]
    assert table["role"].value_counts().to_dict() == {"input": 35, "held-out": 9, "fitted": 7}
    tests, others = table[:9], table[9:]
    assert set(tests["role"]) == {"held-out"} and others["holds"].all()
    assert tests["holds"].equals((tests["simulated"] / tests["published"] - 1).abs() <= 0.25)
    assert (tmp_path / "figures" / "validation.svg").exists()


def test_independent_judges_miss_the_votes_and_fail_what_was_fitted(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.studies.validate.checks.PAIRS", 100_000)
    monkeypatch.setattr("simulator.studies.validate.checks.market_rows", lambda *_: [])
    independent = ["--set", "evidence.shared=0", "--set", "evidence.family=0"]
    assert hiresim("validate", *independent, "--out", tmp_path, "--no-report").exit_code == 1
    results = simulator.load_results(tmp_path)
    assert not results.validation.query("experiment == 'vote'")["holds"].any()
    assert finding(results, "checks", failed=["rejected everywhere, five strong models"])
