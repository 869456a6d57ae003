"""The report of `tipping`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome
from simulator.experiments.events import LOCK_IN, MAJORITY
from simulator.experiments.intervals import excludes_zero
from simulator.experiments.search import GRID
from simulator.experiments.vary import EDGE, scenario_keys
from simulator.experiments.verdicts import HEAD_START
from simulator.reporting import wording
from simulator.reporting.arm_wording import arm_name, describe_arms, under_arm
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.key_labels import key_label, key_phrase
from simulator.reporting.report import Columns, Finding, Report, ReportFigure, ReportTable, advice
from simulator.reporting.wording import capitalised, columns, records
from simulator.scenario.loading import STRENGTH
from simulator.studies.tipping import analysis, figures
from simulator.studies.tipping.view import INSTEAD, View

MEANINGS = {
    LOCK_IN: (
        "Lock-in means that history picks the winner: two models each keep a majority of "
        f"model users after starting with {HEAD_START:.0%} of the market, and they do not both "
        "keep one without bias. Where one model wins from any start, that is dominance."
    ),
    MAJORITY: "A majority means that some model ends with most of those who use one.",
}
WIN = "A win means that the model ends with most of those who use one."
COURSES = {
    analysis.RISES: "rises past half",
    analysis.FALLS: "falls below half",
    analysis.NEVER: "stays below half",
    analysis.ALWAYS: "stays above half",
    analysis.UNCLEAR: "shows no clear threshold",
}
MOST_ARMS = 3  # Beside the first. The page has the others.


def build_report(outcome: Outcome) -> Report:
    view, market = View(outcome), outcome.market
    report = Report(f"Where does '{market.name}' tip?")
    _add_findings(report, view)
    meaning = MEANINGS.get(view.event, WIN)
    report.tables += _tables(view, meaning)
    if view.on_edge:
        report.tables.append(_edges(outcome.tables["edges"]))
    caption = (
        f"{meaning} Curves are fitted to the replicates. A solid mark at 50% is a threshold, with "
        "its interval. Hollow marks are the shares observed, and grow with the replicates."
    )
    report.figures.append(ReportFigure("tipping", caption, partial(figures.tipping, view)))
    add_assumptions(report, market, outcome.options["arms"], scenario_keys([view.searched]))
    if view.lifts_changed:
        report.assumptions.insert(
            0,
            f"Bias is {view.hypothesis}, {view.lifts_changed}. Another pattern of lifts can tip "
            "at another point, even with the same edge.",
        )
    report.assumptions.append(
        f"The search starts from {GRID} evenly spaced values, so it can miss two crossings that "
        "lie between neighbouring ones.",
    )
    return report


def _tables(view: View, meaning: str) -> Iterator[ReportTable]:
    market, arms = view.outcome.market, view.outcome.options["arms"]

    def threshold(row: Any) -> str:
        return "none" if pd.isna(row["threshold"]) else view.threshold_text(row)

    def as_searched(row: Any) -> str:
        return "none" if pd.isna(row["threshold"]) else wording.cell(*columns(row, "threshold"))

    briefly: Columns = {
        "the chance": lambda row: COURSES[row["crossing"]],
        f"at {key_label(view.key)}": threshold,
    }
    in_full = briefly | {view.searched: as_searched} if view.key != view.searched else briefly

    if rows := records(view.rows("rules")):
        shown: Columns = {"applicants": "applicant_rule", "employers": "employer_rule", **briefly}
        title = f"By pair of rules, with {arm_name(rows[0]['arm'])}"
        note = f"Up to {view.value_text(view.ends[1])}. The first row has the scenario's own rules."
        yield ReportTable.of(title, rows, shown | {"instead": view.instead}, note)
    shown = {"arm": "arm", **in_full}
    note = f"{meaning} A threshold is where its chance is one half. {describe_arms(view.outcome)}"
    yield ReportTable.of("Thresholds", view.rows("threshold"), shown, note)
    if rows := records(view.rows("horizons")):
        rows.sort(key=lambda row: arms.index(row["arm"]))
        shown = {"arm": "arm", "after": lambda row: wording.duration(market, row["rounds"])}
        note = "The search was repeated at each horizon."
        yield ReportTable.of("By horizon", rows, shown | in_full, note)


def _edges(edges: pd.DataFrame) -> ReportTable:
    shown: Columns = {
        "data": "label",
        "about": lambda row: "" if pd.isna(row["about"]) else row["about"],
        "edge": lambda row: wording.cell(*columns(row, "edge"), decimals=2),
        "single pairs": lambda r: (
            "" if pd.isna(r["least"]) else f"{r['least']:.2f} to {r['most']:.2f}"
        ),
        "source": "source",
    }
    note = (
        "The edges are our calculations from these sources. An edge is a mean over pairs of "
        "models, and one pair can be far above it. Those from win rates also depend on the "
        "fitted weight of wording in a score."
    )
    return ReportTable.of("Own-text edges", edges, shown, note)


def _add_findings(report: Report, view: View) -> None:
    # An arm that the key does not reach answers no question, so it comes last.
    arms = view.outcome.options["arms"]
    ordered = sorted(arms, key=lambda arm: not view.rows("threshold", arm)["key_acts"].all())
    first, *others = (
        Finding("threshold", about_arm(view, arm), arm=arm, thresholds=view.thresholds(arm))
        for arm in ordered
    )
    report.findings += [first, *_own_value(view), *others[:MOST_ARMS], *_limits(view)]
    report.details += [*others[MOST_ARMS:], *_why_edge(view), *_horizon(view)]


def about_arm(view: View, arm: str) -> str:
    rows = records(view.rows("threshold", arm))
    if pd.isna(rows[0]["threshold"]):
        return f"{under_arm(arm)}, {_no_crossing(view, rows[0])}"
    words = {analysis.RISES: "more", analysis.FALLS: "less"}
    text = (
        f"{under_arm(arm)}, {view.event_name} becomes {words[rows[0]['crossing']]} likely "
        f"than not once {key_phrase(view.key)} passes {view.threshold_text(rows[0])}"
    )
    for row in rows[1:]:
        text += f", and then {words[row['crossing']]} likely past {view.threshold_text(row)}"
    if pd.notna(rows[0]["shift"]) and not excludes_zero(*columns(rows[0], "shift")[1:]):
        text += ", which is not clearly different from the baseline"
    return f"{text}."


def _no_crossing(view: View, row: Any) -> str:
    seen = f"{row['happened']} of {row['replicates']} replicates"
    if not row["key_acts"]:
        return (
            f"{key_phrase(view.key)} has no effect on the market, so there is no threshold. "
            f"{capitalised(view.event_name)} occurs in {seen}."
        )
    low, high = map(view.value_text, view.ends)
    text = (
        f"the chance of {view.event_name} {COURSES[row['crossing']]} as {key_phrase(view.key)} "
        f"goes from {low} to {high}: it occurs in {seen}."
    )
    if view.event == LOCK_IN and row["crossing"] == analysis.NEVER:
        text += _instead(view.rows("replicates", row["arm"]))
    return text


def _instead(replicates: pd.DataFrame) -> str:
    upper = replicates[replicates["value"] >= replicates["value"].median()]
    shares = upper["ending"].value_counts(normalize=True)
    if shares.max() > 0.5 and (reason := INSTEAD.get(shares.index[0])):
        return f" At the higher values, the usual outcome is that {reason}."
    return ""


def _own_value(view: View) -> Iterator[Finding]:
    """What to hold the threshold against."""
    if view.on_edge:
        own, edges = view.outcome.tables["edges"].iloc[0], view.measured["edge"]
        text = (
            "The own-text edge is how much more a judge likes its own model's text than a rival "
            "model's, in standard deviations of its scores. This scenario's is "
            f"{wording.cell(*columns(own, 'edge'), decimals=2)}. Estimates from real data run "
            f"from {edges.min():.2f} to {edges.max():.2f}, but not all are about hiring."
        )
        yield Finding("measured_edges", text)
    elif view.own is not None:
        yield Finding("own_value", f"This scenario has {view.value_text(view.own)}.")


def _why_edge(view: View) -> Iterator[Finding]:
    """Why a search with no --vary did not keep to evidence.strength."""
    if view.searched == EDGE and not view.outcome.options["vary"]:
        replicates = view.outcome.tables["replicates"]
        scaled = replicates[replicates["key"] == STRENGTH]
        text = (
            f"Scaling every lift does not make lock-in likely here.{_instead(scaled)} So this "
            "search adds to each judge's lift for its own text, and changes no other."
        )
        yield Finding("other_key", text)


def _horizon(view: View) -> Iterator[Finding]:
    table = view.rows("threshold")
    moving = table.loc[~table["settled"].astype("boolean").fillna(False), "arm"].unique()
    if len(moving) and view.key.casefold() != "rounds":
        text = (
            f"After {wording.duration(view.outcome.market, table['rounds'].max())}, markets have "
            f"not clearly settled under {listing(moving)}. A threshold can move with the horizon."
        )
        yield Finding("horizon", text)


def _limits(view: View) -> Iterator[Finding]:
    table = view.rows("threshold").dropna(subset="threshold")
    vague = table.loc[~table["precise"], "arm"].unique()
    if len(vague) and view.outcome.options["precision"]:
        yield advice(
            f"The search under {listing(vague)} used up its replicates before it reached the "
            "precision asked for. Raise --replicates for a narrower interval."
        )
    margin = (table["range_high"] - table["range_low"]) / 100
    at_end = table["low"] < table["range_low"] + margin
    at_end |= table["high"] > table["range_high"] - margin
    if at_end.any():
        yield Finding(
            "at_an_end",
            f"The interval under {listing(table.loc[at_end, 'arm'].unique())} reaches an end of "
            "the range, so the threshold may lie outside it.",
        )
