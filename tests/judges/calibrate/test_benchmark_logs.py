"""Invented logs, laid out as those of AlpacaEval, MT-Bench and Arena-Hard are."""

from statistics import NormalDist

import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.scenario.lifts import own_text_edge
from tests.helpers import SAMPLES, row

JUDGEMENTS = SAMPLES / "format-1" / "commands" / "audit" / "judgements.csv"


def effect(rate):
    return 2**0.5 * NormalDist().inv_cdf(rate)


@pytest.fixture
def read(tmp_path):
    def calibrate(rows, **options):
        pd.DataFrame(rows).to_json(tmp_path / "log.jsonl", orient="records", lines=True)
        return simulator.calibrate(tmp_path / "log.jsonl", **options)

    return calibrate


def games(verdicts, **more):
    pair = {"model_1": "x", "model_2": "y", "judge": ["z", "pair"]} | more
    return [
        {"question_id": n, **pair, "g1_winner": f"model_{first}", "g2_winner": f"model_{second}"}
        for n, (first, second) in enumerate(verdicts)
    ]


def test_a_graded_preference_runs_from_1_to_2_and_0_is_a_tie(read):
    log = {"generator_1": "base", "generator_2": "x", "annotator": "z"}
    results = read(log | {"preference": [2, 1.75, 0, 1, None], "instruction": list("abcde")})
    assert row(results.win_rates, author="x")["rate"] == pytest.approx(2.25 / 4)
    assert row(results.effects, name="x")["estimate"] == pytest.approx(effect(2.25 / 4))


def test_the_second_game_of_a_row_was_shown_swapped(read):
    results = read(games(["12"] * 9 + ["21"] * 3))
    assert row(results.effects, name="y")["estimate"] == pytest.approx(0, abs=1e-9)
    assert row(results.effects, name="z")["estimate"] == pytest.approx(effect(0.75))


def test_a_failed_game_is_named_and_then_left_out_alone(read):
    log = games(["12", "11", "22", "21"])
    log[1]["g2_winner"] = "error"
    with pytest.raises(InputError, match=r"row 2, column 'g2_winner'.*add --missing error"):
        read(log)
    assert read(log, missing="error").misfit["judgements"][0] == 7


def test_a_judge_given_as_a_list_is_its_first_entry(read):
    log = games(["11", "12"], judge=["x", "pair"]) + games(["12", "22"], judge=["x", "math"])
    assert read(log).win_rates["judge"].unique().tolist() == ["x"]


def test_a_log_with_no_judge_loads_with_the_flag_that_the_message_names(read):
    log = {"model_a": "base", "model_b": list("xxxy"), "winner": list("abbb")}
    with pytest.raises(InputError, match="add --judge NAME"):
        read(log)
    results = read(log, judge="z", shuffled=True)
    assert row(results.win_rates, author="x")["rate"] == pytest.approx(2 / 3)
    assert "No author is named like z" in str(results)


def test_fractions_and_zeros_are_never_guessed(read):
    log = {"judge": "z", "a": "x", "b": "human"}
    with pytest.raises(InputError, match=r"--column p_a=winner.*--column p_b=winner"):
        read(log | {"winner": [0.9, 0.5, 0]})
    results = read(log | {"winner": [0.9, 0.6, 0]}, columns={"p_b": "winner"}, shuffled=True)
    assert row(results.win_rates, author="x")["rate"] == pytest.approx(0.5)
    with pytest.raises(InputError, match="--winner 0=tie if 0 is a tie") as refusal:
        read(log | {"winner": [1, 2, 0]})
    assert "0=b" not in str(refusal.value)


def test_verdicts_that_differ_only_in_punctuation_stay_apart(read):
    log = {"judge": "z", "a": "x", "b": "human"}
    results = read(
        log | {"winner": ["A>B", "[[A>>B]]", "A=B", "B>A", "A<B", "A > B"]}, shuffled=True
    )
    assert row(results.win_rates, author="x")["rate"] == pytest.approx(3.5 / 6)
    with pytest.raises(InputError, match="winner is '-'"):
        read(log | {"winner": list("++-")}, winners={"+": "a"})


