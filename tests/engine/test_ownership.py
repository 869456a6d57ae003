"""Nothing that a user made, edited or gave as input is lost, and advice to resume is true."""

import os
import shutil
from pathlib import Path
from typing import Any

import pandas as pd
import pytest

import simulator
from simulator import InputError, RunError
from simulator.engine.folder import store_report
from simulator.scenario.registry import STUDIES
from simulator.studies.base import Study
from tests.helpers import SAMPLES, SMALL_FLAGS, hiresim

RELEASED = SAMPLES / "format-1" / "commands"


def tables(value):
    return {"summary": pd.DataFrame({"mean": [value]}), "zones": pd.DataFrame({"n": [value]})}


class Fixed(Study):
    value: int = simulator.option(1, "What its tables hold.")
    fails: Any = None
    instead: Any = None

    def make_tables(self, runner):
        if self.fails:
            raise self.fails
        return self.instead(runner) if self.instead else tables(self.value)


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(STUDIES, "fixed", Fixed)


def study(value=1, fails=None, inputs=()):
    files = {"scenario.toml": f"seed = {value}\n"}
    return Fixed(value=value, fails=fails, files=files, inputs=inputs)


def write(study, out, **flags):
    return study.model_copy(update={"out": out, "report": False, **flags}).run()


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in files if ".unfinished" not in p.parts}


def assert_refused(folder, pattern, action):
    before = contents(folder)
    with pytest.raises(InputError, match=pattern):
        action()
    assert contents(folder) == before


@pytest.mark.parametrize("name", ["summary.csv", "scenario.toml", "manifest.json"])
def test_a_users_own_file_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text('{"mine": 1}')
    pattern = f"{name}: hiresim did not write"
    assert_refused(tmp_path, pattern, lambda: write(study(), tmp_path, force=True))
    results = study().run()
    assert_refused(tmp_path, pattern, lambda: results.save(tmp_path, force=True, report=False))


@pytest.mark.parametrize("name", ["zones.csv", "scenario.toml", "manifest.json"])
def test_an_edited_file_is_refused_before_any_work(tmp_path, name):
    write(study(1), tmp_path)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace("1", "7"))
    never = study(2, fails=AssertionError())
    assert_refused(
        tmp_path, f"{name}: this has changed", lambda: write(never, tmp_path, force=True)
    )


def test_an_input_is_spared_by_any_path_and_by_save(tmp_path):
    out = tmp_path / "out"
    write(study(1), out)
    reading = study(2, inputs=[out / ".." / "out" / "zones.csv"])
    assert_refused(out, "zones.csv: this is an input", lambda: write(reading, out, force=True))
    results = reading.run()
    assert_refused(out, "zones.csv: this is an input", lambda: results.save(out, force=True))


def test_a_scenario_and_its_evidence_are_inputs(tmp_path):
    out = simulator.load_results(RELEASED / "calibrate").save(tmp_path / "cal", report=False)
    (tmp_path / "mine.toml").write_text('extends = "cal/scenario.toml"')
    before = contents(out)
    for source in (out / "scenario.toml", tmp_path / "mine.toml"):
        refused = hiresim("run", source, *SMALL_FLAGS, "--out", out, "--force")
        assert refused.exit_code == 2 and contents(out) == before
        for name in ("scenario.toml", "evidence.toml"):
            assert f"{name}: this is an input" in refused.stderr


def test_a_log_is_an_input(tmp_path):
    out = simulator.load_results(RELEASED / "audit").save(tmp_path, report=False)
    log = out / "judgements.csv"
    again = lambda: simulator.calibrate(log, out=out, force=True)  # noqa: E731
    assert_refused(out, "judgements.csv: this is an input", again)


def test_a_report_replaces_only_its_own_page_and_figures(tmp_path):
    first = {"figures/a.png": b"1", "figures/b.png": b"1", "report.html": b"1"}
    second = {"figures/a.png": b"2", "figures/c.png": b"2", "report.html": b"2"}
    store_report(tmp_path, first)
    for name in ("figures/b.png", "report.html", "figures/c.png"):
        (tmp_path / name).write_bytes(b"retouched")
        assert_refused(tmp_path, Path(name).name, lambda: store_report(tmp_path, second))
        (tmp_path / name).unlink()
    store_report(tmp_path, first)
    store_report(tmp_path, second)
    assert sorted(os.listdir(tmp_path / "figures")) == [".drawn", "a.png", "c.png"]  # noqa: PTH208


