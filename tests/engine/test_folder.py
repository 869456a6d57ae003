import json
import shutil

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.engine.csv_files import read_csv, write_csv
from simulator.engine.outcome import package_versions
from simulator.studies.sensitivity import Sensitivity
from tests.helpers import (
    SAMPLES,
    assert_same_market,
    assert_same_rows,
    assert_same_tables,
    hiresim,
    small,
)

NAMES = [
    "=1+1",
    "NA",
    "007",
    "<img src=x onerror=alert(1)>",
    "_$\\frac$ [/b]",
    "../up",
    "'x",
    'é,"日本',
]


def test_numbers_are_read_back_to_the_last_digit(tmp_path):
    table = pd.DataFrame({"x": np.random.default_rng(0).lognormal(0, 8, 2000)})
    write_csv(table, tmp_path / "x.csv")
    assert read_csv(tmp_path / "x.csv", {"x": "number"}).equals(table)


def test_the_manifest_names_salib_where_rankings_depend_on_it():
    assert "SALib" in package_versions(Sensitivity.packages) and "SALib" not in package_versions(())


def test_the_files_have_the_promised_columns_and_read_back_whole(tmp_path):
    results = simulator.compare(small(name="unequal-access"), out=tmp_path, report=False)
    headers = {name: list(pd.read_csv(tmp_path / f"{name}.csv")) for name in results.tables}
    assert headers["summary"][:8] == [
        "arm",
        "metric",
        "mean",
        "low",
        "high",
        "diff",
        "diff_low",
        "diff_high",
    ]
    assert headers["shares"] == [
        "arm",
        "replicate",
        "round",
        "side",
        "model",
        "share",
        "callback_rate",
    ]
    assert headers["rounds"][:4] == ["arm", "replicate", "round", "human_share"]
    stored = simulator.load_results(tmp_path)
    assert_same_tables(stored.tables, results.tables)
    assert stored.scenario == results.scenario and stored.findings == results.findings


def test_users_names_stay_text(tmp_path):
    offer = dict.fromkeys(NAMES, 1 / len(NAMES))
    keys = {"models": {name: {"bias": 0.5} for name in NAMES}, "name": NAMES[5]}
    keys |= {"applicants.writers": offer, "employers.judges": offer, "question": NAMES[3]}
    keys["policies"] = {name: {"kind": "prompt"} for name in NAMES[:5]}
    results = simulator.compare(small(keys), out=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert_same_tables(simulator.load_results(tmp_path / "out").tables, results.tables)
    cells = (
        pd.read_csv(tmp_path / "out" / "shares.csv", dtype=str)[["arm", "model"]].stack().dropna()
    )
    assert not cells.str.startswith("=").any()
    assert "<img src=x" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert NAMES[4] in (tmp_path / "out" / "figures" / "convergence.svg").read_text("utf-8")
    assert (
        NAMES[4]
        in hiresim("compare", tmp_path / "out", "--out", tmp_path / "again", "--no-report").stdout
    )


def test_a_folder_with_files_is_replaced_only_by_force_and_the_users_own_stay(tmp_path):
    simulator.compare(small(), "prompt").save(tmp_path)
    for own in ("notes.txt", "figures/mine.png"):
        (tmp_path / own).write_text("mine")
    with pytest.raises(InputError, match="--force"):
        simulator.run(small(), out=tmp_path)
    assert (tmp_path / "figures" / "effects.png").exists()
    swept = simulator.sweep(
        small(), "rounds=1,2", "baseline", out=tmp_path, force=True, report=False
    )
    left = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {
        "manifest.json",
        "notes.txt",
        "mine.png",
        *(f"{name}.csv" for name in swept.tables),
    }


def test_tables_are_saved_before_any_plotting(tmp_path, monkeypatch):
    monkeypatch.setattr("simulator.reporting.page.drawn", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        simulator.run(small(), out=tmp_path)
    assert len(simulator.load_results(tmp_path).rounds) == 36


def test_a_manifest_alone_repeats_the_run(tmp_path):
    shutil.copytree(SAMPLES / "format-1", tmp_path / "inputs")
    first = simulator.run(
        tmp_path / "inputs" / "scenario.toml", "vote", out=tmp_path / "a", report=False
    )
    shutil.rmtree(tmp_path / "inputs")
    manifest = (tmp_path / "a" / "manifest.json").rename(tmp_path / "manifest.json")
    assert_same_tables(simulator.run(manifest).tables, first.tables)


def test_the_samples_of_format_1_open_whole(tmp_path):
    stored = simulator.report(
        shutil.copytree(SAMPLES / "format-1" / "results", tmp_path / "results")
    )
    assert (tmp_path / "results" / "report.html").exists()
    for source in ("scenario.toml", "results/manifest.json"):
        # A scenario file follows today's defaults, but a manifest keeps its own.
        then = {"applicants.job_fit": 0, "evidence.kinship": 0, "evidence.wording": 0.446}
        keys = then if source.endswith("toml") else {}
        again = simulator.compare(SAMPLES / "format-1" / source, overrides=keys)
        cells = stored.lifts.drop(columns="status")  # A stated wording makes them assumed.
        pd.testing.assert_frame_equal(again.lifts[cells.columns], cells)
        assert_same_rows(again.rounds, stored.rounds)
        assert again.tables.keys() >= stored.tables.keys()
    assert_same_market(again, stored)


@pytest.mark.parametrize(
    "command", ["run", "lockin", "panels", "sweep", "sensitivity", "calibrate", "audit"]
)
def test_each_commands_folder_of_format_1_opens_and_is_told_and_drawn(command):
    folder = SAMPLES / "format-1" / "commands" / command
    results = simulator.load_results(folder)
    assert set(results.tables) == {path.stem for path in folder.glob("*.csv")}
    assert results.findings and all(results.plot(name).axes for name in results.figures)
    if command == "calibrate":
        assert simulator.load_scenario(folder / "scenario.toml").evidence.data.correlations


def test_damaged_and_newer_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="no manifest"):
        simulator.load_results(tmp_path)
    simulator.run(small(), out=tmp_path, report=False)
    (tmp_path / "shares.csv").unlink()
    with pytest.raises(InputError, match=r"shares\.csv"):
        simulator.load_results(tmp_path)
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        simulator.load_results(tmp_path)
