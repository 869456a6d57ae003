"""The report of `run` and `compare`: its findings, and then its tables."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import interval_names
from simulator.experiments.playing import all_settled, with_rounds
from simulator.experiments.summary import NO_MAJORITY, screening_concentrated_above
from simulator.market.metrics import FINAL_ROUNDS, LEADER, metric_named
from simulator.policies.panel import Panel
from simulator.reporting import wording
from simulator.reporting.arm_wording import introduce, majority, settledness_findings, what_it_costs
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.export import with_intervals
from simulator.reporting.report import ADVICE, Finding, Report, ReportFigure, ReportTable, kind_of
from simulator.reporting.wording import (
    Rows,
    define_metrics,
    indexed,
    is_effect,
    marked_change,
    records,
)
from simulator.scenario.registry import MEASURES, users_own
from simulator.scenario.schema import BASELINE
from simulator.studies.compare import analysis, breakdowns, figures

# How each effect reads, for one policy and for several.
PHRASES = {
    analysis.PREVENTS: ("keeps the market open", "keep the market open"),
    analysis.REDUCES: ("lowers the leader's share", "lower the leader's share"),
    analysis.DELAYS: ("only delays concentration", "only delay concentration"),
    analysis.TOO_EARLY: ("helps so far, which may not last", "help so far, which may not last"),
    analysis.INCREASES: ("increases concentration", "increase concentration"),
    analysis.NO_EFFECT: ("does not affect concentration", "do not affect concentration"),
    analysis.UNCLEAR: ("has no clear effect on concentration", "have no clear effect on it"),
    analysis.IDLE: ("changes nothing at all", "change nothing at all"),
}
HELPING = [analysis.PREVENTS, analysis.REDUCES, analysis.TOO_EARLY]
SIDE_EFFECTS = ["model_penalty", "hire_quality", "shut_out"]
DOUBTS = ("one_replicate", "unsettled", ADVICE)
MOST_LINES = 8  # Arms in one panel.
MANY_BY_HAND = 0.05  # With fewer, a penalty for writing by hand falls on almost nobody.


def where_it_goes(outcome: Outcome, arm: str) -> Finding:
    """Whether one model takes this arm's market. Why it does is for `lockin` to say."""
    scenario, won = outcome.market, winners_of(outcome, arm)
    leader, tipped = wording.typical(summary_rows(outcome)[arm, LEADER]), sum(won.values())
    who = "one model" if len(won) > 1 else next(iter(won), "no model")
    text = f"With {introduce(scenario, arm)}, {who} takes {majority(scenario)}"
    if tipped and scenario.replicates > 1:
        text += f" in {tipped} of {scenario.replicates} simulated markets{_remedy(outcome, tipped)}"
    if len(won) > 1:
        text += f". It is {listing((f'{name} in {count}' for name, count in won.items()), 4)}"
    text += (
        f". After {wording.duration(scenario, scenario.rounds)}, the leader has {leader} of the "
        "applicants who use a model."
    )
    return Finding("outcome", text, arm=arm, leader=leader, wins=won)


def _remedy(outcome: Outcome, tipped: int) -> str:
    """To end a sentence on a market that mostly goes to one model."""
    if "concentration" not in outcome.tables or 2 * tipped <= outcome.market.replicates:
        return ""
    table = outcome.tables["concentration"]
    if arms := list(table.loc[table["effect"] == analysis.PREVENTS, "arm"]):
        return f", but {listing(arms)} {PHRASES[analysis.PREVENTS][len(arms) > 1]}"
    if table["effect"].isin([analysis.TOO_EARLY, analysis.UNCLEAR]).any():
        return ""
    if len(table) == 1:
        return f", and the policy {table['arm'].item()} does not keep the market open"
    return ", and none of the policies keeps the market open"


def winners_of(outcome: Outcome, arm: str) -> dict[str, int]:
    """The replicates that each model wins, most first."""
    table = outcome.tables["winners"]
    won = table[(table["arm"] == arm) & (table["winner"] != NO_MAJORITY) & (table["wins"] > 0)]
    won = won.sort_values("wins", ascending=False, kind="stable")
    return dict(zip(won["winner"], won["wins"], strict=True))


def summary_rows(outcome: Outcome) -> dict[tuple[Any, ...], Any]:
    return indexed(outcome.tables["summary"], "arm", "metric")