def test_the_checksums_of_a_stored_folder_are_still_recognised(tmp_path):
    out = shutil.copytree(SAMPLES / "checksums", tmp_path / "out")
    write(study(2), out, force=True)
    assert len(list(out.iterdir())) == 4 and (out / "scenario.toml").read_text() == "seed = 2\n"


@pytest.fixture
def released(tmp_path):
    """A folder without checksums."""
    out = shutil.copytree(RELEASED / "calibrate", tmp_path / "out")
    (out / "figures").mkdir()
    for name in ("figures/.drawn", "figures/fit.png", "report.html"):
        (out / name).write_text("fit.png")
    return out


def test_without_checksums_what_is_replaced_is_kept(released, caplog):
    (released / "evidence.toml").write_text("edited")
    before = contents(released)
    del before[Path("figures/.drawn")]
    write(study(), released, force=True)
    assert contents(released / "replaced-1") == before and "replaced-1" in caplog.text
    assert set(simulator.load_results(released).tables) == {"summary", "zones"}


@pytest.mark.parametrize("value", [1, 2])
@pytest.mark.parametrize("keeps_force", [False, True])
@pytest.mark.parametrize("failure", [KeyboardInterrupt, RunError])
def test_resume_finishes_a_forced_run_that_broke_before_any_work(
    tmp_path, value, keeps_force, failure
):
    write(study(1), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(failure, match="--resume"):
        write(study(value, fails=failure("broken")), tmp_path, force=True)
    assert_refused(tmp_path, "cannot be resumed", lambda: write(study(3), tmp_path, resume=True))
    assert contents(tmp_path) == before
    write(study(value), tmp_path, resume=True, force=keeps_force, instead=lambda _: tables(9))
    assert simulator.load_results(tmp_path).zones["n"].item() == 9
    assert not (tmp_path / ".unfinished").exists()


def test_resume_finishes_a_run_that_broke_while_moving_its_files_in(tmp_path, monkeypatch):
    write(study(1), tmp_path)
    move = Path.replace

    def until_zones(source, target):
        if target == tmp_path / "zones.csv":
            raise KeyboardInterrupt
        return move(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="--resume"):
        patch.setattr(Path, "replace", until_zones)
        write(study(2), tmp_path, force=True)
    write(study(2), tmp_path, resume=True)
    assert simulator.load_results(tmp_path).zones["n"].item() == 2


def test_resume_finishes_a_run_once_the_file_in_its_way_is_moved(tmp_path):
    (tmp_path / "zones.csv").write_text("mine")
    assert_refused(tmp_path, "--resume", lambda: write(study(), tmp_path, force=True))
    (tmp_path / "zones.csv").rename(tmp_path / "mine.csv")
    assert write(study(), tmp_path, resume=True).folder == tmp_path


def test_resume_is_not_advised_where_it_would_not_help(tmp_path):
    with pytest.raises(RunError, match=r"out of memory\. Use fewer") as failure:
        write(study(fails=MemoryError()), tmp_path)
    assert "--resume" not in str(failure.value)
    (tmp_path / ".unfinished" / "journal").mkdir(parents=True)
    (tmp_path / ".unfinished" / "journal" / "of-another-run.npz").touch()
    with pytest.raises(InputError, match="another, unfinished run") as refusal:
        write(study(), tmp_path)
    assert "--resume" not in str(refusal.value)


def test_files_that_no_manifest_lists_survive_everything(tmp_path):
    out = tmp_path / "new"

    def paying(runner):
        (out / "replies.jsonl").write_text("paid for")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(study(), out, instead=paying)
    write(study(2), out, force=True)
    write(study(3), out, force=True)
    assert (out / "replies.jsonl").read_text() == "paid for"
