"""Guessing from single policies which pairs of them are worth playing."""

from itertools import combinations

import pandas as pd

from simulator.common.errors import InputError
from simulator.scenario.loading import choose_arms
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.decide.targets import Target

HARM = 0.25  # A policy harms a target if it meets it in this much less of the markets than none.


def useful_pairs(
    scenario: Scenario, outcomes: pd.DataFrame, targets: list[Target], leader: str | None
) -> list[str]:
    """The pairs that promise more than either part, and to cost less than the leader so far.

    Those that no other pair beats on both promise and cost come first.
    """
    if leader == BASELINE:
        return []
    policies = {arm: set(scenario.policies_of(arm)) for arm in outcomes["arm"].unique()}
    singles = [arm for arm, names in policies.items() if names - policies[BASELINE] == {arm}]
    played_by_all = outcomes["draw"] <= outcomes.groupby("arm")["draw"].max().min()
    outcomes = outcomes[played_by_all]
    wide = outcomes.pivot(index=["hypothesis", "draw"], columns="arm")
    alone = outcomes.groupby("arm")[["targets_met", "extra_cost"]].mean()
    promise, costs = {}, {}
    for one, other in combinations(singles, 2):
        pair = f"{one}+{other}"
        if policies[one] | policies[other] in policies.values() or _conflicts(scenario, pair):
            continue
        met = pd.concat([_met_together(wide, target, one, other) for target in targets], axis=1)
        count, cost = met.sum(axis=1).mean(), alone["extra_cost"][[one, other]].sum()
        is_cheaper = leader is None or cost < alone["extra_cost"][leader]
        if is_cheaper and count > alone["targets_met"][[one, other]].max():
            promise[pair], costs[pair] = (met.all(axis=1).mean(), count), round(cost, 9)
    cheapest_first = sorted(costs, key=lambda pair: costs[pair])
    ranked = sorted(cheapest_first, key=lambda pair: promise[pair], reverse=True)
    beaten = [p for at, p in enumerate(ranked) if any(costs[q] <= costs[p] for q in ranked[:at])]
    return [pair for pair in ranked if pair not in beaten] + beaten


def _conflicts(scenario: Scenario, pair: str) -> bool:
    try:
        choose_arms(scenario, pair)
    except InputError:
        return True
    return False


def _met_together(wide: pd.DataFrame, target: Target, one: str, other: str) -> "pd.Series[bool]":
    """Their effects add up. Unless one of them harms the target, either alone will do too."""
    values, met = wide[str(target)], wide[target.met_column].astype(bool)
    together: pd.Series[bool] = target.is_met_by(values[one] + values[other] - values[BASELINE])
    if met[[one, other]].mean().min() < met[BASELINE].mean() - HARM:
        return together
    return together | met[one] | met[other]
