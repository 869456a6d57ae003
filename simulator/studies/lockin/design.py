"""`lockin`: each arm's verdict, how soon the market tips, what carries the loop, and what lasts."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Experiment, Run, Runner
from simulator.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE, Scenario
from simulator.stats.intervals import mean_interval, means_by, wilson
from simulator.stats.metrics import FINAL_ROUNDS
from simulator.stats.summary import Tables, final_shares, final_values, summarise
from simulator.studies.cautions import cautions
from simulator.studies.paired_experiments import screening_under
from simulator.studies.verdicts import (
    HALF,
    contenders,
    start_table,
    started_on,
    verdict,
    verdict_runs,
)

TIPPED = 0.8
INTACT = "as it stands"
OWN = "(own)"  # The scenario's own starting shares.


def plan(scenario: Scenario, arms: list[str], knockouts: bool) -> Experiment:
    def labels(part: str, arm: str, start: str = OWN, knockout: str = INTACT) -> dict[str, str]:
        return {"knockout": knockout, "arm": arm, "start": start, "part": part}

    runs = verdict_runs(scenario, arms, {"knockout": INTACT}, "paths")
    runs += [Run(labels("own", arm), scenario, arm, "paths") for arm in arms]
    lifts = {arm: lifted for arm in arms if (lifted := _lifted(scenario, arm))}
    runs += [Run(labels("lifted", arm), lifted, arm, "paths") for arm, (lifted, _) in lifts.items()]
    starts = contenders(scenario)
    # Memory averages over the starts, so fewer replicates of each give the same precision.
    fewer = range(min(scenario.replicates, max(5, ceil(scenario.replicates / len(starts)))))
    for arm, name, changes in _knockouts(scenario, arms) if knockouts else ():
        variant = load_scenario(scenario, changes)
        keep: Any = "paths" if variant == scenario else "final"  # Then it has been run already.
        runs.append(Run(labels("knockout", arm, OWN, name), variant, arm, keep))
        runs += [
            Run(labels("knockout", arm, start, name), started_on(variant, start), arm, keep, fewer)
            for start in starts
        ]

    def make_tables(runner: Runner) -> Tables:
        tables = runner.simulate(runs)

        def part(*names: str) -> Tables:
            return {key: table[table["part"].isin(names)] for key, table in tables.items()}

        by_start = start_table(part("start", "control"), ["arm"])
        verdicts = [{"arm": a, **verdict(by_start[by_start["arm"] == a], scenario)} for a in arms]
        paths = part("start")["shares"].query("side == 'writer'")
        tipping = _tipping(part("own")["shares"], scenario.rounds)
        derived = {
            "verdicts": pd.DataFrame(verdicts),
            "starts": by_start,
            "paths": paths[["arm", "start", "replicate", "round", "model", "share"]],
            "tipping": tipping,
            "survival": _survival(tipping, scenario.rounds),
        }
        if knockouts:
            derived["knockouts"] = _knockout_table(part("knockout"))
        if lifts:
            derived |= _lifting(part("lifted")["shares"], {a: at for a, (_, at) in lifts.items()})
        return {name: table.reset_index(drop=True) for name, table in derived.items()}

    options = {"arms": arms, "knockouts": knockouts}
    return Experiment("lockin", scenario, options, make_tables, cautions(scenario, arms))


def _knockouts(scenario: Scenario, arms: list[str]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    employers = scenario.employers
    cuts: dict[str, dict[str, Any]] = {
        INTACT: {},
        "bias off": {"evidence.strength": 0},
        "applicants frozen": {"applicants.revision_rate": 0},
        "employers frozen": {"employers.revision_rate": 0},
    }
    for rule in ("score-chasing", "hire-quality", "follow-market", "imitate"):
        cuts[f"employers: {rule}"] = {"employers.rule": rule}
        if (rule == "imitate") != (employers.rule == "imitate"):  # Herding has its own scale.
            cuts[f"employers: {rule}"]["employers.intensity"] = 1 if rule == "imitate" else 10
    trials = {f"trial score: {who}": {"employers.trial_score": who} for who in ("lead", "panel")}
    cuts |= trials | {"word of mouth alone": {"applicants.public_weight": 0}}
    one_judge = {
        "evidence.strength": 0,
        "employers.judges": {max(employers.judges, key=employers.judges.__getitem__): 1},
        "employers.revision_rate": 0,
        "policies": {name: p.model_dump() for name, p in scenario.policies_of(BASELINE).items()},
        "arms": {},
    }
    with suppress(InputError):  # A policy in every arm may need several judges.
        load_scenario(scenario, one_judge)
        cuts["one unbiased judge for all"] = one_judge
    yield from ((BASELINE, name, changes) for name, changes in cuts.items())
    for arm in arms[1:]:  # Whose score is seen matters only where there is a panel.
        if screening_under(scenario, arm).panel:
            yield from ((arm, name, changes) for name, changes in {INTACT: {}, **trials}.items())


def _knockout_table(tables: Tables) -> pd.DataFrame:
    keys = ["arm", "knockout"]
    finals = final_values(tables, [*keys, "start", "part"])
    finals = finals[finals["start"] == OWN]
    shares = final_shares(tables["shares"], [*keys, "start"])
    shares = shares[(shares["start"] != OWN) & shares["model"].isin(shares["start"])]
    means = shares.groupby([*keys, "replicate", shares["start"] == shares["model"]])["share"].mean()
    memory = (means.xs(True, level=-1) - means.xs(False, level=-1)).rename("memory").reset_index()
    columns = [*keys, "replicate", "top_writer_share", "top_judge_share", "hire_quality"]
    return summarise(finals[columns].merge(memory, how="left"), keys, ("knockout", INTACT))


def _leading(shares: pd.DataFrame) -> pd.DataFrame:
    """The leading model's row in each round."""
    models = shares[(shares["side"] == "writer") & (shares["model"] != HUMAN)]
    return models.loc[models.groupby(["arm", "replicate", "round"], sort=False)["share"].idxmax()]


