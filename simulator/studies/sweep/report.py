"""The report of `sweep`."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.vary import scenario_keys
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import describe_arms, under_arm
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.key_labels import key_label, key_phrase, value_text
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable, advice
from simulator.reporting.wording import (
    capitalised,
    define_metrics,
    indexed,
    level_in,
    marked_change,
    records,
    share_of,
)
from simulator.studies.sweep import figures
from simulator.studies.sweep.analysis import NO_LEADER, SCREENER, is_measured, leaders, shown_metric

MOST_OPEN_ROWS = 60
SAME_NUMBERS = "Means over the last ten rounds, with the same random numbers at every point."
MOST_SPANS = 5  # Beyond this, a list of stretches is harder to read than a count.
VERDICTS = {
    "lock-in": "locks in",
    "dominance": "is dominated by one model",
    "plural": "stays plural",
    "inconclusive": "has no clear verdict",
}
VERDICTS_MEAN = (
    "Lock-in means that history picks the winner. A dominant model wins from any start, and in a "
    "plural market no model has a majority of model users."
)


def build_report(outcome: Outcome) -> Report:
    keys = list(outcome.options["vary"])
    title = f"How does '{outcome.market.name}' change with {listing(map(key_phrase, keys))}?"
    report = Report(title, tables=[_points(outcome)], figures=_figures(outcome))
    report.findings += [*_warnings(outcome), _answer(outcome), *_limits(outcome)]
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
        caption = f"The verdict of `hiresim lockin` at each point. {VERDICTS_MEAN}"
        wanted.append(("verdicts", caption, figures.verdict_map))
    if count == 1:
        meanings = define_metrics(figures.curve_metrics(outcome))
        wanted.append(("curves", f"{SAME_NUMBERS} {meanings}", figures.curves))
    elif count == 2:
        caption = f"{SAME_NUMBERS} {define_metrics([shown])}{gaps}"
        wanted.append(("phase_map", caption, figures.phase_map))
    return [ReportFigure(name, caption, partial(draw, outcome)) for name, caption, draw in wanted]


def _answer(outcome: Outcome) -> Finding:
    """About the first arm that the keys move. The table has the others."""
    name, keys, arms = shown_metric(outcome), list(outcome.options["vary"]), outcome.options["arms"]
    table = outcome.tables["sweep"].query("metric == @name").dropna(subset="mean")
    spread = table.groupby("arm")["mean"].nunique()
    arm = next((arm for arm in arms if spread.get(arm, 0) > 1), arms[0])
    said = [f"the {metric_named(name).label} {_course(records(table[table['arm'] == arm]), keys)}."]
    if "verdicts" in outcome.tables:
        points = records(outcome.tables["verdicts"].query("arm == @arm"))
        verdicts = [VERDICTS[point["verdict"]] for point in points]
        said.insert(0, f"the market {_regions(points, keys, verdicts)}.")
    points = records(leaders(outcome).query("arm == @arm"))
    if len({point["leader"] for point in points} - {NO_LEADER}) > 1:
        leading = [f"{point['leader']} leads" for point in points]
        said.append(f"the winner changes: {_regions(points, keys, leading)}.")
    text = " ".join([f"{under_arm(arm)}, {said[0]}", *map(capitalised, said[1:])])
    return Finding("course", text, arm=arm, metric=name)


def _warnings(outcome: Outcome) -> Iterator[Finding]:
    keys, table = list(outcome.options["vary"]), outcome.tables["sweep"]
    for key in keys:
        along = table.groupby([*(k for k in keys if k != key), "arm", "metric"])["mean"]
        if along.size().max() > 1 and along.nunique().max() <= 1:
            text = (
                f"Warning: {key} has no effect here. Every one of its values gives exactly the "
                "same markets, so check that this scenario and these arms use it."
            )
            yield Finding("idle_key", text, key=key)
    if (wanted := outcome.options["metric"]) != shown_metric(outcome):
        text = f"Warning: these markets do not report {wanted}, so {LEADER} is shown."
        yield Finding("not_measured", text, metric=wanted)


def _where(row: Any, keys: list[str]) -> str:
    return listing(f"{key_phrase(key)} is {value_text(key, row[key])}" for key in keys)


def _regions(rows: list[Any], keys: list[str], kinds: list[str]) -> str:
    """Stretches of points of one kind along a single key, or else counts."""
    stretches = [
        (kind, [row[keys[0]] for _, row in run])
        for kind, run in groupby(zip(kinds, rows, strict=True), key=lambda pair: pair[0])
    ]
    if len(stretches) == 1:
        return f"{kinds[0]} at every point"
    if len(keys) > 1 or len(stretches) > MOST_SPANS:
        (first, count), *rest = Counter(kinds).most_common()
        return listing(
            [f"{first} at {count} of {len(kinds)} points", *(f"{k} at {n}" for k, n in rest)]
        )
    where = f"where {key_phrase(keys[0])} is"
    return listing(f"{kind} {where} {_span(keys[0], values)}" for kind, values in stretches)


def _course(rows: list[Any], keys: list[str]) -> str:
    if not rows:
        return "is not measured"
    least = min(rows, key=lambda row: row["mean"])
    most = max(rows, key=lambda row: row["mean"])
    low, high = wording.level(least), wording.level(most)
    if least["mean"] == most["mean"] or least["high"] >= most["low"]:
        return f"does not clearly change: it stays between {low} and {high}"
    return f"ranges from {low} when {_where(least, keys)}, to {high} when {_where(most, keys)}"


def _span(key: str, values: list[Any]) -> str:
    texts = [value_text(key, value) for value in values]
    is_range = len(values) > 2 and not isinstance(values[0], str)
    return f"{texts[0]} to {texts[-1]}" if is_range else " or ".join(texts)


def _limits(outcome: Outcome) -> Iterator[Finding]:
    tables, keys = outcome.tables, list(outcome.options["vary"])
    if outcome.options["refine"]:
        count, total = tables["verdicts"]["simulated"].sum(), len(tables["verdicts"])
        text = (
            f"{count:,} of the {total:,} verdicts were simulated, and the rest inferred from those "
            "around them, so a small island could be missed."
        )
        yield Finding("inferred", text, simulated=count, verdicts=total)
    flags = pd.concat(tables[name] for name in ("horizons", "verdicts") if name in tables)
    moving = flags[flags["settled"].eq(False).fillna(False).astype(bool)]
    if len(moving):
        count = len(moving.drop_duplicates(keys))
        arms, points = list(moving["arm"].unique()), len(flags.drop_duplicates(keys))
        text = (
            f"At {count:,} of {points:,} points the market is still moving under "
            f"{listing(arms, 4)}, so those results may be premature. "
        )
        text += "That is the long run's cap." if outcome.market.long_run else "Add --long-run."
        yield Finding("unsettled", text, moving=arms, points=count)
