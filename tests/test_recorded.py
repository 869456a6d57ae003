"""Every command and bundled scenario, at a small size, gives the numbers that were recorded.

A column is recorded as two sums, one of them weighted by position, so that a changed value and a
changed order both show. New tables, columns and metrics are allowed. After correcting a result on
purpose, record that case again: python -m tests.test_recorded CASE
"""

import json
import sys
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simulator
from simulator.market.metrics import metric_named
from simulator.reporting.report import ADVICE, kind_of

RECORDS = Path(__file__).parent / "samples" / "recorded"
LOGS = Path(__file__).parent / "samples" / "format-1" / "commands" / "audit"
PROSE = {"reason"}
LONG = ("tipping", "validate")


def shrunk(name):
    scenario = simulator.load_scenario(name)
    keys = {"applicants.count": 480, "employers.count": 24, "rounds": 14, "replicates": 2}
    keys |= {f"policies.{n}.start": p.start // 12 for n, p in scenario.policies.items()}
    return simulator.load_scenario(scenario, keys)


COMMANDS = {
    "run": lambda: simulator.run(shrunk("lock-in"), "prompt+majority-vote"),
    "lockin": lambda: simulator.lockin(shrunk("lock-in"), "majority-vote"),
    "panels": lambda: simulator.panels(shrunk("lock-in"), 1),
    "sweep": lambda: simulator.sweep(
        shrunk("lock-in"), "evidence.strength=0.5,2", "prompt", verdict=True
    ),
    "sensitivity": lambda: simulator.sensitivity(
        shrunk("lock-in"),
        "prompt",
        samples=2,
        markets=3,
        vary=["applicants.intensity", "evidence.wording"],
    ),
    "long-run": lambda: simulator.compare(shrunk("lock-in"), "prompt", long_run=True, trace=3),
    "refine": lambda: simulator.sweep(
        shrunk("lock-in"), "evidence.strength=0:3:7", "baseline", refine=True, replicates=5
    ),
    "tipping": lambda: simulator.tipping(
        shrunk("lock-in"), policy="prompt", intensities=True, rules=False
    ),
    "tipping-wins": lambda: simulator.tipping(
        shrunk("lock-in"),
        "head_start.gpt-4o",
        "wins:gpt-4o",
        "baseline",
        long_run=True,
        rules=False,
    ),
    "decide": lambda: simulator.decide(
        shrunk("lock-in"), "top_model_share<=0.45", draws=4, vary="applicants.intensity"
    ),
    "calibrate-scores": lambda: simulator.calibrate(LOGS / "scores.csv"),
    "behaviours": lambda: simulator.compare(
        shrunk("lock-in"), "prompt", behaviours="plausible", replicates=8
    ),
    "validate": lambda: simulator.validate(),
    "calibrate": lambda: simulator.calibrate(LOGS / "judgements.csv"),
    "audit": lambda: simulator.audit(shrunk("labels"), items=60),
    "audit-log": lambda: simulator.audit(LOGS / "scores.csv"),
}
CASES = [*COMMANDS, *simulator.list("scenarios")["name"]]

# The kind of finding that answers a scenario's question, where that is not its outcome.
ANSWERS = {
    **{"challenger": "release", "partial-adoption": "adopters", "oversight": "monitor"},
    **{"detectors": "four_fifths", "unequal-access": "four_fifths", "overview": "where"},
    **{"rewrite-loop": "rewrite-loop", "self-promotion": "pays"},
}


def results_of(case):
    return COMMANDS[case]() if case in COMMANDS else simulator.compare(shrunk(case))


def sums(column):
    if not pd.api.types.is_numeric_dtype(column):
        column = column.map(lambda text: zlib.crc32(str(text).encode()) % 997, na_action="ignore")
    values = column.astype(float).fillna(-7).to_numpy()
    return [float(f"{total:.10g}") for total in (values.sum(), values @ np.cos(range(len(values))))]


def digest(results):
    found = {}
    for name, table in results.tables.items():
        parts = table.groupby("metric", sort=False) if "metric" in table else [("", table)]
        for metric, rows in parts:
            columns = {column: sums(rows[column]) for column in rows if column not in PROSE}
            found[f"{name} {metric}".strip()] = columns
    return found


@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[pytest.mark.slow] if case in LONG else []) for case in CASES]
)
def test_the_numbers_are_those_recorded(case):
    results = results_of(case)
    if case not in COMMANDS:  # Here, so that each bundled scenario is played once.
        check_figures_and_words(results)
    found = digest(results)
    changed = [
        f"{table}: {column}"
        for table, columns in json.loads((RECORDS / f"{case}.json").read_text()).items()
        for column, recorded in columns.items()
        if found[table][column] != pytest.approx(recorded, rel=1e-6, abs=1e-6)
    ]
    assert not changed


def check_figures_and_words(results):
    own = {"groups", "occupations", "monitoring", "convergence"}
    for figure in own & set(results.figures):
        assert results.plot(figure).axes
    for table in results.tables.values():  # Otherwise a share would be shown as a bare fraction.
        assert all(metric_named(name).meaning for name in table.get("metric", ()))
    said = "\n".join([*results.findings, results.to_markdown()])
    assert all(arm in said for arm in results.options["arms"][1:])
    printed = [kind for kind in map(kind_of, results._report.findings) if kind != ADVICE]
    assert len(printed) <= 3 and printed[0] == ANSWERS.get(results.scenario.name, "outcome")


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        tables = digest(results_of(case)).items()
        lines = (f"{json.dumps(name)}: {json.dumps(columns)}" for name, columns in tables)
        (RECORDS / f"{case}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
