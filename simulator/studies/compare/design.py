"""`run` and `compare`: arms of one scenario, on the same random numbers."""

from simulator.engine.execution import Experiment, Run, Runner
from simulator.scenario.lifts import lift_table
from simulator.scenario.schema import Scenario
from simulator.stats.settling import settling
from simulator.stats.summary import (
    Tables,
    final_values,
    summarise,
    winners,
)
from simulator.studies.cautions import cautions
from simulator.studies.compare import breakdowns


def arm_runs(scenario: Scenario, arms: list[str]) -> list[Run]:
    return [Run({"arm": arm}, scenario, arm, "all") for arm in arms]


def plan(command: str, scenario: Scenario, arms: list[str]) -> Experiment:
    runs = arm_runs(scenario, arms)
    lifts = lift_table(scenario, arms)

    def make_tables(runner: Runner) -> Tables:
        tables = runner.simulate(runs)
        trends = tables.pop("trends")
        derived = {
            "summary": summarise(final_values(tables, ["arm"]), ["arm"]),
            "winners": winners(tables["shares"]),
            "settling": settling(trends, ["arm"]),
            "lifts": lifts,
        }
        return derived | breakdowns.make_tables(tables, scenario, arms) | tables

    return Experiment(command, scenario, {"arms": arms}, make_tables, cautions(scenario, arms))
