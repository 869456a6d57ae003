"""A log that could be read in two ways gives the right value, or stops with the flag for it."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simulator
from simulator import InputError
from tests.helpers import hiresim, row
from tests.judges.calibrate.planted import EDGE, scores

CLEAN = scores(60).query("reading == 0").drop(columns=["reading", "quality"])
CLEAN = CLEAN.assign(score=(60 + 8 * CLEAN["score"]).round(1)).reset_index(drop=True)
WIDE = CLEAN.pivot(index=["item", "writer"], columns="judge", values="score").reset_index()
SCORE, BY_BO = CLEAN["score"], CLEAN["judge"] == "bo"
FAILED = CLEAN.index % 29 == 0
RANKS = SCORE.groupby([CLEAN["judge"], CLEAN["item"]]).rank(ascending=False)


def edge(results):
    return results.edges["edge"].iloc[-1]


def assert_same_lifts(one, other):
    pd.testing.assert_frame_equal(one.lifts, other.lifts)


@pytest.mark.parametrize("command", ["calibrate", "audit"])
@pytest.mark.parametrize(
    ("log", "advice", "meant"),
    [
        (CLEAN.assign(score=SCORE.mask(BY_BO, 100 - SCORE)), "--low-is-best bo", CLEAN),
        (CLEAN.assign(score=SCORE.mask(FAILED, 0)), "--missing 0", CLEAN[~FAILED]),
        (
            CLEAN.assign(score=SCORE.mask(BY_BO & (CLEAN["item"] > 30), SCORE / 10)),
            "--rescale bo",
            CLEAN,
        ),
        (
            CLEAN.replace({"judge": {"bo": "acme/bo-2026-03-01"}}),
            "--rename acme/bo-2026-03-01=bo",
            CLEAN,
        ),
        (
            CLEAN.assign(item=CLEAN["item"] % 30, site=CLEAN["item"] // 30),
            "--column job=site",
            CLEAN,
        ),
        (
            WIDE.assign(flesch=np.random.default_rng(1).normal(50, 9, len(WIDE))),
            "--judge ada --judge bo --judge cy",
            CLEAN,
        ),
    ],
)
def test_the_flag_that_a_stop_names_gives_the_right_value(tmp_path, command, log, advice, meant):
    log.to_csv(path := tmp_path / "log.csv", index=False)
    meant.to_csv(tmp_path / "meant.csv", index=False)
    stop = hiresim(command, path, "--no-report", "--out", tmp_path / "out")
    assert stop.exit_code == 2 and f"add {advice}" in " ".join(stop.output.split())
    done = hiresim(command, path, *shlex.split(advice), "--no-report", "--out", tmp_path / "out")
    assert done.exit_code == 0
    right = getattr(simulator, command)(tmp_path / "meant.csv", report=False)
    name = "lifts" if command == "calibrate" else "audit"
    found, wanted = (
        results.tables[name].set_index(["judge", "writer"]).sort_index()[["low", "high"]]
        for results in (simulator.load_results(tmp_path / "out"), right)
    )
    pd.testing.assert_frame_equal(found, wanted, atol=1e-6)


@pytest.mark.parametrize(
    "log",
    [
        pd.concat([CLEAN, CLEAN]),
        CLEAN.assign(item=CLEAN["item"] % 30, job=CLEAN["item"] // 30),
        CLEAN.assign(job=CLEAN["item"] // 30),
        WIDE.assign(gpa=2 + WIDE["item"] / 30, rank=WIDE.index % 4),
    ],
    ids=["rows twice", "ids restart for each job", "ids run on", "numbers that are no scores"],
)
def test_a_log_with_one_sensible_reading_gets_it(fit, log):
    found, right = fit(log), fit(CLEAN)
    assert_same_lifts(found, right)
    pd.testing.assert_frame_equal(found.errors, right.errors)
    assert found.judges["fresh"].isna().all()


def test_the_user_can_say_that_a_log_is_right_as_it_stands(fit):
    reversed_log = CLEAN.assign(score=SCORE.mask(BY_BO, 100 - SCORE))
    own = [
        row(results.lifts, judge="bo", writer="bo")["lift"]
        for results in (fit(reversed_log, low_is_best="none"), fit(CLEAN))
    ]
    assert own[0] == pytest.approx(-own[1])
    apart = fit(CLEAN.replace({"judge": {"bo": "bo-latest"}}), rename={"bo-latest": "bo-latest"})
    assert list(apart.edges["a"] + apart.edges["b"]) == ["adacy", "allall"]


def test_ranks_are_read_as_choices_and_never_upside_down(fit):
    named = fit(CLEAN.drop(columns="score").assign(rank=RANKS), columns={"score": "rank"})
    # Choices are put on the scale of raw pick rates, whereas this log's versions differ by 0.45.
    assert edge(named) * 0.446 / 0.239 == pytest.approx(EDGE, abs=0.15)
    with pytest.raises(InputError, match="--low-is-best all"):
        fit(CLEAN.assign(score=RANKS))
    assert_same_lifts(fit(CLEAN.assign(score=RANKS), low_is_best="all"), named)
    assert_same_lifts(fit(CLEAN.assign(score=5 - RANKS), low_is_best="none"), named)


@pytest.mark.slow
def test_ordinary_logs_do_not_stop(fit):
    for seed in range(10):
        log = scores(12, seed).query("reading == 0").drop(columns=["reading", "quality"])
        for grades in (log["score"] + 1.5, 2 * log["score"] + 5, 25 * log["score"] + 40):
            assert len(fit(log.assign(score=grades.round().clip(0, 100))).lifts) == 12


def test_a_log_that_lists_the_stronger_author_first_is_asked_for_its_order(fit):
    strength = {"top": 1.2, "mid": 0.6, "human": 0}
    rows = []
    for a, b in (("top", "mid"), ("top", "human"), ("mid", "human")):
        wins = round(200 * stats.norm.cdf((strength[a] - strength[b]) / 2**0.5))
        rows += [("z", a, b, "a" if item < wins else "b") for item in range(200)]
    log = pd.DataFrame(rows, columns=["judge", "a", "b", "winner"])
    for part in (log.query("b == 'human'"), log.assign(winner="a")):
        with pytest.raises(InputError, match=r"add --a-first\. If not, add --shuffled"):
            fit(part)
    for results in (fit(log), fit(log.query("b == 'human'"), shuffled=True)):
        assert row(results.effects, name="top")["estimate"] == pytest.approx(1.2, abs=0.03)
        assert row(results.effects, term="first")["flag"] == "not identified"


def test_a_relation_in_a_swapped_game_is_read_as_the_user_says(fit):
    games = {"g1_winner": ["B>A"] * 16 + ["A>B"] * 4, "g2_winner": ["A>B"] * 16 + ["B>A"] * 4}
    log = pd.DataFrame({"judge": "z", "a": "human", "b": "strong"} | games)
    with pytest.raises(InputError, match=re.escape('--winner "a>b=first" --winner "b>a=second"')):
        fit(log)
    results = fit(log, winners={"a>b": "first", "b>a": "second"})
    assert row(results.win_rates, author="strong")["rate"] == pytest.approx(0.8)
