"""`lockin`: each arm's verdict, how soon the market tips, what carries the loop, and what lasts."""

import pandas as pd

from simulator.engine.execution import Experiment, Run, Runner
from simulator.engine.outcome import Tables
from simulator.experiments.playing import lengthened, play, with_rounds
from simulator.experiments.verdicts import STARTS, start_table, verdict, verdict_runs
from simulator.scenario.schema import Scenario
from simulator.studies.cautions import cautions
from simulator.studies.lockin import timing
from simulator.studies.lockin.knockouts import knockout_runs, knockout_table
from simulator.studies.lockin.labels import INTACT, labels


def plan(scenario: Scenario, arms: list[str], knockouts: bool, repeal: bool) -> Experiment:
    starts = verdict_runs(scenario, arms, {"knockout": INTACT}, "paths")
    own = [Run(labels("own", arm), scenario, arm, "paths") for arm in arms]
    cuts = knockout_runs(scenario, arms) if knockouts else []

    def make_tables(runner: Runner) -> Tables:
        played = play(runner, starts, separately=STARTS, message="Trying each start")
        by_start, horizon = start_table(played.tables, ["arm"]), played.rounds

        def simulate(runs: list[Run], message: str) -> Tables:
            return runner.simulate([lengthened(run, horizon) for run in runs], message)

        verdicts = [{"arm": a, **verdict(by_start[by_start["arm"] == a], scenario)} for a in arms]
        paths = played.tables["shares"].query("part == 'start' and side == 'writer'")
        tipping = timing.tipping_times(simulate(own, "Timing the tip")["shares"], horizon)
        tables = {
            "verdicts": pd.DataFrame(verdicts).astype({"settled": "boolean"}),
            "starts": by_start,
            "settling": played.settling,
            "paths": paths[["arm", "start", "replicate", "round", "model", "share"]],
            "tipping": tipping,
            "survival": timing.survival(tipping, horizon),
        }
        if cuts:
            tables["knockouts"] = knockout_table(simulate(cuts, "Cutting links"))
        if repeal:
            tables |= _repeal(runner, with_rounds(scenario, horizon), arms)
        return {name: table.reset_index(drop=True) for name, table in tables.items()}

    options = {
        "arms": arms,
        "knockouts": knockouts,
        "repeal": repeal,
        "long_run": scenario.long_run,
    }
    return Experiment("lockin", scenario, options, make_tables, cautions(scenario, arms))


def _repeal(runner: Runner, scenario: Scenario, arms: list[str]) -> Tables:
    repeals = {arm: found for arm in arms if (found := timing.repealed(scenario, arm))}
    if not repeals:
        return {}
    runs = [Run({"arm": arm}, market, arm, "paths") for arm, (market, _) in repeals.items()]
    shares = runner.simulate(runs, "Repealing policies", only=["shares"])["shares"]
    return timing.repeal_tables(shares, {arm: at for arm, (_, at) in repeals.items()}, scenario)