def _tipping(shares: pd.DataFrame, horizon: int) -> pd.DataFrame:
    leading, keys = _leading(shares), ["arm", "replicate"]
    first = leading[leading["share"] >= TIPPED].drop_duplicates(keys)
    times = leading[keys].drop_duplicates().merge(first[[*keys, "model", "round"]], how="left")
    times["censored"] = times["round"].isna()
    return times.assign(round=times["round"].fillna(horizon - 1).astype(int))


def _survival(tipping: pd.DataFrame, horizon: int) -> pd.DataFrame:
    """Kaplan-Meier. Runs are censored only at the horizon, so it is a plain proportion."""
    rounds, parts = np.arange(horizon), []
    for arm, runs in tipping.groupby("arm", sort=False):
        tipped = np.searchsorted(np.sort(runs.loc[~runs["censored"], "round"]), rounds, "right")
        share, low, high = wilson(len(runs) - tipped, len(runs))
        parts.append({"arm": arm, "round": rounds, "not_tipped": share, "low": low, "high": high})
    return pd.concat(map(pd.DataFrame, parts))


def _lifted(scenario: Scenario, arm: str) -> tuple[Scenario, int] | None:
    """The arm's policies end at their own `end`, or else at the horizon; as long again follows."""
    ends = {
        name: min(scenario.rounds if policy.end is None else policy.end, scenario.rounds)
        for name, policy in scenario.policies_of(arm).items()
        if not policy.every_arm and not policy.is_shock
    }
    if not ends or not (at := max(ends.values())):
        return None
    policies = {name: policy.model_dump() for name, policy in scenario.policies.items()}
    for name, end in ends.items():
        policies[name]["end"] = end
    arms = {arm: scenario.arms[arm]} if arm in scenario.arms else {}
    changes = {"rounds": at + scenario.rounds, "policies": policies, "arms": arms}
    return load_scenario(scenario, changes), at


def _lifting(shares: pd.DataFrame, lifted_at: dict[str, int]) -> Tables:
    leading, rows = _leading(shares), []
    for arm, path in leading.groupby("arm", sort=False):
        before, after = (
            path[path["round"].between(end - FINAL_ROUNDS, end - 1)]
            .groupby("replicate")["share"]
            .mean()
            for end in (lifted_at[arm], path["round"].max() + 1)
        )
        was, now = (np.clip(mean_interval(values), 0, 1) for values in (before, after))
        outcome = "unclear"
        if now[2] < HALF:
            outcome = "stays free" if was[2] < HALF else "ends free"
        elif now[1] > HALF:
            outcome = "concentrates again" if was[2] < HALF else "was never clearly free"
        rows.append((arm, lifted_at[arm], outcome, *was, *now, *mean_interval(after - before)))
    names = [
        f"{when}{end}" for when in ("before", "after", "change") for end in ("", "_low", "_high")
    ]
    return {
        "lifting": pd.DataFrame(rows, columns=["arm", "lifted_at", "outcome", *names]),
        "lifting_rounds": means_by(leading, ["arm", "round"], "share", 0, 1),
    }
