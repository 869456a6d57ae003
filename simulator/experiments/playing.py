"""Playing runs, and telling whether they have settled. A long run plays on until they have."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.execution import Run, Runner
from simulator.engine.jobs import PausedMarkets
from simulator.engine.outcome import Tables
from simulator.engine.recording import WATCHED
from simulator.experiments.intervals import t_margin
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import MOST_DOUBLINGS, Scenario

NEGLIGIBLE = 0.01  # A smaller change is not called movement, however clear it is.
RESOLUTION = 0.05  # A market is called settled only if the interval rules out a larger change.
FALSE_ALARMS = 0.05
SEARCH_ROUNDS = 480  # One horizon for the many markets of a search.
FIRST_LOOK, FIRST_LEVEL = 8, 0.99  # Replicates, and the intervals that must decide on so few.


def settling(
    trends: pd.DataFrame, by: Sequence[str], separately: Sequence[str] = ()
) -> pd.DataFrame:
    """`by`, `separately`, metric, then the mean change, its interval, and `settled`.

    `trends` has a row per replicate, with each watched metric's late change. The intervals of one
    `by` group are widened to hold together with 95% confidence (Bonferroni), so that a group
    that has settled is called moving at most 5% of the time.
    """
    keys = [*by, *separately]
    changes = (
        trends.reset_index(drop=True)
        .melt([*keys, "long_enough"], list(WATCHED), "metric", "late_change", ignore_index=False)
        .sort_index(kind="stable")
    )
    # Where people do all the screening, no model has a share of it.
    changes = changes[changes["late_change"].notna() | (changes["metric"] == WATCHED[0])]
    grouped = changes.groupby([*keys, "metric"], sort=False, dropna=False)
    table = grouped["late_change"].agg(change="mean", se="sem", n="count").reset_index()
    tests = table.groupby(list(by), sort=False, dropna=False)["metric"].transform("size")
    margin = t_margin(table.pop("se"), table.pop("n").to_numpy(), 1 - FALSE_ALARMS / tests)
    change = table["change"]
    table["low"], table["high"] = (change - margin).clip(-1, 1), (change + margin).clip(-1, 1)
    is_moving = change.abs() > np.maximum(margin, NEGLIGIBLE)
    is_still = (change.abs() + margin <= RESOLUTION) & grouped["long_enough"].all().to_numpy()
    is_decided = is_moving | is_still
    table["settled"] = (~is_moving).astype("boolean").where(is_decided)
    return table


def settledness(
    trends: pd.DataFrame, by: Sequence[str], separately: Sequence[str] = ()
) -> pd.DataFrame:
    """`by`, rounds, settled: one answer per group."""
    rounds = trends.groupby(list(by), sort=False, dropna=False)["rounds"].max()
    settled = all_settled(settling(trends, by, separately), by)
    return pd.concat([rounds, settled], axis=1).reset_index()


def all_settled(table: pd.DataFrame, by: Sequence[str]) -> "pd.Series[bool]":
    """By group: False if any row is moving, or else missing if any is undecided."""
    flags = table.astype({"settled": "boolean"}).groupby(list(by), sort=False, dropna=False)
    return flags["settled"].all(skipna=False)


@dataclass(frozen=True)
class Played:
    tables: Tables  # Those of plain runs of the final lengths.
    by: Sequence[str]
    separately: Sequence[str]

    @cached_property
    def horizons(self) -> pd.DataFrame:
        """`by`, rounds, settled."""
        return settledness(self.tables["trends"], self.by, self.separately)

    @property
    def settling(self) -> pd.DataFrame:
        """The changes behind `settled`."""
        return settling(self.tables["trends"], self.by, self.separately)

    @property
    def rounds(self) -> int:
        """The longest horizon."""
        return int(self.tables["trends"]["rounds"].max())

    def rounds_by(self, label: str) -> dict[str, int]:
        return dict(self.tables["trends"].groupby(label)["rounds"].max().items())


def for_search(scenario: Scenario) -> Scenario:
    """A search plays one long horizon, and plays on from there only if it is told to."""
    if "rounds" in scenario.model_fields_set:
        return scenario
    return load_scenario(scenario, {"rounds": SEARCH_ROUNDS})


def first_look(scenario: Scenario) -> range:
    """The replicates after which a certain answer stands. A stated number is played in full."""
    is_stated = "replicates" in scenario.model_fields_set
    return first_few(scenario, scenario.replicates if is_stated else FIRST_LOOK)


def first_few(scenario: Scenario, most: int) -> range:
    return range(min(scenario.replicates, most))


def with_rounds(scenario: Scenario, rounds: int) -> Scenario:
    """Unchecked, since the limits are on what a user asks for."""
    return scenario.model_copy(update={"rounds": rounds})


def lengthened(run: Run, rounds: int) -> Run:
    return replace(run, scenario=with_rounds(run.scenario, rounds))


def play(
    runner: Runner,
    runs: list[Run],
    *,
    by: Sequence[str] = ("arm",),
    together: Sequence[str] = (),
    separately: Sequence[str] = (),
    message: str = "Simulating",
    most_doublings: int = MOST_DOUBLINGS,
) -> Played:
    """Simulate the runs and say which have settled. A long run plays on until they have.

    Args:
        by: The labels of what gets one answer. Runs that differ in other labels are pooled as
            its replicates, so many worlds of one replicate each are judged by their average.
        together: Those of `by` whose runs share a horizon. By default all runs do.
        separately: Labels that are tested one by one, and must all settle.
    """
    if any(run.scenario.long_run for run in runs):
        runs, paused = list(runs), PausedMarkets()
        caps = [run.scenario.most_rounds(most_doublings) for run in runs]
        groups = [tuple(run.labels[label] for label in together) for run in runs]
        playing = list(range(len(runs)))
        while playing:
            stage = [runs[at] for at in playing]
            at_cap = {groups[at] for at in playing if runs[at].scenario.rounds == caps[at]}
            paused.is_last_stage = all(groups[at] in at_cap for at in playing)
            rounds = max(run.scenario.rounds for run in stage)
            status = f"{message} to round {rounds:,}, of at most {max(caps):,}"
            trends = runner.simulate(stage, status, paused, only=["trends"])["trends"]
            unfinished = _still_moving(trends, by, together, separately)
            playing = [at for at in playing if groups[at] in unfinished - at_cap]
            for at in playing:
                runs[at] = lengthened(runs[at], 2 * runs[at].scenario.rounds)
    return Played(runner.simulate(runs, message), by, separately)


def _still_moving(
    trends: pd.DataFrame, by: Sequence[str], together: Sequence[str], separately: Sequence[str]
) -> set[tuple[Any, ...]]:
    """With too few replicates to tell, a market goes on unless none of them moved a point."""
    rows = trends.merge(settledness(trends, by, separately), on=list(by))
    is_quiet = (rows[list(WATCHED)].abs().max(axis=1) <= NEGLIGIBLE) & rows["long_enough"]
    moving = rows[~rows["settled"].fillna(is_quiet)]
    return {tuple(labels) for labels in moving[list(together)].to_numpy(dtype=object)}
