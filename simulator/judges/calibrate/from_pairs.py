"""Calibration from pairwise judgements."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.errors import InputError, error_context
from simulator.experiments.intervals import Z
from simulator.judges.calibrate import export, lift_table, tables
from simulator.judges.calibrate.lift_table import MOST_CELLS, LiftTable, is_connected
from simulator.judges.calibrate.logs import Judgements, read_judgements
from simulator.judges.calibrate.probit import Estimate, Fit, Term, fit, settled
from simulator.judges.calibrate.request import Calibration, JudgeLifts, Request
from simulator.judges.calibrate.tables import (
    ALL_MODELS,
    MOST_JUDGES,
    error_correlations,
    lift_weights,
)
from simulator.judges.log_reading import reference_among
from simulator.scenario.evidence.schema import HUMAN

MOST_SHARED = 0.8  # Leaves room for the family and fresh parts of the error.
MOST_CORRELATED = 200  # Effects. The table grows with the square, and travels with every job.
SOURCES = {
    "one-sided": "Some comparison in the log always went one way; kept finite by half a loss",
    "confounded": "The log cannot separate this from other terms; self and position are set to 0",
}


def calibrate(request: Request) -> Calibration:
    return of_judgements(read_judgements(request.files), request)


def of_judgements(log: Judgements, request: Request) -> Calibration:
    zero, wording = _reference(log, request), export.usual_wording()
    with error_context(request.source):
        log, pooled = settled(log)
    notes, families, reference = list(log.notes), request.families_of(log.names), log.names[zero]
    judges, writers = ([log.names[who] for who in pooled.whose(k)] for k in ("first", "writer"))
    source = f"Probit fit to {int(log.n.sum()):,} judgements in {request.source}"
    evidence = export.blank_evidence(judges, writers, families, source)
    evidence["note"] = (
        f"The lifts are fitted to {request.source}. Validity and wording are assumed."
    )
    effects = tables.effects(log, pooled, zero)
    table, fits = own_cells(log) or (None, [pooled])
    if table:
        smooth = lift_table.smoothed(table.from_probits(wording))
        derived = lift_table.result_tables(smooth, reference, families)
        derived["effects"] = _in_probits(derived["effects"], effects, log, fits)
        export.add_table(evidence, smooth.scaled(1 / wording))
        evidence["lift_unit"], lifts_of = "wording", table.lifts_of
        notes += lift_table.cautions(table)
    else:
        lifts, edges = tables.lifts(log, pooled, zero, wording), tables.edges(log, pooled, wording)
        derived = {"effects": effects, "lifts": lifts, "edges": edges}
        notes += _add_effects(evidence, log, pooled)
        lifts_of = partial(_lifts_of, log, pooled)
    derived |= {
        "pairs": tables.pairs(log),
        "win_rates": tables.win_rates(log),
        "fit": pd.concat([tables.observed_and_fitted(log, f) for f in fits], ignore_index=True),
        "misfit": tables.misfit(log, fits),
    }
    if len(correlations := error_correlations(log, pooled)):
        derived["correlations"] = correlations
        _add_shared_error(evidence["errors"], correlations)
    decided = set(log.judge[2 * log.wins != log.n])
    if even := [log.names[judge] for judge in np.unique(log.judge) if judge not in decided]:
        notes.append(f"Every row of {listing(even)} is a tie, which shows no preference at all.")
    if len(correlations) and len(judges) > MOST_JUDGES:
        notes.append(f"Errors are correlated for the {MOST_JUDGES} busiest judges only.")
    return Calibration(reference, derived, evidence, notes, lifts_of)


def _in_probits(
    effects: pd.DataFrame, pooled: pd.DataFrame, log: Judgements, fits: list[Fit]
) -> pd.DataFrame:
    """The effects in a table of lifts, and then each judge's own position effect."""
    effects[["estimate", "low", "high", "se"]] /= export.usual_wording()
    one_sided = pooled.loc[pooled["flag"] == tables.SEPARATED, ["term", "name"]]
    is_one_sided = effects.set_index(["term", "name"]).index.isin(list(one_sided.itertuples(False)))
    effects.loc[is_one_sided & effects["flag"].isna(), "flag"] = tables.SEPARATED
    positions = (tables.effects(log, fitted, -1).query("term == 'first'") for fitted in fits)
    return pd.concat([effects, *positions], ignore_index=True)


def _add_shared_error(errors: dict[str, Any], correlations: pd.DataFrame) -> None:
    for row in correlations[correlations["judge"] == ALL_MODELS].itertuples():
        value, low, high = np.clip([row.correlation, row.low, row.high], 0, MOST_SHARED)
        errors["shared"] = export.figure(value, low, high, "fitted", "log")
        room = round(float(0.999 - high - errors["family"]["high"]), 6)
        errors["fresh"]["high"] = min(errors["fresh"]["high"], room)


