"""Whether each policy prevents concentration among applicants, reduces it, or only delays it."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Tables
from simulator.experiments.concentration import TIPPED, concentrated_above
from simulator.experiments.intervals import mean_interval
from simulator.experiments.settling import NEGLIGIBLE, all_settled
from simulator.experiments.summary import RANGE
from simulator.market.metrics import LEADER
from simulator.scenario.schema import BASELINE, Scenario

STARVED = 0.5  # With this many effective models fewer than with no bias, a market is not open.
SAME_PLACE = 0.1  # A leader that ends this near the baseline's has, in the end, won as much.
PREVENTS, REDUCES, DELAYS, NO_EFFECT = "prevents", "reduces", "only delays", "does not affect"
INCREASES, TOO_EARLY, UNCLEAR, IDLE = "increases", "too early to say", "unclear", "cannot act"


def policy_effects(tables: Tables, scenario: Scenario, idle: Collection[str] = ()) -> pd.DataFrame:
    """A row for each arm beside the baseline, from `rounds`, `settling` and `summary`."""
    ends = tables["summary"].query("metric == @LEADER").set_index("arm")
    settled, limit = all_settled(tables["settling"], ["arm"]), concentrated_above(scenario)
    trends = tables["settling"].query("metric == @LEADER").set_index("arm")
    is_rising = bool(trends["change"].get(BASELINE, 0) > 0)
    level = TIPPED if ends.loc[BASELINE, "mean"] > TIPPED else limit
    times = _times_to_reach(tables["rounds"], level)
    rows = []
    for arm in ends.index.drop(BASELINE):
        delay = _delay(times[arm], times[BASELINE], scenario.rounds)
        effect = classify(ends.loc[arm], ends.loc[BASELINE], delay["delay_low"], limit)
        # A baseline that is still concentrating can only make the difference larger.
        both = settled[arm] & (settled[BASELINE] | is_rising)
        if arm in idle:
            effect = IDLE
        elif effect in (PREVENTS, REDUCES) and (pd.isna(both) or not both):
            effect = TOO_EARLY
        elif effect == PREVENTS and _starves_models(tables, arm):
            effect = REDUCES
        row = {"arm": arm, "effect": effect, "level": level, **delay, "settled": settled[arm]}
        rows.append(row)
    return pd.DataFrame(rows).assign(rounds=scenario.rounds).astype({"settled": "boolean"})


def excess_removed(finals: pd.DataFrame, control: pd.DataFrame) -> pd.DataFrame:
    """The share of the leader's excess over the control that each arm removes, market by market.

    It is taken in the `removed_in` markets that have an excess worth removing.
    """
    leaders = finals.pivot(index="replicate", columns="arm", values=LEADER)
    excess = leaders[BASELINE] - control.set_index("replicate")[LEADER]
    removed = leaders.apply(lambda leader: (leaders[BASELINE] - leader) / excess)
    removed = removed[excess > SAME_PLACE]
    ranges = removed.quantile(list(RANGE.values())).T
    ranges.columns = pd.Index(["removed", "removed_p10", "removed_p90"])
    return ranges.assign(removed_in=len(removed)).reset_index()


def _starves_models(tables: Tables, arm: str) -> bool:
    own, control = (tables[t].query("metric == 'effective_models'") for t in ("summary", "control"))
    return bool(own.set_index("arm")["mean"][arm] <= control["mean"].iloc[0] - STARVED)


def classify(end: Any, baseline: Any, least_delay: float, limit: float) -> str:
    """From the summary's rows for the leader's share, in the arm and in the baseline."""
    is_concentrated = baseline["low"] > limit
    is_lower = end["diff_high"] < 0 and end["diff"] < -NEGLIGIBLE
    if end["diff_low"] > 0 and end["diff"] > NEGLIGIBLE:
        return INCREASES
    if is_concentrated and is_lower and max(end["high"], end.get("p90", 0)) < limit:
        return PREVENTS
    if is_concentrated and least_delay > 0 and end["diff"] > -SAME_PLACE:
        return DELAYS
    if is_lower:
        return REDUCES
    return NO_EFFECT if end["diff_low"] > -SAME_PLACE and end["diff_high"] < SAME_PLACE else UNCLEAR


def _times_to_reach(rounds: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row per replicate and a column per arm: the first round at this level, if there is one."""
    when = rounds["round"].where(rounds[LEADER] >= level)
    return when.groupby([rounds["replicate"], rounds["arm"]]).min().unstack()


def _delay(times: Any, baseline: Any, horizon: int) -> dict[str, float]:
    """The paired difference of mean times. One that never comes counts as the horizon."""
    later = times.fillna(horizon) - baseline.fillna(horizon)
    if baseline.isna().all():
        later *= np.nan  # There is nothing to delay.
    delay, low, high = np.clip(mean_interval(later), -horizon, horizon)
    return {"delay": delay, "delay_low": low, "delay_high": high, "not_reached": times.isna().sum()}
