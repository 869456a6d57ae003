"""Calibration from a table with a row for each judge and a column for each writer."""

from dataclasses import replace
from math import sqrt

import numpy as np
import pandas as pd
from scipy import special, stats

from simulator.common.arrays import Array
from simulator.common.errors import InputError, error_context, find_name
from simulator.files.cells import fold, heading
from simulator.files.tables import Table, read_headings, read_matrix, read_table
from simulator.judges.calibrate import export, lift_table
from simulator.judges.calibrate.lift_table import LiftTable
from simulator.judges.calibrate.request import Calibration, Request
from simulator.judges.log_reading import LogFiles, reference_among, with_human_in_lower_case
from simulator.judges.scores.reading import SCORE_HEADINGS
from simulator.scenario.evidence.schema import HUMAN

PASS_RATE, WIN_RATE, LIFT = "pass-rate", "win-rate", "lift"
KINDS = {PASS_RATE: "pass rates", WIN_RATE: "win rates", LIFT: "lifts"}
COUNTS = ("n", "count", "items")
LARGEST_LIFT = 10
WRITER_WORDS = tuple(map(heading, SCORE_HEADINGS["writer"][:5]))
JUDGE_WORDS = tuple(map(heading, SCORE_HEADINGS["judge"]))


def calibrate(request: Request) -> Calibration:
    files, kind = request.files, str(request.matrix)
    if len(files.paths) > 1 or files.judges:
        raise InputError("--matrix takes one file, and no --judge. Remove the others.")
    with error_context(files.paths[0]):
        table, notes = _read(request, kind)
        baseline = request.reference
        if kind != PASS_RATE and baseline and not find_name(baseline, table.writers):
            table = _with_baseline(table, baseline, notes)
        reference = reference_among(table.writers, request.reference)
        unit = export.usual_wording() if kind == WIN_RATE else 1.0
        smooth = lift_table.smoothed(table.from_probits(unit) if kind == WIN_RATE else table)

    families = request.families_of(list(dict.fromkeys([*table.judges, *table.writers])))
    source = f"The table of {KINDS[kind]} in {request.source}"
    evidence = export.blank_evidence(table.judges, table.writers, families, source)
    export.add_table(evidence, smooth.scaled(1 / unit))
    evidence["note"] = (
        f"The lifts come from the table of {KINDS[kind]} in {request.source}. "
        "Validity and the shares of error are assumed."
    )
    if kind == WIN_RATE:
        evidence["lift_unit"] = "wording"
    if not table.has_counts:
        evidence["note"] += " The table has no counts, so the lifts have no intervals."
    tables = lift_table.result_tables(smooth, reference, families)
    notes += lift_table.cautions(table)
    return Calibration(reference, tables, evidence, notes, table.lifts_of)


def _read(request: Request, kind: str) -> tuple[LiftTable, list[str]]:
    cells = _cells(request.files, kind)
    is_count = cells.convert("writer", lambda name: heading(name) in COUNTS, bool)
    counts, cells = cells.take(is_count), cells.take(~is_count)
    cells = request.files.without_failed(cells, "value")
    cells = cells.take(~cells.is_missing("value"))
    cells = request.files.renamed(cells, "judge", "writer")
    names, (judge, writer) = cells.names("judge", "writer")
    request.files.refuse_name_variants(names, judge, writer)
    names = with_human_in_lower_case(names)
    repeated = pd.MultiIndex.from_arrays([judge, writer]).duplicated()
    cells.refuse(repeated, "judge", "This judge and writer have two cells. Keep one.")
    alone = np.bincount(judge)[judge] < 2
    cells.refuse(
        alone, "judge", "A judge needs values for two writers. Add one, or delete the row."
    )

    n = np.full(len(judge), np.inf)
    if "n" in cells.columns:
        n = cells.numbers("n", step=1)
        cells.refuse(n == 0, "n", "A cell needs items. Write how many it rests on.")
    elif len(counts.rows):
        of_row = counts.numbers("value", step=1)
        counts.refuse(of_row == 0, "value", "A row needs items. Write how many each cell rests on.")
        n = of_row[np.searchsorted(counts.rows[: len(np.unique(counts.rows))], cells.rows)]
    values, variances = _lifts(cells, n) if kind == LIFT else _probits(cells, n)
    if kind == WIN_RATE:
        _refuse_own_against_others(values, judge, writer)
        values, variances = sqrt(2) * values, 2 * variances

    (judges, row), (writers, column) = (np.unique(c, return_inverse=True) for c in (judge, writer))
    lift_table.check_size(len(judges), len(writers))
    grid = np.zeros((3, len(judges), len(writers)))
    grid[:, row, column] = values, variances, n
    judge_names, writer_names = ([names[who] for who in side] for side in (judges, writers))
    table = LiftTable(judge_names, writer_names, grid[0], np.diag(grid[1].reshape(-1)), grid[2])
    return table, list(cells.notes)


