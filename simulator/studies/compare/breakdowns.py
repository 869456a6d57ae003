"""The parts of a comparison that only some scenarios have: by group, part, rules or policy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments import impact
from simulator.experiments.impact import FOUR_FIFTHS
from simulator.experiments.intervals import excludes_zero, wilson
from simulator.experiments.summary import (
    NO_MAJORITY,
    final_rows,
    final_shares,
    summarise,
    summary_by_part,
    winners_in,
)
from simulator.market.metrics import LEADER, metric_named
from simulator.policies.base import Policy
from simulator.reporting import style, wording
from simulator.reporting.arm_figures import DotPanel, dot_figure, metric_panel
from simulator.reporting.arm_wording import majority, under_arm
from simulator.reporting.assumptions import footnote
from simulator.reporting.report import Finding, Report, ReportFigure, ReportTable, kind_of
from simulator.reporting.wording import (
    Rows,
    cell,
    duration,
    indexed,
    level_in,
    records,
    share,
    share_of,
)
from simulator.scenario.draws import drawn_values
from simulator.scenario.parameters import RULE_COLUMNS, RULES
from simulator.scenario.registry import MEASURES, users_own
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import figures

RATES = {"callback_rate": "callbacks per application", "hire_rate": "hired per round"}
RATIOS = {"callback_ratio": "impact ratio: callbacks", "hire_ratio": "impact ratio: hires"}
FLAGS = {
    "flagged": "ratio below 0.8",
    "clearly_below": "whole interval below",
    "flagged_by_chance": "below 0.8 if groups were alike",
}
SIDES = {"below": "below", "above": "above", "unclear": "not clearly on either side of"}
HIRES = {
    "better": "better hires",
    "worse": "worse hires",
    "unclear": "hires of no clearly different quality",
}
METRICS_BY_PART = {  # The figure draws the first three.
    "segment": ["top_screener_share", "model_penalty", "hire_quality", "cost", "switch_rate"],
    "occupation": ["displaced", "model_penalty", "human_penalty", "hire_quality", LEADER],
}
PART_CAPTIONS = {
    "segment": "A vendor uses one judge for all its customers. Cost is that of screening alone.",
    "occupation": "An occupation's scale multiplies every lift. Most scales are assumed. All "
    "occupations learn from one public record, so their writers' shares follow the whole market's.",
}
CONTROL = "(no bias)"
ABOUT_MEANS = ("outcome", "policies", "screening", "unsettled", "settled", "advice")
RULES_NOTE = "These shares depend on the ranges that were drawn from, and are not probabilities."
DISPLACED_BY = {"writer": "model", "group": "group", "access": "access"}  # Each table's column.


def _group_tables(tables: Tables, scenario: Scenario) -> Tables:
    if not scenario.evidence.data.human:
        tables["group_rounds"]["by_hand"] = np.nan
    final = final_rows(tables["group_rounds"], ["arm"])
    audits, flags = impact.by_employer(tables["employer_counts"], scenario.seed)
    found = {"groups": impact.by_group(final), "employer_audits": audits, "employer_flags": flags}
    rates = impact.group_rates(final, ["arm"])
    return found | {"group_changes": summarise(rates, ["arm", "group"])}


def _group_report(outcome: Outcome) -> Report:
    arms, table = outcome.options["arms"], outcome.tables["groups"]
    report = Report("", [*_who_pays(outcome)], _group_changes(outcome))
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
    report.figures.append(ReportFigure("groups", caption, partial(_draw_groups, outcome)))
    return report


def _who_pays(outcome: Outcome) -> Iterator[Finding]:
    """For the first arm. The table has the others."""
    ratios = outcome.tables["groups"].query("measure == 'callback_ratio'").dropna(subset="mean")
    lowest = records(ratios.loc[ratios.groupby("arm", sort=False)["mean"].idxmin()])
    for row in lowest[:1]:
        text = (
            f"{under_arm(row['arm'])}, the group {row['group']} gets {share_of(row, 'mean')} "
            f"of the callback rate of {row['reference']}, which is {SIDES[row['four_fifths']]} the "
            f"US four-fifths line{_most_help(outcome, row['group'])}. This is a simulation, and "
            "not a legal audit."
        )
        yield Finding("four_fifths", text, sides={r["arm"]: r["four_fifths"] for r in lowest})


def _most_help(outcome: Outcome, group: str) -> str:
    """To end a sentence: the policy that gives this group most, and whom else it touches."""
    changes = records(outcome.tables["group_changes"].query("metric == 'callback_rate'"))
    changes = list(filter(wording.is_effect, changes))
    if not (helping := [row for row in changes if row["group"] == group and row["diff"] > 0]):
        return ""
    arm = max(helping, key=lambda row: row["diff"])["arm"]
    winners, losers = (
        listing(row["group"] for row in changes if row["arm"] == arm and sign * row["diff"] > 0)
        for sign in (1, -1)
    )
    at_a_cost = f", and takes them from {losers}" if losers else ""
    return f"; {arm} helps that group most: it gives more callbacks to {winners}{at_a_cost}"


def _group_changes(outcome: Outcome) -> list[ReportTable]:
    """Who gains and who loses callbacks under each policy."""
    table = outcome.tables["group_changes"].query("metric == 'callback_rate'")
    body = [
        [arm, *(wording.marked_change(row, decimals=1) for row in records(rows))]
        for arm, rows in table.dropna(subset="diff").groupby("arm", sort=False)
    ]
    title, note = "Change in callbacks per application", f"In points. {wording.SPANS_ZERO}"
    return [ReportTable(title, ["arm", *table["group"].unique()], body, note)] if body else []


def _draw_groups(outcome: Outcome) -> Any:
    table = outcome.tables["groups"]
    panels = [DotPanel("Callback rate", table[table["measure"] == "callback_rate"], percent=True)]
    for name, title in RATIOS.items():
        panels.append(DotPanel(title, table[table["measure"] == name], line=FOUR_FIFTHS))
    note = f"{footnote(outcome.market)}; dashed: four fifths. A simulation, not a legal audit."
    return dot_figure(panels, "arm", note, by="group")


def _parts(scenario: Scenario, part: str) -> tuple[str, dict[str, float]]:
    """What tells the parts apart, and each one's amount of it."""
    if part == "segment":
        return "employers", dict(scenario.segment_sizes())
    scales = zip(scenario.occupations, scenario.occupation_scales(), strict=True)
    return "scale", dict(sorted(scales, key=lambda pair: -pair[1]))


