"""The report of `run` and `compare`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.playing import with_rounds
from simulator.experiments.settling import all_settled
from simulator.market.metrics import FINAL_ROUNDS, LEADER, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import majority, settledness_findings, yes_or_no
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.findings import Finding, advice
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import (
    Rows,
    cell,
    columns,
    define_metrics,
    marked_change,
    records,
    share_of,
)
from simulator.scenario.registry import MEASURES, users_own
from simulator.scenario.schema import BASELINE
from simulator.studies.compare import breakdowns, by_rules, figures, findings, policy_findings

SIDE_EFFECTS = ["model_penalty", "hire_quality", "shut_out"]
MANY_BY_HAND = 0.05  # With fewer, a penalty for writing by hand falls on almost nobody.


def build_report(stored: Outcome) -> Report:
    tables, arms = stored.tables, stored.options["arms"]
    scenario = with_rounds(stored.market, int(tables["rounds"]["round"].max()) + 1)
    outcome = replace(stored, scenario=scenario)
    rows, summary = findings.summary_rows(outcome), tables["summary"].dropna(subset="mean")

    def measured(*names: str) -> list[str]:
        return [name for name in dict.fromkeys(names) if name in set(summary["metric"])]

    harms = list(SIDE_EFFECTS)
    if (summary.query("metric == 'human_share'")["mean"] >= MANY_BY_HAND).any():
        harms.append("human_penalty")
    own = [name for name in users_own(MEASURES) if all((arm, name) in rows for arm in arms)]
    cost = measured("cost", "judge_calls")[0]
    side_effects = measured(*harms, "impact_ratio", cost, *own)
    headline = measured(LEADER, "effective_models", *harms, cost, *own)

    report = Report(scenario.title)
    report.tables += _outcomes(outcome, rows, headline)
    _add_findings(report, outcome, side_effects)
    report.figures += _figures(outcome, measured(*headline, *side_effects))
    breakdowns.add(report, outcome, rows)
    if "concentration" in tables and scenario.replicates > 1:
        report.tables.append(_concentration(outcome))
    folded = [_settling(outcome), _winners(tables["winners"], majority(scenario))]
    folded += [*breakdowns.displaced_tables(outcome), _everything(tables["summary"])]
    report.tables += [table for table in folded if table.rows]
    if "rules" in tables:
        by_rules.lead(report, outcome)
    add_assumptions(report, stored.market, arms)
    return report


def _add_findings(report: Report, outcome: Outcome, side_effects: list[str]) -> None:
    is_compared = "concentration" in outcome.tables
    described = [BASELINE] if is_compared else outcome.options["arms"]
    report.findings += [findings.where_it_goes(outcome, arm) for arm in described]
    if is_compared and outcome.market.replicates == 1:
        text = "One replicate gives no intervals, so nothing is called an effect."
        report.findings.append(Finding("one_replicate", text))
    elif is_compared:
        report.findings.append(policy_findings.overview(outcome))
        report.findings += policy_findings.harms(outcome, side_effects)
        report.details += policy_findings.each_policy(outcome)
    settled = all_settled(outcome.tables["settling"], ["arm"])
    if settled.fillna(False).all():
        report.details += settledness_findings(outcome.market, settled)
    else:
        report.findings += settledness_findings(outcome.market, settled)
    if findings.winners_of(outcome, described[0]):
        text = (
            "`hiresim lockin` tells whether a winner owes this to its head start, and "
            "`hiresim tipping` finds the own-text edge at which a market locks in."
        )
        report.details.append(advice(text))


def _outcomes(outcome: Outcome, rows: Rows, names: list[str]) -> list[ReportTable]:
    scenario, arms = outcome.market, outcome.options["arms"]

    def table(title: str, shown: list[str], show: Callable[[Any], str], note: str) -> ReportTable:
        body = [[arm, *(show(rows[arm, name]) for name in names)] for arm in shown]
        return ReportTable(
            title, ["arm", *(metric_named(name).label for name in names)], body, note
        )

    title = f"Outcomes after {wording.duration(scenario, scenario.rounds)}"
    window = wording.duration(scenario, min(FINAL_ROUNDS, scenario.rounds))
    note = f"Means over the last {window}, with 95% intervals. {define_metrics(names)}"
    if scenario.draws_keys:
        title, note = f"{title}: {wording.RANGES}", define_metrics(names)
    tables = [table(title, arms, wording.typical, note)]
    if control := findings.control_rows(outcome):
        tables[0].rows.append(["(no bias)", *(wording.typical(control[name]) for name in names)])
    if policies := figures.compared_arms(outcome):
        note = f"Paired by replicate; shares are in percentage points. {wording.SPANS_ZERO}"
        tables.append(table("Change from the baseline", policies, marked_change, note))
    return tables


def _concentration(outcome: Outcome) -> ReportTable:
    table, replicates = outcome.tables["concentration"], outcome.market.replicates
    level = f"{table['level'].iloc[0]:.0%}"

    def delay_in_words(row: Any) -> str:
        if row["not_reached"] == replicates:
            return "never reached"
        return policy_findings.delay(outcome.market, row) if row["delay_low"] > 0 else "none clear"

    shown: Columns = {
        "arm": "arm",
        "effect": "effect",
        f"delay in reaching {level}": delay_in_words,
        f"replicates below {level} throughout": lambda row: f"{row['not_reached']} of {replicates}",
        "settled": lambda row: yes_or_no(row["settled"]),
    }
    note = (
        "A policy prevents concentration if the market settles with no majority model, and with "
        "about as many models in use as with no bias. It only delays it if the leader gets there "
        "later but ends within ten points of the baseline's share."
    )
    return ReportTable.of("Effect on concentration among applicants", table, shown, note, False)


def _settling(outcome: Outcome) -> ReportTable:
    shown: Columns = {
        "arm": "arm",
        "metric": lambda row: metric_named(row["metric"]).label,
        "change, in points": lambda row: cell(*columns(row, "change"), True, signed=True, unit=""),
        "settled": lambda row: yes_or_no(row["settled"]),
    }
    note = (
        "The mean over the last quarter of the rounds, less that over the quarter before. A share "
        "is moving if this change is clearly not zero and is over one point. An arm's intervals "
        "hold together with 95% confidence."
    )
    return ReportTable.of("Has the market settled?", outcome.tables["settling"], shown, note, False)


def _winners(table: pd.DataFrame, needed: str) -> ReportTable:
    shown: Columns = {
        "arm": "arm",
        f"ends with {needed}": "winner",
        "replicates": lambda row: f"{row['wins']} of {row['of']}",
        "share of replicates": lambda row: share_of(row, "share"),
    }
    return ReportTable.of("Who won", table[table["wins"] > 0], shown, is_open=False)


def _everything(summary: pd.DataFrame) -> ReportTable:
    body = []
    for name, rows in summary.groupby("metric", sort=False):
        heading, meaning = metric_named(name).label, f"{metric_named(name).meaning} ({name})"
        for row in records(rows):
            body.append([heading, row["arm"], wording.level(row), marked_change(row), meaning])
            heading = meaning = ""
    names = ["metric", "arm", "value", "change", "meaning"]
    return ReportTable("Every metric", names, body, is_open=False)


def _figures(outcome: Outcome, metrics: list[str]) -> list[ReportFigure]:
    shown = []

    def add(draw: Callable[..., Any], caption: str, *more: Any) -> None:
        shown.append(ReportFigure(draw.__name__, caption, partial(draw, outcome, *more)))

    caption = "The leader is whichever model leads in that replicate and round. "
    add(figures.convergence, caption + define_metrics(figures.leading_shares(outcome)))
    caption = "A mean over replicates hides a market that tips either way; these counts do not."
    add(figures.winners, caption)
    if figures.compared_arms(outcome):
        caption = "Each policy against the baseline, on the same random numbers. "
        add(figures.effects, caption + define_metrics(metrics), metrics)
    add(figures.writer_shares, "What applicants write with, averaged over replicates.")
    caption = "Employers' lead judges, averaged over replicates."
    if "screeners" in outcome.tables:
        caption = "Each model's share of the judges' calls, averaged over replicates."
    add(figures.judge_shares, caption)
    if len(outcome.tables["lifts"]):  # There are none if only people screen.
        caption = (
            "A lift is what a writer's style adds to a judge's score, before any policy. The "
            "intervals leave out the fitted weight of wording, which scales the whole table, "
            "and take published errors as independent."
        )
        add(figures.lifts, caption)
    return shown
