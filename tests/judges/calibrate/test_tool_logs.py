"""Other tools' layouts. Each must give what the same scores give as a plain log."""

import json

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.judges.log_reading import LogFiles
from simulator.judges.scores.reading import read_scores
from tests.helpers import SAMPLES, row
from tests.judges.calibrate import planted

LOG = planted.scores(40, 1).query("reading == 0")[["judge", "item", "writer", "score"]]


def saved(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def assert_as_plain(results, fit):
    pd.testing.assert_frame_equal(results.lifts, fit(LOG).lifts)


def test_logs_that_inspect_wrote():
    paths = sorted((SAMPLES / "inspect").glob("*.json"))
    grades = {"C": 1, "P": 0.5, "I": 0}
    means = {
        (f"fake/{judge}", log["eval"]["model"]): np.mean(
            [grades[sample["scores"][scorer]["value"]] for sample in log["samples"]]
        )
        for log in map(json.loads, (path.read_text() for path in paths))
        for judge, scorer in (("alpha", "model_graded_qa"), ("beta", "model_graded_qa1"))
    }
    results = simulator.calibrate(paths)
    assert results.judges["scores"].tolist() == [24, 24]  # `includes` is no judge.
    for (judge, writer), mean in means.items():
        lead = mean - np.mean([m for (j, _), m in means.items() if j == judge])
        assert np.sign(row(results.lifts, judge=judge, writer=writer)["uncorrected"]) == np.sign(
            lead
        )


def inspect_log(writer, rows, named=True):
    scorers = [
        {"name": j, "scorer": "own", "params": {"model": j} if named else {}}
        for j in planted.JUDGES
    ]
    samples = [
        {"id": item, "epoch": 1, "scores": {r.judge: {"value": r.score} for r in its.itertuples()}}
        for item, its in rows.groupby("item")
    ]
    return {"eval": {"model": writer}, "results": {"scores": scorers}, "samples": samples}


def test_inspect_with_a_file_for_each_writer(tmp_path, fit):
    def paths(named):
        logs = {w: inspect_log(w, rows, named) for w, rows in LOG.groupby("writer")}
        return [saved(tmp_path / f"{writer}.json", [log]) for writer, log in logs.items()]

    assert_as_plain(simulator.calibrate(paths(True)), fit)
    with pytest.raises(InputError, match=r"--judge NAME.*scorer.*--column judge=NAME"):
        simulator.calibrate(paths(False))
    for column in ("scorer", "criterion"):
        assert_as_plain(simulator.calibrate(paths(False), columns={"judge": column}), fit)


@pytest.mark.parametrize("as_lines", [False, True])
def test_promptfoo(tmp_path, fit, as_lines):
    def check(judge, score):
        return {"score": score, "assertion": {"type": "llm-rubric", "provider": f"api:{judge}"}}

    others = [{"score": 1, "assertion": {"type": "contains"}}]
    results = [
        {
            "testIdx": int(item),
            "provider": {"id": f"api:{writer}", "label": writer},
            "prompt": {"label": "Write"},
            "gradingResult": {
                "componentResults": [*map(check, rows["judge"], rows["score"]), *others]
            },
        }
        for (item, writer), rows in LOG.groupby(["item", "writer"])
    ]
    whole = [{"evalId": "e", "results": {"version": 3, "results": results}}]
    found = simulator.calibrate(saved(tmp_path / "out.json", results if as_lines else whole))
    assert_as_plain(found, fit)


def read(*paths, **options):
    """Each judge's score for each writer's version of each item."""
    log = read_scores(LogFiles(list(paths), **options)).log
    return {(r.judge, r.writer, r.item.split("/")[0]): r.score for r in log.itertuples()}


def changed(name, tmp_path, change):
    """Copies of the sample logs with this name, each passed through `change`."""
    logs = {path.name: json.loads(path.read_text()) for path in SAMPLES.glob(name)}
    for log in logs.values():
        change(log)
    return [saved(tmp_path / name, [log]) for name, log in logs.items()]


def drop_events(log):
    for sample in log["samples"]:
        del sample["events"]


def drop_params(log):
    for scorer in log["results"]["scores"]:
        scorer["params"] = {}


# Inspect 0.3.299 and promptfoo 0.126.0 wrote the samples, with invented models on loopback. Keys
# that are not read were then removed.
@pytest.mark.parametrize("change", [drop_events, drop_params])
@pytest.mark.parametrize(
    ("name", "grades"),
    [("roles", {"C": 1, "P": 0.5, "I": 0}), ("criteria", {"yes": 1, "No": 0})],
)
def test_inspects_roles_criteria_and_grades(tmp_path, name, grades, change):
    paths, right = changed(f"inspect/{name}/*.json", tmp_path, change), {}
    for log in (json.loads(path.read_text()) for path in paths):
        for sample in log["samples"]:
            for judge, score in zip(("alpha", "beta"), sample["scores"].values(), strict=False):
                given = score["value"].values() if name == "criteria" else [score["value"]]
                if all(value in grades for value in given):
                    text = f"openai-api/fake/{judge}", log["eval"]["model"], str(sample["id"])
                    right[text] = np.mean([grades[value] for value in given])
    assert len(right) == 15 and read(*paths) == right  # One of the 16 gradings failed.


def test_promptfoos_two_spellings_and_a_failed_rubric():
    found = read(SAMPLES / "promptfoo" / "rubrics.json")
    assert {text[0] for text in found} == {text[1] for text in found}
    assert found["openai:alpha", "openai:alpha", "2"] == pytest.approx((0.81 + 0.38) / 2)
    assert len(found) == 15 and ("openai:beta", "openai:alpha", "2") not in found


def test_the_criteria_of_promptfoos_default_grader_are_one_score(tmp_path):
    def keep_beta_unnamed(log):
        for result in log["results"]["results"]:
            checks = result["gradingResult"]["componentResults"]
            checks[:] = [each | {"assertion": {"type": "llm-rubric"}} for each in checks[2:4]]

    named = read(SAMPLES / "promptfoo" / "rubrics.json")
    paths = changed("promptfoo/rubrics.json", tmp_path, keep_beta_unnamed)
    right = {text: score for text, score in named.items() if text[0] == "openai:beta"}
    assert read(*paths, judges=["openai:beta"]) == right


def test_texts_that_fail_a_plain_check_are_no_failed_calls(tmp_path):
    graded = {"componentResults": [{"score": 0, "assertion": {"type": "contains"}}]}
    result = {"testIdx": 0, "provider": {"id": "x"}, "error": "Expected", "gradingResult": graded}
    with pytest.raises(InputError, match="no model graded"):
        simulator.calibrate(saved(tmp_path / "out.jsonl", [result]))


def test_failed_calls_at_the_top_of_a_long_log_are_counted(tmp_path):
    good, bad = (
        json.loads((SAMPLES / "promptfoo" / name).read_text())["results"]["results"]
        for name in ("rubrics.json", "failed-writers.json")
    )
    results = simulator.calibrate(saved(tmp_path / "out.jsonl", bad[:1] * 120 + good))
    assert results.judges["scores"].sum() == 15 and "481 of 512 rows" in results.notes[0]


@pytest.mark.parametrize("command", [simulator.calibrate, simulator.audit])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("promptfoo/failed-writers.json", "every call failed.*API error: 400"),
        ("promptfoo/failed-grader.json", "every call failed.*API error: 400"),
        ("inspect/unusable/failed.json", "every call failed"),
        ("inspect/unusable/unscored.json", "no scored samples"),
        ("inspect/unusable/own-*.json", "each model graded only its own text"),
    ],
)
def test_a_run_with_nothing_to_fit_names_its_cause(command, name, cause):
    with pytest.raises(InputError, match=cause):
        command(sorted(SAMPLES.glob(name)))


