"""Whole commands as a user types them, beside the same in an earlier release."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.searches import MAP_MARKET

ROOT = Path(__file__).parent.parent
RELEASE = "4fcd585"
WARM_UP = "compare lock-in --set rounds=12 --replicates 2"  # It compiles the loops.


@dataclass
class Timed:
    seconds: float
    cpu: float  # Of the command and its workers.
    margin: float | None  # The widest half-interval of a leading share.


def timed(home, command):
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, "-m", "simulator", *command.split(), "--out", out]
        start, before = time.perf_counter(), os.times()
        subprocess.run(line, cwd=home, check=True, capture_output=True)
        seconds, after = time.perf_counter() - start, os.times()
        margin = None
        if command.startswith("compare"):
            name = "long_run" if "--long-run" in command else "summary"
            rows = pd.read_csv(Path(out, f"{name}.csv")).query("metric == 'top_writer_share'")
            margin = (rows["high"] - rows["low"]).max() / 2
    return Timed(seconds, sum(after[2:4]) - sum(before[2:4]), margin)


def over(ours, theirs):
    return f"{ours / theirs:.2f}; {ours:.0f} s against {theirs:.0f} s"


def commands():
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as old:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(old, filter="data")
        timed(old, WARM_UP), timed(ROOT, WARM_UP)
        yield from _against(old)
    for command in (
        "fit lock-in examples/simulated-series.csv --set rounds_per_year=12",
        "decide mitigations",
    ):
        yield f"`{command}`", f"{timed(ROOT, command).seconds:.0f} s"


def _against(old):
    ours, theirs = timed(ROOT, "compare lock-in"), timed(old, "compare lock-in --long-run")
    yield (
        "CPU for a settled `compare lock-in` over the release's",
        f"{over(ours.cpu, theirs.cpu)}; shares to ±{ours.margin:.3f} and ±{theirs.margin:.3f}",
    )
    snapshot, demo = timed(old, "compare lock-in"), timed(ROOT, "compare overview --workers 2")
    yield (
        "The demo over the release's `compare lock-in`",
        f"{over(demo.seconds, snapshot.seconds)}; shares to ±{demo.margin:.3f}",
    )
    alone = timed(ROOT, "compare overview --workers 1")
    yield "The demo on one worker over two", over(alone.seconds, demo.seconds)
    keys = " ".join(f"--set {key}={value}" for key, value in MAP_MARKET.items())
    sides = "--vary evidence.strength=0:2:20 --vary evidence.cross_model=0:1:20"
    for name, command in {
        "`tipping lock-in`": "tipping lock-in",
        "A refined map": f"sweep lock-in {sides} {keys} --policy baseline --verdict --refine",
    }.items():
        ours, theirs = timed(ROOT, command), timed(old, command)
        yield f"{name} over the release's", over(ours.seconds, theirs.seconds)
