"""The report of `fit`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import wilson
from simulator.reporting import style
from simulator.reporting.assumptions import add_assumptions, hypothesis
from simulator.reporting.report import Columns, Finding, Report, ReportFigure, ReportTable, advice
from simulator.reporting.wording import cell, columns, records
from simulator.scenario.schema import BASELINE

TITLES = {"writer": "What applicants write with", "judge": "What employers screen with"}


def build_report(outcome: Outcome) -> Report:
    tables, draws = outcome.tables, outcome.options["draws"]
    report = Report(f"Which behaviours fit {outcome.options['file']}?")
    caption = "Marks are the series, with their sampling error. Bands hold 95% of the paths."
    report.figures.append(ReportFigure("fit", caption, partial(_draw, outcome)))
    report.assumptions.append(
        f"The judges are taken to be {hypothesis(outcome.market)}, and the market to be of the "
        "scenario's size. With other judges, other behaviours would fit."
    )
    if "band" not in tables:
        text = (
            f"None of {draws:,} behaviours comes near this series, so nothing is fitted. Its "
            "market may have other judges, releases or costs than the scenario, or other rules."
        )
        report.findings.append(Finding("no_fit", text))
    else:
        report.findings += [*_findings(outcome), _holdout(outcome)]
        report.details.append(advice("To play these behaviours, give this folder to --behaviours."))
        report.tables.append(_parameters(outcome))
    add_assumptions(report, outcome.market, [BASELINE], moving=False)
    return report


def _findings(outcome: Outcome) -> Iterator[Finding]:
    fitted, rules = outcome.tables["fitted"], outcome.tables["rules"]
    kept, draws = len(outcome.tables["behaviours"]), outcome.options["draws"]
    if kept == draws:
        text = (
            "This series tells no behaviour from another, so the result is our ranges, unchanged."
        )
        yield Finding("uninformative", text)
        return
    narrowed = list(fitted.query("narrowed")["key"].unique())
    wide = [key for key in fitted["key"].unique() if key not in narrowed]
    text = (
        f"The series narrows {listing(narrowed) or 'no single parameter'}, and leaves "
        f"{counted(len(wide), 'parameter')} open."
    )
    yield Finding("narrowed", text, narrowed=narrowed, open=wide)
    excluded = [(row["side"], row["rule"]) for row in records(rules.query("excluded"))]
    names = listing(f"{rule} for {side}" for side, rule in excluded)
    yield Finding("rules", f"Of the rules, it excludes {names or 'none'}.", excluded=excluded)


def _holdout(outcome: Outcome) -> Finding:
    fit, naive = rows = records(outcome.tables["holdout"])
    errors = [cell(*columns(row, "error"), True, unit=" points", decimals=1) for row in rows]
    text = (
        f"We held back the last {counted(fit['times'], 'date')}. The forecast was off by "
        f"{errors[0]} on average, and a forecast of no change by {errors[1]}."
    )
    return Finding("holdout", text, is_better=fit["error"] < naive["error"])


def _parameters(outcome: Outcome) -> ReportTable:
    shown: Columns = {
        "key": "key",
        "rule": "rule",
        "kept": lambda row: cell(*columns(row, "median")),
        "before": lambda row: f"{row['prior_low']:.3g} to {row['prior_high']:.3g}",
        "status": lambda row: "fitted" if row["narrowed"] else "still assumed",
    }
    rows = outcome.tables["fitted"].sort_values("narrowed", ascending=False, kind="stable")
    note = "Each range holds 95% of the behaviours with that rule. Keys depend on one another."
    return ReportTable.of("Fitted parameters", rows, shown, note)


def _draw(outcome: Outcome) -> Any:
    series, market = outcome.tables["series"], outcome.market
    band = outcome.tables.get("band", outcome.tables["prior_band"])
    what = (
        "the behaviours that were kept" if "band" in outcome.tables else "all behaviours; none fits"
    )
    note = f"Bands are of {what}; the dotted line starts the forecast; assumes {hypothesis(market)}"
    figure, axes = style.canvas(series["side"].nunique(), 2, 2.8, note, sharey=True)
    looks, lines = style.model_styles(market.model_names()), {}
    writers_first = series.sort_values("side", ascending=False, kind="stable")
    for axis, (side, seen) in zip(axes, writers_first.groupby("side", sort=False), strict=True):
        for model, rows in seen.groupby("model", sort=False):
            path = band[(band["side"] == side) & (band["model"] == model)].sort_values("round")
            look = looks[str(model)]
            lines[str(model)] = style.band(axis, path["round"], path, "median", color=look["color"])
            _, low, high = wilson(rows["share"] * rows["n"], rows["n"])
            axis.vlines(rows["round"], low, high, color=look["color"], lw=0.8)
            axis.plot(rows["round"], rows["share"], ls="", mfc="white", ms=3.5, **look)
        axis.axvline(series["round"].max(), color=style.GREY, lw=0.8, ls=":")
        axis.set_title(TITLES[str(side)])
        style.percent(axis.yaxis, whole=True)
        axis.locator_params("x", integer=True)
        style.time_axis(axis, market)
    style.legend(figure, lines)
    return figure
