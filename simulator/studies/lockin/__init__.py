"""`lockin`: each arm's verdict, how soon the market tips, what carries the loop, and what lasts."""

import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.causes import CauseSearch, cause_table
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.playing import lengthened, play, with_rounds
from simulator.experiments.summary import final_values, summarise
from simulator.experiments.verdicts import (
    STARTS,
    contenders,
    start_table,
    started_on,
    verdict,
    verdict_runs,
)
from simulator.reporting.report import Report
from simulator.scenario.checks import check_models_screen
from simulator.scenario.registry import register
from simulator.scenario.schema import Scenario
from simulator.studies.lockin import report, timing
from simulator.studies.lockin.knockouts import INTACT, knockout_runs, knockout_table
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
        if is_asked and not any(timing.repealed(self.market, arm) for arm in self.played_arms):
            raise InputError("--repeal: no arm has a policy to repeal. Add a --policy, or drop it.")
        self.repeal = self.knockouts if self.repeal is None else self.repeal

    def make_tables(self, runner: Runner) -> Tables:
        scenario, arms = self.market, self.played_arms
        cuts = knockout_runs(scenario, arms) if self.knockouts else []
        starts = verdict_runs(scenario, arms, {"knockout": INTACT}, "paths")
        played = play(runner, starts, separately=STARTS, message="Trying each start")
        by_start, horizon = start_table(played.tables, ["arm"]), played.rounds

        def simulate(runs: list[Run], message: str) -> Tables:
            return runner.simulate([lengthened(run, horizon) for run in runs], message)

        verdicts = [{"arm": a, **verdict(by_start[by_start["arm"] == a], scenario)} for a in arms]
        paths = played.tables["shares"].query("part == 'start' and side == 'writer'")
        own = simulate(
            [Run({"arm": arm}, scenario, arm, "paths") for arm in arms], "Timing the tip"
        )
        self.note_idle_arms(finals := final_values(own, ["arm"]))
        tipping = timing.tipping_times(own["shares"], horizon)
        tables = {
            "verdicts": pd.DataFrame(verdicts).astype({"settled": "boolean"}),
            "causes": _causes(runner, with_rounds(scenario, horizon), by_start),
            "starts": by_start,
            "summary": summarise(finals, ["arm"]),
            "settling": played.settling,
            "paths": paths[["arm", "start", "replicate", "round", "model", "share"]],
            "tipping": tipping,
            "survival": timing.survival(tipping, horizon),
        }
        if cuts:
            tables["knockouts"] = knockout_table(simulate(cuts, "Cutting links"))
        if self.repeal:
            tables |= timing.after_repeal(runner, with_rounds(scenario, horizon), arms)
        return {name: table.reset_index(drop=True) for name, table in tables.items()}

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)


def _causes(runner: Runner, scenario: Scenario, starts: pd.DataFrame) -> pd.DataFrame:
    """Why the firmest head start is kept. If none is, why some other model takes the market."""
    causes, limit = [], concentrated_above(scenario)
    for arm, rows in starts[starts["start"] == starts["model"]].groupby("arm", sort=False):
        is_kept = (rows["share_low"] > limit).any()
        row = rows.nlargest(1, "share_low" if is_kept else "leader").iloc[0]
        if is_kept or row["leader_low"] > limit:
            run = Run({}, started_on(scenario, row["start"]), str(arm), "paths")
            causes.append(CauseSearch(runner, run, row["start"] if is_kept else None).row())
        else:
            causes.append({"arm": arm, "cause": None})
    return cause_table(causes)
