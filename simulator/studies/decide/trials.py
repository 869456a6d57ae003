"""Playing arms in worlds, and judging each outcome against the targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from simulator.common.errors import InputError, suggest
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.engine.recording import WATCHED
from simulator.experiments.impact import GROUPS_COMPARED
from simulator.experiments.playing import lengthened, play
from simulator.experiments.summary import final_values
from simulator.experiments.verdicts import UNBIASED
from simulator.experiments.worlds import World
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE
from simulator.studies.decide.targets import Target

MOST_DOUBLINGS = 2  # There are hundreds of markets, so a long run's cap is lower than usual.
KEYS = ["hypothesis", "draw", "arm"]
LATE_CHANGES = {name: f"late_change_in_{name}" for name in WATCHED}


@dataclass(frozen=True)
class Trial:
    world: World
    arm: str
    changes: Mapping[str, Any] = field(default_factory=dict)  # To keys that only the arm reads.

    def run(self) -> Run:
        run = self.world.point.run(self.arm, hypothesis=self.world.hypothesis, draw=self.world.draw)
        return (
            replace(run, scenario=load_scenario(run.scenario, self.changes))
            if self.changes
            else run
        )

    def twin(self, reference: str, rounds: int) -> Run:
        """The same world with no policy, and for the control with no bias either."""
        scenario = self.world.point.scenario
        if reference == "control":
            scenario = load_scenario(scenario, UNBIASED)
        return lengthened(replace(self.run(), scenario=scenario, arm=BASELINE), rounds)


def outcomes_of(
    runner: Runner, trials: Sequence[Trial], targets: Sequence[Target], message: str
) -> pd.DataFrame:
    """A row per trial. Each is compared with its twins in the same world and round."""
    group = ["hypothesis", "arm"]
    played = play(
        runner,
        [trial.run() for trial in trials],
        by=group,
        together=group,
        message=message,
        most_doublings=MOST_DOUBLINGS,
    )
    changes = (
        played.tables["trends"]
        .groupby(KEYS, sort=False)[["rounds", "long_enough", *WATCHED]]
        .mean()
    )
    own = _finals(played.tables)
    rows = (
        changes.rename(columns=LATE_CHANGES).astype({"rounds": int, "long_enough": bool}).join(own)
    )
    beyond = {"": own}
    for name in sorted({BASELINE, *(target.reference for target in targets)} - {""}):
        twins = [t.twin(name, rounds) for t, rounds in zip(trials, rows["rounds"], strict=True)]
        beyond[name] = own - _finals(runner.simulate(twins, message)).reindex(columns=own.columns)
    rows["extra_cost"] = beyond[BASELINE]["cost"]
    for target in targets:
        rows[str(target)] = beyond[target.reference].reindex(columns=[target.metric])[target.metric]
        rows[target.met_column] = target.is_met_by(rows[str(target)])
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
            others = measured.drop(
                [*KEYS, "long_enough", *LATE_CHANGES.values(), target.metric], errors="ignore"
            )
            raise InputError(
                f"--target {target}: {target.metric} has no value {where}. "
                f"{suggest(target.metric, others)}"
            )
