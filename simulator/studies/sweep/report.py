"""The report of `sweep`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.variants import scenario_keys
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import describe_arms
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.findings import advice
from simulator.reporting.key_labels import key_label, key_phrase, value_text
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import (
    define_metrics,
    indexed,
    level_in,
    marked_change,
    records,
    share_of,
)
from simulator.studies.sweep import figures, maps
from simulator.studies.sweep.findings import SCREENER, add_findings, is_measured, shown_metric
from simulator.studies.sweep.leaders import arms_that_change_leader, leaders

MOST_OPEN_ROWS = 60
SAME_NUMBERS = "Means over the last ten rounds, with the same random numbers at every point."


def build_report(outcome: Outcome) -> Report:
    keys = list(outcome.options["vary"])
    title = f"How does '{outcome.market.name}' change with {listing(map(key_phrase, keys))}?"
    report = Report(title, tables=[_points(outcome)], figures=_figures(outcome))
    add_findings(report, outcome)
    if len(keys) > 2:
        report.details.append(advice("Three keys make no figure; sweep.csv has every point."))
    add_assumptions(report, outcome.market, outcome.options["arms"], scenario_keys(keys))
    return report


def _points(outcome: Outcome) -> ReportTable:
    keys, table = list(outcome.options["vary"]), outcome.tables["sweep"]
    metric = shown_metric(outcome)
    others = [LEADER, SCREENER, "hire_quality", "impact_ratio"]
    if len(outcome.options["arms"]) > 1:
        others.append("cost")
    beside = [name for name in others if name != metric and is_measured(outcome, name)]
    found = indexed(table, *keys, "arm", "metric")
    most_used = indexed(leaders(outcome), *keys, "arm")
    verdicts = indexed(outcome.tables.get("verdicts", pd.DataFrame()), *keys, "arm")
    body = []
    for row in records(table[table["metric"] == metric]):
        point = (*(row[key] for key in keys), row["arm"])
        model = most_used.get(point)
        line = [value_text(key, row[key]) for key in keys]
        line += [row["arm"], wording.level(row), marked_change(row)]
        line.append(f"{model['model']} {share_of(model, 'mean')}" if model else wording.UNDEFINED)
        line += [level_in(found, *point, name) for name in beside]
        body.append([*line, verdicts[point]["verdict"]] if verdicts else line)
    change = "change, points" if metric_named(metric).percent else "change"
    names = [*map(key_label, keys), "arm", metric_named(metric).label, change]
    names += ["most used, on average", *(metric_named(name).label for name in beside)]
    if verdicts:
        names.append("verdict")
    note = (
        f"Changes are from the baseline at the same point. {wording.SPANS_ZERO} "
        f"{define_metrics([metric, *beside])} {describe_arms(outcome)}"
    )
    return ReportTable("At each point", names, body, note, len(body) <= MOST_OPEN_ROWS)


def _figures(outcome: Outcome) -> list[ReportFigure]:
    count, shown = len(outcome.options["vary"]), shown_metric(outcome)
    gaps = " Blank points were not simulated." if outcome.options["refine"] else ""
    wanted: list[tuple[str, str, Any]] = []
    if "verdicts" in outcome.tables and count <= 2:
        caption = "The verdict of `hiresim lockin` at each point."
        wanted.append(("verdicts", caption, maps.verdict_map))
    if count == 1:
        meanings = define_metrics(figures.curve_metrics(outcome))
        wanted.append(("curves", f"{SAME_NUMBERS} {meanings}", figures.curves))
        caption = "Each writer's share of the applicants at the end, averaged over replicates."
        wanted.append(("writers", caption, figures.writers))
    elif count == 2:
        caption = f"{SAME_NUMBERS} {define_metrics([shown])}{gaps}"
        wanted.append(("phase_map", caption, maps.phase_map))
        if arms_that_change_leader(leaders(outcome)):
            caption = f"The most used model, where its interval lies above all the others.{gaps}"
            wanted.append(("leaders", caption, maps.leader_map))
    return [ReportFigure(name, caption, partial(draw, outcome)) for name, caption, draw in wanted]
