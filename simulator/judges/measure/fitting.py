"""The one place where `measure` builds on `calibrate`, through its public function."""

import tempfile
import tomllib
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from simulator.engine.csv_files import write_csv
from simulator.judges.calibrate import Calibrate
from simulator.judges.measure.plan import Plan
from simulator.reporting.wording import columns, records
from simulator.scenario.prices import TOKENS_PER_CALL
from simulator.studies.options import as_function
from simulator.studies.results import Results

RANKINGS = "How often the judge preferred the better of two candidates, in hiresim measure"


def fit(plan: Plan, logs: dict[str, pd.DataFrame], judges: pd.DataFrame) -> Results:
    """`logs` holds the log, and then the debiased condition's if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.csv") for name in logs]
        for path, log in zip(paths, logs.values(), strict=True):
            write_csv(log, path)
        log = next(iter(logs.values()))
        present = set(log.filter(["judge", "writer", "model_a", "model_b"]).to_numpy().flat)
        # The plan has settled what a stranger's log leaves open, so nothing stops a paid run here.
        known: dict[str, Any] = {"rename": {name: name for name in present}}
        if "score" in log:
            known |= dict.fromkeys(["missing", "low_is_best", "rescale"], "none")
        fitted: Results = as_function("calibrate", Calibrate)(
            paths[0],
            reference=plan.reference,
            columns={"item": "item"},
            prompted=paths[1] if len(paths) > 1 else None,
            families={n: m.family for n, m in plan.models.items() if m.family and n in present},
            **known,
        )
    ranked = judges[judges["informative"] & judges["validity"].notna()]
    if len(ranked) and "evidence.toml" in fitted.files:
        fitted.files["evidence.toml"] = _with_validity(fitted.files["evidence.toml"], ranked)
    if "scenario.toml" in fitted.files:
        fitted.files["scenario.toml"] += _prices(plan, present)
    return fitted


def _prices(plan: Plan, present: set[str]) -> str:
    """The market takes a model's price from the plan. One that is free here keeps the usual one."""
    prices = {n: m.cost(*TOKENS_PER_CALL) for n, m in plan.models.items() if n in present}
    models = {name: {"price": price} for name, price in prices.items() if price}
    return "\n" + tomli_w.dumps({"models": models}) if models else ""


def _with_validity(evidence: str, judges: pd.DataFrame) -> str:
    """A log of pairs cannot give validity, but the rankings of different candidates did."""
    document = tomllib.loads(evidence)
    document["sources"]["rankings"] = RANKINGS
    document["note"] += " The validities whose source is `rankings` were then measured."
    for row in records(judges):
        value, low, high = (round(max(end, 0.0), 6) for end in columns(row, "validity"))
        figure = {"value": value, "low": low, "high": high}
        document["models"][row["judge"]]["validity"] = figure | {
            "status": "measured",
            "source": "rankings",
        }
    return "# Written by hiresim measure.\n" + tomli_w.dumps(document)