def _part_report(outcome: Outcome, part: str) -> Report:
    arms, table, report = outcome.options["arms"], outcome.tables[f"{part}s"], Report("")
    found, (heading, parts) = indexed(table, "arm", part, "metric"), _parts(outcome.market, part)
    harms = table[(table["arm"] == arms[0]) & (table["metric"] == "displaced")]
    ranked = records(harms.dropna(subset="mean").sort_values("mean"))
    if len(ranked) > 1 and ranked[0]["high"] < ranked[-1]["low"]:
        ends = {row[part]: wording.level(row) for row in (ranked[-1], ranked[0])}
        most, fewest = (f"{name} ({share})" for name, share in ends.items())
        text = f"By {part}, the bias displaces most callbacks in {most}, and fewest in {fewest}."
        report.findings.append(Finding(f"{part}s", text, displaced=ends))
    shown = [
        name
        for name in [*METRICS_BY_PART[part], *users_own(MEASURES)]
        if name in set(table["metric"])
    ]
    columns = [part, heading, *(metric_named(name).label for name in shown)]
    for arm in arms:
        body = [
            [name, f"{amount:,g}", *(wording.level(found[arm, name, m]) for m in shown)]
            for name, amount in parts.items()
        ]
        report.tables.append(ReportTable(f"By {part}: {arm}", columns, body, "", arm == arms[0]))
    report.figures.append(
        ReportFigure(f"{part}s", PART_CAPTIONS[part], partial(_draw_parts, outcome, part, shown))
    )
    return report


def _draw_parts(outcome: Outcome, part: str, shown: list[str]) -> Any:
    heading, parts = _parts(outcome.market, part)
    table = outcome.tables[f"{part}s"].set_index(part).loc[list(parts)]
    table["label"] = [f"{style.short(name, 22)} ({parts[name]:,g})" for name in table.index]
    panels = [metric_panel(table, name) for name in shown[:3]]
    note = f"{footnote(outcome.market)}; {heading} in brackets"
    return dot_figure(panels, "label", note, by="arm")


def what_was_drawn(scenario: Scenario) -> pd.DataFrame:
    rows = [drawn_values(scenario, scenario.seed, n) for n in range(scenario.replicates)]
    drawn = pd.DataFrame(rows).rename(columns=dict(zip(RULES, RULE_COLUMNS, strict=True)))
    return drawn.reset_index(names="replicate")


def rule_tables(drawn: pd.DataFrame, shares: pd.DataFrame, control: pd.DataFrame) -> Tables:
    tables = {}
    for name, rows in (("rules", shares), ("control_rules", control)):
        won = winners_in(final_shares(rows, ["arm"]), ["arm"]).ne(NO_MAJORITY).reset_index()
        counts = drawn.merge(won).groupby([*RULE_COLUMNS, "arm"], sort=False)["winner"]
        concentrated, low, high = wilson(counts.sum().to_numpy(), counts.size().to_numpy())
        columns = {"concentrated": concentrated, "low": low, "high": high, "markets": counts.size()}
        tables[name] = pd.DataFrame(columns).reset_index()
    return tables


def _rule_rows(outcome: Outcome) -> pd.DataFrame:
    rows = pd.concat([outcome.tables["rules"], outcome.tables["control_rules"].assign(arm=CONTROL)])
    return rows.assign(pair=rows["applicant_rule"] + ", " + rows["employer_rule"])


def _pooled(rows: pd.DataFrame) -> str:
    hits = round(rows["concentrated"] @ rows["markets"])
    return share(*wilson(hits, rows["markets"].sum()))


