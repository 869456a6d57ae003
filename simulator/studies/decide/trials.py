"""Playing arms in worlds, and judging each outcome against the targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from simulator.common.errors import InputError, suggest
from simulator.engine.execution import Run, Runner
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE
from simulator.stats.impact import GROUPS_COMPARED
from simulator.stats.settling import WATCHED
from simulator.stats.summary import Tables, final_values
from simulator.studies.decide.targets import ABOUT_HUMAN_TEXT, Target
from simulator.studies.decide.worlds import World
from simulator.studies.long_run import cap, lengthened, play

DOUBLINGS_AT_FIRST = 2  # Every market runs for at least four times the scenario's rounds.
KEYS = ["hypothesis", "draw", "arm"]
LATE_CHANGES = {name: f"late_change_in_{name}" for name in WATCHED}


@dataclass(frozen=True)
class Trial:
    world: World
    arm: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # To keys that only the arm reads.

    def run(self, rounds: int | None = None) -> Run:
        world = self.world
        scenario = load_scenario(world.scenario, self.changes) if self.changes else world.scenario
        labels = {"hypothesis": world.hypothesis, "draw": world.draw, "arm": self.arm}
        run = Run(labels, scenario, self.arm, "final", world.replicates)
        return lengthened(run, rounds or cap(scenario, DOUBLINGS_AT_FIRST))


def outcomes_of(
    runner: Runner, trials: Sequence[Trial], targets: Sequence[Target], doublings: int, message: str
) -> pd.DataFrame:
    """A row per trial. Each is compared with the baseline in the same world and round.

    While an arm's markets under a hypothesis still move, their horizon doubles, up to `doublings`
    more times.
    """
    group = ["hypothesis", "arm"]
    played = play(
        runner,
        [trial.run() for trial in trials],
        doublings > 0,
        by=group,
        together=group,
        message=message,
        most_doublings=doublings,
    )
    changes = played.tables["trends"].groupby(KEYS, sort=False)[["rounds", *WATCHED]].mean()
    own = _finals(played.tables)
    rows = changes.rename(columns=LATE_CHANGES).astype({"rounds": int}).join(own)
    twins = []
    for trial, rounds in zip(trials, rows["rounds"], strict=True):
        twin = Trial(trial.world, BASELINE).run(rounds)
        labels = twin.labels | {"arm": trial.arm}
        twins.append(Run(labels, twin.scenario, BASELINE, "final", twin.replicates))
    baseline = _finals(runner.simulate(twins, message)).reindex(columns=own.columns)
    rows["extra_cost"] = own["cost"] - baseline["cost"]
    lacks_human_text = [not trial.world.scenario.evidence.data.human for trial in trials]
    for target in targets:
        values = (own - baseline if target.is_relative else own).reindex(columns=[target.metric])
        rows[str(target)] = values[target.metric]
        rows[target.met_column] = target.is_met_by(rows[str(target)])
        if target.metric in ABOUT_HUMAN_TEXT:
            rows.loc[lacks_human_text, target.met_column] = True
    met = rows[[target.met_column for target in targets]]
    return rows.assign(targets_met=met.sum(axis=1), meets=met.all(axis=1)).reset_index()


def _finals(tables: Tables) -> pd.DataFrame:
    finals = final_values(tables, KEYS).drop(
        columns=["replicate", GROUPS_COMPARED], errors="ignore"
    )
    return finals.groupby(KEYS, sort=False).mean()


def check_measured(outcomes: pd.DataFrame, targets: Sequence[Target]) -> None:
    measured = outcomes.loc[:, :"extra_cost"].dropna(axis="columns", how="all").columns
    for target in targets:
        if outcomes[str(target)].isna().all():
            where = "with no policy" if target.metric in measured else "in any of these markets"
            others = measured.drop([*KEYS, *LATE_CHANGES.values(), target.metric], errors="ignore")
            raise InputError(
                f"--target {target}: {target.metric} has no value {where}. "
                f"{suggest(target.metric, others)}"
            )
