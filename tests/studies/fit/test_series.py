"""Reading a series: its dates, its layouts, and what its shares are shares of."""

import numpy as np
import pytest

from simulator import InputError
from simulator.engine.execution import Runner
from simulator.studies.fit.analysis import play_paths
from simulator.studies.fit.series import read_series
from tests.helpers import hiresim, small

MODELS = "gpt-4o,llama-3.3-70b,deepseek-v3"
MONTHS = "2025-01", "2025-02", "2025-03"


@pytest.fixture
def read(tmp_path):
    def series(*lines, rename=None, keys=None, **options):
        (tmp_path / "series.csv").write_text("\n".join(lines))
        return read_series(tmp_path / "series.csv", small(keys or {}), {}, rename or {}, **options)

    return series


def wide(*shares, dates=MONTHS, heading="date", models=MODELS):
    shares = shares or ["50,30,20"] * len(dates)
    return f"{heading},{models}", *(f'"{d}",{s}' for d, s in zip(dates, shares, strict=True))


def path_of(series, model="gpt-4o"):
    return series.rows[series.rows["model"] == model].set_index("round")["share"].to_dict()


def test_percentages_gaps_and_other_models(read):
    lines = [
        "Month,Side,Model,Share,n",
        *("2025-01,applicants,GPT-4o,40,100", "2025-01,applicants,grok,20,100"),
        *("2025-04,applicants,gpt-4o,48,100", "2025-07,applicants,gpt-4o,,100"),
        *("2026-01,applicants,gpt-4o,60,100", "2026-01,applicants,grok,20,100"),
    ]
    series = read(*lines, shares_of="everybody")
    assert path_of(series) == pytest.approx({0: 0.5, 3: 0.6, 12: 0.75})
    assert series.rows["n"].tolist() == pytest.approx([80] * 3) and "grok" in str(series.notes)
    lines.append("2025-04,applicants,grok,10,100")
    renamed = read(*lines, rename={"grok": "gpt-4o"}, shares_of="everybody")
    assert path_of(renamed) == pytest.approx({0: 0.6, 3: 0.58, 12: 0.8})


@pytest.mark.parametrize(
    ("heading", "dates"),
    [
        ("date", "2024-10|2025-01|2025-10"),
        ("date", "2024Q4|2025Q1|2025Q4"),
        ("date", "Q4 2024|Q1 2025|Q4 2025"),
        ("date", "4Q24|1Q25|4Q25"),
        ("date", "Oct-24|Jan-25|Oct-25"),
        ("date", "24-Oct|25-Jan|25-Oct"),
        ("date", "10/24|01/25|10/25"),
        ("date", "202410|202501|202510"),
        ("date", "31/10/2024|31/01/2025|31/10/2025"),
        ("date", "Oct. 1st, 2024|January 2, 2025|October 3, 2025"),
        ("date", "2024-10-01 00:00:00|2025-01-01T00:00:00Z|2025-10-01"),
        ("year", "2024.75|2025|2025.75"),
        ("quarter", "2024-1|2024-2|2025-1"),
        ("quarter", "2024-01|2024-02|2025-01"),
        ("quarter", "2024-01|2024-04|2025-01-01"),
        ("quarter", "01/01/2024|01/04/2024|01/01/2025"),
    ],
)
def test_the_usual_spellings_of_dates(read, heading, dates):
    lines = wide(dates=dates.split("|"), heading=heading)
    assert list(path_of(read(*lines, side="judge"))) == [0, 3, 12]


@pytest.mark.parametrize(
    ("dates", "way", "rounds"),
    [
        ("01/02/2025|01/03/2025|01/05/2025", "day-first", [0, 1, 3]),
        ("02/01/2025|03/01/2025|05/01/2025", "month-first", [0, 1, 3]),
        ("2025-1|2025-2|2025-4", "quarters", [0, 3, 9]),
        ("2023.5|2024.5|2025.5", "years", [0, 12, 24]),
    ],
)
def test_ambiguous_dates_stop_with_the_flag_that_settles_them(read, dates, way, rounds):
    lines = wide(dates=dates.split("|"))
    with pytest.raises(InputError, match=f"row [23].*: date.* two ways.*--dates {way}"):
        read(*lines, side="judge")
    assert list(path_of(read(*lines, side="judge", dates=way))) == rounds


def test_the_dates_are_told_as_read_and_the_scenario_sets_the_round(read):
    lines = wide(dates=["Q3 2025", "Q1 2025", "Q2 2025"])
    series = read(*lines, side="judge", keys={"rounds_per_year": 4})
    assert list(path_of(series)) == [0, 1, 2]
    assert "2025-01-01 to 2025-07-01, 1 quarter apart" in series.notes[0]