def _cells(files: LogFiles, kind: str) -> Table:
    """From a grid, or from a table that already has a row for each judge and writer."""
    path, names = files.paths[0], {role: SCORE_HEADINGS[role] for role in ("judge", "writer")}
    values = [kind, "value"] if kind == LIFT else [kind, "rate", "value"]
    names |= {"value": values, "n": list(COUNTS), "se": ["se"]}
    if files.columns or read_headings(path, names)[0].keys() >= {"judge", "writer"}:
        files.use_columns(*names)
        cells = read_table(path, names, [["judge", "writer", "value"]], files.columns)
        return cells.without_totals("judge", "writer")
    cells = read_matrix(path, "judge", "writer", "value")
    _refuse_rows_of_writers(cells)
    return cells


def _refuse_rows_of_writers(cells: Table) -> None:
    corner = heading(cells.headings["judge"])
    has_human = {role: HUMAN in map(fold, cells.columns[role]) for role in ("judge", "writer")}
    if corner.startswith(WRITER_WORDS):
        sign = f"the first column is headed '{cells.headings['judge']}'"
    elif has_human["judge"] and not has_human["writer"] and not corner.startswith(JUDGE_WORDS):
        sign = "'human' is a row and not a column"
    else:
        return
    raise InputError(
        f"{sign}, so the rows may be writers. If they are, transpose the table: each row must be "
        "a judge. If they are judges, head the first column 'judge'."
    )


def _lifts(cells: Table, n: Array) -> tuple[Array, Array]:
    values = cells.numbers("value")
    cells.refuse(
        np.abs(values) > LARGEST_LIFT,
        "value",
        "A lift is in standard deviations, so that is too large. If it is a percentage of one, "
        "add a % sign. If it is a rate, use --matrix pass-rate or --matrix win-rate.",
    )
    return values, cells.numbers("se") ** 2 if "se" in cells.columns else 1 / n


def _probits(cells: Table, n: Array) -> tuple[Array, Array]:
    rates = cells.numbers("value")
    has_signs = cells.convert("value", lambda cell: cell.endswith("%"), bool).any()
    if not has_signs and rates.max() > 1:
        problem = "Other cells are percentages, and this may be a fraction. Add a % sign to each."
        cells.refuse((rates > 0) & (rates < 1), "value", problem)
        rates = rates / 100
    cells.refuse(
        (rates < 0) | (rates > 1),
        "value",
        "A rate lies between 0 and 100%. If these are lifts, use --matrix lift.",
    )
    cells.refuse(
        np.isin(rates, (0, 1)) & np.isinf(n),
        "value",
        "That would be an infinite lift. Add a column n, with the number of items behind each "
        "cell of the row, or leave the cell empty.",
    )
    rates = np.clip(rates, 0.5 / n, 1 - 0.5 / n)
    probits = special.ndtri(rates)
    return probits, rates * (1 - rates) / n / stats.norm.pdf(probits) ** 2


def _refuse_own_against_others(probits: Array, judge: Array, writer: Array) -> None:
    """Papers also print how often a judge picks its own text over each writer's."""
    if np.isin(judge, writer).any() and not probits[judge == writer].any():
        raise InputError(
            "every judge's own cell is empty or 50%, so these look like the win rates of a "
            "judge's own text against each writer. --matrix win-rate takes each writer's win rate "
            "against one baseline. Give this table as counts instead, without --matrix: a row "
            "for each judge and opponent, with the columns judge, opponent, n and own_wins."
        )


def _with_baseline(table: LiftTable, baseline: str, notes: list[str]) -> LiftTable:
    """Lifts and win rates are measured against a writer that often has no column."""
    (baseline,) = with_human_in_lower_case([baseline])
    notes.append(
        f"No column is called {baseline}, so the table's values are taken as measured against it."
    )
    pad = ((0, 0), (0, 1))
    return replace(
        table,
        writers=[*table.writers, baseline],
        lifts=np.pad(table.lifts, pad),
        covariance=np.diag(np.pad(table.errors() ** 2, pad).reshape(-1)),
        items=np.pad(table.items, pad, "maximum"),
    )
