"""A table of judges and writers reads the same however pandas saved it."""

import pandas as pd
import pytest

import simulator

GRID = pd.DataFrame(
    [[0.3, 0.6, 0.4], [0.3, 0.4, 0.55]], ["alpha", "beta"], ["human", "alpha", "beta"]
)
LONG = GRID.rename_axis(index="judge", columns="writer").stack().rename("rate").reset_index()
FRAMES = {
    "names as the index": GRID,
    "a named index": GRID.rename_axis("judge"),
    "numbered rows": GRID.reset_index(names="judge"),
    "another heading": GRID.reset_index(names="reviewer"),
    "filtered rows": GRID.reset_index(names="judge").set_axis([7, 3]),
    "numbered twice": GRID.reset_index(names="judge").reset_index(),
    "a pivot": LONG.pivot(index="judge", columns="writer", values="rate"),
    "two rows of headings": LONG.pivot(index="judge", columns="writer"),
    "a row for each cell": LONG,
}


@pytest.mark.parametrize(
    ("shape", "how", "suffix"),
    [
        (shape, how, suffix)
        for shape in FRAMES
        for how, suffix in [
            ("excel", "xlsx"),
            ("csv", "csv"),
            ("parquet", "parquet"),
            ("json", "json"),
        ]
        if shape != "two rows of headings" or how in ("excel", "csv")
    ],
)
def test_it_gives_the_same_lifts(tmp_path, shape, how, suffix):
    (tmp_path / "plain.csv").write_text(GRID.to_csv(index_label="judge"))
    getattr(FRAMES[shape], f"to_{how}")(tmp_path / f"saved.{suffix}")
    plain, saved = (
        simulator.calibrate(tmp_path / name, matrix="pass-rate").lifts.set_index(
            ["judge", "writer"]
        )
        for name in ("plain.csv", f"saved.{suffix}")
    )
    assert saved["lift"].to_dict() == pytest.approx(plain["lift"].to_dict())
