"""`run` and `compare`: arms of one scenario, on the same random numbers."""

import pandas as pd

from simulator.engine.execution import Experiment, Run, Runner
from simulator.engine.outcome import Tables
from simulator.experiments.playing import play, with_rounds
from simulator.experiments.summary import displaced_by, final_values, summarise, winners
from simulator.experiments.verdicts import UNBIASED
from simulator.scenario.lifts import lift_table, own_text_edge
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.cautions import cautions
from simulator.studies.compare import breakdowns
from simulator.studies.compare.concentration import policy_effects
from simulator.studies.compare.trace import check_trace, histories


def arm_runs(scenario: Scenario, arms: list[str]) -> list[Run]:
    return [Run({"arm": arm}, scenario, arm, "all") for arm in arms]


def plan(command: str, scenario: Scenario, arms: list[str], trace: int | None = None) -> Experiment:
    if trace is not None:
        check_trace(trace, scenario, arms)
    runs, unbiased = arm_runs(scenario, arms), load_scenario(scenario, UNBIASED)
    lifts = lift_table(scenario, arms)
    edges = pd.DataFrame(
        [("all", "all", *own_text_edge(scenario))], columns=["a", "b", "edge", "low", "high"]
    )

    def make_tables(runner: Runner) -> Tables:
        played = play(runner, runs)
        tables = {name: table for name, table in played.tables.items() if name != "trends"}
        market = with_rounds(scenario, played.rounds)
        control = Run({"arm": BASELINE}, with_rounds(unbiased, played.rounds), BASELINE)
        tables["control"] = summary_of(runner.simulate([control], "Playing it with no bias"))
        tables["settling"] = played.settling
        derived = conclusions(tables, market, arms) | {"lifts": lifts, "edges": edges}
        if scenario.long_run:
            derived["long_run"] = derived["summary"].merge(played.horizons, on="arm")
        for name, part in (("displaced_by_writer", "model"), ("displaced_by_group", "group")):
            if name in tables:
                derived[name] = displaced_by(tables.pop(name), part)
        if trace:
            derived |= histories(market, arms, trace)
        return derived | breakdowns.make_tables(tables, market, arms) | tables

    options = {"arms": arms, "long_run": scenario.long_run, "trace": trace}
    return Experiment(command, scenario, options, make_tables, cautions(scenario, arms))


def conclusions(tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
    """What the last rounds show."""
    found = {"summary": summary_of(tables), "winners": winners(tables["shares"])}
    if BASELINE in arms and len(arms) > 1:
        found["concentration"] = policy_effects(tables | found, scenario, arms)
    return found


def summary_of(tables: Tables) -> pd.DataFrame:
    return summarise(final_values(tables, ["arm"]), ["arm"])
