"""Whether a market has stopped changing: its last quarter against the quarter before."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simulator.engine.recording import WATCHED
from simulator.experiments.intervals import t_margin

NEGLIGIBLE = 0.01  # A smaller change is not called movement, however clear it is.
RESOLUTION = 0.05  # A market is called settled only if the interval rules out a larger change.
FALSE_ALARMS = 0.05


def settling(
    trends: pd.DataFrame, by: Sequence[str], separately: Sequence[str] = ()
) -> pd.DataFrame:
    """`by`, `separately`, metric, then the mean change, its interval, and `settled`.

    `trends` has a row per replicate, with each watched metric's late change. The intervals of one
    `by` group are widened to hold together with 95% confidence (Bonferroni), so that a group
    that has settled is called moving at most 5% of the time.
    """
    keys = [*by, *separately]
    changes = (
        trends.reset_index(drop=True)
        .melt([*keys, "long_enough"], list(WATCHED), "metric", "late_change", ignore_index=False)
        .sort_index(kind="stable")
    )
    # Where people do all the screening, no model has a share of it.
    changes = changes[changes["late_change"].notna() | (changes["metric"] == WATCHED[0])]
    grouped = changes.groupby([*keys, "metric"], sort=False, dropna=False)
    table = grouped["late_change"].agg(change="mean", se="sem", n="count").reset_index()
    tests = table.groupby(list(by), sort=False, dropna=False)["metric"].transform("size")
    margin = t_margin(table.pop("se"), table.pop("n").to_numpy(), 1 - FALSE_ALARMS / tests)
    change = table["change"]
    table["low"], table["high"] = (change - margin).clip(-1, 1), (change + margin).clip(-1, 1)
    is_moving = change.abs() > np.maximum(margin, NEGLIGIBLE)
    is_still = (change.abs() + margin <= RESOLUTION) & grouped["long_enough"].all().to_numpy()
    is_decided = is_moving | is_still
    table["settled"] = (~is_moving).astype("boolean").where(is_decided)
    return table


def settledness(
    trends: pd.DataFrame, by: Sequence[str], separately: Sequence[str] = ()
) -> pd.DataFrame:
    """`by`, rounds, settled: one answer per group."""
    rounds = trends.groupby(list(by), sort=False, dropna=False)["rounds"].max()
    return pd.concat(
        [rounds, all_settled(settling(trends, by, separately), by)], axis=1
    ).reset_index()


def all_settled(table: pd.DataFrame, by: Sequence[str]) -> "pd.Series[bool]":
    """By group: False if any row is moving, or else missing if any is undecided."""
    flags = table.astype({"settled": "boolean"}).groupby(list(by), sort=False, dropna=False)
    return flags["settled"].all(skipna=False)
