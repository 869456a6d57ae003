"""Other tools' layouts. Each must give what the same scores give as a plain log."""

import json

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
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
    with pytest.raises(InputError, match=r"--judge NAME.*criterion.*--column judge=NAME"):
        simulator.calibrate(paths(False))
    assert_as_plain(simulator.calibrate(paths(False), columns={"judge": "criterion"}), fit)


@pytest.mark.parametrize("as_lines", [False, True])
def test_promptfoo(tmp_path, fit, as_lines):
    def check(judge, score, **more):
        return {
            "score": score,
            "assertion": {"type": "llm-rubric", "provider": f"api:{judge}"},
            **more,
        }

    others = [{"score": 1, "assertion": {"type": "contains"}}]
    others += [check(planted.JUDGES[0], 0, metadata={"graderError": True})]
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
    assert "160 of 640 gradings" in found.notes[0]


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
