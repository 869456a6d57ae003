"""`sweep`: a grid of scenarios, every point on the same random numbers."""

from collections import Counter
from collections.abc import Iterable
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError, error_context, match_name
from simulator.engine.execution import Experiment, Run, Runner, check_size
from simulator.engine.outcome import Tables
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.intervals import means_by
from simulator.experiments.playing import play
from simulator.experiments.refining import refine
from simulator.experiments.summary import (
    NO_MAJORITY,
    final_rows,
    final_shares,
    final_values,
    majority_among,
    summarise,
)
from simulator.experiments.variants import EDGE, arms_for, check_reported, varied
from simulator.experiments.verdicts import contenders
from simulator.market.metrics import LEADER, METRICS
from simulator.scenario.checks import check_models_screen
from simulator.scenario.loading import choose_arms
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import cautions
from simulator.studies.sweep.grid import MOST_POINTS, Vary, are_numbers, as_column, parse_vary
from simulator.studies.sweep.verdict_cells import CELL, FIRST_LOOK, Cell, VerdictCells


def plan(
    scenario: Scenario,
    vary: Vary,
    wanted: Iterable[str] | None,
    verdicts: bool,
    metric: str = LEADER,
    refined: bool = False,
) -> Experiment:
    grid = parse_vary(vary, scenario)
    if (count := prod(map(len, grid.values()))) > MOST_POINTS:
        raise InputError(f"--vary: {count:,} points is beyond the limit of {MOST_POINTS:,}.")
    with error_context("--metric"):
        metric = match_name(metric, (name for name in METRICS if name != "memory"), "metric")
    verdicts = verdicts or refined
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    variants = []
    for point in points:
        with error_context(f"--vary at {', '.join(f'{k}={v}' for k, v in point.items())}"):
            variants.append(varied(scenario, point))
    arms = arms_for(scenario, grid, wanted)
    check_size(count * len(arms) * scenario.replicates)
    for variant in variants:
        choose_arms(variant, arms)
        if verdicts:
            check_models_screen(variant)
            contenders(variant)
    check_reported(metric, [variants[0], variants[-1]], arms)

    def make_tables(runner: Runner) -> Tables:
        cells, derived = list(product(range(count), arms)), {}
        # A few replicates cannot show that a market has settled, so a long run plays them all.
        is_frugal = refined and not scenario.long_run
        if verdicts:
            judged = VerdictCells(runner, variants, is_frugal)
            inferred = _infer(judged, grid, arms) if refined else {}
            judged.decide([cell for cell in cells if cell not in inferred])
            derived = judged.tables(cells, inferred)
            needed = {(n, arm) for n, its_arm in judged.rows for arm in (its_arm, BASELINE)}
            cells = [cell for cell in cells if cell in needed]
        derived = _outcomes(runner, variants, cells, is_frugal) | derived
        keys = pd.DataFrame({key: as_column([point[key] for point in points]) for key in grid})
        return {name: _keyed(table, keys) for name, table in derived.items()}

    options = {"arms": arms, "vary": grid, "verdict": verdicts}
    options |= {"metric": metric, "refine": refined, "long_run": scenario.long_run}
    # `edge` writes lifts that the user never typed, so only what the scenario itself sets counts.
    own = cautions(scenario, arms) if EDGE in grid else None
    warned = Counter(
        note for each in variants for note in cautions(each, arms) if own is None or note in own
    )
    notes = [
        note if times == count else f"At {times:,} of {count:,} points: {note}"
        for note, times in warned.items()
    ]
    return Experiment("sweep", scenario, options, make_tables, notes)


def _infer(judged: VerdictCells, grid: dict[str, list[Any]], arms: list[str]) -> dict[Cell, Cell]:
    """Each cell that needs no runs, and a simulated one with the same verdict."""
    shape = (*map(len, grid.values()), len(arms))
    ordered = [*map(are_numbers, grid.values()), False]

    def cell(place: tuple[int, ...]) -> Cell:
        return int(np.ravel_multi_index(place[:-1], shape[:-1])), arms[place[-1]]

    sources = refine(shape, ordered, lambda places: judged.decide(list(map(cell, places))))
    return {cell(place): cell(source) for place, source in sources.items()}


def _outcomes(
    runner: Runner, variants: list[Scenario], cells: list[Cell], is_frugal: bool
) -> Tables:
    """Of markets that begin with the scenario's own shares."""
    runs = []
    for point, arm in cells:
        replicates = range(variants[point].replicates)[: FIRST_LOOK if is_frugal else None]
        runs.append(Run({"point": point, "arm": arm}, variants[point], arm, "final", replicates))
    played = play(runner, runs, by=CELL, together=["point"])
    finals = final_values(played.tables, CELL)
    models = final_shares(played.tables["shares"], CELL)
    limit = models.groupby(CELL)["model"].transform("nunique").map(majority_among)
    winners = models[models["share"] > limit].drop(columns="share")
    writers = final_rows(played.tables["shares"].query("side == 'writer'"), CELL)
    shares = (
        writers.groupby([*CELL, "replicate", "model"], sort=False)["share"].mean().reset_index()
    )
    each = finals[[*CELL, "replicate"]].merge(winners, how="left")
    replicates = finals.drop(columns=GROUPS_COMPARED, errors="ignore")
    replicates.insert(len(CELL) + 1, "winner", each["model"].fillna(NO_MAJORITY))
    return {
        "sweep": summarise(finals, CELL),
        "writers": means_by(shares, [*CELL, "model"], "share", 0, 1),
        "replicates": replicates,
        "horizons": played.horizons.rename(columns={"rounds": "horizon"}),
    }


def _keyed(table: pd.DataFrame, keys: pd.DataFrame) -> pd.DataFrame:
    """With a column for each key, in place of the point's number."""
    where = keys.iloc[table["point"]].reset_index(drop=True)
    return pd.concat([where, table.drop(columns="point").reset_index(drop=True)], axis=1)
