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
from simulator.reporting.arm_figures import DotPanel, as_dots, dot_figure
from simulator.reporting.arm_wording import majority
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Columns, Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import (
    cell,
    define_metrics,
    duration,
    plain,
    records,
    share,
)
from simulator.scenario.schema import BASELINE

FEWEST_SAMPLES = {"morris": 10, "sobol": 64}  # Below these, resampled intervals are too narrow.
INDEX_MEANINGS = {
    "morris": "mu* is the mean size of the change as a parameter crosses its whole range.",
    "sobol": (
        "The total index is the share of the variance that involves a parameter, alone or with "
        "others. The first-order index (first_order) is the share that it explains alone. "
        "Sampling error can put an estimate outside 0 to 1, and it is then cut off here."
    ),
}
RANKED = 15
INDEX_LABELS = {
    "morris": "Mean absolute effect over the range (mu*)",
    "sobol": "Total share of variance",
}


def build_report(outcome: Outcome) -> Report:
    options, table = outcome.options, outcome.tables["sensitivity"]
    report = Report(f"Which unknown decides '{outcome.market.name}'?")
    shown = _within_bounds(table) if options["method"] == "sobol" else table
    for arm, rows in shown.groupby("arm", sort=False):
        _add_ranking(report, str(arm), records(rows), options)
    report.findings = list(dict.fromkeys(report.findings))  # Arms can share a warning.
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
    report.assumptions.append(
        "The ranges that are sampled are assumed. A key that the scenario or --set states is held."
    )
    add_assumptions(report, outcome.market, arms, sampled)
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


def _index(row: Any) -> str:
    return cell(row["index"], row["low"], row["high"])


def _explained(arm: str, label: str) -> str:
    return f"the {label}" if arm == BASELINE else f"the effect of {arm} on the {label}"


def _add_ranking(report: Report, arm: str, rows: list[Any], options: dict[str, Any]) -> None:
    what, method = _explained(arm, metric_named(options["metric"]).label), options["method"]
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
    report.tables.append(ReportTable.of(f"What moves {what}", rows, shown, note))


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
        findings = [f"{top['parameter']}, which is {top['status']}, moves {what} most."]
        if others:
            names = listing((row["parameter"] for row in others), 3)
            findings[0] += f" Also clearly above chance: {names}."
    is_close = first["low"] < second["high"] or first["high"] > 1.5 * first["index"]
    if is_close or options["samples"] < FEWEST_SAMPLES[options["method"]]:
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
    caption = (
        "Every unknown is drawn from its range, and a tie does not count as beating. Each market "
        "is one noisy run, so a policy that only stirs the luck scores about 50%. "
        + define_metrics(table["metric"])
    )
    report.figures.append(ReportFigure("robustness", caption, partial(_draw_robustness, outcome)))


def _draw_ranking(table: pd.DataFrame, options: dict[str, Any]) -> Any:
    method, label = options["method"], metric_named(options["metric"]).label
    leading = table.groupby("arm").head(RANKED)["parameter"]
    rows = table[table["parameter"].isin(leading)].rename(columns={"index": "mean"})
    panels = [
        DotPanel(_explained(str(arm), label), own, line=0, label=INDEX_LABELS[method])
        for arm, own in rows.groupby("arm", sort=False)
    ]
    return dot_figure(panels, "parameter", f"{method.capitalize()} method; 95% intervals")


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
