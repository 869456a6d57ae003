import numpy as np
import pytest

import simulator
from simulator import InputError
from simulator.studies.fit.series import read_series
from tests.helpers import SAMPLES, finding, hiresim, row, small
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


@pytest.fixture
def read(tmp_path):
    def series(text, rename=None, **keys):
        (tmp_path / "series.csv").write_text(text.replace(" ", "\n"))
        return read_series(tmp_path / "series.csv", small(keys), {}, rename or {})

    return series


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
    results = fit(one.assign(share=[0.5, 0, 0.96]))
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


def test_dates_percentages_gaps_and_other_models(read):
    text = (
        "Month,Side,Model,Share,n 2025-01,applicants,GPT-4o,40,100 2025-01,applicants,grok,20,100 "
    )
    text += "2025-04,applicants,gpt-4o,48,100 2025-07,applicants,gpt-4o,,100 "
    text += "2026-01,applicants,gpt-4o,60,100 2026-01,applicants,grok,20,100"
    series = read(text, rounds_per_year=12)
    assert series.rows["round"].tolist() == [0, 3, 12] and "grok" in series.notes[-1]
    assert series.rows[["share", "n"]].to_numpy() == pytest.approx(
        np.array([[0.5, 80], [0.6, 80], [0.75, 80]])
    )
    assert read(text, {"grok": "gpt-4o"}, rounds_per_year=12).rows["share"][0] == pytest.approx(0.6)


def three(dates, shares=(0.2, 0.3, 0.4), side="writer", model="gpt-4o"):
    rows = (f"{date},{side},{model},{share}" for date, share in zip(dates, shares, strict=True))
    return " ".join(["date,side,model,share", *rows])


@pytest.mark.parametrize(
    "dates",
    [
        ("2025Q1", "2025Q2", "2026Q1"),
        ("31/01/2025", "30/04/2025", "31/01/2026"),
        ("Jan-2025", "Apr-2025", "Jan-2026"),
    ],
)
def test_other_dates(read, dates):
    assert read(three(dates), rounds_per_year=12).rows["round"].tolist() == [0, 3, 12]


YEARS = "2024", "2025", "2026"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (three(["01/02/2025", "01/03/2025", "01/04/2025"]), "day or the month"),
        (three(["2025-01", "soon", "2025-03"]), "row 3: date is 'soon'"),
        (three(YEARS, (20, 0.3, 40)), "may be a fraction"),
        (three(YEARS, side="both"), "Write writer"),
        (three(YEARS, model="grok"), "--rename"),
        (three(["2024", "2024", "2025"]), "two shares"),
        (three(YEARS[:2], (0.2, 0.3)), "at least 3"),
        (three(YEARS) + " 2024,writer,human,0.95", "over 100%"),
    ],
)
def test_an_unclear_series_stops_with_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text, rounds_per_year=12)


def test_dates_need_a_length_of_round(tmp_path):
    (tmp_path / "s.csv").write_text(three(YEARS).replace(" ", "\n"))
    assert "--set rounds_per_year=12" in hiresim("fit", "lock-in", tmp_path / "s.csv").output


def test_stored_behaviours_open():
    scenario = small({"behaviours": SAMPLES / "format-2" / "behaviours.toml"})
    assert simulator.HiringMarket(scenario).state.scenario.employers.intensity == 6.5
