"""The report of `lockin`."""

from dataclasses import replace
from functools import partial

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import wilson
from simulator.experiments.playing import with_rounds
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import settledness_findings
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import define_metrics, marked_change, records, share, share_of
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.lockin import figures, findings

CAPTIONS = {
    "paths": "Each line is a replicate in which one model started with 80% of both sides.",
    "holds": "A model holds a start if it ends with a clear majority, and above its share with no "
    "bias.",
    "survival": "The share of replicates that have not yet tipped, from the scenario's own start.",
    "knockouts": "The same market with one link of the loop cut at a time.",
    "lifting": "The leading model's share while each policy is in force, and afterwards.",
}


def build_report(stored: Outcome) -> Report:
    tables = stored.tables
    scenario = with_rounds(stored.market, int(tables["verdicts"]["horizon"].max()))
    outcome = replace(stored, scenario=scenario)
    report = Report(f"Scenario '{scenario.name}': lock-in, dominance or neither?")
    settled = tables["verdicts"].set_index("arm")["settled"]
    report.findings += [*findings.verdicts(outcome), *settledness_findings(scenario, settled)]
    report.details += [findings.conditions(scenario), *findings.screening(outcome)]
    report.tables.append(_starts(tables["starts"]))
    report.tables.append(_tipping(tables["tipping"], tables["survival"], scenario))
    drawings = {"paths": figures.paths, "holds": figures.holds, "survival": figures.survival}
    if "knockouts" in tables:
        report.tables.append(_knockouts(tables["knockouts"], scenario))
        drawings["knockouts"] = figures.knockouts
    if "lifting" in tables:  # The stored name of the repeals.
        report.tables.append(_repeals(tables["lifting"], scenario))
        drawings["lifting"] = figures.repeals
    for name, draw in drawings.items():
        report.figures.append(ReportFigure(name, CAPTIONS[name], partial(draw, outcome)))
    add_assumptions(report, stored.market, outcome.options["arms"])
    return report


def _starts(table: pd.DataFrame) -> ReportTable:
    shown = {
        "share": "it keeps",
        "control_share": "with no bias",
        "leader": "leading writer",
        "screener": "leading screener",
    }
    body = []
    for (arm, start), rows in table.groupby(["arm", "start"], sort=False):
        own = records(rows[rows["model"] == start])[0]
        shares = (share_of(own, name) for name in shown)
        body.append([arm, start, *shares, listing(rows.loc[rows["holds"], "model"]) or "nobody"])
    note = (
        "Each model in turn starts with 80% of both sides, and keeps this share of model users. A "
        "model holds a start if it ends with a clear majority, and above its share with no bias. "
        "Lock-in means that two or more hold their own starts, dominance that one holds them all, "
        "and plural that the leader never does. "
    )
    leaders = [LEADER, "top_screener_share"]
    names = ["arm", "start on", *shown.values(), "held by"]
    return ReportTable("Who keeps the market", names, body, note + define_metrics(leaders))


def _tipping(times: pd.DataFrame, survival: pd.DataFrame, scenario: Scenario) -> ReportTable:
    def first_round_at_half(curve: pd.DataFrame, column: str) -> str:
        rounds = curve.loc[curve[column] <= 0.5, "round"]
        if rounds.empty:
            return f"over {wording.duration(scenario, scenario.rounds)}"
        return wording.duration(scenario, rounds.iloc[0])

    body = []
    for arm, curve in survival.groupby("arm", sort=False):
        own, last = times[times["arm"] == arm], records(curve)[-1]
        median, low, high = (first_round_at_half(curve, c) for c in ("not_tipped", "low", "high"))
        tipped = share(1 - last["not_tipped"], 1 - last["high"], 1 - last["low"])
        _, least_at_start, _ = wilson(len(own), len(own))
        if least_at_start <= 0.5:  # The interval reaches a half before any run has tipped.
            median += " (too few runs for an interval)"
        elif low != high:
            unit = " " + median.split()[-1]  # Said once, if both ends are in it.
            if low.endswith(unit) and high.endswith(unit):
                low, high = low.removesuffix(unit), high.removesuffix(unit)
            median += f" [{low}, {high}]"
        body.append([arm, tipped, f"{own['censored'].sum()} of {len(own)}", median])
    names = ["arm", "replicates that get there", "never do", "median time"]
    title = "Time until a model has 80% of model users, from the scenario's start"
    return ReportTable(title, names, body)


def _knockouts(table: pd.DataFrame, scenario: Scenario) -> ReportTable:
    others = [name for name in figures.BESIDE_THE_LEADER if name in set(table["metric"])]
    body = []
    for (arm, cut), group in table.groupby(["arm", "knockout"], sort=False):
        rows = {row["metric"]: row for row in records(group)}
        leader = rows[LEADER]
        name = cut if arm == BASELINE else f"{arm}, {cut}"
        after = wording.duration(scenario, leader.get("rounds", scenario.rounds))
        levels = (wording.level(rows[metric]) for metric in others)
        body.append([name, after, wording.level(leader), marked_change(leader), *levels])
    note = (
        f"{define_metrics(others)} A frozen side never changes its choice, so it remembers its "
        f"start by construction. {wording.SPANS_ZERO}"
    )
    names = ["knock-out", "after", metric_named(LEADER).label, "change, in points"]
    names += [metric_named(name).label for name in others]
    return ReportTable("Which link carries the loop", names, body, note)


def _repeals(table: pd.DataFrame, scenario: Scenario) -> ReportTable:
    shown: Columns = {
        "arm": "arm",
        "repealed after": lambda row: wording.duration(scenario, row["lifted_at"]),
        "leader's share then": lambda row: share_of(row, "before"),
        f"{wording.duration(scenario, scenario.rounds)} later": lambda row: share_of(row, "after"),
        "outcome": "outcome",
    }
    note = "Free means that no model has a majority. A release or a drift is not repealed."
    return ReportTable.of("After the policy", table, shown, note)
