"""With drawn behaviours, outcomes are often all or nothing. So count markets, by pair of rules."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.concentration import NO_MAJORITY, winners_in
from simulator.experiments.intervals import wilson
from simulator.experiments.summary import final_shares
from simulator.reporting import style
from simulator.reporting.arm_figures import dot_rows
from simulator.reporting.arm_wording import majority
from simulator.reporting.assumptions import footnote
from simulator.reporting.findings import Finding, kind_of
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import duration, share
from simulator.scenario.draws import drawn_values
from simulator.scenario.parameters import RULE_COLUMNS, RULES
from simulator.scenario.schema import BASELINE, Scenario

CONTROL = "(no bias)"
ABOUT_MEANS = ("outcome", "policies", "policy", "unsettled", "settled", "advice")
NOTE = "These shares depend on the ranges that were drawn from, and are not probabilities."


def what_was_drawn(scenario: Scenario) -> pd.DataFrame:
    drawn = pd.DataFrame(
        drawn_values(scenario, scenario.seed, n) for n in range(scenario.replicates)
    )
    drawn = drawn.rename(columns=dict(zip(RULES, RULE_COLUMNS, strict=True)))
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
    return share(*map(float, wilson(hits, rows["markets"].sum())))


def lead(report: Report, outcome: Outcome) -> None:
    """Put the counts of markets in place of the findings about mean shares."""
    rows, scenario = _rows(outcome), outcome.market
    first, *others = arms = outcome.options["arms"]
    overall = {arm: _pooled(own) for arm, own in rows.groupby("arm", sort=False)}
    under = "With no policy" if first == BASELINE else f"Under {first}"
    text = (
        f"{under}, one model has {majority(scenario)} after "
        f"{duration(scenario, scenario.rounds)} in "
        f"{overall[first]} of {scenario.replicates} markets with drawn behaviours, against "
        f"{overall[CONTROL]} with no bias."
    )
    answers = [Finding("concentrated", text, shares=overall)]
    if others:
        each = listing(f"{overall[arm]} under {arm}" for arm in others)
        answers.append(Finding("policies", f"That share is {each}. {NOTE}", shares=overall))
    for said in (report.findings, report.details):
        said[:] = [text for text in said if kind_of(text) not in ABOUT_MEANS]
    report.findings[:0] = answers
    body = [
        [*map(str, pair), *(_pooled(own[own["arm"] == arm]) for arm in [*arms, CONTROL])]
        for pair, own in rows.groupby(RULE_COLUMNS, sort=False)
    ]
    title = f"Markets in which one model has {majority(scenario)}"
    report.tables.insert(
        0, ReportTable(title, ["applicants", "employers", *arms, CONTROL], body, NOTE)
    )
    report.figures.insert(0, ReportFigure("rules", f"{title}. {NOTE}", partial(_draw, outcome)))


def _draw(outcome: Outcome) -> Any:
    rows = _rows(outcome).rename(columns={"concentrated": "mean"})
    pairs, arms = list(rows["pair"].unique()), list(rows["arm"].unique())
    height = (0.15 + 0.08 * len(arms)) * len(pairs) + 0.5
    figure, (axis,) = style.canvas(1, 1, height, footnote(outcome.market))
    style.legend(figure, dot_rows(axis, rows, "pair", pairs, "arm", arms))
    axis.set(
        xlabel=f"Markets in which one model has {majority(outcome.market)}",
        ylabel="Applicants', employers' rule",
    )
    style.percent(axis.xaxis, whole=True)
    return figure
