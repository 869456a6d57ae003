"""Who gains and who loses: a comparison by group of applicants."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments import impact
from simulator.experiments.impact import FOUR_FIFTHS
from simulator.experiments.summary import final_rows, summarise
from simulator.reporting import wording
from simulator.reporting.arm_figures import DotPanel, dot_figure
from simulator.reporting.arm_wording import under_arm
from simulator.reporting.assumptions import footnote
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, indexed, records, share_of
from simulator.scenario.schema import Scenario

RATES = {"callback_rate": "callbacks per application", "hire_rate": "hired per round"}
RATIOS = {"callback_ratio": "impact ratio: callbacks", "hire_ratio": "impact ratio: hires"}
FLAGS = {
    "flagged": "ratio below 0.8",
    "clearly_below": "whole interval below",
    "flagged_by_chance": "below 0.8 if groups were alike",
}
SIDES = {"below": "below", "above": "above", "unclear": "not clearly on either side of"}


def make_tables(tables: Tables, scenario: Scenario) -> Tables:
    if not scenario.evidence.data.human:
        tables["group_rounds"]["by_hand"] = np.nan
    final = final_rows(tables["group_rounds"], ["arm"])
    audits, flags = impact.by_employer(tables["employer_counts"], scenario.seed)
    found = {"groups": impact.by_group(final), "employer_audits": audits, "employer_flags": flags}
    rates = impact.group_rates(final, ["arm"])
    return found | {"group_changes": summarise(rates, ["arm", "group"])}


def build_report(outcome: Outcome) -> Report:
    arms, table = outcome.options["arms"], outcome.tables["groups"]
    report = Report("", [*_lowest_ratios(table)], _changes(outcome))
    found = indexed(table, "arm", "group", "measure")

    def shown(arm: str, group: str, measure: str) -> str:
        row = found.get((arm, group, measure))
        return cell(row["mean"], row["low"], row["high"], measure in RATES) if row else "reference"

    body = [
        [arm, group, *(shown(arm, group, measure) for measure in RATES | RATIOS)]
        for arm in arms
        for group in outcome.market.groups
    ]
    note = (
        "An impact ratio is a group's rate divided by that of the group with the most callbacks. "
        "US guidelines treat one below 0.8 (four fifths) as a sign of adverse impact."
    )
    report.tables.append(
        ReportTable("By group", ["arm", "group", *(RATES | RATIOS).values()], body, note)
    )
    flags = indexed(outcome.tables["employer_flags"], "arm", "measure")
    body = [[arm, *(share_of(flags[arm, kind], "mean") for kind in FLAGS)] for arm in arms]
    note = (
        "The share of employers that an audit of their last ten rounds would flag. "
        "Small audits flag many by chance."
    )
    report.tables.append(ReportTable("By employer", ["arm", *FLAGS.values()], body, note))
    caption = "Ratios are to the group with the highest callback rate in that arm."
    report.figures.append(ReportFigure("groups", caption, partial(draw, outcome)))
    return report


def _lowest_ratios(table: pd.DataFrame) -> list[Finding]:
    ratios = table[table["measure"] == "callback_ratio"].dropna(subset="mean")
    lowest = [
        records(rows.nsmallest(1, "mean"))[0] for _, rows in ratios.groupby("arm", sort=False)
    ]
    if not lowest:
        return []
    first, *others = lowest
    setting, ratio = under_arm(first["arm"]), share_of(first, "mean")
    text = (
        f"{setting}, the group {first['group']} gets {ratio} of the callback rate of "
        f"{first['reference']}, which is {SIDES[first['four_fifths']]} the four-fifths line."
    )
    for side, words in SIDES.items():
        if arms := [row["arm"] for row in others if row["four_fifths"] == side]:
            text += f" Under {listing(arms)} the lowest group is {words} that line."
    sides = {row["arm"]: row["four_fifths"] for row in lowest}
    return [Finding("four_fifths", f"{text} This is a simulation, not a legal audit.", sides=sides)]


def _changes(outcome: Outcome) -> list[ReportTable]:
    """Who gains and who loses callbacks under each policy."""
    table = outcome.tables["group_changes"].query("metric == 'callback_rate'")
    body = [
        [arm, *(wording.marked_change(row, decimals=1) for row in records(rows))]
        for arm, rows in table.dropna(subset="diff").groupby("arm", sort=False)
    ]
    title, note = "Change in callbacks per application", f"In points. {wording.SPANS_ZERO}"
    return [ReportTable(title, ["arm", *table["group"].unique()], body, note)] if body else []


def draw(outcome: Outcome) -> Any:
    table = outcome.tables["groups"]
    panels = [DotPanel("Callback rate", table[table["measure"] == "callback_rate"], percent=True)]
    for name, title in RATIOS.items():
        panels.append(DotPanel(title, table[table["measure"] == name], line=FOUR_FIFTHS))
    note = f"{footnote(outcome.market)}; dashed: four fifths. A simulation, not a legal audit."
    return dot_figure(panels, "arm", note, by="group")
