"""How well monitoring did: delays, false alarms, and what it can and cannot see."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.experiments.intervals import means_by

ONE_WRITER = 0.9  # A sample counts as all alike when one writer has this share of it.
NOT_SHARES = ("ratings_a_round", "detection_delay", "delay_by_chance")


def drift_episodes(checks: pd.DataFrame) -> pd.DataFrame:
    """From the first check of a drifted judge to the next alarm, or to the last check."""
    rows: list[tuple[Any, ...]] = []
    for key, history in checks.groupby(["arm", "replicate", "judge"], sort=False):
        began, previous, was_seen = None, 0, False
        for round, drifted, alarm in history[["round", "drifted", "alarm"]].to_numpy():
            if began is not None and not drifted:
                rows.append((*key, began, previous - began, 0))
                began = None
            was_seen &= bool(drifted)
            if drifted and began is None and not was_seen:
                began = round
            if began is not None and alarm:
                rows.append((*key, began, round - began, 1))
                began, was_seen = None, True
            previous = round
        if began is not None:
            rows.append((*key, began, previous - began, 0))
    return pd.DataFrame(rows, columns=["arm", "replicate", "judge", "began", "delay", "detected"])


def monitoring(
    checks: pd.DataFrame, episodes: pd.DataFrame, ends: dict[str, float]
) -> pd.DataFrame:
    """`ends` gives the round in which each arm's drift is over, had nobody retuned."""
    keys = ["arm", "replicate"]
    sound, alike = checks["drifted"] == 0, checks["top_writer_share"] >= ONE_WRITER
    per_check = checks[keys].assign(
        false_alarms=checks["alarm"].where(sound),
        alarms_when_drifted=checks["alarm"].where(~sound),
        alarms_without_the_drift=checks["alarm_without_drift"].where(~sound),
        alarms_mixed_writers=checks["alarm"].where(sound & ~alike),
        alarms_one_writer=checks["alarm"].where(sound & alike),
        probe_mixed_writers=checks["probe_alarm"].where(sound & ~alike),
        probe_one_writer=checks["probe_alarm"].where(sound & alike),
    )
    values = per_check.groupby(keys, sort=False).mean()
    work = checks.groupby(keys, sort=False).agg(ratings=("ratings", "sum"), n=("round", "nunique"))
    values["ratings_a_round"] = work["ratings"] / work["n"]
    found = episodes.assign(delay=episodes["delay"].where(episodes["detected"] == 1))
    found = found.groupby(keys)[["delay", "detected"]].mean().astype(float)
    values["detection_delay"], values["drifts_detected"] = found["delay"], found["detected"]
    in_time = checks[checks["round"] < checks["arm"].map(ends)]
    values = values.join(_by_chance(in_time, episodes))
    long = values.reset_index().melt(keys, var_name="measure")
    table = means_by(long, ["arm", "measure"], "value", 0)
    is_share = ~table["measure"].isin(NOT_SHARES)
    table["high"] = np.minimum(table["high"], np.where(is_share, 1, np.inf))
    return table


def _by_chance(checks: pd.DataFrame, episodes: pd.DataFrame) -> pd.DataFrame:
    """For each drift, the wait for an alarm that would have rung without it."""
    keys = ["arm", "replicate", "judge"]
    alarms = checks[checks["alarm_without_drift"] == 1].groupby(keys)["round"].agg(list).to_dict()
    waits = []
    for *key, began in episodes[[*keys, "began"]].to_numpy():
        later = [round for round in alarms.get(tuple(key), ()) if round >= began]
        waits.append(min(later) - began if later else np.nan)
    delay = np.array(waits, dtype=float)
    found = episodes[keys[:2]].assign(detected_by_chance=~np.isnan(delay), delay_by_chance=delay)
    return found.groupby(keys[:2]).mean()
