"""Knock-outs: the same market with one link of the feedback loop cut."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from typing import Any

import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run
from simulator.engine.outcome import Tables
from simulator.engine.recording import WATCHED
from simulator.experiments.paired_experiments import screening_under
from simulator.experiments.summary import final_shares, final_values, summarise
from simulator.experiments.verdicts import UNBIASED, contenders, started_on
from simulator.scenario.loading import load_scenario
from simulator.scenario.registry import EMPLOYER_RULES, built_in
from simulator.scenario.schema import BASELINE, Scenario

INTACT = "as it stands"
OWN = "(own)"  # The scenario's own starting shares.


def knockout_runs(scenario: Scenario, arms: list[str]) -> list[Run]:
    starts, runs = contenders(scenario), []
    # Memory averages over the starts, so fewer replicates of each give the same precision.
    fewer = range(min(scenario.replicates, max(5, ceil(scenario.replicates / len(starts)))))
    for arm, name, changes in _knockouts(scenario, arms):
        variant = load_scenario(scenario, _for_everybody(scenario, changes))
        labels = {"knockout": name, "arm": arm}
        runs.append(Run(labels | {"start": OWN}, variant, arm))
        runs += [
            Run(labels | {"start": start}, started_on(variant, start), arm, "final", fewer)
            for start in starts
        ]
    return runs


def _for_everybody(scenario: Scenario, changes: dict[str, Any]) -> dict[str, Any]:
    """The changes, made also in the segments and groups that have values of their own."""
    more = {}
    for name, segment in scenario.segments.items() if "segments" not in changes else ():
        for key in segment.employer_keys():
            if f"employers.{key}" in changes:
                more[f'segments."{name}".{key}'] = changes[f"employers.{key}"]
    if "applicants.revision_rate" in changes:
        more |= {f'groups."{name}".revision_rate': 0 for name in scenario.groups}
    return changes | more


def _knockouts(scenario: Scenario, arms: list[str]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    employers = scenario.employers
    cuts: dict[str, dict[str, Any]] = {
        INTACT: {},
        "bias off": UNBIASED,
        "applicants frozen": {"applicants.revision_rate": 0},
        "employers frozen": {"employers.revision_rate": 0},
    }
    for rule in built_in(EMPLOYER_RULES):
        keys = employers.switched_to(rule)
        cuts[f"employers: {rule}"] = {f"employers.{key}": value for key, value in keys.items()}
    trials = {f"trial score: {who}": {"employers.trial_score": who} for who in ("lead", "panel")}
    cuts |= trials | {"word of mouth alone": {"applicants.public_weight": 0}}
    one_judge = {
        **UNBIASED,
        "employers.judges": {max(employers.judges, key=employers.judges.__getitem__): 1},
        "employers.revision_rate": 0,
        "policies": {name: p.model_dump() for name, p in scenario.policies_of(BASELINE).items()},
        "arms": {},
        "segments": {},
    }
    with suppress(InputError):  # A policy in every arm may need several judges.
        load_scenario(scenario, one_judge)
        cuts["one unbiased judge for all"] = one_judge
    yield from ((BASELINE, name, changes) for name, changes in cuts.items())
    for arm in arms[1:]:  # Whose score is seen matters only where there is a panel.
        if screening_under(scenario, arm).panel:
            yield from ((arm, name, changes) for name, changes in {INTACT: {}, **trials}.items())


def knockout_table(tables: Tables) -> pd.DataFrame:
    keys = ["arm", "knockout"]
    finals = final_values(tables, [*keys, "start"])
    finals = finals[finals["start"] == OWN]
    shares = final_shares(tables["shares"], [*keys, "start"])
    shares = shares[(shares["start"] != OWN) & shares["model"].isin(shares["start"])]
    means = shares.groupby([*keys, "replicate", shares["start"] == shares["model"]])["share"].mean()
    memory = (means.xs(True, level=-1) - means.xs(False, level=-1)).rename("memory").reset_index()
    columns = [*keys, "replicate", *WATCHED, "top_judge_share", "hire_quality"]
    return summarise(finals[columns].merge(memory, how="left"), keys, ("knockout", INTACT))