@pytest.mark.parametrize(
    "lines",
    [
        wide("45,27,18,10,web", "54,18,18,10,web", "63,9,18,10,", models=f"{MODELS},Other,source"),
        wide("50,30,20,100", "60,20,20,100", "70,10,20,100", models=f"{MODELS},Total"),
        ("model,Jan 2025,Feb 2025,Mar 2025", "gpt-4o,.5,.6,.7", "deepseek-v3,.5,.4,.3"),
    ],
)
def test_a_column_for_each_model_or_for_each_date(read, lines):
    series = read(*lines, side="writer")
    assert path_of(series) == pytest.approx({0: 0.5, 1: 0.6, 2: 0.7}) and series.whole == ["writer"]


def test_a_total_counts_the_users_of_models_that_are_not_named(read):
    lines = wide(*["60,20,10,10"] * 3, models=f"Any model,{MODELS}")
    assert path_of(read(*lines, side="writer"))[0] == pytest.approx(0.2 / 0.8)


def test_a_gap_changes_no_other_share_and_a_model_with_no_room_has_none(read):
    series = read(*wide("70,30,", "50,,10", "50,20,30"), side="judge")
    assert path_of(series) == pytest.approx({0: 0.7, 1: 0.5, 2: 0.5})
    assert path_of(series, "llama-3.3-70b").keys() == {0, 2}
    assert path_of(series, "deepseek-v3")[0] == 0


def test_a_rival_counts_only_while_it_is_listed(read):
    lines = wide("20,10,10,", "20,10,10,", "20,10,10,20", models=f"{MODELS},newcomer")
    assert path_of(read(*lines, side="writer")) == pytest.approx({0: 0.2, 1: 0.2, 2: 0.25})


def test_a_model_may_change_its_name(read):
    lines = wide("20,10,10,", ",10,10,30", ",10,10,40", models=f"{MODELS},successor")
    series = read(*lines, rename={"successor": "gpt-4o"}, side="writer")
    assert path_of(series) == pytest.approx({0: 0.2, 1: 0.3, 2: 0.4})


def test_a_row_of_means_and_the_spelling_of_a_name_do_not_matter(read):
    lines = wide("60,40", "70,30", "80,20", models="GPT 4o,DeepSeek_V3")
    series = read(*lines, "Average,70,30", side="judge")
    assert path_of(series) == pytest.approx({0: 0.6, 1: 0.7, 2: 0.8})


def starts(series):
    with Runner(1) as runner:
        return play_paths(runner, small(), series, 20, 4).shares.xs(0, axis=1, level="round").mean()


def test_paths_start_where_every_side_has_been_seen(read):
    lines = [f"round,side,n,{MODELS}", *(f"{at},writer,900,{30 + at},10,10" for at in range(4))]
    series = read(*lines, *(f"{at},judge,900,10,80,10" for at in (1, 2, 3)))
    assert series.rows.query("side == 'writer'")["share"].iloc[1] == pytest.approx(0.31)
    assert starts(series)["judge", "llama-3.3-70b"] == pytest.approx(0.8, abs=0.03)


def test_one_total_near_100_does_not_change_what_the_shares_are_of(read):
    series = read(*wide("20,10,10", "50,10,10", "79,10,10"), side="writer")
    assert not series.whole and np.isclose(path_of(series)[0], 0.2)


TWO = "gpt-4o,deepseek-v3"


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (wide(dates=["2025-01", "soon", "2025-03"]), "row 3.*date is 'soon'"),
        (wide(dates=["Nov-01", "Dec-01", "Jan-01"]), "with the year"),
        (wide(dates=["2025-01", "Jan 2025", "2025-03"]), "one way"),
        (wide(dates=["2024", "2024", "2025"]), "two shares"),
        (wide(dates=["2024", "2025"]), "at least 3"),
        (wide("50,30,20", ".5,.3,.2", "50,30,20"), "may be a fraction"),
        (wide(*["500,300,200"] * 3), "not counts"),
        (wide(models="a,b,c"), "--rename"),
        (wide("50,30,20", "50,3,20", "50,30,20"), "to 73% at 2025-02.*--shares-of"),
        (wide(*["30,10"] * 3, models=TWO), "none is given for llama-3.3-70b.*--shares-of"),
        (wide(*["70,50"] * 3, models=TWO), "several vendors"),
        (wide(*["40,35,15"] * 3, models="any_vendor,a,b"), "total of 40%.*several vendors"),
        (wide(*["judge,60,40"] * 3, models=f"side,{TWO}"), "Remove --side"),
    ],
)
def test_an_unclear_series_stops_with_the_cause(read, lines, cause):
    with pytest.raises(InputError, match=cause):
        read(*lines, side="judge")


def test_what_the_shares_are_of_can_be_stated(read):
    lines = wide(*["30,10"] * 3, models=TWO)
    for whole, share in (("listed", 0.75), ("everybody", 0.3)):
        assert path_of(read(*lines, side="judge", shares_of=whole))[0] == pytest.approx(share)


def test_the_side_must_be_known(read, tmp_path):
    with pytest.raises(InputError, match="Write writer"):
        read(*wide(*["both,60,40"] * 3, models=f"side,{TWO}"))
    (tmp_path / "s.csv").write_text("\n".join(wide()))
    ran = hiresim("fit", "lock-in", tmp_path / "s.csv")
    assert ran.exit_code == 2 and "--side writer" in ran.output
