"""The evidence file that a fit implies, and a scenario that is ready to run on it."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import tomli_w

from simulator.common.arrays import Array
from simulator.experiments.intervals import Z
from simulator.files.cells import fold
from simulator.judges.calibrate.lift_table import LiftTable
from simulator.scenario import schema
from simulator.scenario.evidence.lifts import prompt_ratios
from simulator.scenario.evidence.schema import (
    FORMAT,
    HUMAN,
    MOST_PROMPT_RATIO,
    NEW_MODEL_VALIDITY,
    RAW,
    Evidence,
    Value,
    bundled_evidence,
)
from simulator.scenario.parameters import PROMPT_RANGE

Figure = dict[str, Any]
MOST_LOADINGS = 100_000  # They travel with every job. Up to 316 cells, none is lost.
LOG, CARRIED = "log", "carried-over"
CELL_SOURCES = {"measured": LOG, "fitted": "thin", "assumed": "filled-in"}


def usual_wording() -> float:
    """What the written scenario multiplies pairwise effects by. A log's pick rates are raw."""
    return bundled_evidence().wording[RAW]["difference"].value


def figure(value: float, low: float, high: float, status: str, source: str) -> Figure:
    numbers = {"value": value, "low": low, "high": high}
    rounded = {key: round(float(number), 6) + 0.0 for key, number in numbers.items()}
    return rounded | {"status": status, "source": source}


def measured_figure(value: float, low: float, high: float, source: str = LOG) -> Figure:
    se = round(float(high - low) / (2 * Z), 6)
    return figure(value, low, high, "measured", source) | {"se": se}


def normal_figure(value: float, se: float, status: str, source: str) -> Figure:
    error = {"se": round(float(se), 6)}
    return figure(value, value - Z * se, value + Z * se, status, source) | error


def _carried(old: Value) -> Figure:
    return figure(old.value, old.low, old.high, "assumed", CARRIED)


def carried_validity(name: str) -> Figure:
    if known := bundled_evidence().models.get(name.casefold()):
        return _carried(known.validity)
    return figure(NEW_MODEL_VALIDITY, 0.3, 0.73, "assumed", CARRIED)


def blank_evidence(
    judges: list[str], writers: list[str], families: Mapping[str, str], source: str
) -> dict[str, Any]:
    """Evidence with no lifts yet, and with everything else carried over as assumed."""
    old = bundled_evidence()
    models = {
        name: {
            "family": families[name],
            "writes": name in writers,
            "judges": name in judges,
            "validity": carried_validity(name),
        }
        for name in sorted({*judges, *writers} - {HUMAN}, key=fold)
    }
    return {
        "format": FORMAT,
        "note": "",
        "human": HUMAN in writers,
        "sources": {
            LOG: source,
            CARRIED: "Not in the log; carried over from the bundled xu-2025 evidence",
        },
        "prompt_ratio": figure(prompt_ratios(old)[1], *PROMPT_RANGE, "assumed", CARRIED),
        "errors": {name: _carried(part) for name, part in old.errors},
        "wording": {
            measure: {reading: _carried(wording) for reading, wording in readings.items()}
            for measure, readings in old.wording.items()
        },
        "models": models,
        "occupations": {name: _carried(scale) for name, scale in old.occupations.items()},
    }


def _from_market_zero(table: LiftTable) -> LiftTable:
    """Writers are measured from human text, or else from their mean: never from `--reference`."""
    return table.relative_to(HUMAN if HUMAN in table.writers else None)


def add_table(evidence: dict[str, Any], table: LiftTable) -> None:
    table, source = _from_market_zero(table), evidence["sources"][LOG]
    evidence["sources"] |= {
        "thin": f"{source}; rests on few items, so in part on writer effect plus own-text bonus",
        "filled-in": f"{source} lacks this cell; set to writer effect plus own-text bonus",
    }
    pairs = list(product(table.judges, table.writers))
    kept = [at for at, pair in enumerate(pairs) if HUMAN not in pair]
    errors, loadings = table.errors(), []
    statuses = table.statuses(HUMAN if HUMAN in table.writers else None)
    if table.has_counts and kept:
        loadings = _loadings(table.covariance[np.ix_(kept, kept)]).tolist()
    for position, at in enumerate(kept):
        (judge, writer), status = pairs[at], statuses[at]
        cell = normal_figure(table.lifts.flat[at], errors.flat[at], status, CELL_SOURCES[status])
        if loadings:
            cell["loadings"] = loadings[position]
        else:
            del cell["se"]
        evidence["models"][judge].setdefault("lifts", {})[writer] = cell


