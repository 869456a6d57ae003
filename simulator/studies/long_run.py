"""The long run: double the horizon, going on from where each market stopped, until it settles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from simulator.engine.execution import Run, Runner
from simulator.engine.pausing import PausedMarkets
from simulator.scenario.checks import MOST_ROWS
from simulator.scenario.schema import Scenario
from simulator.stats.settling import NEGLIGIBLE, WATCHED, settledness, settling
from simulator.stats.summary import Tables

MOST_DOUBLINGS = 4
MOST_ROUNDS = 100_000  # As for a scenario's own `rounds`.


@dataclass(frozen=True)
class Played:
    tables: Tables  # Those of plain runs of the final lengths.
    horizons: pd.DataFrame  # `by`, rounds, settled.
    settling: pd.DataFrame  # The changes behind `settled`.

    @property
    def rounds(self) -> int:
        """The longest horizon."""
        return int(self.horizons["rounds"].max())


def cap(scenario: Scenario, most_doublings: int = MOST_DOUBLINGS) -> int:
    """The most rounds that a long run plays. A plain run of that length is always allowed."""
    limit, rounds = min(MOST_ROUNDS, MOST_ROWS // scenario.replicates), scenario.rounds
    for _ in range(most_doublings):
        if 2 * rounds <= limit:
            rounds *= 2
    return rounds


def with_rounds(scenario: Scenario, rounds: int) -> Scenario:
    """Unchecked, since the limits are on what a user asks for."""
    return scenario.model_copy(update={"rounds": rounds})


def lengthened(run: Run, rounds: int) -> Run:
    return replace(run, scenario=with_rounds(run.scenario, rounds))


def play(
    runner: Runner,
    runs: list[Run],
    long_run: bool,
    *,
    by: Sequence[str] = ("arm",),
    together: Sequence[str] = (),
    separately: Sequence[str] = (),
    message: str = "Simulating",
    most_doublings: int = MOST_DOUBLINGS,
) -> Played:
    """Simulate the runs and say which have settled; with `long_run`, play on until they have.

    Args:
        by: The labels of what gets one answer. Runs that differ in other labels are pooled as
            its replicates, so many worlds of one replicate each are judged by their average.
        together: Those of `by` whose runs share a horizon. By default all runs do.
        separately: Labels that are tested one by one, and must all settle.
    """
    if long_run:
        runs, paused = list(runs), PausedMarkets()
        caps = [cap(run.scenario, most_doublings) for run in runs]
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
            unfinished |= {groups[at] for at in playing if _has_late_event(runs[at], caps[at])}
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
    is_quiet = rows[list(WATCHED)].abs().max(axis=1) <= NEGLIGIBLE
    moving = rows[~rows["settled"].fillna(is_quiet)]
    return {tuple(labels) for labels in moving[list(together)].to_numpy(dtype=object)}


def _has_late_event(run: Run, cap: int) -> bool:
    """Whether a policy starts or ends too late for the two quarters to show where that leads."""
    policies = run.scenario.policies_of(run.arm).values()
    events = [round for policy in policies for round in (policy.start, policy.end) if round]
    return any(run.scenario.rounds / 2 < round < cap for round in events)