def _reference(log: Judgements, request: Request) -> int:
    if len(log.authors) < 2:
        raise InputError(
            f"{request.source}: the log has only one author. "
            "It needs comparisons between two or more."
        )
    if reference := reference_among(log.authors, request.reference):
        return log.names.index(reference)
    # The author in most rows: a benchmark's baseline, which is usually in the first column.
    rows = np.bincount(np.append(log.a, log.b[log.a != log.b]))
    return int(max([log.a[0], *np.union1d(log.a, log.b)], key=lambda who: rows[who]))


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


def _add_effects(document: dict[str, Any], log: Judgements, fitted: Fit) -> list[str]:
    """Evidence of one taste for all judges. Returns any caution.

    Writers are measured from human text, or else from their mean: never from `--reference`.
    """
    writers, models = fitted.whose("writer"), document["models"]
    document["sources"] |= SOURCES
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

    if confounded := [(n, e) for n, e in sums if models[n][e]["status"] == "assumed"]:
        document["note"] += (
            f" The log cannot separate the effects of {listing(dict(confounded))}. "
            "What it shows is put down to the writer, and marked as assumed."
        )
    regular = [(n, e) for n, e in sums if models[n][e]["source"] == "log" and models[n][e]["se"]]
    if len(regular) > MOST_CORRELATED:
        document["note"] += (
            " There are too many effects to keep their correlations, so intervals ignore them."
        )
    elif len(regular) > 1:
        matrix = fitted.correlations([sums[effect] for effect in regular]).round(4) + 0.0
        document["correlations"] = {
            "effects": [list(effect) for effect in regular],
            "rows": [row[:at].tolist() for at, row in enumerate(matrix)],
        }
    return [document["note"]] if "self_effect" in dict(confounded).values() else []


def own_cells(log: Judgements) -> tuple[LiftTable, list[Fit]] | None:
    """In probit units. None where only one taste for all can be fitted, or there is one judge."""
    judges, writers = np.unique(log.judge).tolist(), np.union1d(log.a, log.b).tolist()
    if len(judges) < 2 or len(judges) * len(writers) > MOST_CELLS:
        return None
    lifts, items = np.zeros((2, len(judges), len(writers)))
    covariance = np.zeros((len(judges), len(writers)) * 2)
    fits, influences = [], []
    for row, judge in enumerate(judges):
        own = judged_by(log, judge)
        fits.append(fitted := fit(own))
        items[row] = [_items_with(own, writer) for writer in writers]
        anchor = writers[items[row].argmax()]
        sums = [lift_weights(judge, writer, anchor) for writer in writers]
        found = [fitted.estimate(weights) for weights in sums]
        items[row] *= [estimate.identified for estimate in found]
        if (known := items[row] > 0).sum() < 2:
            return None
        # From the mean of the judge's writers, so that no cell passes for exact.
        centring = np.diag(known.astype(float)) - np.outer(known, known) / known.sum()
        contrasts = np.array([fitted.contrast(weights) for weights in sums])
        spread = contrasts @ fitted.covariance @ contrasts.T
        np.fill_diagonal(spread, [estimate.se**2 for estimate in found])
        lifts[row] = centring @ contrasts @ fitted.coefficients
        covariance[row, :, row] = centring @ spread @ centring * (fitted.quantile / Z) ** 2
        influences.append(centring @ contrasts @ fitted.plain_covariance)
    for one, other in combinations(range(len(judges)), 2):
        covariance[one, :, other] = _between(
            fits[one], fits[other], influences[one], influences[other]
        )
        covariance[other, :, one] = covariance[one, :, other].T
    judge_names, writer_names = ([log.names[who] for who in side] for side in (judges, writers))
    table = LiftTable(judge_names, writer_names, lifts, covariance.reshape(lifts.size, -1), items)
    return (table, fits) if is_connected(table) else None


def judged_by(log: Judgements, judge: int) -> Judgements:
    rows = log.judge == judge
    columns = {name: values for name, values in vars(log).items() if isinstance(values, np.ndarray)}
    return replace(log, **{name: values[rows] for name, values in columns.items()})


def _items_with(log: Judgements, writer: int) -> float:
    rows = (log.a == writer) != (log.b == writer)
    return float(log.n[rows].sum() if log.item is None else len(np.unique(log.item[rows])))


def _between(one: Fit, other: Fit, its: Array, others: Array) -> Array | float:
    """The covariance of two judges' rows, through the items that both judged."""
    if one.by_item is None or other.by_item is None:
        return 0.0
    return np.asarray(its @ (one.by_item.T @ other.by_item).toarray() @ others.T)
