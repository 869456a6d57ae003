"""The report of `run` and `compare`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.playing import with_rounds
from simulator.experiments.settling import all_settled
from simulator.market.metrics import FINAL_ROUNDS, metric_named
from simulator.reporting import wording
from simulator.reporting.arm_wording import majority, settledness_findings, yes_or_no
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.findings import Finding, advice
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import Rows, define_metrics, marked_change, records
from simulator.scenario.registry import MEASURES, users_own
from simulator.scenario.schema import BASELINE
from simulator.studies.compare import (
    breakdowns,
    by_rules,
    figures,
    findings,
    harmed,
    policy_findings,
)

SIDE_EFFECTS = ["model_penalty", "hire_quality", "shut_out"]


def build_report(stored: Outcome) -> Report:
    tables, arms = stored.tables, stored.options["arms"]
    scenario = with_rounds(stored.market, int(tables["rounds"]["round"].max()) + 1)
    outcome = replace(stored, scenario=scenario)
    rows, summary = findings.summary_rows(outcome), tables["summary"].dropna(subset="mean")

    def measured(*names: str) -> list[str]:
        return [name for name in dict.fromkeys(names) if name in set(summary["metric"])]

    harms = [*SIDE_EFFECTS, *["human_penalty"] * findings.many_write_by_hand(outcome)]
    own = [name for name in users_own(MEASURES) if all((arm, name) in rows for arm in arms)]
    cost = measured("cost", "judge_calls")[0]
    side_effects = measured(*harms, "impact_ratio", cost, *own)
    headline = measured(findings.leading_metric(outcome), "effective_models", *harms, cost, *own)

    report = Report(scenario.title)
    report.tables += _outcomes(outcome, rows, headline)
    _add_findings(report, outcome, side_effects)
    report.figures += _figures(outcome, measured(*headline, *side_effects))
    breakdowns.add(report, outcome, rows)
    if "concentration" in tables and scenario.replicates > 1:
        report.tables.append(_concentration(outcome))
    if "settling" in tables:
        report.tables.append(_settling(outcome))
    report.tables += [
        _winners(tables["winners"], majority(scenario)),
        *harmed.tables(outcome),
        _everything(tables["summary"]),
    ]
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
        report.details += policy_findings.each_policy(outcome, side_effects)
    report.details += [findings.who_gains(outcome, arm) for arm in described]
    report.details += [found for arm in described for found in harmed.findings(outcome, arm)]
    if "settling" in outcome.tables:
        settled = all_settled(outcome.tables["settling"], ["arm"])
        said = settledness_findings(outcome.market, settled)
        (report.details if settled.fillna(False).all() else report.findings).extend(said)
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
    rows, body = records(outcome.tables["concentration"]), []
    for row in rows:
        delay = policy_findings.delay(outcome.market, row) if row["delay_low"] > 0 else "none clear"
        if row["not_reached"] == outcome.market.replicates:
            delay = "never reached"
        missed = f"{row['not_reached']} of {outcome.market.replicates}"
        body.append([row["arm"], row["effect"], delay, missed, yes_or_no(row["settled"])])
    level = f"{rows[0]['level']:.0%}"
    names = ["arm", "effect", f"delay in reaching {level}", f"replicates below {level} throughout"]
    names.append("settled")
    note = (
        "A policy prevents concentration if the market settles with no majority model, and with "
        "about as many models in use as with no bias. It only delays it if the leader gets there "
        "later but ends within ten points of the baseline's share."
    )
    return ReportTable("Effect on concentration among applicants", names, body, note, False)


def _settling(outcome: Outcome) -> ReportTable:
    body = [
        [
            row["arm"],
            metric_named(row["metric"]).label,
            wording.cell(row["change"], row["low"], row["high"], True, signed=True, unit=""),
            yes_or_no(row["settled"]),
        ]
        for row in records(outcome.tables["settling"])
    ]
    note = (
        "The mean over the last quarter of the rounds, less that over the quarter before. A share "
        "is moving if this change is clearly not zero and is over one point. An arm's intervals "
        "hold together with 95% confidence."
    )
    names = ["arm", "metric", "change, in points", "settled"]
    return ReportTable("Has the market settled?", names, body, note, is_open=False)


def _winners(table: pd.DataFrame, needed: str) -> ReportTable:
    body = [
        [
            row["arm"],
            row["winner"],
            f"{row['wins']} of {row['of']}",
            wording.share(row["share"], row["low"], row["high"]),
        ]
        for row in records(table[table["wins"] > 0])
    ]
    columns = ["arm", f"ends with {needed}", "replicates", "share of replicates"]
    return ReportTable("Who won", columns, body, is_open=False)


def _everything(summary: pd.DataFrame) -> ReportTable:
    body = []
    for name, rows in summary.groupby("metric", sort=False):
        heading, meaning = metric_named(name).label, f"{metric_named(name).meaning} ({name})"
        for row in records(rows):
            change = "" if pd.isna(row["diff"]) else marked_change(row)
            body.append([heading, row["arm"], wording.level(row), change, meaning])
            heading = meaning = ""
    columns = ["metric", "arm", "value", "change", "meaning"]
    return ReportTable("Every metric", columns, body, is_open=False)


def _figures(outcome: Outcome, metrics: list[str]) -> list[ReportFigure]:
    def figure(name: str, draw: Callable[..., Any], caption: str, **options: Any) -> ReportFigure:
        return ReportFigure(name, caption, partial(draw, outcome, **options))

    leaders = "The leader is whichever model leads in that replicate and round. "
    screening = "Employers' lead judges, averaged over replicates."
    if "screeners" in outcome.tables:
        screening = "Each model's share of the judges' calls, averaged over replicates."
    shown = [
        figure(
            "convergence",
            figures.convergence,
            leaders + define_metrics(figures.leading_shares(outcome)),
        ),
        figure(
            "winners",
            figures.winners,
            "A mean over replicates hides a market that tips either way; these counts do not.",
        ),
    ]
    if figures.compared_arms(outcome):
        caption = "Each policy against the baseline, on the same random numbers. "
        shown.append(
            figure("effects", figures.effects, caption + define_metrics(metrics), names=metrics)
        )
    lifts = (
        "A lift is what a writer's style adds to a judge's score, before any policy. The "
        "intervals leave out the fitted weight of wording, which scales the whole table, "
        "and take published errors as independent."
    )
    shown += [
        figure(
            "writer_shares",
            figures.writer_shares,
            "What applicants write with, averaged over replicates.",
        ),
        figure("judge_shares", figures.judge_shares, screening),
    ]
    if len(outcome.tables["lifts"]):  # There are none if only people screen.
        shown.append(figure("lifts", figures.lifts, lifts))
    return shown
