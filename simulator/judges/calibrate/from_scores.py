"""Calibration from a log of scores."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.common.errors import InputError, error_context
from simulator.engine.outcome import Tables
from simulator.experiments.intervals import as_columns
from simulator.files.cells import fold
from simulator.judges.calibrate import export, from_pairs, lift_table
from simulator.judges.calibrate.lift_table import LiftTable
from simulator.judges.calibrate.logs import FEWEST_ITEMS, from_ranks
from simulator.judges.calibrate.request import Calibration, Request
from simulator.judges.calibrate.score_errors import ErrorFit, Statistic, fit_errors
from simulator.judges.calibrate.tables import CORRELATION_COLUMNS
from simulator.judges.log_reading import (
    ALL,
    NONE,
    LogFiles,
    reference_among,
    with_human_in_lower_case,
)
from simulator.judges.scores import lifts
from simulator.judges.scores.checks import TOPS
from simulator.judges.scores.lifts import (
    LIMIT,
    NAMED,
    Readings,
    Row,
    covariance_of,
    deviations,
    fit_row,
    readings_of,
)
from simulator.judges.scores.reading import read_scores
from simulator.scenario.evidence.schema import HUMAN, bundled_evidence

UNKNOWN = (np.nan, np.nan, np.nan)
LENIENCY = ["leniency", "leniency_low", "leniency_high"]
GIVEN_VALIDITY = "given-validity"

ALIKE = 1.5  # Ranges of scores within this ratio are of one scale, whatever their tops.


def calibrate(request: Request) -> Calibration:
    scores = read_scores(request.files)
    log, notes = scores.log, scores.notes
    if scores.are_ranks:
        return from_pairs.of_judgements(from_ranks(log, notes), request)
    for role in ("judge", "writer"):
        column = log[role].cat.remove_unused_categories()
        log[role] = column.cat.rename_categories(with_human_in_lower_case(column.cat.categories))
    names, items = list(log["writer"].cat.categories), len(log["item"].cat.categories)
    with error_context(request.source):
        lift_table.check_size(log["judge"].nunique(), len(names))
        judges, quality = lifts.by_judge(log, notes), lifts.rated_quality(log)
        rows = _rows(judges, items, names, notes)
    judges = {name: judges[name] for name in rows}
    families = request.families_of(list(dict.fromkeys([*judges, *names])))
    assumed = {name: export.carried_validity(name)["value"] for name in judges}
    same_family = bundled_evidence().errors.family.value
    folded = {name: family.casefold() for name, family in families.items()}
    errors = fit_errors(judges, quality, items, assumed, folded, same_family)

    table, polish = _table(rows, names, _polish_row(quality, errors, items, len(names)), notes)
    uncorrected = np.array([np.where(r.items, r.uncorrected, np.nan) for r in rows.values()])
    uncorrected = uncorrected[:, [names.index(writer) for writer in table.writers]]
    reference = reference_among(table.writers, request.reference)
    if reference:
        uncorrected -= uncorrected[:, [table.writers.index(reference)]]
    with error_context(request.source):
        smooth = lift_table.smoothed(table)
    tables = lift_table.result_tables(smooth, reference, families, errors.set_aside)
    tables["lifts"]["uncorrected"] = uncorrected.reshape(-1)
    tables |= _error_tables(errors, judges)
    if polish:
        shown = lift_table.lifts(polish.relative_to(reference), reference)
        shown = shown.rename(columns={"lift": "polish"})
        tables["polish"] = shown[["writer", "polish", "low", "high"]]

    source = f"Measured from {len(log):,} scores of {items:,} items in {request.source}"
    evidence = export.blank_evidence(table.judges, table.writers, families, source)
    export.add_table(evidence, smooth)
    _add_errors(evidence, errors)
    models = [name for name in table.judges if name not in (HUMAN, *errors.set_aside)]
    tables["judges"][LENIENCY] = np.nan
    for name, (value, se) in _leniency(log, smooth, models, request.files).items():
        figure = export.normal_figure(value, se, "measured", "log")
        evidence["models"][name]["leniency"] = figure
        its_row = tables["judges"]["judge"] == name
        tables["judges"].loc[its_row, LENIENCY] = figure["value"], figure["low"], figure["high"]
    if polish:
        export.add_polish(evidence, polish)
    evidence["note"] = _note(evidence, request.source)
    notes += lift_table.cautions(table) + _cautions(errors, items)
    return Calibration(reference, tables, evidence, notes, table.lifts_of, errors.set_aside, log)


def _rows(
    judges: dict[str, Readings], items: int, writers: list[str], notes: list[str]
) -> dict[str, Row]:
    fitted = {name: fit_row(own, items, len(writers)) for name, own in judges.items()}
    rows = {name: row for name, row in fitted.items() if row}
    if not rows:
        raise InputError(
            "no lift can be measured. That needs a judge whose scores vary from item to item, "
            "and who scored at least two items in the same two writers' versions. Add such rows."
        )
    if unmatched := [name for name in fitted if name not in rows]:
        notes.append(
            f"Left out, since they scored too few items in two writers' versions: "
            f"{listing(unmatched, NAMED)}."
        )
    return rows


def _polish_row(
    quality: Readings | None, errors: ErrorFit, items: int, writers: int
) -> tuple[float, Row] | None:
    """If quality was rated on each text: the judges' mean validity, and each writer's quality."""
    if not quality or not errors.validity:
        return None
    if np.abs(deviations(quality.score, quality.item)).max() < 1e-6:
        return None
    row = fit_row(quality, items, writers)
    return (float(np.mean([v.value for v in errors.validity.values()])), row) if row else None


def _table(
    rows: dict[str, Row], names: list[str], rated: tuple[float, Row] | None, notes: list[str]
) -> tuple[LiftTable, LiftTable | None]:
    """The lifts less any polish, and the polish as a table with one row."""
    known = np.any([row.items for row in rows.values()], axis=0)
    writers = [name for name, is_known in zip(names, known, strict=True) if is_known]
    if not known.all():
        lone = listing((name for name in names if name not in writers), NAMED)
        notes.append(f"Left out, since too few of their items have another version: {lone}.")
    if rated and not rated[1].items[known].all():
        notes.append("Quality is not rated for every writer, so polish is not told from bias.")
        rated = None
    every = [*rows.values(), rated[1]] if rated else list(rows.values())
    cells = np.tile(known, len(every))
    covariance = covariance_of(every)[np.ix_(cells, cells)]
    lifts, counts = (np.array([getattr(r, k)[known] for r in every]) for k in ("lifts", "items"))
    if not rated:
        return LiftTable(list(rows), writers, lifts, covariance, counts), None
    validity, last = rated[0], slice(-len(writers), None)
    polish = LiftTable(["polish"], writers, lifts[-1:], covariance[last, last], counts[-1:])
    by_judge = np.hstack([np.eye(len(rows)), np.full((len(rows), 1), -validity)])
    by_cell = np.kron(by_judge, np.eye(len(writers)))
    covariance = by_cell @ covariance @ by_cell.T
    net = LiftTable(list(rows), writers, by_judge @ lifts, covariance, counts[:-1])
    return net, polish.scaled(validity)


def _share(found: Statistic | None) -> tuple[float, ...]:
    return tuple(np.clip(found.interval(), 0, 1)) if found else UNKNOWN


def _error_tables(errors: ErrorFit, judges: dict[str, Readings]) -> Tables:
    rows = []
    for name, own in judges.items():
        row = {"judge": name, "scores": len(own.score), "items": len(np.unique(own.item))}
        row |= {"coarse": own.is_coarse, "set_aside": name in errors.set_aside}
        validity = errors.validity.get(name)
        row |= as_columns("validity", validity.correlation_interval() if validity else UNKNOWN)
        row |= as_columns("fresh", _share(errors.fresh.get(name)))
        rows.append(row | as_columns("wording", _share(errors.wording.get(name))))
    tables = {"judges": pd.DataFrame(rows)}
    parts = [
        (part, *_share(found), "assumed" if found.is_assumed else "measured")
        for part, found in errors.overall.items()
    ]
    if parts:
        tables["errors"] = pd.DataFrame(parts, columns=["part", "value", "low", "high", "status"])
    pairs = [
        (*pair, found.items(), *found.correlation_interval(), found.se())
        for pair, found in errors.between.items()
    ]
    if pairs:
        tables["correlations"] = pd.DataFrame(pairs, columns=CORRELATION_COLUMNS)
    return tables


def _add_errors(evidence: dict[str, Any], errors: ErrorFit) -> None:
    for name, found in errors.validity.items():
        if name != HUMAN:
            ends = np.clip(found.correlation_interval(), 0, LIMIT)
            evidence["models"][name]["validity"] = export.measured_figure(*ends)
    for part, found in errors.overall.items():
        value, low, high = _share(found)
        if part == "wording":
            ends = np.maximum([value, low, high], 0.001)
            for readings_of_measure in evidence["wording"].values():
                for reading in readings_of_measure:
                    readings_of_measure[reading] = export.measured_figure(*ends)
        elif found.is_assumed:
            usual = evidence["errors"][part]
            low, high = min(low, usual["low"]), max(high, usual["high"])
            evidence["errors"][part] = export.figure(value, low, high, "assumed", GIVEN_VALIDITY)
            evidence["sources"][GIVEN_VALIDITY] = (
                "What the agreement between scores in the log implies, given the assumed figures"
            )
        else:
            evidence["errors"][part] = export.measured_figure(value, low, high)
    export.fit_shares_into_one(evidence["errors"])


def _note(evidence: dict[str, Any], source: str) -> str:
    judges = [model for model in evidence["models"].values() if model["judges"]]
    assumed = [f"{p} error" for p, f in evidence["errors"].items() if f["status"] == "assumed"]
    if any(model["validity"]["status"] == "assumed" for model in judges):
        assumed.insert(0, "validity")
    note = f"The lifts are measured from the scores in {source}."
    if assumed:
        note += f" That log does not give {listing(assumed)}, so those are assumed."
    return note


def _cautions(errors: ErrorFit, items: int) -> list[str]:
    notes = []
    if errors.set_aside:
        notes.append(
            "Left out of the edges, the effects, the shares of error and the scenario, as a judge "
            "that ignores quality or as another judge under a policy: "
            f"{'; '.join(errors.set_aside)}."
        )
    if items < FEWEST_ITEMS:
        notes.append(f"The log has only {items} items, so the intervals are rough and wide.")
    return notes


def _leniency(
    log: pd.DataFrame, table: LiftTable, judges: list[str], files: LogFiles
) -> dict[str, tuple[float, float]]:
    """What each judge adds to all its scores, beside the mean judge, and the standard error.

    It is in SDs of scores, on the text that is the lifts' zero, and takes one scale for all.
    """
    rows = log[log["judge"].isin(judges) & log["writer"].isin(table.writers)]
    some_are_reversed = set(map(fold, files.low_is_best)) - {ALL, NONE}
    if len(judges) < 2 or some_are_reversed or not _on_one_scale(rows):
        return {}
    if HUMAN in table.writers:
        rows = rows[rows["writer"] == HUMAN]
    else:  # Judges who read different writers must not differ by those writers' lifts.
        lifts = pd.DataFrame(table.relative_to(None).lifts, table.judges, table.writers).stack()
        cells = [rows["judge"].astype(str), rows["writer"].astype(str)]
        spread = (rows["score"] - rows["score"].groupby(cells).transform("mean")).std()
        rows = rows.assign(
            score=rows["score"] - spread * lifts[list(zip(*cells, strict=True))].values
        )
    # With the judges in the writers' place, the estimator of lifts compares them item by item.
    by_judge = rows.assign(writer=rows["judge"].cat.set_categories(judges))
    readings = readings_of(by_judge, "score", may_be_graded=False)
    row = readings and fit_row(readings, len(log["item"].cat.categories), len(judges))
    if not row:
        return {}
    errors = np.sqrt(np.diag(covariance_of([row])))
    return {name: (row.lifts[at], errors[at]) for at, name in enumerate(judges) if row.items[at]}


def _on_one_scale(rows: pd.DataFrame) -> bool:
    scores = rows.groupby("judge", observed=True)["score"]
    ranges, tops = scores.max() - scores.min(), np.searchsorted(TOPS, scores.max().abs())
    return bool(np.ptp(tops) == 0 or ranges.max() < ALIKE * ranges.min())
