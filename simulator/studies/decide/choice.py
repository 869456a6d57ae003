"""From outcomes to a choice: which arms suffice, which is cheapest, and which comes closest."""

from dataclasses import dataclass
from math import ceil

import pandas as pd

from simulator.experiments.intervals import mean_interval
from simulator.scenario.schema import BASELINE, Scenario

SAME_COST = 0.02  # Arms within this share of the baseline's cost count as equally dear.
ABOUT_AS_CLOSE = 0.05  # In the share of markets, and in the mean number of targets met.


@dataclass(frozen=True)
class Standard:
    """An arm suffices if, under each hypothesis, it meets every target in enough of the markets."""

    scenario: Scenario
    draws: int
    required: float

    @property
    def misses_allowed(self) -> int:
        return self.draws - ceil(self.required * self.draws - 1e-9)

    def not_failed(self, outcomes: pd.DataFrame) -> list[str]:
        """The arms that suffice, or still could in the markets that they have yet to play."""
        misses = (~outcomes["meets"]).groupby([outcomes["arm"], outcomes["hypothesis"]], sort=False)
        most = misses.sum().groupby("arm", sort=False).max()
        return list(most.index[most <= self.misses_allowed])

    def cheapest(self, outcomes: pd.DataFrame, arms: list[str]) -> str | None:
        """No policy comes first. At equal cost, so does the simpler arm, and then the surer."""
        if not arms:
            return None
        if BASELINE in arms:
            return BASELINE
        means = outcomes.groupby("arm")[["cost", "extra_cost", "meets"]].mean().loc[arms]
        margin = SAME_COST * (means["cost"] - means["extra_cost"]).mean()
        near = means["meets"][means["extra_cost"] <= means["extra_cost"].min() + margin]
        policies = {arm: len(self.scenario.policies_of(arm)) for arm in near.index}
        return str(min(policies, key=lambda arm: (policies[arm], -near[arm])))

    def answer(self, outcomes: pd.DataFrame) -> str | None:
        return self.cheapest(outcomes, self.not_failed(outcomes))

    def closest(self, outcomes: pd.DataFrame) -> str:
        return str(self.cheapest(outcomes, near_the_best(outcomes)))


def near_the_best(outcomes: pd.DataFrame) -> list[str]:
    """The arms that played every market and are not clearly behind the best one."""
    best, is_near = closest_first(outcomes)[0], []
    for measure in ("meets", "targets_met"):
        table = outcomes.pivot(index=["hypothesis", "draw"], columns="arm", values=measure)
        table = table.dropna(axis="columns").astype(float)
        is_near.append(table.rsub(table[best], axis="index").apply(_may_be_chance))
    near = is_near[0] & is_near[1]
    return list(near.index[near])


def _may_be_chance(shortfalls: pd.Series) -> bool:
    """Whether an arm's shortfall from the best one, market by market, is small or unclear."""
    mean, low, _ = mean_interval(shortfalls.to_numpy())
    return mean <= ABOUT_AS_CLOSE or low <= 0


def closest_first(outcomes: pd.DataFrame) -> list[str]:
    """By the share of markets with every target met, then by targets met, then by cost."""
    means = outcomes.groupby("arm", sort=False)[["meets", "targets_met", "extra_cost"]].mean()
    means.insert(2, "is_policy", means.index != BASELINE)
    return list(means.sort_values(list(means), ascending=[False, False, True, True]).index)
