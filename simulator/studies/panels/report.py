"""The report of `panels`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import concentrated_above
from simulator.market.metrics import leader_among, metric_named
from simulator.reporting.arm_wording import yes_or_no
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import (
    cell,
    columns,
    define_metrics,
    duration,
    indexed,
    level,
    records,
    share,
)
from simulator.scenario.schema import BASELINE
from simulator.studies.panels import figures

CONTROLS = ("one judge repeated", "one family", "coin flips")
LONG_RUN = ("top_screener_share", "model_penalty", "hire_quality")
SIMILAR_BIAS = 0.05
DEFINITIONS = (
    "Bias: how much more often the panel picks a model's version of a résumé than the other "
    "version, for the writer that it treats most unequally. "
    + define_metrics(["hire_quality", "judge_calls"])
)


def build_report(outcome: Outcome) -> Report:
    table, options = outcome.tables["panels"], outcome.options
    report = Report(f"Which panel of {options['size']} judges is best in '{outcome.market.name}'?")
    unbeaten = table[table["unbeaten_in_dollars"]]
    _add_trade_off(report, table, unbeaten, options["lead"])
    note = (
        "Nothing else is as good on bias, quality and cost, and better on one. This is judged on "
        "the estimates, and near neighbours differ by less than their intervals."
    )
    numbers = range(1, len(unbeaten) + 1)
    report.tables.append(_table("Panels that nothing beats", unbeaten, "no.", numbers, note=note))
    caption = f"Up and to the left is better. {DEFINITIONS}"
    draw = partial(figures.frontier, outcome, unbeaten)
    report.figures.append(ReportFigure("frontier", caption, draw))
    if "long_run" in outcome.tables:
        _add_long_run(report, outcome)
    _add_controls(report, table[table["role"].isin(CONTROLS)])
    if "small_validity" in outcome.tables:
        _add_small_validity(report, outcome)
    report.tables.append(_table("Every panel", table, "role", table["role"], is_open=False))
    add_assumptions(report, outcome.market, [BASELINE], moving=False)
    report.assumptions.insert(
        1,
        "Panels are ranked with both sides frozen at their starting shares. If judges favour only "
        "their own text, that flatters the hires of a judge with which nobody writes yet.",
    )
    return report


def _add_trade_off(report: Report, table: pd.DataFrame, unbeaten: pd.DataFrame, lead: str) -> None:
    panels = table[table["role"].isin(["panel", "one family"])]
    panels = (panels if len(panels) else table).assign(size=lambda rows: rows["bias"].abs())
    fairest, ablest = panels["size"].idxmin(), panels["hire_quality"].idxmax()
    choices = {"the least bias": fairest, "the best hires": ablest}
    one, other = table.loc[fairest], table.loc[ablest]
    if fairest == ablest:
        report.findings.append(
            Finding(
                "best",
                f"The best panel is {_name(one)}. It has both the least bias, {_bias(one)}, and "
                f"the best hires, of quality {_quality(one)}. As the best of many, it may do a "
                "little worse when tried again.",
            )
        )
    else:
        report.findings.append(
            Finding(
                "trade_off",
                f"No panel is best on every count. The least biased is {_name(one)}, with "
                f"{_both(one)}. The best hires come from {_name(other)}, with {_both(other)}.",
            )
        )
    sound = panels[panels["quality_change_high"] >= 0]
    if len(sound):
        similar = sound[sound["size"] <= sound["size"].min() + SIMILAR_BIAS]
        choices["the least bias, with no clear loss of quality"] = sound["size"].idxmin()
        margin = f"within {100 * SIMILAR_BIAS:.0f} points of that bias"
        choices[f"the best hires, {margin}"] = similar["hire_quality"].idxmax()
        if similar["cost"].notna().any():
            choices[f"the lowest cost, {margin}"] = similar["cost"].idxmin()
        ranked = records(similar.sort_values("hire_quality"))
        if ranked[0]["hire_quality_high"] < ranked[-1]["hire_quality_low"]:
            report.details.append(
                Finding(
                    "bias_alone",
                    f"Do not choose on bias alone. Of the panels that hire no clearly worse than "
                    f"{lead} alone, the {len(similar)} least biased are within "
                    f"{100 * SIMILAR_BIAS:.0f} points of one another, but their quality of hires "
                    f"runs from {_quality(ranked[0])} to {_quality(ranked[-1])}.",
                )
            )
    alone = table.index[table["panel"] == lead][0]
    choices["no panel, for comparison"] = alone
    report.findings.append(
        Finding(
            "one_judge",
            f"For comparison, {lead} alone has {_both(table.loc[alone])}. Of {len(table)} ways to "
            f"screen, {len(unbeaten)} are worth considering: each of the rest is beaten on bias, "
            "quality or cost by one that is no worse on the other two.",
        )
    )
    chosen = table.loc[list(choices.values())]
    note = f"{DEFINITIONS} Each choice is the best of many, so its figures are a little optimistic."
    report.tables.append(_table("The trade-off", chosen, "if you want", choices, note=note))


def _add_long_run(report: Report, outcome: Outcome) -> None:
    table = outcome.tables["long_run"]
    rows, arms = indexed(table, "arm", "metric"), list(table["arm"].unique())
    leader, limit = leader_among(table["metric"]), concentrated_above(outcome.market)
    shown = [name for name in (leader, *LONG_RUN) if (BASELINE, name) in rows]
    plural = [arm for arm in arms[1:] if rows[arm, leader]["high"] < limit]
    report.findings.append(
        Finding(
            "long_run",
            f"Once the market moves, {len(plural)} of the {len(arms) - 1} unbeaten ways to screen "
            "clearly keep every model from a majority of model users after "
            f"{duration(outcome.market, table['rounds'].max())}. With no panel the leading model "
            f"has {level(rows[BASELINE, leader])}.",
        )
    )
    body = []
    for arm in arms:
        state = yes_or_no(rows[arm, leader]["settled"])
        body.append([arm, *(level(rows[arm, name]) for name in shown), state])
    names = ["panel", *(metric_named(name).label for name in shown), "settled"]
    report.tables.append(ReportTable("In the long run", names, body, define_metrics(shown)))


def _add_controls(report: Report, controls: pd.DataFrame) -> None:
    if controls.empty:
        return
    (coins,) = records(controls.query("role == 'coin flips' and vote == 'majority'"))
    finding = (
        "A lower bias does not show that the added judges are any good: filling the other seats "
        f"with coin flips gives a bias of {_bias(coins)}."
    )
    if coins["quality_change_high"] >= 0:
        finding += (
            " Here that does not clearly lower the quality of hires, since noise spreads "
            "callbacks over more people."
        )
    report.details.append(Finding("coin_flips", finding, bias=_bias(coins)))
    report.tables.append(_table("Controls", controls, "control", controls["role"]))


def _add_small_validity(report: Report, outcome: Outcome) -> None:
    table = outcome.tables["small_validity"]
    worst, *_, best = records(table[table["vote"] == "majority"])
    report.details.append(
        Finding(
            "validity",
            "How well the small judges recognise a good applicant (their validity) is assumed. "
            f"Under {_name(best)}, hires have a quality of {_quality(worst)} at a validity of "
            f"{worst['small_validity']:g}, and {_quality(best)} at {best['small_validity']:g}.",
        )
    )
    title, labels = "By the small judges' validity", table["small_validity"]
    report.tables.append(_table(title, table, "validity", labels, is_open=False))
    caption = "Validity decides the quality of hires, and does not enter the bias."
    draw = partial(figures.small_validity, outcome)
    report.figures.append(ReportFigure("small_validity", caption, draw))


def _name(row: Any) -> str:
    forms = {
        "alone": "{} alone",
        "majority": "a majority vote of {}",
        "mean": "the mean score of {}",
    }
    return forms[row["vote"]].format(listing(row["panel"].split(" + ")))


def _bias(row: Any) -> str:
    return share(*columns(row, "bias"))


def _quality(row: Any) -> str:
    return cell(*columns(row, "hire_quality"))


def _both(row: Any) -> str:
    return f"a bias of {_bias(row)} and hires of quality {_quality(row)}"


def _table(
    title: str, table: pd.DataFrame, first: str, labels: Iterable[object], **more: Any
) -> ReportTable:
    names = [first, "panel", "vote", "bias", "quality of hires", "calls"]
    names.append("$ per 1,000 applications")
    body = [
        [
            str(label),
            row["panel"],
            row["vote"],
            _bias(row),
            _quality(row),
            str(row["judge_calls"]),
            cell(*(1000 * np.array(columns(row, "cost")))),
        ]
        for label, row in zip(labels, records(table), strict=True)
    ]
    return ReportTable(title, names, body, **more)