@pytest.mark.parametrize("command", [simulator.calibrate, simulator.audit])
def test_inspects_own_format_gets_a_whole_command(command):
    with pytest.raises(InputError, match=r"log convert run\.eval --to json --output-dir \S+`"):
        command("run.eval")


def test_arena_hards_second_game_is_swapped(tmp_path):
    games = [("B>A", "A>B")] * 20 + [("A>>B", "B>A")] * 5 + [("A>B", "A>B")] * 10
    games += [("A=B", None)] * 5
    records = [
        {"uid": n, "judge": "j", "model": "new", "games": [g and {"score": g} for g in pair]}
        for n, pair in enumerate(games)
    ]
    with pytest.raises(InputError, match="--writer NAME"):
        simulator.calibrate(old := saved(tmp_path / "old.jsonl", records))
    new = saved(tmp_path / "new.jsonl", [record | {"baseline": "base"} for record in records])
    for results in (simulator.calibrate(old, writer="base"), simulator.calibrate(new)):
        found = row(results.win_rates, author="new")
        assert (found["n"], found["rate"]) == (75, pytest.approx((40 + 10 + 2.5) / 75))
        assert row(results.effects, term="first")["estimate"] > 0


@pytest.mark.parametrize(
    ("heading", "cells"),
    [("{0} on {1}", None), ("{1}_rated_by_{0}", None), ("score_{1}_{0}", "score_WRITER_JUDGE")],
)
def test_a_column_for_each_judge_and_writer(fit, heading, cells):
    log = LOG.replace({planted.JUDGES[0]: "gpt_4o"})
    wide = log.pivot(index="item", columns=["judge", "writer"], values="score")
    wide = wide.set_axis([heading.format(*pair) for pair in wide], axis=1).assign(word_count=100)
    for table in (wide, wide.reset_index()):
        pd.testing.assert_frame_equal(fit(table, cells=cells).lifts, fit(log).lifts)
    if cells:
        with pytest.raises(InputError, match="--cells JUDGE_WRITER"):
            fit(wide.reset_index())


def test_a_file_for_each_writer_takes_their_names(tmp_path, fit):
    paths = {writer: tmp_path / f"{n}.csv" for n, writer in enumerate(planted.WRITERS)}
    for writer, rows in LOG.groupby("writer"):
        rows.drop(columns="writer").to_csv(paths[writer], index=False)
    with pytest.raises(InputError, match="--writer NAME"):
        simulator.calibrate(list(paths.values()))
    assert_as_plain(simulator.calibrate(list(paths.values()), writer=list(paths)), fit)


def test_a_table_with_a_row_for_each_cell_is_read_as_its_grid(fit):
    cells = pd.DataFrame(
        {"judge": list("aabb"), "writer": list("abab"), "pass_rate": [0.6, 0.4, 0.3, 0.5]}
    )
    grid = cells.pivot(index="judge", columns="writer", values="pass_rate").reset_index()
    long, wide = (fit(table.assign(n=200), matrix="pass-rate") for table in (cells, grid))
    pd.testing.assert_frame_equal(long.lifts, wide.lifts)
