"""Whether each policy prevents concentration among applicants, reduces it, or only delays it."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.scenario.schema import BASELINE, Scenario
from simulator.stats.intervals import mean_interval
from simulator.stats.settling import NEGLIGIBLE, all_settled
from simulator.stats.summary import Tables
from simulator.studies.cautions import why_idle
from simulator.studies.verdicts import TIPPED, concentrated_above

LEADER = "top_writer_share"
SAME_PLACE = 0.1  # A leader that ends this near the baseline's has, in the end, won as much.
PREVENTS, REDUCES, DELAYS, NO_EFFECT = "prevents", "reduces", "only delays", "does not affect"
INCREASES, TOO_EARLY, UNCLEAR, IDLE = "increases", "too early to say", "unclear", "cannot act"


def policy_effects(
    tables: Tables, scenario: Scenario, arms: list[str], long_run: bool = False
) -> pd.DataFrame:
    """A row for each arm beside the baseline, from `rounds`, `settling` and `summary`."""
    ends = tables["summary"].query("metric == @LEADER").set_index("arm")
    trends = tables["settling"].query("metric == @LEADER").set_index("arm")
    # A short run may well have stopped too soon, so there a doubt counts as movement.
    is_moving = ~trends["settled"].fillna(long_run) & (trends["change"].abs() > NEGLIGIBLE)
    direction = np.sign(trends["change"]).where(is_moving, 0)
    settled, limit = all_settled(tables["settling"], ["arm"]), concentrated_above(scenario)
    level = TIPPED if ends.loc[BASELINE, "mean"] > TIPPED else limit
    times = _times_to_reach(tables["rounds"], level)
    rows = []
    for arm in arms:
        if arm == BASELINE:
            continue
        delay = _delay(times[arm], times[BASELINE], scenario.rounds)
        effect = classify(ends.loc[arm], ends.loc[BASELINE], delay["delay_low"], limit)
        is_closing = direction[arm] > 0 or (direction[BASELINE] < 0 and effect == REDUCES)
        if why_idle(scenario, arm):
            effect = IDLE
        elif effect in (PREVENTS, REDUCES) and is_closing:
            effect = TOO_EARLY
        both = settled[arm] & settled[BASELINE]
        rows.append({"arm": arm, "effect": effect, "level": level, **delay, "settled": both})
    return pd.DataFrame(rows).assign(rounds=scenario.rounds).astype({"settled": "boolean"})


def classify(end: Any, baseline: Any, least_delay: float, limit: float) -> str:
    """From the summary's rows for the leader's share, in the arm and in the baseline."""
    is_concentrated = baseline["low"] > limit
    is_lower = end["diff_high"] < 0 and end["diff"] < -NEGLIGIBLE
    if end["diff_low"] > 0 and end["diff"] > NEGLIGIBLE:
        return INCREASES
    if is_concentrated and is_lower and end["high"] < limit:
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
