"""A design is a list of points: a grid here, a sample in `sampling`, or those of a search."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd

from simulator.common.errors import InputError, error_context
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.experiments.concentration import NO_MAJORITY, winners_in
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.intervals import means_by
from simulator.experiments.playing import play
from simulator.experiments.summary import (
    final_rows,
    final_shares,
    final_values,
    summarise,
    with_ranges,
)
from simulator.experiments.variants import varied
from simulator.experiments.vary import MOST_POINTS, as_column
from simulator.scenario.schema import Scenario

Cell = tuple[int, str]  # A point's position in its design, and an arm.
CELL = ["point", "arm"]


@dataclass(frozen=True)
class Point:
    """One market of a design."""

    scenario: Scenario
    values: dict[str, Any] = field(default_factory=dict)  # Of the keys that were varied or drawn.
    replicates: Sequence[int] | None = None  # By default the scenario's, the same at every point.

    def run(self, arm: str, **labels: Any) -> Run:
        return Run({**labels, "arm": arm}, self.scenario, arm, "final", self.replicates)


def grid(scenario: Scenario, values: Mapping[str, Sequence[Any]]) -> list[Point]:
    """A point for every combination of these keys' values."""
    if (count := math.prod(map(len, values.values()))) > MOST_POINTS:
        raise InputError(f"{count:,} points is beyond the limit of {MOST_POINTS:,}. Ask for fewer.")
    points = []
    for combination in product(*values.values()):
        keys = dict(zip(values, combination, strict=True))
        with error_context(f"at {', '.join(f'{key}={value}' for key, value in keys.items())}"):
            points.append(Point(varied(scenario, keys), keys))
    return points


def outcomes_at(runner: Runner, points: Sequence[Point], cells: Iterable[Cell]) -> Tables:
    """Where these markets end. The arms of one point share a horizon."""
    runs = [points[at].run(arm, point=at) for at, arm in cells]
    played = play(runner, runs, by=CELL, together=["point"])
    finals, keys = final_values(played.tables, CELL), [*CELL, "replicate"]
    winners = winners_in(final_shares(played.tables["shares"], CELL), CELL)
    writers = final_rows(played.tables["shares"].query("side == 'writer'"), CELL)
    shares = writers.groupby([*keys, "model"], sort=False)["share"].mean().reset_index()
    replicates = finals.drop(columns=GROUPS_COMPARED, errors="ignore")
    replicates.insert(len(keys), "winner", finals.join(winners, keys)["winner"].fillna(NO_MAJORITY))
    summary = summarise(finals, CELL)
    return {
        "summary": with_ranges(summary, finals, CELL) if points[0].scenario.draws_keys else summary,
        "writers": means_by(shares, [*CELL, "model"], "share", 0, 1),
        "replicates": replicates,
        "horizons": played.horizons.rename(columns={"rounds": "horizon"}),
    }


def with_values(tables: Tables, points: Sequence[Point]) -> Tables:
    """With a column for each varied key, in place of the point's position.

    A metric with a key's name, as `edge` has, becomes NAME_in_force.
    """
    keys = pd.DataFrame(
        {key: as_column([point.values[key] for point in points]) for key in points[0].values},
        index=range(len(points)),
    )
    in_force = {key: f"{key}_in_force" for key in keys}
    return {
        name: keys.iloc[table["point"]]
        .reset_index(drop=True)
        .join(table.drop(columns="point").rename(columns=in_force).reset_index(drop=True))
        for name, table in tables.items()
    }