def lead_with_rules(report: Report, outcome: Outcome) -> None:
    """Put the counts of markets in place of the findings about mean shares."""
    rows, scenario = _rule_rows(outcome), outcome.market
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
        answers.append(Finding("policies", f"That share is {each}. {RULES_NOTE}", shares=overall))
    worse = rows.merge(rows[rows["arm"] == first], on="pair", suffixes=("", "_first"))
    worse = worse[worse["arm"].isin(others) & (worse["low"] > worse["high_first"])]
    if said := [f"{row['arm']} with the rules {row['pair']}" for row in records(worse)]:
        answers.append(Finding("backfires", f"More markets concentrate under {'; '.join(said)}."))
    report.findings = answers + [f for f in report.findings if kind_of(f) not in ABOUT_MEANS]
    report.details = [f for f in report.details if kind_of(f) not in ABOUT_MEANS]
    body = [
        [*map(str, pair), *(_pooled(own[own["arm"] == arm]) for arm in [*arms, CONTROL])]
        for pair, own in rows.groupby(RULE_COLUMNS, sort=False)
    ]
    title = f"Markets in which one model has {majority(scenario)}"
    names = ["applicants", "employers", *arms, CONTROL]
    report.tables.insert(0, ReportTable(title, names, body, RULES_NOTE))
    report.figures.insert(
        0, ReportFigure("rules", f"{title}. {RULES_NOTE}", partial(_draw_rules, outcome))
    )


def _draw_rules(outcome: Outcome) -> Any:
    rows = _rule_rows(outcome).rename(columns={"concentrated": "mean"})
    label = f"Markets in which one model has {majority(outcome.market)}"
    panel = DotPanel(
        "By applicants' and employers' rule", rows, percent=True, label=label, whole=True
    )
    return dot_figure([panel], "pair", footnote(outcome.market), by="arm")


def _policy_classes(scenario: Scenario, arms: list[str]) -> dict[type[Policy], list[str]]:
    """Each with the arms that have it."""
    found: dict[type[Policy], list[str]] = {}
    for arm in arms:
        for kind in dict.fromkeys(map(type, scenario.policies_of(arm).values())):
            if issubclass(kind, Policy):  # A stored one may not be registered.
                found.setdefault(kind, []).append(arm)
    return found


def make_tables(tables: Tables, scenario: Scenario, arms: list[str]) -> Tables:
    parts = [part for part in METRICS_BY_PART if f"{part}_rounds" in tables]
    derived = {f"{part}s": summary_by_part(tables[f"{part}_rounds"], part) for part in parts}
    if "group_rounds" in tables:
        derived |= _group_tables(tables, scenario)
    for kind, its_arms in _policy_classes(scenario, arms).items():
        derived |= kind.make_tables(tables, scenario, its_arms)
    return derived


def add(report: Report, outcome: Outcome, rows: Rows) -> None:
    """A part that most of the arms are about answers the scenario's question, and so leads."""
    arms = outcome.options["arms"]
    tried = {arm for arm in arms if arm != BASELINE}

    def merge(part: Report, leads: bool) -> None:
        if leads:
            report.findings = part.findings + report.findings
            report.figures = part.figures + report.figures
        else:
            report.details += part.findings
            report.figures += part.figures
        report.details += part.details
        report.tables += part.tables
        report.assumptions += part.assumptions

    if adopting := [arm for arm in arms if (arm, "adopter_gain") in rows]:
        merge(_adopters(outcome, rows, adopting), 2 * len(adopting) > len(tried))
    for kind, its_arms in _policy_classes(outcome.market, arms).items():
        has_it = [arm for arm in tried if arm in its_arms and BASELINE not in its_arms]
        merge(kind.build_report(outcome, its_arms), 2 * len(has_it) > len(tried))
    for part in METRICS_BY_PART:
        if f"{part}s" in outcome.tables:
            merge(_part_report(outcome, part), part == "occupation")
    if "groups" in outcome.tables:
        merge(_group_report(outcome), True)


def _adopters(outcome: Outcome, rows: Rows, arms: list[str]) -> Report:
    sides: dict[str, list[str]] = {}
    for arm in arms:
        row = rows[arm, "adopter_gain"]
        side = "better" if row["mean"] > 0 else "worse"
        if not excludes_zero(row["low"], row["high"]):
            side = "unclear"
        sides.setdefault(side, []).append(arm)
    gains = {arm: f"{arm} ({level_in(rows, arm, 'adopter_gain')})" for arm in arms}
    said = (f"{HIRES[side]} under {listing(gains[a] for a in its)}" for side, its in sides.items())
    text = (
        f"Compared with the other employers, those who adopt make {'; '.join(said)}. The "
        "figures are differences in quality, in standard deviations of applicants."
    )
    finding = Finding("adopters", text, **sides)
    caption = "Right of the line, adopters hire better than the other employers in their market."
    figure = ReportFigure("adopters", caption, partial(figures.adopters, outcome))
    return Report("", [finding], figures=[figure])
