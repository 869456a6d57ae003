"""`run` and `compare`: arms of one scenario, on the same random numbers."""

from itertools import product

import numpy as np
import pandas as pd

from simulator.evidence.schema import HUMAN
from simulator.experiments.cautions import cautions
from simulator.experiments.execution import Experiment, Run
from simulator.loading import load_scenario
from simulator.results import impact, oversight
from simulator.results.intervals import Z
from simulator.results.summary import (
    Tables,
    by_occupation,
    final_rows,
    final_values,
    summarise,
    winners,
)
from simulator.scenario.parameters import correlations, models_in_use, parameters
from simulator.scenario.schema import Scenario


def arm_runs(scenario: Scenario, arms: list[str]) -> list[Run]:
    return [Run({"arm": arm}, scenario, arm, "all") for arm in arms]


def plan(command: str, scenario: Scenario, arms: list[str]) -> Experiment:
    runs = arm_runs(scenario, arms)
    lifts = lift_table(scenario, arms)

    def analyse(tables: Tables) -> Tables:
        derived = {
            "summary": summarise(final_values(tables, ["arm"]), ["arm"]),
            "winners": winners(tables["shares"]),
            "lifts": lifts,
        }
        if "group_rounds" in tables:
            if not scenario.evidence.data.human:
                tables["group_rounds"]["by_hand"] = np.nan
            derived["groups"] = impact.by_group(final_rows(tables["group_rounds"], ["arm"]))
            audits = impact.by_employer(tables["employer_counts"], scenario.seed)
            derived["employer_audits"], derived["employer_flags"] = audits
        if "occupation_rounds" in tables:
            derived["occupations"] = by_occupation(tables["occupation_rounds"])
        if "monitor_rounds" in tables:
            derived["drifts"] = oversight.drift_episodes(tables["monitor_rounds"])
            derived["monitoring"] = oversight.monitoring(
                tables["monitor_rounds"],
                derived["drifts"],
                {arm: _end_of_drift(scenario, arm) for arm in arms},
            )
        return derived | tables

    return Experiment(command, scenario, {"arms": arms}, analyse, runs, cautions(scenario, arms))


def _end_of_drift(scenario: Scenario, arm: str) -> int:
    ends = [policy.end for policy in scenario.policies_of(arm).values() if policy.kind == "drift"]
    return max((scenario.rounds if end is None else end for end in ends), default=scenario.rounds)


def lift_table(scenario: Scenario, arms: list[str]) -> pd.DataFrame:
    """The lifts in use, with the evidence's standard errors carried through (delta method)."""
    table = scenario.model_table()
    writers, judges = models_in_use(scenario, arms)
    in_use = np.ix_(table.indexes(judges), table.indexes(writers))
    lifts = table.lift[in_use].reshape(-1)
    uncertain = [p for p in parameters(scenario, arms) if p.se and p.key.startswith("models.")]
    shifts = np.empty((len(lifts), len(uncertain)))  # For one standard error of each.
    for at, parameter in enumerate(uncertain):
        nudged = load_scenario(scenario, {parameter.key: parameter.value + 1e-6}).model_table()
        shifts[:, at] = (nudged.lift[in_use].reshape(-1) - lifts) / 1e-6 * parameter.se
    variances = np.maximum((shifts @ correlations(scenario, uncertain) * shifts).sum(axis=1), 0)
    rows = []
    for (judge, writer), lift, variance in zip(
        product(judges, writers), lifts, variances, strict=True
    ):
        margin = Z * np.sqrt(variance) or np.nan
        status = _status(scenario, judge, writer)
        rows.append((judge, writer, lift, lift - margin, lift + margin, status))
    return pd.DataFrame(rows, columns=["judge", "writer", "lift", "low", "high", "status"])


def _status(scenario: Scenario, judge: str, writer: str) -> str:
    settings, data = scenario.evidence, scenario.evidence.data
    change = scenario.models.get(judge)
    overridden = change and (
        writer in (*change.lifts, *change.against)
        or (change.bias, change.self_effect) != (None, None)
    )
    if writer == HUMAN and not overridden:
        return "reference"
    as_published = settings.strength == 1 and (judge == writer or settings.cross_model == 1)
    if overridden or not as_published or settings.wording is not None or writer not in data.models:
        return "assumed"
    if effect := data.models[writer].writer_effect:
        return effect.status
    pair = (judge, HUMAN if judge == writer else writer)
    return "measured" if pair in data.biases(settings.measure, settings.design) else "assumed"
