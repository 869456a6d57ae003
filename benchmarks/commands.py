"""Whole commands as a user types them, beside the same in the last release."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from benchmarks import reports

ROOT = Path(__file__).parent.parent
RELEASE = "587d78d"
WARM_UP = "compare mitigations --set rounds=12 --replicates 2 --no-report"  # It compiles the loops.
COMMANDS = ("compare overview", "lockin lock-in", "tipping lock-in", "decide mitigations")
ROUND = """
import sys, timeit, simulator
count = int(sys.argv[1])
keys = {"applicants.count": count, "employers.count": count // 40}
market = simulator.HiringMarket(simulator.load_scenario("lock-in", keys), 1, sys.argv[2])
steps = 200_000 // count
print(1000 * min(timeit.repeat(market.step, number=steps, repeat=7)) / steps)
"""


@dataclass
class Timed:
    seconds: float
    cpu: float  # Of the command and its workers.


@contextmanager
def release():
    """A folder with the release's source."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        timed(folder, WARM_UP), timed(ROOT, WARM_UP)
        yield Path(folder)


def timed(home, command):
    with tempfile.TemporaryDirectory() as out:
        line = [sys.executable, "-m", "simulator", *command.split(), "--out", out]
        start, before = time.perf_counter(), os.times()
        subprocess.run(line, cwd=home, check=True, capture_output=True)
        seconds, after = time.perf_counter() - start, os.times()
    return Timed(seconds, sum(after[2:4]) - sum(before[2:4]))


def over(ours, theirs):
    return f"{ours / theirs:.2f}; {ours:.0f} s against {theirs:.0f} s"


def commands():
    with release() as old:
        for command in COMMANDS:
            ours, theirs = timed(ROOT, command), timed(old, command)
            yield f"`{command}` over the release's", over(ours.seconds, theirs.seconds)
            yield "The same, in CPU time", over(ours.cpu, theirs.cpu)


def rounds():
    def fastest(home, applicants, arm):
        line = [sys.executable, "-c", ROUND, str(applicants), arm]
        return float(subprocess.run(line, cwd=home, check=True, capture_output=True).stdout)

    with release() as old:
        for applicants, arm in product((2000, 100_000), ("baseline", "peer-vote")):
            turns = [[fastest(home, applicants, arm) for home in (ROOT, old)] for _ in range(2)]
            ours, theirs = map(min, zip(*turns, strict=True))
            label = f"A round of {applicants:,} applicants under {arm}, over the release's"
            yield label, f"{ours / theirs:.2f}; {ours:.2f} ms against {theirs:.2f} ms"


def drawing():
    with release() as old:
        yield from reports.rows(old)


def workers():
    one, two = (timed(ROOT, f"compare overview --workers {count}") for count in (1, 2))
    yield "The demo on one worker over two", over(one.seconds, two.seconds)
