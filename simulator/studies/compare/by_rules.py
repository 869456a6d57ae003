"""With drawn behaviours, outcomes are often all or nothing. So count markets, by pair of rules."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.concentration import NO_MAJORITY, winners_in
from simulator.experiments.intervals import wilson
from simulator.experiments.summary import final_shares
from simulator.reporting.arm_figures import DotPanel, dot_figure
from simulator.reporting.arm_wording import majority, under_arm
from simulator.reporting.assumptions import footnote
from simulator.reporting.findings import Finding, kind_of
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import duration, share
from simulator.scenario.behaviours import RULE_COLUMNS, RULES
from simulator.scenario.draws import drawn_values
from simulator.scenario.schema import Scenario

CONTROL = "(no bias)"
ABOUT_MEANS = ("outcome", "policies", "policy", "unsettled", "settled", "advice")
NOTE = "These shares depend on the ranges that were drawn from, and are not probabilities."


def what_was_drawn(scenario: Scenario) -> pd.DataFrame:
    rows = [drawn_values(scenario, scenario.seed, n) for n in range(scenario.replicates)]
    drawn = pd.DataFrame(rows).rename(columns=dict(zip(RULES, RULE_COLUMNS, strict=True)))
    return drawn.reset_index(names="replicate")


def make_tables(drawn: pd.DataFrame, shares: pd.DataFrame, control: pd.DataFrame) -> Tables:
    tables = {}
    for name, rows in (("rules", shares), ("control_rules", control)):
        won = winners_in(final_shares(rows, ["arm"]), ["arm"]).ne(NO_MAJORITY).reset_index()
        counts = drawn.merge(won).groupby([*RULE_COLUMNS, "arm"], sort=False)["winner"]
        concentrated, low, high = wilson(counts.sum().to_numpy(), counts.size().to_numpy())
        columns = {"concentrated": concentrated, "low": low, "high": high, "markets": counts.size()}
        tables[name] = pd.DataFrame(columns).reset_index()
    return tables


def _rows(outcome: Outcome) -> pd.DataFrame:
    rows = pd.concat([outcome.tables["rules"], outcome.tables["control_rules"].assign(arm=CONTROL)])
    return rows.assign(pair=rows["applicant_rule"] + ", " + rows["employer_rule"])


def _pooled(rows: pd.DataFrame) -> str:
    hits = round(rows["concentrated"] @ rows["markets"])
    return share(*wilson(hits, rows["markets"].sum()))


def lead(report: Report, outcome: Outcome) -> None:
    """Put the counts of markets in place of the findings about mean shares."""
    rows, scenario = _rows(outcome), outcome.market
    arms = outcome.options["arms"]
    first, *others = arms
    overall = {arm: _pooled(own) for arm, own in rows.groupby("arm", sort=False)}
    text = (
        f"{under_arm(first)}, one model has {majority(scenario)} after "
        f"{duration(scenario, scenario.rounds)} in "
        f"{overall[first]} of {scenario.replicates} markets with drawn behaviours, against "
        f"{overall[CONTROL]} with no bias."
    )
    answers = [Finding("concentrated", text, shares=overall)]
    if others:
        each = listing(f"{overall[arm]} under {arm}" for arm in others)
        answers.append(Finding("policies", f"That share is {each}. {NOTE}", shares=overall))
    report.findings = answers + [f for f in report.findings if kind_of(f) not in ABOUT_MEANS]
    report.details = [f for f in report.details if kind_of(f) not in ABOUT_MEANS]
    body = [
        [*map(str, pair), *(_pooled(own[own["arm"] == arm]) for arm in [*arms, CONTROL])]
        for pair, own in rows.groupby(RULE_COLUMNS, sort=False)
    ]
    title = f"Markets in which one model has {majority(scenario)}"
    names = ["applicants", "employers", *arms, CONTROL]
    report.tables.insert(0, ReportTable(title, names, body, NOTE))
    report.figures.insert(0, ReportFigure("rules", f"{title}. {NOTE}", partial(_draw, outcome)))


def _draw(outcome: Outcome) -> Any:
    rows = _rows(outcome).rename(columns={"concentrated": "mean"})
    label = f"Markets in which one model has {majority(outcome.market)}"
    panel = DotPanel("By applicants' and employers' rule", rows, percent=True, label=label)
    return dot_figure([panel], "pair", footnote(outcome.market), by="arm")
