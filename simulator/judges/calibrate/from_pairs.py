"""Calibration from pairwise judgements."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context
from simulator.experiments.intervals import Z
from simulator.judges.calibrate import export, tables
from simulator.judges.calibrate.ambiguity import settled
from simulator.judges.calibrate.correlation import ALL_MODELS, MOST_JUDGES, error_correlations
from simulator.judges.calibrate.logs import Judgements, read_judgements
from simulator.judges.calibrate.probit import Estimate, Fit, Term
from simulator.judges.calibrate.request import Calibration, JudgeLifts, Request
from simulator.scenario.evidence.schema import HUMAN

MOST_SHARED = 0.8  # Leaves room for the family and fresh parts of the error.
MOST_CORRELATED = 200  # Effects. The table grows with the square, and travels with every job.
SOURCES = {
    "one-sided": "Some comparison in the log always went one way; kept finite by half a loss",
    "confounded": "The log cannot separate this from other terms; self and position are set to 0",
}


def calibrate(request: Request) -> Calibration:
    return of_judgements(read_judgements(request), request)


def of_judgements(log: Judgements, request: Request) -> Calibration:
    zero = _reference(log, request)
    with error_context(request.source):
        log, fitted = settled(log)
    correlations = error_correlations(log, fitted)
    derived = {
        "effects": tables.effects(log, fitted, zero),
        "pairs": tables.pairs(log),
        "win_rates": tables.win_rates(log),
        "fit": tables.observed_and_fitted(log, fitted),
        "misfit": tables.misfit(log, fitted),
        **({"correlations": correlations} if len(correlations) else {}),
        "lifts": tables.lifts(log, fitted, zero, export.usual_wording()),
        "edges": tables.edges(log, fitted, export.usual_wording()),
    }
    notes = list(log.notes)
    evidence = _evidence(log, fitted, correlations, request)
    models = evidence["models"].values()
    if any(model.get("self_effect", {}).get("status") == "assumed" for model in models):
        notes.append(evidence["note"])
    decided = set(log.judge[2 * log.wins != log.n])
    if even := [log.names[judge] for judge in np.unique(log.judge) if judge not in decided]:
        notes.append(f"Every row of {listing(even)} is a tie, which shows no preference at all.")
    if len(correlations) and len(np.unique(log.judge)) > MOST_JUDGES:
        notes.append(f"Errors are correlated for the {MOST_JUDGES} busiest judges only.")
    return Calibration(log.names[zero], derived, evidence, notes, partial(_lifts_of, log, fitted))


def _reference(log: Judgements, request: Request) -> int:
    codes = np.union1d(log.a, log.b)
    authors = [log.names[who] for who in codes]
    if len(authors) < 2:
        raise InputError(
            f"{request.source}: the log has only one author. "
            "It needs comparisons between two or more."
        )
    if reference := request.reference_among(authors):
        return log.names.index(reference)
    # The author in most rows: a benchmark's baseline, which is usually in the first column.
    rows = np.bincount(np.append(log.a, log.b[log.a != log.b]))
    return int(max([log.a[0], *codes], key=lambda who: rows[who]))


def _lifts_of(log: Judgements, fitted: Fit, judge: str) -> JudgeLifts | None:
    if judge not in log.names or ("first", who := log.names.index(judge)) not in fitted.terms:
        return None
    writers = fitted.whose("writer")
    sums = {log.names[w]: tables.lift_weights(who, w, writers[0]) for w in writers}
    found = {name: fitted.estimate(weights) for name, weights in sums.items()}
    known = [name for name, estimate in found.items() if estimate.identified]
    values, errors = np.array([(found[n].value, found[n].margin / Z) for n in known]).T
    covariance = fitted.correlations([sums[name] for name in known]) * np.outer(errors, errors)
    return JudgeLifts(known, values, covariance)


def _effect(found: Estimate) -> dict[str, Any]:
    if not found.identified:
        return export.figure(found.value, found.value - 1, found.value + 1, "assumed", "confounded")
    # The error is used as a normal one, so it takes in Student's widening.
    source = "one-sided" if found.separated else "log"
    return export.normal_figure(found.value, found.margin / Z, "fitted", source)


def _evidence(
    log: Judgements, fitted: Fit, correlations: pd.DataFrame, request: Request
) -> dict[str, Any]:
    """Writers are measured from human text, or else from their mean: never from `--reference`."""
    writers, judges = fitted.whose("writer"), fitted.whose("first")
    document = export.blank_evidence(
        [log.names[who] for who in judges],
        [log.names[who] for who in writers],
        request.families_of(log.names),
        f"Probit fit to {int(log.n.sum()):,} judgements in {request.source}",
    )
    document["sources"] |= SOURCES
    models = document["models"]
    zero = [who for who in writers if log.names[who] == HUMAN] or writers
    sums: dict[tuple[str, str], dict[Term, float]] = {}
    for who in writers:
        if (name := log.names[who]) == HUMAN:
            continue
        weights = {("writer", other): -1 / len(zero) for other in zero}
        weights["writer", who] = weights.get(("writer", who), 0) + 1
        sums[name, "writer_effect"] = weights
        if ("self", who) in fitted.terms:
            sums[name, "self_effect"] = {("self", who): 1}
    for (name, effect), weights in sums.items():
        models[name][effect] = _effect(fitted.estimate(weights))
    for row in correlations[correlations["judge"] == ALL_MODELS].itertuples():
        value, low, high = np.clip([row.correlation, row.low, row.high], 0, MOST_SHARED)
        errors = document["errors"]
        errors["shared"] = export.figure(value, low, high, "fitted", "log")
        room = round(float(0.999 - high - errors["family"]["high"]), 6)
        errors["fresh"]["high"] = min(errors["fresh"]["high"], room)

    note = (
        f"Writer and self effects are fitted to {request.source}. Validity and wording are assumed."
    )
    if confounded := [n for n, effect in sums if models[n][effect]["status"] == "assumed"]:
        note += (
            f" The log cannot separate those of {listing(dict.fromkeys(confounded))}. "
            "What it shows is put down to the writer, and marked as assumed."
        )
    regular = [(n, e) for n, e in sums if models[n][e]["source"] == "log" and models[n][e]["se"]]
    if len(regular) > MOST_CORRELATED:
        note += " There are too many effects to keep their correlations, so intervals ignore them."
    elif len(regular) > 1:
        matrix = fitted.correlations([sums[effect] for effect in regular]).round(4) + 0.0
        document["correlations"] = {
            "effects": [list(effect) for effect in regular],
            "rows": [row[:at].tolist() for at, row in enumerate(matrix)],
        }
    return document | {"note": note}
