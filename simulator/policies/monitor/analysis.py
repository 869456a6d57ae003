"""How well monitoring did: delays, false alarms, and what it can and cannot see."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import means_by
from simulator.reporting import style, wording
from simulator.reporting.arm_figures import over_rounds
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, columns, records

ONE_WRITER = 0.9  # A sample counts as all alike when one writer has this share of it.
NOT_SHARES = ("ratings_a_round", "detection_delay", "delay_by_chance")
MEASURES = {
    "detection_delay": "rounds from a drift to its alarm",
    "delay_by_chance": "the same, from false alarms alone",
    "drifts_detected": "drifts followed by an alarm",
    "detected_by_chance": "that share, from false alarms alone",
    "alarms_when_drifted": "alarms while a judge has drifted",
    "alarms_without_the_drift": "the same checks, without the drift",
    "false_alarms": "alarms when nothing has drifted",
    "alarms_mixed_writers": "those alarms, while writers are mixed",
    "alarms_one_writer": "those alarms, once 90% use one writer",
    "probe_mixed_writers": "swap probe's alarms, while writers are mixed",
    "probe_one_writer": "swap probe's alarms, once 90% use one writer",
    "ratings_a_round": "ratings per round",
}
PANELS = {
    "agreement": "Judge's agreement with raters",
    "alarm": "Checks with an alarm from the raters",
    "top_writer_share": "Sample written with one writer",
    "probe_alarm": "Checks with an alarm from the swap probe",
}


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


def build_report(outcome: Outcome) -> Report:
    table = outcome.tables["monitoring"]
    shown: dict[str, dict[str, str]] = {arm: {} for arm in table["arm"].unique()}
    for row in records(table[table["n"] > 0]):
        name = row["measure"]
        is_share, decimals = name not in NOT_SHARES, 1 if "delay" in name else None
        shown[row["arm"]][name] = cell(*columns(row, "mean"), is_share, decimals=decimals)
    body = [
        [label, *(values.get(measure, wording.UNDEFINED) for values in shown.values())]
        for measure, label in MEASURES.items()
    ]
    note = (
        "The swap probe scores each sampled résumé in the judge's words and in a person's. "
        "A fair, stable judge sets off about 9% of the raters' alarms and 5% of the probe's."
    )
    caption = "Raters can see a large drift in validity, but not a lift that every résumé gets."
    return Report(
        "",
        [Finding("monitor", _finding(arm, its), arm=arm, **its) for arm, its in shown.items()],
        [ReportTable("Monitoring, over all rounds", ["measure", *shown], body, note)],
        [ReportFigure("monitoring", caption, partial(_draw, outcome))],
    )


def _finding(arm: str, values: dict[str, str]) -> str:
    if "detection_delay" in values:
        text = f"Under {arm} an alarm follows a drift after {values['detection_delay']} rounds"
        if "delay_by_chance" in values:
            text += f", where false alarms alone would take {values['delay_by_chance']}"
    elif "alarms_when_drifted" in values:
        text = f"Under {arm} no alarm followed any drift"
    else:
        text = f"Under {arm} nothing drifts, yet {values['false_alarms']} of checks raise an alarm"
    if probe := values.get("probe_mixed_writers") or values.get("probe_one_writer"):
        text += f"; a paired test flags self-preference in {probe} of checks"
        if "alarms_when_drifted" in values and "false_alarms" in values:
            text += f", but until the drift the raters flag {values['false_alarms']}"
    return f"{text}."


def _draw(outcome: Outcome) -> Any:
    keys, checks = ["arm", "replicate", "round"], outcome.tables["monitor_rounds"]
    rounds = checks.groupby(keys, sort=False)[list(PANELS)].mean().reset_index()
    figure = over_rounds(outcome, rounds, PANELS)
    for axis in figure.axes[1:]:
        style.percent(axis.yaxis, whole=True)
    return figure
