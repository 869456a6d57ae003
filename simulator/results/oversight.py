"""How well monitoring did: delays, false alarms, and what it can and cannot see."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.results.intervals import means_by

ONE_WRITER = 0.9  # A sample counts as all alike when one writer has this share of it.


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


def monitoring(checks: pd.DataFrame, episodes: pd.DataFrame, ends: dict[str, int]) -> pd.DataFrame:
    """`ends` gives the round in which each arm's drift is over, had nobody retuned."""
    keys = ["arm", "replicate"]
    sound, alike = checks["drifted"] == 0, checks["top_writer_share"] >= ONE_WRITER
    per_check = checks[keys].assign(
        false_alarms=checks["alarm"].where(sound),
        alarms_when_drifted=checks["alarm"].where(~sound),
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
    values = values.join(_by_chance(in_time, episodes, values["false_alarms"]))
    long = values.reset_index().melt(keys, var_name="measure")
    table = means_by(long, ["arm", "measure"], "value", 0)
    is_share = ~table["measure"].isin(["ratings_a_round", "detection_delay", "delay_by_chance"])
    table["high"] = np.minimum(table["high"], np.where(is_share, 1, np.inf))
    return table


def _by_chance(checks: pd.DataFrame, episodes: pd.DataFrame, rates: pd.Series) -> pd.DataFrame:
    """What the same drifts would show to a monitor that only ever rang at its false-alarm rate."""
    keys = ["arm", "replicate"]
    last = checks.groupby([*keys, "judge"])["round"].max()
    drifts = episodes.join(last, on=[*keys, "judge"]).join(rates.rename("rate"), on=keys)
    rate, chances = drifts["rate"], (drifts["round"] - drifts["began"] + 1).astype(float)
    missed = (1 - rate) ** chances
    # The mean of a geometric delay, over the alarms that come in time.
    waited = (1 - missed) * (1 - rate) / rate.where(rate > 0) - chances * missed
    sums = drifts[keys].assign(found=1 - missed, waited=waited).groupby(keys).mean().astype(float)
    delay = sums["waited"] / sums["found"]
    return pd.DataFrame({"detected_by_chance": sums["found"], "delay_by_chance": delay})
