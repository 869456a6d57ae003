"""Folders that each release stored open whole, and their manifests repeat the same markets."""

import pytest

import simulator
from tests.helpers import SAMPLES, assert_same_market, assert_same_rows

FOLDERS = sorted(
    path.parent
    for pattern in (
        "format-1/more-tables",
        "format-2/results",
        "format-3/results",
        "format-4/results",
    )
    for path in SAMPLES.glob(f"{pattern}/*/manifest.json")
)
# A table of what was played, as against what was concluded from it.
PLAYED = {
    "compare": "rounds",
    "run": "rounds",
    "lockin": "paths",
    "sweep": "replicates",
    "sensitivity": "samples",
    "panels": "panels",
}


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_stored_folder_opens_is_drawn_and_repeats(folder):
    stored = simulator.load_results(folder)
    assert set(stored.tables) == {path.stem for path in folder.glob("*.csv")}
    assert stored.findings and all(stored.plot(name).axes for name in stored.figures)
    if name := PLAYED.get(folder.name):
        then = stored.tables[name].drop(columns="winner", errors="ignore")
        again = getattr(simulator, folder.name)(folder / "manifest.json", workers=1)
        assert_same_market(again, stored)
        now = again.tables[name]
        if name == "panels":  # It now tries more screens, among them all that it tried then.
            keys = ["panel", "vote", *{"correction"} & set(then)]
            assert set(then) <= set(now) and len(then.merge(now[keys].drop_duplicates())) == len(
                then
            )
        else:
            assert_same_rows(now, then)
