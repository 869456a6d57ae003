"""No single row decides a result, and no real reading is thrown away."""

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from tests.helpers import row
from tests.judges.calibrate.planted import scores

LONG = scores(30).query("reading == 0")[["judge", "item", "writer", "score"]]
LONG = LONG.assign(score=(60 + 8 * LONG["score"]).round(1)).reset_index(drop=True)
WIDE = LONG.pivot(index="item", columns=["judge", "writer"], values="score")
WIDE = WIDE.set_axis([f"{judge}_on_{writer}" for judge, writer in WIDE], axis=1)


@pytest.fixture(params=["calibrate", "audit"])
def estimates(request, tmp_path):
    def run(log, **options):
        log.to_csv(tmp_path / "log.csv", index=False)
        results = getattr(simulator, request.param)(tmp_path / "log.csv", **options)
        return results.tables["lifts" if request.param == "calibrate" else "audit"]

    return run


def with_row(label, values, items=30):
    return pd.concat([WIDE[:items], values.to_frame(label).T]).reset_index(names="item")


@pytest.mark.parametrize(("label", "values"), [("Total", WIDE.sum()), ("mean", WIDE.mean())])
def test_a_row_that_is_called_a_total_is_left_out(estimates, label, values):
    pd.testing.assert_frame_equal(estimates(with_row(label, values)), estimates(WIDE.reset_index()))


@pytest.mark.parametrize("items", [5, 30])
def test_a_row_of_totals_by_any_other_name_stops(estimates, items):
    with pytest.raises(InputError, match=f"row {items + 2}, column 'ada_on_ada'.*row of totals"):
        estimates(with_row("Summe", WIDE[:items].sum(), items))


@pytest.mark.parametrize(
    ("clean", "typo"),
    [
        (LONG["score"], 612),
        (LONG["score"], -61.2),
        (LONG["score"] + 200, 26.1),
        ((LONG["score"] / 100).round(1), 6),
        ((LONG["score"] / 10).round(), 66),
    ],
)
def test_a_typo_stops_with_its_row_and_flags_that_work(estimates, clean, typo):
    log = LONG.assign(score=clean.mask(LONG.index == 5, typo))
    with pytest.raises(InputError, match=rf"row 7: .*scores of ada.*--missing {typo}.*none"):
        estimates(log)
    without = estimates(log.drop(index=5))
    pd.testing.assert_frame_equal(estimates(log, missing=typo), without)
    assert not estimates(log, missing="none").equals(without)


@pytest.mark.parametrize(
    ("usual", "rare"), [([4, 5], 1), ([8, 9, 10], 1), ([1, 2, 3], 10), ([0, 0.1, 0.2], 1), ([0], 1)]
)
def test_a_rare_grade_on_a_coarse_scale_is_a_score(fit, usual, rare):
    grades = np.random.default_rng(0).choice(usual, len(LONG)).astype(float)
    grades[[5, 130, 250]] = rare
    results = fit(LONG.assign(score=grades), low_is_best="none")
    assert results.judges["scores"].sum() == len(LONG)


def test_a_total_among_counts_is_no_opponent(fit):
    counts = pd.DataFrame(
        {"judge": "x", "opponent": ["human", "y", "Total"], "n": [40, 40, 80]}
    ).assign(own_wins=[30, 25, 55])
    pd.testing.assert_frame_equal(fit(counts).effects, fit(counts[:2]).effects)


@pytest.mark.parametrize("numbered", [True, False])
def test_the_repeats_of_a_deterministic_judge_are_readings(fit, numbered):
    log = scores(30)
    first = log.groupby(["judge", "item", "writer"])["score"].transform("first")
    log["score"] = first if numbered else log["score"].mask(log["judge"] == "bo", first)
    found = row(fit(log if numbered else log.drop(columns="reading")).judges, judge="bo")
    assert (found["scores"], found["fresh"]) == (240, pytest.approx(0, abs=1e-6))


def test_a_text_that_lacks_a_criterion_has_no_score(estimates):
    parts = {"clear": LONG["score"] + 9, "fit": LONG["score"] - 9}
    log = pd.concat([LONG.assign(criterion=name, score=part) for name, part in parts.items()])
    failed = log.eval("criterion == 'fit' and judge == writer and item < 6")
    right = estimates(LONG.query("judge != writer or item >= 6"))
    pd.testing.assert_frame_equal(estimates(log[~failed]), right)
    coded = log.assign(score=log["score"].mask(failed, -1))
    with pytest.raises(InputError, match="add --missing -1"):
        estimates(coded)
    pd.testing.assert_frame_equal(estimates(coded, missing=-1), right)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("judge == writer", "each model graded only its own text"), ("writer == 'bo'", "bo wrote")],
)
def test_a_log_with_nothing_to_compare_says_why(estimates, rows, cause):
    with pytest.raises(InputError, match=cause):
        estimates(LONG.query(rows))
