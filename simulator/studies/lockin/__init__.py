"""`lockin`: each arm's verdict, how soon the market tips, what carries the loop, and what lasts."""

from dataclasses import replace
from typing import Any

import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.playing import (
    FIRST_LEVEL,
    Played,
    first_look,
    lengthened,
    play,
    with_rounds,
)
from simulator.experiments.summary import concentrated_above, final_values, summarise
from simulator.experiments.verdicts import (
    STARTS,
    CauseSearch,
    cause_table,
    contenders,
    start_table,
    verdict,
    verdict_runs,
)
from simulator.reporting.arm_wording import arm_name
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario
from simulator.studies.lockin import analysis, report
from simulator.studies.lockin.analysis import knockout_runs, knockout_table
from simulator.studies.market import MarketStudy
from simulator.studies.options import option


@register("lockin")
class LockIn(MarketStudy):
    """Lock-in, dominance or neither?"""

    knockouts: bool = option(True, "Cut one link of the loop at a time.", flag="--no-knockouts")
    repeal: bool | None = option(
        None,
        "See what follows each policy's repeal. Default: with the knock-outs.",
        flag="--repeal/--no-repeal",
    )

    def prepare(self) -> None:
        super().prepare()
        check_models_screen(self.market)
        contenders(self.market)
        is_asked = self.repeal and "repeal" in self._given
        if is_asked and not any(analysis.repealed(self.market, arm) for arm in self.played_arms):
            raise InputError("--repeal: no arm has a policy to repeal. Add a --policy, or drop it.")
        self.repeal = self.knockouts if self.repeal is None else self.repeal

    def make_tables(self, runner: Runner) -> Tables:
        scenario, arms = self.market, self.played_arms
        starts, played = self._play_starts(runner)
        by_start, horizon = start_table(played.tables, ["arm"]), played.rounds
        verdicts = [{"arm": a, **verdict(by_start[by_start["arm"] == a], scenario)} for a in arms]
        said = (f"{arm_name(row['arm'])}, {row['verdict']}" for row in verdicts)
        runner.announce(f"The verdicts: {'; '.join(said)}. Now looking at why.")

        paths = played.tables["shares"].query("part == 'start' and side == 'writer'")
        own_start = [lengthened(Run({"arm": arm}, scenario, arm, "paths"), horizon) for arm in arms]
        own = runner.simulate(own_start, "Timing the tip")
        finals = final_values(own, ["arm"])
        self.note_idle_arms(finals)
        tipping = analysis.tipping_times(own["shares"], horizon)
        counts = paths.groupby("arm")["replicate"].nunique().rename("n")
        tables = {
            "verdicts": pd.DataFrame(verdicts)
            .astype({"settled": "boolean"})
            .join(counts, on="arm"),
            "causes": _causes(runner, [lengthened(run, horizon) for run in starts], by_start),
            "starts": by_start,
            "summary": summarise(finals, ["arm"]),
            "settling": played.settling,
            "paths": paths[["arm", "start", "replicate", "round", "model", "share"]],
            "tipping": tipping,
            "survival": analysis.survival(tipping, horizon),
        }
        if self.knockouts:
            tables["knockouts"] = _knockouts(runner, scenario, starts)
        if self.repeal:
            tables |= analysis.after_repeal(runner, with_rounds(scenario, horizon), arms)
        return {name: table.reset_index(drop=True) for name, table in tables.items()}

    def _play_starts(self, runner: Runner) -> tuple[list[Run], Played]:
        """An arm gets all its replicates only if the first few leave its verdict in doubt."""
        scenario = self.market
        runs = verdict_runs(scenario, self.played_arms, {}, "paths")
        if scenario.long_run:  # With few replicates, it takes longer to be seen to settle.
            return runs, _until_settled(runner, runs)
        few = [replace(run, replicates=first_look(scenario)) for run in runs]
        played = _until_settled(runner, few)
        certain = [
            arm
            for arm, starts in start_table(played.tables, ["arm"], FIRST_LEVEL).groupby("arm")
            if _is_certain(verdict(starts, scenario))
        ]
        runs = [first if run.arm in certain else run for first, run in zip(few, runs, strict=True)]
        return runs, _until_settled(runner, runs)

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _is_certain(found: dict[str, Any]) -> bool:
    return bool(found["verdict"] != "inconclusive" and found["screening"] != "unclear")


def _until_settled(runner: Runner, starts: list[Run]) -> Played:
    return play(runner, starts, separately=STARTS, message="Trying each start")


def _knockouts(runner: Runner, scenario: Scenario, starts: list[Run]) -> pd.DataFrame:
    """An arm's links are cut for as long as that arm took to settle, however slow the others."""
    arms = list(dict.fromkeys(run.arm for run in starts))
    horizons = {
        arm: _until_settled(runner, [run for run in starts if run.arm == arm]).rounds
        for arm in arms
    }
    runs = [lengthened(run, horizons[run.arm]) for run in knockout_runs(scenario, arms)]
    table = knockout_table(runner.simulate(runs, "Cutting links"))
    return table.assign(rounds=table["arm"].map(horizons))


def _causes(runner: Runner, runs: list[Run], starts: pd.DataFrame) -> pd.DataFrame:
    """Why the firmest head start is kept. If none is, why some other model takes the market."""
    causes, limit = [], concentrated_above(runs[0].scenario)
    started = {(run.arm, run.labels["start"]): run for run in runs if run.labels["part"] == "start"}
    for arm, rows in starts[starts["start"] == starts["model"]].groupby("arm", sort=False):
        is_kept = (rows["share_low"] > limit).any()
        row = rows.nlargest(1, "share_low" if is_kept else "leader").iloc[0]
        if is_kept or row["leader_low"] > limit:
            holder = row["start"] if is_kept else None
            causes.append(CauseSearch(runner, started[arm, row["start"]], holder).row())
        else:
            causes.append({"arm": arm, "cause": None})
    return cause_table(causes)
