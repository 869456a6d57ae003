"""Whether a market has stopped changing: its last quarter against the quarter before."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.scenario.schema import Scenario
from simulator.stats.intervals import t_margin

WATCHED = ("top_writer_share", "top_model_share", "top_screener_share")
NEGLIGIBLE = 0.01  # A smaller change is not called movement, however clear it is.
RESOLUTION = 0.05  # A market is called settled only if the interval rules out a larger change.
FALSE_ALARMS = 0.05


def is_long_enough(scenario: Scenario, arm: str) -> bool:
    """Whether two quiet quarters would be more than a pause.

    Within each, 95% of the slower side must have had a turn to choose again, and no policy may
    start or end in them or later.
    """
    rates = [each.settings.revision_rate for each in scenario.employer_segments()]
    slowest = min(filter(None, [scenario.applicants.revision_rate, *rates]), default=1.0)
    events = [at for p in scenario.policies_of(arm).values() for at in (p.start, p.end) if at]
    is_slow = (1 - slowest) ** (scenario.rounds // 4) > 0.05
    return not is_slow and max(events, default=0) <= scenario.rounds / 2


def late_change(series: Array) -> Array:
    """Each column's mean over the last quarter of the rows, less that over the quarter before."""
    quarter = len(series) // 4
    if not quarter:
        return np.full(series.shape[1], np.nan)
    return np.asarray(series[-quarter:].mean(axis=0) - series[-2 * quarter : -quarter].mean(axis=0))


def trends_of(rounds: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    """The late changes, from a table of every round's metrics."""
    rows = []
    for (arm, replicate), own in rounds.groupby(["arm", "replicate"], sort=False):
        changes = late_change(own.reindex(columns=WATCHED).to_numpy())
        rows.append((arm, replicate, is_long_enough(scenario, str(arm)), *changes))
    return pd.DataFrame(rows, columns=["arm", "replicate", "long_enough", *WATCHED])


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
