"""`lockin`: each arm's verdict, how soon the market tips, what carries the loop, and what lasts."""

from dataclasses import replace

import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.playing import (
    FIRST_LEVEL,
    first_look,
    lengthened,
    play,
    settling,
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
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.lockin import analysis, report
from simulator.studies.lockin.analysis import knockout_runs, knockout_table
from simulator.studies.market import MarketStudy
from simulator.studies.options import option

MESSAGE = "Trying each start"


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
        starts = self._play_starts(runner)
        played = runner.simulate(starts, MESSAGE)
        by_start = start_table(played, ["arm"])
        verdicts = [{"arm": a, **verdict(by_start[by_start["arm"] == a], scenario)} for a in arms]
        said = (f"{arm_name(row['arm'])}, {row['verdict']}" for row in verdicts)
        runner.announce(f"The verdicts: {'; '.join(said)}. Now looking at why.")

        paths = played["shares"].query("part == 'start' and side == 'writer'")
        own_start = [Run({"arm": arm}, scenario, arm, "paths") for arm in arms]
        own = play(runner, own_start, together=["arm"], message="Timing the tip")
        finals, horizons = final_values(own.tables, ["arm"]), own.rounds_by("arm")
        self.note_idle_arms(finals)
        tipping = analysis.tipping_times(own.tables["shares"], horizons)
        counts = paths.groupby("arm")["replicate"].nunique().rename("n")
        tables = {
            "verdicts": pd.DataFrame(verdicts)
            .astype({"settled": "boolean"})
            .join(counts, on="arm"),
            "causes": _causes(runner, starts, by_start),
            "starts": by_start,
            "summary": summarise(finals, ["arm"]),
            "settling": settling(played["trends"], ["arm"], STARTS),
            "paths": paths[["arm", "start", "replicate", "round", "model", "share"]],
            "tipping": tipping,
            "survival": analysis.survival(tipping, horizons),
        }
        # The side experiments are about the market with no policy, and last until that settles.
        briefer = with_rounds(scenario, max(horizons[BASELINE], verdicts[0]["horizon"]))
        if self.knockouts:
            runs = [lengthened(run, briefer.rounds) for run in knockout_runs(scenario, arms)]
            table = knockout_table(runner.simulate(runs, "Cutting links"))
            tables["knockouts"] = table.assign(rounds=briefer.rounds)
        if self.repeal:
            tables |= analysis.after_repeal(runner, briefer, arms)
        return {name: table.reset_index(drop=True) for name, table in tables.items()}

    def _play_starts(self, runner: Runner) -> list[Run]:
        """Each arm's runs, as long and as many as its verdict needs.

        With few replicates, a control's noise hides that it has settled. So in the first look it
        only plays as long as its arm does.
        """
        scenario = self.market
        runs = verdict_runs(scenario, self.played_arms, {}, "paths")
        few = [replace(run, replicates=first_look(scenario)) for run in runs]
        horizons = _horizons(runner, [run for run in few if run.labels["part"] == "start"])
        few = [lengthened(run, horizons[run.arm]) for run in few]
        first = start_table(runner.simulate(few, MESSAGE), ["arm"], FIRST_LEVEL)
        in_doubt = [arm for arm, own in first.groupby("arm") if not _is_certain(own, scenario)]
        if in_doubt:
            horizons |= _horizons(runner, [run for run in runs if run.arm in in_doubt])
        return [
            lengthened(run if run.arm in in_doubt else brief, horizons[run.arm])
            for run, brief in zip(runs, few, strict=True)
        ]

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _is_certain(starts: pd.DataFrame, scenario: Scenario) -> bool:
    found = verdict(starts, scenario)
    is_final = found["settled"] or not scenario.long_run
    return bool(is_final and found["verdict"] != "inconclusive" and found["screening"] != "unclear")


def _horizons(runner: Runner, runs: list[Run]) -> dict[str, int]:
    played = play(runner, runs, together=["arm"], separately=STARTS, message=MESSAGE)
    return played.rounds_by("arm")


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