def _loadings(covariance: Array) -> Array:
    """[cell, factor]: the leading principal components of the cells' correlations."""
    errors = np.sqrt(np.maximum(np.diag(covariance), 1e-18))
    sizes, axes = np.linalg.eigh(covariance / np.outer(errors, errors))
    leading = np.flatnonzero(sizes > 1e-6)[::-1][: MOST_LOADINGS // len(sizes)]
    return np.asarray((axes[:, leading] * np.sqrt(sizes[leading])).round(4) + 0.0)


def add_polish(evidence: dict[str, Any], polish: LiftTable) -> None:
    polish = _from_market_zero(polish)
    for writer, value, se in zip(polish.writers, polish.lifts[0], polish.errors()[0], strict=True):
        if writer != HUMAN:
            evidence["models"][writer]["polish"] = normal_figure(value, se, "measured", LOG)


def add_prompt_ratios(evidence: dict[str, Any], ratios: pd.DataFrame, source: str) -> None:
    evidence["sources"]["prompted"] = f"The lifts in {source}, against those without the prompt"
    for row in ratios.dropna(subset="ratio").itertuples():
        ends = np.nan_to_num([row.ratio, row.low, row.high], nan=row.ratio)
        value, low, high = np.clip(ends, 0, MOST_PROMPT_RATIO)
        ratio = measured_figure(value, low, high, "prompted")
        if np.isnan(row.low):  # A table with no counts has no standard error, rather than 0.
            del ratio["se"]
        evidence["models"][row.judge]["prompt_ratio"] = ratio


def fit_shares_into_one(errors: dict[str, Figure]) -> None:
    """The shares of error, and the tops of their ranges, may not sum to more than 1.

    Assumed shares give way before measured ones.
    """
    whole = 0.99999  # Room for rounding.
    assumed = [share for share in errors.values() if share["status"] == "assumed"]
    for shares in (assumed, list(errors.values())):
        excess = sum(share["value"] for share in errors.values()) - whole
        if excess > 0 and (total := sum(share["value"] for share in shares)):
            for share in shares:
                share["value"] *= max(1 - excess / total, 0)
    room = max(whole - sum(share["value"] for share in errors.values()), 0)
    wanted = sum(share["high"] - share["value"] for share in errors.values())
    kept = min(room / wanted, 1) if wanted else 1
    for share in errors.values():
        value, high = share["value"], share["value"] + kept * (share["high"] - share["value"])
        share |= figure(value, min(share["low"], value), high, share["status"], share["source"])


def files(
    evidence: dict[str, Any], set_aside: Sequence[str], prompted: Sequence[str]
) -> dict[str, str]:
    models = evidence["models"]
    if not models:
        return {}
    Evidence.model_validate(evidence)
    writers, judges = ([n for n in models if models[n][role]] for role in ("writes", "judges"))
    judges = [judge for judge in judges if judge not in set_aside]
    written = {"evidence.toml": "# Written by hiresim calibrate.\n" + tomli_w.dumps(evidence)}
    if not judges or not writers:
        return written
    by_hand = {HUMAN: 0.55} if evidence["human"] else {}
    each = (1 - sum(by_hand.values())) / len(writers)
    policies: dict[str, Any] = {}
    if set(judges) <= set(prompted) and any("prompt_ratio" in models[judge] for judge in judges):
        policies["prompt"] = {"kind": "prompt"}
    if len(judges) > 1:
        policies["peer-vote"] = {"kind": "panel", "judges": judges[:25], "ties": "mean"}
    scenario = {
        "format": schema.FORMAT,
        "name": "calibrated",
        "question": "Where does a market of these judges go?",
        "evidence": {"source": "evidence.toml"},
        "applicants": {"writers": by_hand | dict.fromkeys(writers, round(each, 6))},
        "employers": {"judges": dict.fromkeys(judges, round(1 / len(judges), 6))},
        "policies": policies,
    }
    header = "# The market that the log implies. The even starting shares are assumed.\n"
    return written | {"scenario.toml": header + tomli_w.dumps(scenario)}
