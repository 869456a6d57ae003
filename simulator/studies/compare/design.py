"""`run` and `compare`: arms of one scenario, on the same random numbers."""

import pandas as pd

from simulator.engine.execution import Experiment, Run, Runner
from simulator.scenario.lifts import lift_table, own_text_edge
from simulator.scenario.schema import BASELINE, Scenario
from simulator.stats.summary import Tables, final_values, summarise, winners
from simulator.studies.cautions import cautions
from simulator.studies.compare import breakdowns
from simulator.studies.compare.concentration import policy_effects
from simulator.studies.compare.trace import check_trace, histories
from simulator.studies.long_run import play, with_rounds


def arm_runs(scenario: Scenario, arms: list[str]) -> list[Run]:
    return [Run({"arm": arm}, scenario, arm, "all") for arm in arms]


def plan(
    command: str,
    scenario: Scenario,
    arms: list[str],
    long_run: bool = False,
    trace: int | None = None,
) -> Experiment:
    if trace is not None:
        check_trace(trace, scenario, arms, long_run)
    runs = arm_runs(scenario, arms)
    lifts = lift_table(scenario, arms)
    edges = pd.DataFrame(
        [("all", "all", *own_text_edge(scenario))], columns=["a", "b", "edge", "low", "high"]
    )

    def make_tables(runner: Runner) -> Tables:
        played = play(runner, runs, long_run)
        tables = {name: table for name, table in played.tables.items() if name != "trends"}
        market = with_rounds(scenario, played.rounds)
        derived = {
            "summary": _summary(tables),
            "winners": winners(tables["shares"]),
            "settling": played.settling,
            "lifts": lifts,
            "edges": edges,
        }
        if BASELINE in arms and len(arms) > 1:
            derived["concentration"] = policy_effects(derived | tables, market, arms, long_run)
        if long_run:
            derived["long_run"] = derived["summary"].merge(played.horizons, on="arm")
            derived["summary"] = _summary(runner.simulate(runs))  # The first stage, done already.
        if trace:
            derived |= histories(market, arms, trace)
        return derived | breakdowns.make_tables(tables, market, arms) | tables

    options = {"arms": arms, "long_run": long_run, "trace": trace}
    return Experiment(command, scenario, options, make_tables, cautions(scenario, arms))


def _summary(tables: Tables) -> pd.DataFrame:
    return summarise(final_values(tables, ["arm"]), ["arm"])
