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
from pathlib import Path

from benchmarks import reports

ROOT = Path(__file__).parent.parent
RELEASE = "587d78d"
WARM_UP = "compare mitigations --set rounds=12 --replicates 2 --no-report"  # It compiles the loops.
COMMANDS = ("compare overview", "lockin lock-in", "tipping lock-in", "decide mitigations")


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


def drawing():
    with release() as old:
        yield from reports.rows(old)


def workers():
    one, two = (timed(ROOT, f"compare overview --workers {count}") for count in (1, 2))
    yield "The demo on one worker over two", over(one.seconds, two.seconds)
