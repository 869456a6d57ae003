"""The report of `sweep`."""

from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.evidence.schema import HUMAN
from simulator.reporting import wording
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import indexed, is_effect, marked_change, plain, records
from simulator.scenario.keys import key_path
from simulator.scenario.schema import BASELINE
from simulator.stats.metrics import metric
from simulator.storage.outcome import Outcome
from simulator.studies.sweep import figures

TERMINAL_ROWS = 60


def build_report(outcome: Outcome) -> Report:
    keys, arms, table = (
        list(outcome.options["vary"]),
        outcome.options["arms"],
        outcome.tables["sweep"],
    )
    report = Report(f"How does '{outcome.market.name}' change with {listing(keys)}?")
    leaders, verdicts = table[table["metric"] == "top_writer_share"], outcome.tables.get("verdicts")
    for arm in arms:
        if verdicts is not None:
            rows = records(verdicts[verdicts["arm"] == arm])
            report.findings.append(
                f"{arm}: {_regions(rows, keys, [row['verdict'] for row in rows])}."
            )
        report.findings.append(_course(records(leaders[leaders["arm"] == arm]), keys, arm))

    beside = [name for name in ("hire_quality", "impact_ratio") if (table["metric"] == name).any()]
    found = indexed(table, *keys, "arm", "metric")
    models = outcome.tables["writers"][outcome.tables["writers"]["model"] != HUMAN]
    most_used = indexed(models.sort_values("mean", kind="stable"), *keys, "arm")  # The last stays.
    body = [
        [
            *(plain(row[key]) for key in keys),
            row["arm"],
            wording.level(row),
            "" if row["arm"] == BASELINE else marked_change(row),
            _model(most_used.get((*(row[k] for k in keys), row["arm"]))),
            *(_level(found.get((*(row[k] for k in keys), row["arm"], name))) for name in beside),
        ]
        for row in records(leaders)
    ]
    names = [
        *(_short(key, keys) for key in keys),
        "arm",
        "leader's share",
        "change, points",
        "most used, on average",
        *(metric(name).label for name in beside),
    ]
    if verdicts is not None:
        names, body = (
            [*names, "verdict"],
            [[*row, v] for row, v in zip(body, verdicts["verdict"], strict=True)],
        )
    note = "Changes are from the baseline at the same point. " + wording.SPANS_ZERO
    report.tables.append(
        ReportTable("At each point", names, body, note, len(body) <= TERMINAL_ROWS)
    )

    if verdicts is not None and len(keys) <= 2:
        caption = "The verdict of `hiresim lockin` at each point."
        report.figures.append(
            ReportFigure("verdicts", caption, partial(figures.verdict_map, outcome))
        )
    if len(keys) <= 2:
        name, draw = (
            ("curves", figures.curves) if len(keys) == 1 else ("phase_map", figures.phase_map)
        )
        caption = "The last ten rounds, with the same random numbers at every point."
        report.figures.append(ReportFigure(name, caption, partial(draw, outcome)))
    else:
        report.findings.append("Three or more keys make no figure; sweep.csv has every point.")
    add_assumptions(report, outcome.market, arms, keys)
    return report


def _level(row: Any) -> str:
    return wording.level(row) if row else wording.UNDEFINED


def _model(row: Any) -> str:
    if not row:
        return wording.UNDEFINED
    return f"{row['model']} {wording.share(row['mean'], row['low'], row['high'])}"


def _short(key: str, keys: list[str]) -> str:
    """Its last part, where that tells it from the others."""
    ends = [key_path(other)[-1] for other in keys]
    return key_path(key)[-1] if len(set(ends)) == len(ends) else key


def _where(row: Any, keys: list[str]) -> str:
    return ", ".join(f"{_short(key, keys)} = {plain(row[key])}" for key in keys)


def _regions(rows: list[Any], keys: list[str], kinds: list[str]) -> str:
    """Runs of points of one kind along a single key, or else counts."""
    if len(keys) > 1:
        return listing(
            f"{kind} at {kinds.count(kind)} of {len(kinds)} points" for kind in dict.fromkeys(kinds)
        )
    parts = []
    for kind, run in groupby(zip(kinds, rows, strict=True), key=lambda pair: pair[0]):
        values = [row[keys[0]] for _, row in run]
        is_range = len(values) > 2 and not isinstance(values[0], str)
        span = (
            f"{plain(values[0])} to {plain(values[-1])}"
            if is_range
            else listing(map(plain, values))
        )
        parts.append(f"{kind} at {_short(keys[0], keys)} = {span}")
    return "; ".join(parts)


def _course(rows: list[Any], keys: list[str], arm: str) -> str:
    least, most = (pick(rows, key=lambda row: row["mean"]) for pick in (min, max))
    if least["mean"] == most["mean"]:
        text = f"Under {arm} the leading writer's share is {wording.level(least)} at every point."
    else:
        ends = (f"{wording.level(row)} at {_where(row, keys)}" for row in (least, most))
        text = f"Under {arm} the leading writer's share runs from {' to '.join(ends)}."
    if arm == BASELINE or pd.isna(least["diff_low"]):
        return text
    kinds = [
        "not clearly different" if not is_effect(row) else "lower" if row["diff"] < 0 else "higher"
        for row in rows
    ]
    halves = [
        "below half" if r["high"] < 0.5 else "above half" if r["low"] > 0.5 else "near half"
        for r in rows
    ]
    return (
        f"{text} Against the baseline it is {_regions(rows, keys, kinds)}. "
        f"It is {_regions(rows, keys, halves)}."
    )
