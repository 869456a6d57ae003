import numpy as np
import pytest

import simulator
from tests.helpers import SAMPLES, finding, row, small
from tests.studies.fit import coverage

PLANTED = {"applicants.revision_rate": 0.05, "applicants.intensity": 4}
HELD = {"applicants.rule": "logit", "employers.revision_rate": 0}


def observed(n=2000):
    shares = simulator.run(small(PLANTED | HELD), replicates=1, seed=9).shares
    return shares.query("side == 'writer' and round % 2 == 0")[
        ["round", "side", "model", "share"]
    ].assign(n=n)


@pytest.fixture
def fit(tmp_path):
    def fitted(table, **options):
        table.to_csv(tmp_path / "series.csv", index=False)
        return simulator.fit(
            small(HELD), tmp_path / "series.csv", draws=300, report=False, **options
        )

    return fitted


@pytest.mark.slow
def test_a_series_narrows_what_it_can_and_its_folder_gives_behaviours(fit, tmp_path):
    results = fit(observed(), out=tmp_path / "out")
    found = row(results.fitted, key="applicants.revision_rate")
    assert list(results.fitted)[:6] == ["key", "median", "low", "high", "prior_low", "prior_high"]
    assert found["narrowed"] and found["low"] < 0.05 < found["high"]
    shares = observed().pivot(index="round", columns="model", values="share")
    unchanged = (shares.loc[10] - shares.loc[8]).abs().mean()
    assert row(results.holdout, forecast="no change")["error"] == pytest.approx(unchanged)
    assert row(results.holdout, forecast="fit")["error"] < 0.05 and results.plot().axes
    later = simulator.run(
        small(), behaviours=tmp_path / "out", replicates=4, out=tmp_path / "run", report=False
    )
    assert (
        later.behaviours["applicants.revision_rate"]
        .isin(results.behaviours["applicants.revision_rate"])
        .all()
    )
    (tmp_path / "out" / "behaviours.toml").unlink()
    assert simulator.run(tmp_path / "run" / "manifest.json").summary.equals(later.summary)


@pytest.mark.slow
def test_an_uninformative_series_returns_the_prior(fit):
    one = observed(n=1).query("round <= 4 and model == 'human'").assign(share=[1, 0, 1])
    results = fit(one.assign(share=[0.5, 0, 0.96]), shares_of="everybody")
    assert finding(results, "uninformative") and len(results.behaviours) == 300
    assert results.fitted["low"].equals(results.fitted["prior_low"])


@pytest.mark.slow
def test_a_series_that_no_behaviour_gives_is_not_fitted(fit):
    table = observed()
    table["share"] = np.where(
        table["model"] == "human", 0.25 + table["round"] * 0.07, 0.25 - table["round"] * 0.07 / 3
    )
    results = fit(table)
    assert finding(results, "no_fit") and results.fitted.empty and not results.files
    assert results.plot().axes


@pytest.mark.slow
def test_intervals_cover_planted_values():
    (found,) = coverage.trials(small(), 800, 40, [1000], range(0, 13, 3))
    assert 0.86 < found["covered"].mean() < 0.99 and found["refused"].mean() < 0.1
    assert found.groupby("key")["width"].mean().min() < 0.8


@pytest.mark.slow
def test_a_key_is_fitted_for_each_rule_and_played_as_reported(tmp_path):
    observed().pivot(index="round", columns="model", values="share").to_csv(tmp_path / "wide.csv")
    market = small({"employers.revision_rate": 0})
    results = simulator.fit(market, tmp_path / "wide.csv", side="writer", draws=400, report=False)
    key = "applicants.revision_rate"
    logit, imitate = (row(results.fitted, key=key, rule=rule) for rule in ("logit", "imitate"))
    assert logit["low"] < 0.05 < logit["high"] and logit["median"] < imitate["low"]
    played = results.behaviours.groupby("applicants.rule")[key].median()
    assert logit["low"] < played["logit"] < logit["high"]
    assert imitate["low"] < played["imitate"] < imitate["high"]


def test_results_from_before_keys_had_rules_are_still_reported(fit, tmp_path):
    results = fit(observed())
    del results.fitted["rule"]
    results.save(tmp_path / "old", report=False)
    assert "| fitted " in simulator.load_results(tmp_path / "old").to_markdown()


def test_stored_behaviours_open():
    scenario = small({"behaviours": SAMPLES / "format-2" / "behaviours.toml"})
    assert simulator.HiringMarket(scenario, 1).state.scenario.employers.intensity == 6.5