def all_policies(outcome: Outcome) -> Finding:
    """One sentence for all the policies."""
    found = {row["arm"]: row["effect"] for row in records(outcome.tables["concentration"])}
    clauses = [
        f"{listing(arms)} {phrases[len(arms) > 1]}"
        for effect, phrases in PHRASES.items()
        if (arms := [arm for arm, its in found.items() if its == effect])
    ]
    text = f"Of the policies, {'; '.join(clauses)}."
    if len(found) == 1:
        rows, (arm,) = summary_rows(outcome), found
        leader = wording.typical(rows[arm, LEADER])
        text = f"The policy {clauses[0]}: the leader has {leader}. {what_it_costs(rows, arm)}"
    return Finding("policies", text, effects=found)


def clear_harms(outcome: Outcome, side_effects: list[str]) -> list[Finding]:
    """The metrics on which some policy does clearly worse than none."""
    rows, arms = summary_rows(outcome), outcome.tables["concentration"]["arm"]
    worse = {n: [arm for arm in arms if _is_worse(rows, arm, n)] for n in side_effects}
    worse = {name: its_arms for name, its_arms in worse.items() if its_arms}
    said = [f"{metric_named(name).label} under {listing(its, 4)}" for name, its in worse.items()]
    text = f"Some measures are clearly worse than with no policy: {'; '.join(said)}."
    return [Finding("harms", text, worse=worse)] if worse else []


def screening(outcome: Outcome) -> Iterator[Finding]:
    """Policies that spread the applicants, but leave one model or one panel to screen them."""
    scenario, rows, arms = outcome.market, summary_rows(outcome), []
    for arm in outcome.tables["concentration"].query("effect in @HELPING")["arm"]:
        row = rows.get((arm, "top_screener_share"))
        policies = scenario.policies_of(arm).values()
        has_fixed_panel = any(isinstance(policy, Panel) and policy.judges for policy in policies)
        if has_fixed_panel or (row and row["low"] > screening_concentrated_above(scenario)):
            arms.append(arm)
    if arms:
        text = (
            f"Under {listing(arms)}, many employers rank applicants alike, since they screen with "
            "the same model or the same fixed panel."
        )
        yield Finding("screening", text, arms=arms)


def _is_worse(rows: wording.Rows, arm: str, name: str) -> bool:
    """Whether the arm does clearly worse than the baseline on this metric."""
    row, better = rows[arm, name], metric_named(name).better
    if not is_effect(row) or not better:
        return False
    if better == "zero":
        return bool(abs(row["mean"]) >= abs(rows[BASELINE, name]["mean"]))
    return bool(row["diff"] < 0 if better == "higher" else row["diff"] > 0)


def build_report(stored: Outcome) -> Report:
    tables, arms = stored.tables, stored.options["arms"]
    scenario = with_rounds(stored.market, int(tables["rounds"]["round"].max()) + 1)
    outcome = replace(stored, scenario=scenario)
    rows, summary = summary_rows(outcome), tables["summary"].dropna(subset="mean")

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
    report.tables.append(_outcomes(outcome, rows, headline))
    _add_findings(report, outcome, side_effects)
    report.figures += _figures(outcome, measured(*headline, *side_effects))
    breakdowns.add(report, outcome, rows)
    if "concentration" in tables and scenario.replicates > 1:
        report.tables.append(_concentration(outcome))
    report.tables += [*_displaced(outcome), _everything(tables["summary"])]
    if "rules" in tables:
        breakdowns.lead_with_rules(report, outcome)
    _shorten(report)
    add_assumptions(report, stored.market, arms)
    return report


def _shorten(report: Report) -> None:
    """The answer and at most two more things, of which any doubt about it is one."""
    doubts = [text for text in report.findings if kind_of(text) in DOUBTS]
    others, room = [text for text in report.findings if text not in doubts], 2 if doubts else 3
    report.findings, report.details = others[:room] + doubts, others[room:] + report.details


