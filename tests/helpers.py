"""Small markets, and ways to run and compare them."""

import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import strategies as st
from typer.testing import CliRunner

import simulator
from simulator.cli.main import app
from simulator.engine.execution import Run, Runner

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "samples"
SMALL = {"applicants.count": 300, "employers.count": 10, "rounds": 12, "replicates": 3}
SMALL_FLAGS = [part for key, value in SMALL.items() for part in ("--set", f"{key}={value}")]
FROZEN = {"applicants.revision_rate": 0, "employers.revision_rate": 0}
LARGE = ["gpt-4o", "llama-3.3-70b", "deepseek-v3"]


def small(changes=None, name="lock-in"):
    return simulator.load_scenario(name, SMALL | (changes or {}))


def with_policy(policy, changes=None):
    """A small market whose one arm, `p`, has this policy."""
    return small({"policies": {"p": policy}} | (changes or {}))


def played(scenario, arm="baseline", rounds=1, replicate=0):
    market = simulator.HiringMarket(scenario, scenario.seed, arm, replicate)
    for _ in range(rounds):
        market.step()
    return market


def history(scenario, arm="baseline"):
    """Every round's metrics and shares in one replicate. It is run twice, and must repeat."""
    first, second = (Runner(1).simulate([Run({}, scenario, arm, "all", [0])]) for _ in "12")
    assert_same_tables(first, second)
    return first


def assert_same_tables(first, second):
    assert list(first) == list(second)
    for name in first:
        pd.testing.assert_frame_equal(first[name], second[name], check_exact=True, obj=name)


def assert_same_course(one, other):
    """Two histories agree, apart from metrics that only one of them reports."""
    shared = one["rounds"].columns.intersection(other["rounds"].columns)
    assert len(shared) >= 12
    pd.testing.assert_frame_equal(one["rounds"][shared], other["rounds"][shared], check_exact=True)
    pd.testing.assert_frame_equal(one["shares"], other["shares"], check_exact=True)


def row(table, **where):
    found = table[(table[list(where)] == pd.Series(where)).all(axis=1)]
    assert len(found) == 1, where
    return found.iloc[0]


def hiresim(*arguments):
    return CliRunner().invoke(app, [str(part) for part in arguments], catch_exceptions=False)


def start(*arguments, **more):
    command = [sys.executable, "-m", *map(str, arguments)]
    more = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | more
    if sys.platform != "win32":  # Under a background shell job, a child would ignore Ctrl-C.
        more["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, text=True, **more)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@st.composite
def markets(draw):
    """Overrides for a random valid market, edge cases included."""
    employers = draw(st.integers(1, 8))
    rates, intensities = st.sampled_from([0, 0.3, 1]), st.sampled_from([0, 1, 8, 1e300])
    return {
        "rounds": 4,
        "seed": draw(st.integers(0, 1000)),
        "evidence.cross_model": draw(st.sampled_from([0, 0.5, 1])),
        "evidence.strength": draw(st.sampled_from([0, 1, 3])),
        "applicants.count": draw(st.integers(1, 120)),
        "applicants.applications": draw(st.integers(1, employers)),
        "applicants.patience": draw(st.integers(1, 4)),
        "applicants.rule": draw(st.sampled_from(["logit", "imitate"])),
        "applicants.revision_rate": draw(rates),
        "applicants.intensity": draw(intensities),
        "applicants.public_weight": draw(st.sampled_from([0, 200])),
        "employers.count": employers,
        "employers.shortlist": draw(st.integers(1, 12)),
        "employers.openings": draw(st.integers(1, 4)),
        "employers.rule": draw(
            st.sampled_from(["score-chasing", "hire-quality", "follow-market", "imitate"])
        ),
        "employers.revision_rate": draw(rates),
        "employers.intensity": draw(intensities),
        "network.kind": draw(st.sampled_from(["small-world", "scale-free"])),
        "network.neighbours": draw(st.sampled_from([0, 2, 8])),
    }


def findings(results, kind, **values):
    """Those of this kind, with these values."""
    found = [finding for finding in results.findings if finding.kind == kind]
    return [each for each in found if values.items() <= each.values.items()]


def finding(results, kind, **values):
    (found,) = findings(results, kind, **values)
    return found


def assert_same_market(again, stored):
    """Another version has other random numbers, so it can repeat only what was asked."""
    assert again.scenario.model_dump() == stored.scenario.model_dump()
    if "lifts" in stored.tables:
        pd.testing.assert_frame_equal(again.lifts[stored.lifts.columns], stored.lifts)


def assert_same_rows(now, then):
    labels = [name for name in then if then[name].dtype.kind not in "fb" and name != "hires"]
    assert set(then) <= set(now)
    pd.testing.assert_frame_equal(now[labels], then[labels], check_dtype=False)


posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


CUT_OFF_TABLES = (
    "[...document.querySelectorAll('.scroll')].filter(t => t.scrollWidth > t.clientWidth).length"
)
