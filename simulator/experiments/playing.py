"""The long run: double the horizon, going on from where each market stopped, until it settles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from simulator.engine.execution import Run, Runner
from simulator.engine.jobs import PausedMarkets
from simulator.engine.outcome import Tables
from simulator.engine.recording import WATCHED
from simulator.experiments.settling import NEGLIGIBLE, settledness, settling
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import MOST_DOUBLINGS, Scenario

SEARCH_ROUNDS = 480  # One horizon for the many markets of a search.
FIRST_LOOK, FIRST_LEVEL = 8, 0.99  # Replicates, and the intervals that must decide on so few.


@dataclass(frozen=True)
class Played:
    tables: Tables  # Those of plain runs of the final lengths.
    horizons: pd.DataFrame  # `by`, rounds, settled.
    settling: pd.DataFrame  # The changes behind `settled`.

    @property
    def rounds(self) -> int:
        """The longest horizon."""
        return int(self.horizons["rounds"].max())


def for_search(scenario: Scenario) -> Scenario:
    """A search plays one long horizon, and plays on from there only if it is told to."""
    if "rounds" in scenario.model_fields_set:
        return scenario
    return load_scenario(scenario, {"rounds": SEARCH_ROUNDS})


def first_look(scenario: Scenario) -> range:
    """The replicates after which a certain answer stands. A stated number is played in full."""
    is_stated = "replicates" in scenario.model_fields_set
    return range(scenario.replicates)[: None if is_stated else FIRST_LOOK]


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
    tables = runner.simulate(runs, message)
    trends = tables["trends"]
    return Played(tables, settledness(trends, by, separately), settling(trends, by, separately))


def _still_moving(
    trends: pd.DataFrame, by: Sequence[str], together: Sequence[str], separately: Sequence[str]
) -> set[tuple[Any, ...]]:
    """With too few replicates to tell, a market goes on unless none of them moved a point."""
    rows = trends.merge(settledness(trends, by, separately), on=list(by))
    is_quiet = (rows[list(WATCHED)].abs().max(axis=1) <= NEGLIGIBLE) & rows["long_enough"]
    moving = rows[~rows["settled"].fillna(is_quiet)]
    return {tuple(labels) for labels in moving[list(together)].to_numpy(dtype=object)}
