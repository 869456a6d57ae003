"""The report of `run` and `compare`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.playing import with_rounds
from simulator.experiments.settling import settling, trends_of
from simulator.market.metrics import FINAL_ROUNDS, LEADER, metric
from simulator.reporting import wording
from simulator.reporting.arm_wording import cannot_act
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.definitions import define_metrics
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import Rows, marked_change, records
from simulator.scenario.schema import BASELINE
from simulator.studies.compare import breakdowns, design, figures, findings, policy_findings

SIDE_EFFECTS = ["displaced", "hire_quality", "shut_out"]
MOST_PARAGRAPHS = 5  # More policies than this are described in a table.


def build_report(stored: Outcome) -> Report:
    outcome = _at_the_end(stored)
    scenario, arms, tables = outcome.market, outcome.options["arms"], outcome.tables
    rows = findings.summary_rows(outcome)
    measured = set(tables["summary"].dropna(subset="mean")["metric"])
    # Results that were stored before the cost was measured have the model calls.
    costs = ["cost"] if "cost" in measured else ["judge_calls", "human_readings"]
    by_hand = ["human_penalty"] if findings.many_write_by_hand(outcome) else []
    side_effects = [
        name for name in [*SIDE_EFFECTS, *by_hand, "impact_ratio", *costs] if name in measured
    ]
    headline = [LEADER, "effective_models", *SIDE_EFFECTS, *by_hand, costs[0]]
    headline = [name for name in headline if name in measured]

    report = Report(scenario.question or f"Where does the market '{scenario.name}' go?")
    report.tables += _outcomes(outcome, rows, headline)
    _add_findings(report, outcome, side_effects)
    if "concentration" in tables and scenario.replicates > 1:
        report.tables.append(_concentration(outcome))
    report.figures += _figures(outcome, list(dict.fromkeys([*headline, *side_effects])))
    breakdowns.add(report, outcome, rows)
    if "edges" in tables:
        report.findings.append(findings.edge(outcome))
    report.tables += [
        _settling(outcome),
        _winners(tables["winners"]),
        *_displaced(tables),
        _everything(tables["summary"]),
    ]
    add_assumptions(report, stored.market, arms)
    return report


def _at_the_end(stored: Outcome) -> Outcome:
    """The outcome as of its last round, with the tables that older results lack."""
    scenario, arms, tables = stored.market, stored.options["arms"], dict(stored.tables)
    rounds = tables["rounds"]
    scenario = with_rounds(scenario, int(rounds["round"].max()) + 1)
    if LEADER not in rounds:
        by_hand = rounds["human_share"].fillna(0)
        tables["rounds"] = rounds.assign(
            top_model_share=rounds["top_writer_share"] / (1 - by_hand),
            effective_models=(1 - by_hand) ** 2 / (rounds["writer_hhi"] - by_hand**2),
        )
        tables["settling"] = settling(trends_of(tables["rounds"], scenario), ["arm"])
        tables |= design.conclusions(tables, scenario, arms)
    tables["settling"] = tables["settling"].astype({"settled": "boolean"})
    return replace(stored, scenario=scenario, tables=tables)


def _add_findings(report: Report, outcome: Outcome, side_effects: list[str]) -> None:
    arms = outcome.options["arms"]
    if "concentration" not in outcome.tables:
        report.findings += [text for arm in arms for text in findings.on_its_own(outcome, arm)]
        report.findings.append(findings.settledness(outcome))
        return
    overview = policy_findings.overview(outcome) if len(arms) > 2 else ""
    if outcome.market.replicates == 1:
        overview = "One replicate gives no intervals, so nothing is called an effect."
        policies = list(filter(None, (cannot_act(outcome.market, arm) for arm in arms)))
    elif len(arms) - 1 > MOST_PARAGRAPHS:
        policies, table = policy_findings.in_brief(outcome, side_effects)
        report.tables.append(table)
    else:
        policies = policy_findings.each_policy(outcome, side_effects)
    answer, details = findings.on_its_own(outcome, BASELINE, overview)
    report.findings += [answer, *policies, findings.settledness(outcome), details]


def _outcomes(outcome: Outcome, rows: Rows, names: list[str]) -> list[ReportTable]:
    scenario, arms = outcome.market, outcome.options["arms"]

    def table(title: str, shown: list[str], show: Callable[[Any], str], note: str) -> ReportTable:
        body = [[arm, *(show(rows[arm, name]) for name in names)] for arm in shown]
        return ReportTable(title, ["arm", *(metric(name).label for name in names)], body, note)

    title = f"Outcomes after {wording.duration(scenario, scenario.rounds)}"
    window = wording.duration(scenario, min(FINAL_ROUNDS, scenario.rounds))
    note = f"Means over the last {window}, with 95% intervals. {define_metrics(names)}"
    tables = [table(title, arms, wording.level, note)]
    if control := findings.control_rows(outcome):
        tables[0].rows.append(["(no bias)", *(wording.level(control[name]) for name in names)])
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
        body.append([row["arm"], row["effect"], delay, missed, findings.yes_or_no(row["settled"])])
    level = f"{rows[0]['level']:.0%}"
    names = ["arm", "effect", f"delay in reaching {level}", f"replicates below {level} throughout"]
    names.append("settled")
    note = (
        "A policy prevents concentration if the market settles with no majority model, and with "
        "about as many models in use as with no bias. It only delays it if the leader gets there "
        "later but ends within ten points of the baseline's share."
    )
    return ReportTable("Effect on concentration among applicants", names, body, note)


def _settling(outcome: Outcome) -> ReportTable:
    body = [
        [
            row["arm"],
            metric(row["metric"]).label,
            wording.cell(row["change"], row["low"], row["high"], True, signed=True, unit=""),
            findings.yes_or_no(row["settled"]),
        ]
        for row in records(outcome.tables["settling"])
    ]
    note = (
        "The mean over the last quarter of the rounds, less that over the quarter before. A share "
        "is moving if this change is clearly not zero and is over one point. An arm's intervals "
        "hold together with 95% confidence."
    )
    names = ["arm", "metric", "change, in points", "settled"]
    return ReportTable("Has the market settled?", names, body, note, in_terminal=False)


def _displaced(tables: Tables) -> Iterator[ReportTable]:
    for name, part in (("writer", "model"), ("group", "group")):
        if (table := tables.get(f"displaced_by_{name}")) is not None:
            rows, shown = wording.indexed(table, "arm", part, "metric"), ["gained", "lost"]
            body = [
                [*key, *(wording.level(r) if (r := rows.get((*key, m))) else "n/a" for m in shown)]
                for key in dict.fromkeys(key[:2] for key in rows)
            ]
            names = ["arm", name, *(metric(m).label for m in shown)]
            title = f"Callbacks displaced, by {name}"
            yield ReportTable(title, names, body, define_metrics(shown), in_terminal=False)


def _winners(table: pd.DataFrame) -> ReportTable:
    body = [
        [
            row["arm"],
            row["winner"],
            f"{row['wins']} of {row['of']}",
            wording.share(row["share"], row["low"], row["high"]),
        ]
        for row in records(table[table["wins"] > 0])
    ]
    columns = ["arm", "ends with a majority", "replicates", "share of replicates"]
    return ReportTable("Who won", columns, body, in_terminal=False)


def _everything(summary: pd.DataFrame) -> ReportTable:
    body = []
    for name, rows in summary.groupby("metric", sort=False):
        heading, meaning = name, metric(name).meaning
        for row in records(rows):
            change = "" if pd.isna(row["diff"]) else marked_change(row)
            body.append([heading, row["arm"], wording.level(row), change, meaning])
            heading = meaning = ""
    columns = ["metric", "arm", "value", "change", "meaning"]
    return ReportTable("Every metric", columns, body, in_terminal=False)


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