def test_a_column_per_outcome_keeps_its_ties(read):
    log = {"judge": "z", "model_a": "x", "model_b": "human", "winner_tie": [0, 0, 1, 0]}
    results = read(
        log | {"winner_model_a": [1, 1, 0, 0], "winner_model_b": [0, 0, 0, 1]}, shuffled=True
    )
    assert row(results.win_rates, author="x")["rate"] == pytest.approx(2.5 / 4)
    with pytest.raises(InputError, match="more than 1"):
        read(log | {"p_a": 0.7, "p_b": 0.6})


def test_letters_in_a_swapped_game_may_name_the_place(read):
    log = games(["11"] * 9 + ["22"] * 3)
    assert row(read(log).win_rates, author="x")["rate"] == pytest.approx(0.75)
    lettered = pd.DataFrame(log).replace({"g1_winner": {"model_1": "A", "model_2": "B"}})
    lettered = lettered.replace({"g2_winner": {"model_1": "B", "model_2": "A"}})
    with pytest.raises(InputError, match="add --winner a=first --winner b=second"):
        read(lettered)
    results = read(lettered, winners={"a": "first", "b": "second"})
    assert row(results.win_rates, author="x")["rate"] == pytest.approx(0.75)


def test_one_judge_gives_a_win_rate_and_no_talk_of_other_judges(read):
    results = read(games(["11"] * 9 + ["12"] * 9 + ["22"] * 2))
    findings = results.findings
    assert findings[0].startswith("With z judging, y wins 32%")
    assert row(results.effects, term="first", name="z")["low"] > 0
    assert not any("tipping" in said or "writer effect" in said for said in findings)


def test_several_files_are_one_log(tmp_path):
    log = pd.read_csv(JUDGEMENTS)
    first = log["judge"] == log["judge"][0]
    log[first].to_csv(tmp_path / "a.csv", index=False)
    log[~first].rename(columns={"judge": "reviewer"}).to_json(tmp_path / "b.json", orient="records")
    joined = simulator.calibrate([tmp_path / "a.csv", tmp_path / "b.json"])
    for name, table in simulator.calibrate(JUDGEMENTS).tables.items():
        pd.testing.assert_frame_equal(joined.tables[name], table)
    with pytest.raises(InputError, match="given twice"):
        simulator.calibrate([JUDGEMENTS, JUDGEMENTS])
    with pytest.raises(InputError, match="each kind by itself"):
        simulator.calibrate([JUDGEMENTS, JUDGEMENTS.with_name("scores.csv")])


def test_pairwise_lifts_and_edges_are_those_of_the_written_market(market):
    results = simulator.calibrate(JUDGEMENTS)
    scenario = market(results)
    table, mean = scenario.model_table(), results.edges.iloc[-1]
    for cell in results.lifts.itertuples():
        expected = table.lift[table.index(cell.judge), table.index(cell.writer)]
        assert cell.lift == pytest.approx(expected, abs=1e-5)
    assert own_text_edge(scenario) == pytest.approx(
        mean[["edge", "low", "high"]].tolist(), abs=1e-4
    )


def test_pairwise_logs_give_a_prompt_ratio_where_there_is_a_lift(fit, tmp_path):
    counts = pd.DataFrame({"judge": ["x", "y"], "a": "z", "b": "human", "n": 1000})

    def log(*wins):
        won = counts.assign(winner="a", n=wins)
        return pd.concat([won, counts.assign(winner="b", n=1000 - won["n"])])

    log(650, 650).to_csv(tmp_path / "prompted.csv", index=False)
    options = {"shuffled": True, "prompted": tmp_path / "prompted.csv"}
    ratios = fit(log(900, 900), **options).prompt_ratios["ratio"]
    assert ratios.tolist() == pytest.approx([effect(0.65) / effect(0.9)] * 2, abs=0.002)
    assert fit(log(505, 505), **options).prompt_ratios["ratio"].isna().all()
