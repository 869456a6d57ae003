"""The report of `sensitivity`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import wilson
from simulator.experiments.summary import concentrated_above
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style
from simulator.reporting.arm_figures import DotPanel, as_dots, dot_figure
from simulator.reporting.arm_wording import majority
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.findings import Finding
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import (
    capitalised,
    cell,
    columns,
    define_metrics,
    duration,
    plain,
    records,
    share,
    share_of,
)
from simulator.scenario.schema import BASELINE

SHOWN = 10
FEWEST_SAMPLES = {"morris": 10, "sobol": 64}  # Below these, resampled intervals are too narrow.
INDEX_MEANINGS = {
    "morris": "mu* is the mean size of the change as a parameter crosses its whole range.",
    "sobol": (
        "The total index is the share of the variance that involves a parameter, alone or with "
        "others. The first-order index (first_order) is the share that it explains alone."
    ),
}
STATUS = {"assumed": "#D55E00", "fitted": "#009E73", "measured": "#0072B2"}
RANKED = 15
INDEX_LABELS = {
    "morris": "Mean absolute effect over the range (mu*)",
    "sobol": "Total share of variance",
}


def build_report(outcome: Outcome) -> Report:
    options, table = outcome.options, outcome.tables["sensitivity"]
    report = Report(f"Which unknown decides '{outcome.market.name}'?")
    is_sobol = options["method"] == "sobol"
    shown = _within_bounds(table) if is_sobol else table
    for arm, rows in shown.groupby("arm", sort=False):
        _add_ranking(report, str(arm), records(rows), options)
    report.findings = list(dict.fromkeys(report.findings))  # Arms can share a warning.
    if is_sobol and (outside := _count_outside_bounds(table)):
        text = (
            f"A Sobol index is a share of variance, from 0 to 1, but {outside} of the estimates in "
            "sensitivity.csv came out beyond that. This is sampling error, which shrinks with "
            "more --samples. This report shows estimates and intervals cut off at 0 and 1."
        )
        report.details.append(Finding("out_of_bounds", text, estimates=outside))
    caption = (
        f"{INDEX_MEANINGS[options['method']]} The factor (chance) changes only the random "
        "numbers. Those near it cannot be told from noise."
    )
    draw = partial(_draw_ranking, shown, options)
    report.figures.append(ReportFigure("ranking", caption, draw))
    arms = [BASELINE]
    if "robustness" in outcome.tables:
        arms += list(outcome.tables["robustness"]["arm"].unique())
        _add_robustness(report, outcome)
    report.findings += _horizon_findings(outcome)
    sampled = list(outcome.tables["samples"].columns)
    if "evidence.cross_model" in sampled:
        report.assumptions.append(
            "cross_model is sampled too, so this spans both hypotheses. "
            "Any key that the scenario or --set states is held."
        )
    add_assumptions(report, outcome.market, arms, sampled)
    report.assumptions.append(
        "The ranges are assumed too. Rules and other choices by name are not sampled."
    )
    return report


def _horizon_findings(outcome: Outcome) -> Iterator[Finding]:
    table, is_long = outcome.tables["horizons"], outcome.market.long_run
    spans = listing(duration(outcome.market, rounds) for rounds in sorted(set(table["rounds"])))
    if moving := list(table.loc[table["settled"].eq(False).fillna(False), "arm"].unique()):
        text = (
            f"On average the markets were still moving after {spans} under "
            f"{listing(moving, 3)}, so a parameter may rank high for setting the pace alone. "
            f"{'Raise rounds' if is_long else 'Add --long-run'} to see where they end."
        )
        yield Finding("unsettled", text, moving=moving)
    elif is_long and spans:
        yield Finding("horizon", f"The markets were played on, and measured after {spans}.")


def _within_bounds(table: pd.DataFrame) -> pd.DataFrame:
    shares = ["index", "low", "high", "first_order", "first_low", "first_high"]
    return table.assign(**{name: table[name].clip(0, 1) for name in shares})


def _count_outside_bounds(table: pd.DataFrame) -> int:
    estimates = table[["index", "first_order"]].to_numpy()
    return int(((estimates < 0) | (estimates > 1)).sum())


def _index(row: Any) -> str:
    return cell(row["index"], row["low"], row["high"])


def _add_ranking(report: Report, arm: str, rows: list[Any], options: dict[str, Any]) -> None:
    explained, method = metric_named(options["metric"]), options["method"]
    what = f"the {explained.label}"
    if arm != BASELINE:
        what = f"the effect of {arm} on {what}"
    answer, *cautions = _ranking_findings(rows, what, options)
    top = rows[0]["parameter"]
    report.findings.append(Finding("ranking", answer, arm=arm, top=top, index=_index(rows[0])))
    report.findings += [Finding("close_ranks", text) for text in cautions]
    shown: Columns = {"rank": "rank", "parameter": "parameter"}
    shown["mu*" if method == "morris" else "total index"] = _index
    if method == "sobol":
        shown["first-order index"] = lambda r: cell(
            r["first_order"], r["first_low"], r["first_high"]
        )
    shown["status"] = lambda row: "" if pd.isna(row["status"]) else row["status"]
    shown["range"] = _range
    note = f"{define_metrics([options['metric']])} {INDEX_MEANINGS[method]}"
    report.tables.append(ReportTable.of(f"What moves {what}", rows[:SHOWN], shown, note))
    if len(rows) > SHOWN:
        report.tables.append(ReportTable.of("The rest", rows[SHOWN:], shown, is_open=False))


def _range(row: Any) -> str:
    if pd.isna(row["range_low"]):
        return "" if pd.isna(row["status"]) else "every rule"
    return f"{plain(row['range_low'])} to {plain(row['range_high'])}"


def _ranking_findings(rows: list[Any], what: str, options: dict[str, Any]) -> list[str]:
    first, second = rows[0], rows[min(1, len(rows) - 1)]
    if not first["index"] > 0:
        return [f"Nothing that was sampled moves {what}."]
    chance = next(row for row in rows if pd.isna(row["status"]))
    clear = [row for row in rows if row["low"] > chance["high"]]
    findings = [f"No unknown moves {what} clearly more than chance does."]
    if clear:
        top, *others = clear
        if options["method"] == "sobol":
            size = f"It is involved in {share_of(top, 'index')} of the variance"
        else:
            percent = metric_named(options["metric"]).percent
            change = cell(top["index"], top["low"], top["high"], percent, unit=" points")
            size = f"Across its range it makes a difference of {change}"
        findings = [f"{top['parameter']}, which is {top['status']}, moves {what} most. {size}."]
        if others:
            names = listing((row["parameter"] for row in others), 3)
            findings[0] += f" Also clearly above chance: {names}."
    is_unsettled = first["low"] < second["high"] or first["high"] > 1.5 * first["index"]
    is_small = options["samples"] < FEWEST_SAMPLES[options["method"]]
    is_narrow = all(row["high"] < 1.2 * row["index"] for row in (first, second))
    if is_unsettled and is_narrow and not is_small and second in clear:
        findings.append(f"{first['parameter']} and {second['parameter']} matter about equally.")
    elif is_unsettled or is_small:
        findings.append(
            "Warning: the sample is too small to settle the order at the top. "
            f"Try --samples {4 * options['samples']}, or fewer keys with --vary."
        )
    return findings


def _add_robustness(report: Report, outcome: Outcome) -> None:
    table, samples = outcome.tables["robustness"], outcome.tables["samples"]
    markets = samples[(samples["part"] == "market") & (samples["arm"] == BASELINE)]
    is_tipped = markets[LEADER] > concentrated_above(outcome.market)
    tipped = share(*wilson(is_tipped.sum(), len(markets)))
    text = (
        f"With no policy, one model ends with {majority(outcome.market)} of model users in "
        f"{tipped} of {counted(len(markets), 'plausible market')}."
    )
    report.findings.append(Finding("plausible_markets", text, tipped=tipped))
    by_arm = {str(arm): records(rows) for arm, rows in table.groupby("arm", sort=False)}
    metrics = list(table["metric"].unique())
    note = (
        "Each market is one noisy run, so a policy that only stirs the luck scores about 50%. "
        + define_metrics(metrics)
    )
    title = "Share of plausible markets in which a policy beats the baseline"
    names = ["arm", *(metric_named(name).label for name in metrics)]
    body = [[arm, *map(_beats, rows)] for arm, rows in by_arm.items()]
    report.tables.append(ReportTable(title, names, body, note))
    caption = "Every unknown is drawn from its range. A tie does not count as beating."
    report.figures.append(ReportFigure("robustness", caption, partial(_draw_robustness, outcome)))


def _beats(row: Any) -> str:
    text = share_of(row, "better")
    ties = round(row["markets"] * (1 - row["better"] - row["worse"])) if row["markets"] else 0
    return f"{text} ({counted(ties, 'tie')})" if ties else text


def _draw_ranking(table: pd.DataFrame, options: dict[str, Any]) -> Any:
    method = options["method"]
    arms, label = list(table["arm"].unique()), metric_named(options["metric"]).label
    count = min(RANKED, table["parameter"].nunique())
    figure, axes = style.canvas(
        len(arms), 1, 0.22 * count + 0.9, f"{method.capitalize()} method; 95% intervals"
    )
    marks = {}
    for axis, arm in zip(axes, arms, strict=True):
        rows = table[table["arm"] == arm].head(count).reset_index(drop=True)
        for status, own in rows.groupby(rows["status"].fillna("chance alone")):
            marker = style.MARKS[[*STATUS, status].index(status)]
            look = {"color": STATUS.get(status, style.GREY), "marker": marker}
            marks[status] = style.dots(axis, own.index, *columns(own, "index"), **look)
        style.label_rows(axis, list(rows["parameter"]), 44)
        title = label if arm == arms[0] else f"effect of {style.short(arm)} on the {label}"
        axis.set_title(capitalised(title))
        axis.set(xlabel=INDEX_LABELS[method], xlim=(0, None))
    style.legend(figure, marks)
    return figure


def _draw_robustness(outcome: Outcome) -> Any:
    table = as_dots(outcome.tables["robustness"], "better")
    panels = [
        DotPanel(metric_named(name).label, rows, percent=True, line=0.5, whole=True)
        for name, rows in table.groupby("metric", sort=False)
    ]
    note = (
        f"Share of {table['markets'].max()} plausible markets in which "
        "the policy beats the baseline; 95% intervals"
    )
    return dot_figure(panels, "arm", note)
