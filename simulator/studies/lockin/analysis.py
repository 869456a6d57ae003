"""Beyond the verdict: the loop with one link cut, how soon it tips, and what follows a repeal."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.errors import InputError
from simulator.engine.execution import Run, Runner
from simulator.engine.outcome import Tables
from simulator.engine.recording import WATCHED
from simulator.experiments.intervals import interval_names, mean_interval, means_by, wilson
from simulator.experiments.paired_experiments import screening_under
from simulator.experiments.playing import FIRST_LEVEL, first_look, with_rounds
from simulator.experiments.summary import (
    TIPPED,
    concentrated_above,
    final_shares,
    final_values,
    summarise,
)
from simulator.experiments.verdicts import UNBIASED, contenders, started_on
from simulator.market.metrics import FINAL_ROUNDS
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.registry import EMPLOYER_RULES, built_in
from simulator.scenario.schema import BASELINE, Scenario

INTACT = "as it stands"
OWN = "(own)"  # The scenario's own starting shares.


def knockout_runs(scenario: Scenario, arms: list[str]) -> list[Run]:
    starts, runs, replicates = contenders(scenario), [], first_look(scenario)
    # Memory averages over the starts, so fewer replicates of each give the same precision.
    fewer = replicates[: max(4, ceil(len(replicates) / len(starts)))]
    for arm, name, changes in _knockouts(scenario, arms):
        variant = load_scenario(scenario, _for_everybody(scenario, changes))
        labels = {"knockout": name, "arm": arm}
        runs.append(Run(labels | {"start": OWN}, variant, arm, "final", replicates))
        runs += [
            Run(labels | {"start": start}, started_on(variant, start), arm, "final", fewer)
            for start in starts
        ]
    return runs


def _for_everybody(scenario: Scenario, changes: dict[str, Any]) -> dict[str, Any]:
    """The changes, made also in the segments and groups that have values of their own."""
    more = {}
    segments = {} if "segments" in changes else scenario.segments
    for name, segment in segments.items():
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
        "employers.judges": {max(employers.judges, key=lambda name: employers.judges[name]): 1},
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
    # Memory is a model's final share after its own head start, less that after a rival's.
    is_own, by = shares["start"] == shares["model"], [*keys, "replicate"]
    ahead, behind = (shares[rows].groupby(by)["share"].mean() for rows in (is_own, ~is_own))
    memory = (ahead - behind).rename("memory").reset_index()
    columns = [*keys, "replicate", *WATCHED, "top_judge_share", "hire_quality"]
    return summarise(finals[columns].merge(memory, how="left"), keys, ("knockout", INTACT))


def _leading(shares: pd.DataFrame) -> pd.DataFrame:
    """The leading model's row in each round, with its share of those who use a model."""
    models = shares[(shares["side"] == "writer") & (shares["model"] != HUMAN)]
    each_round = models.groupby(["arm", "replicate", "round"], sort=False)["share"]
    among_users = models.assign(share=models["share"] / each_round.transform("sum"))
    return among_users.loc[each_round.idxmax()]


def tipping_times(shares: pd.DataFrame, horizons: dict[str, int]) -> pd.DataFrame:
    leading, keys = _leading(shares), ["arm", "replicate"]
    first = leading[leading["share"] >= TIPPED].drop_duplicates(keys)
    times = leading[keys].drop_duplicates().merge(first[[*keys, "model", "round"]], how="left")
    times["censored"] = times["round"].isna()
    return times.assign(round=times["round"].fillna(times["arm"].map(horizons) - 1).astype(int))


def survival(tipping: pd.DataFrame, horizons: dict[str, int]) -> pd.DataFrame:
    """Kaplan-Meier. Runs are censored only at the horizon, so it is a plain proportion."""
    parts = []
    for arm, runs in tipping.groupby("arm", sort=False):
        rounds = np.arange(horizons[str(arm)])
        tipped = np.searchsorted(np.sort(runs.loc[~runs["censored"], "round"]), rounds, "right")
        share, low, high = wilson(len(runs) - tipped, len(runs))
        parts.append({"arm": arm, "round": rounds, "not_tipped": share, "low": low, "high": high})
    return pd.concat(map(pd.DataFrame, parts))


def repealed(scenario: Scenario, arm: str) -> tuple[Scenario, int] | None:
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
    ended = load_scenario(scenario, {"policies": policies, "arms": arms})
    return with_rounds(ended, at + scenario.rounds), at


def _mean_before(path: pd.DataFrame, end: int) -> "pd.Series[float]":
    last_rounds = path[path["round"].between(end - FINAL_ROUNDS, end - 1)]
    return last_rounds.groupby("replicate")["share"].mean()


def repeal_tables(
    shares: pd.DataFrame, repealed_at: dict[str, int], scenario: Scenario, level: float = 0.95
) -> Tables:
    leading, limit, rows = _leading(shares), concentrated_above(scenario), []
    for arm, path in leading.groupby("arm", sort=False):
        before = _mean_before(path, repealed_at[arm])
        after = _mean_before(path, path["round"].max() + 1)
        was, now = (np.clip(mean_interval(values, level), 0, 1) for values in (before, after))
        (_, _, was_high), (_, now_low, now_high) = was, now
        outcome = "unclear"
        if now_high < limit:
            outcome = "stays free" if was_high < limit else "ends free"
        elif now_low > limit:
            outcome = "concentrates again" if was_high < limit else "was never clearly free"
        change = np.clip(mean_interval(after - before), -1, 1)
        rows.append((arm, repealed_at[arm], outcome, *was, *now, *change))
    names = interval_names("before", "after", "change")
    return {
        "lifting": pd.DataFrame(rows, columns=["arm", "lifted_at", "outcome", *names]),
        "lifting_rounds": means_by(leading, ["arm", "round"], "share", 0, 1),
    }


def after_repeal(runner: Runner, scenario: Scenario, arms: list[str]) -> Tables:
    repeals = {arm: found for arm in arms if (found := repealed(scenario, arm))}
    if not repeals:
        return {}
    repealed_at = {arm: at for arm, (_, at) in repeals.items()}

    def play(replicates: dict[str, range]) -> pd.DataFrame:
        runs = [
            Run({"arm": arm}, market, arm, "paths", replicates[arm])
            for arm, (market, _) in repeals.items()
        ]
        return runner.simulate(runs, "Repealing policies", only=["shares"])["shares"]

    replicates = dict.fromkeys(repeals, first_look(scenario))
    first = repeal_tables(play(replicates), repealed_at, scenario, FIRST_LEVEL)["lifting"]
    limit = concentrated_above(scenario)
    for row in first.itertuples():
        if row.outcome == "unclear" or row.before_low <= limit <= row.before_high:
            replicates[row.arm] = range(scenario.replicates)
    return repeal_tables(play(replicates), repealed_at, scenario)