def _add_findings(report: Report, outcome: Outcome, side_effects: list[str]) -> None:
    is_compared = "concentration" in outcome.tables
    described = [BASELINE] if is_compared else outcome.options["arms"]
    report.findings += [where_it_goes(outcome, arm) for arm in described]
    if is_compared and outcome.market.replicates == 1:
        text = "One replicate gives no intervals, so nothing is called an effect."
        report.findings.append(Finding("one_replicate", text))
    elif is_compared:
        report.findings.append(all_policies(outcome))
        report.findings += clear_harms(outcome, side_effects)
        report.details += screening(outcome)
    settled = all_settled(outcome.tables["settling"], ["arm"])
    said = report.details if settled.fillna(False).all() else report.findings
    said += settledness_findings(outcome.market, settled)


def _outcomes(outcome: Outcome, rows: Rows, names: list[str]) -> ReportTable:
    scenario, arms = outcome.market, outcome.options["arms"]
    body = [[arm, *(wording.typical(rows[arm, name]) for name in names)] for arm in arms]
    if control := indexed(outcome.tables["control"], "metric"):
        body.append(["(no bias)", *(wording.typical(control[name,]) for name in names)])
    title = f"Outcomes after {wording.duration(scenario, scenario.rounds)}"
    window = wording.duration(scenario, min(FINAL_ROUNDS, scenario.rounds))
    note = f"Means over the last {window}, with 95% intervals. {define_metrics(names)}"
    if scenario.draws_keys:
        title, note = f"{title}: {wording.RANGES}", define_metrics(names)
    if policies := [introduce(scenario, arm) for arm in figures.compared_arms(outcome)]:
        note += f" The policies: {'; '.join(policies)}."
    return ReportTable(title, ["arm", *(metric_named(name).label for name in names)], body, note)


def _concentration(outcome: Outcome) -> ReportTable:
    shown = ["arm", "effect", "level", *interval_names("delay"), "not_reached", "settled"]
    note = (
        "A policy prevents concentration if the market settles with no majority model, and with "
        "about as many models in use as with no bias. It only delays it if the leader gets there "
        "later but ends within ten points of the baseline's share. The delay is in reaching that "
        "level of the leader's share, in rounds. If some markets have not reached it, the delay is "
        "a lower bound."
    )
    table = with_intervals("Effect on concentration", outcome.tables["concentration"][shown])
    return replace(table, note=note)


def _displaced(outcome: Outcome) -> Iterator[ReportTable]:
    for name, part in breakdowns.DISPLACED_BY.items():
        if (rows := outcome.tables.get(f"displaced_by_{name}")) is not None:
            rows = rows[["arm", part, "metric", "mean", "low", "high"]]
            table = with_intervals(f"Callbacks displaced, by {name}", rows)
            yield replace(table, note=define_metrics(rows["metric"]), is_open=False)


def _everything(summary: pd.DataFrame) -> ReportTable:
    body = []
    for name, rows in summary.groupby("metric", sort=False):
        heading, meaning = metric_named(name).label, f"{metric_named(name).meaning} ({name})"
        for row in records(rows):
            body.append([heading, row["arm"], wording.level(row), marked_change(row), meaning])
            heading = meaning = ""
    names = ["metric", "arm", "value", "change", "meaning"]
    note = f"Changes are from the baseline, and shares change in points. {wording.SPANS_ZERO}"
    return ReportTable("Every metric", names, body, note, is_open=False)


def _figures(outcome: Outcome, metrics: list[str]) -> list[ReportFigure]:
    shown = []

    def add(draw: Callable[..., Any], caption: str, *more: Any) -> None:
        shown.append(ReportFigure(draw.__name__, caption, partial(draw, outcome, *more)))

    caption = (
        "Each model's share of the résumés that applicants write, and of the judges' readings. "
        f"A model wins a market if it ends with {majority(outcome.market)} of the applicants who "
        "use a model. The typical market is the median one of those with the commonest ending."
    )
    add(figures.convergence, caption)
    caption = "Means over the markets, of whichever model leads in each market and round. "
    if len(outcome.options["arms"]) <= MOST_LINES:
        add(figures.leaders, caption + define_metrics([LEADER, "top_screener_share"]))
    if figures.compared_arms(outcome):
        caption = "Each policy against the baseline, on the same random numbers. "
        add(figures.effects, caption + define_metrics(metrics), metrics)
    if len(outcome.tables["lifts"]):  # There are none if only people screen.
        caption = (
            "A lift is what a writer's style adds to a judge's score, before any policy. The "
            "intervals leave out the fitted weight of wording, which scales the whole table, "
            "and take published errors as independent."
        )
        add(figures.lifts, caption)
    return shown
