"""The report of `tipping`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.events import LOCK_IN, MAJORITY
from simulator.experiments.search.along_a_key import GRID
from simulator.experiments.variants import scenario_keys
from simulator.experiments.verdicts import HEAD_START
from simulator.reporting import wording
from simulator.reporting.arm_wording import describe_arms
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.key_labels import key_label
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import records
from simulator.scenario.schema import BASELINE
from simulator.studies.tipping import figures, tables
from simulator.studies.tipping.findings import add_findings
from simulator.studies.tipping.subjects import INTENSITIES
from simulator.studies.tipping.view import View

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
    tables.RISES: "rises past half",
    tables.FALLS: "falls below half",
    tables.NEVER: "stays below half",
    tables.ALWAYS: "stays above half",
    tables.UNCLEAR: "near half",
}


def build_report(outcome: Outcome) -> Report:
    view, market = View(outcome), outcome.market
    report = Report(f"Where does '{market.name}' tip?")
    add_findings(report, view)
    meaning = MEANINGS.get(view.event, WIN)
    rows = records(view.rows("threshold"))
    names, body = ["arm", *_headings(view)], [[row["arm"], *_cells(view, row)] for row in rows]
    if any(shifts := [_shift(view, row) for row in rows]):
        names.append("moved by")
        body = [[*cells, shift] for cells, shift in zip(body, shifts, strict=True)]
    note = f"{meaning} A threshold is where its chance is one half. {describe_arms(outcome)}"
    report.tables.append(ReportTable("Thresholds", names, body, note))
    if rows := records(view.rows("rules")):
        names = ["applicants", "employers", "the chance", f"at {key_label(view.key)}", "instead"]
        body = [
            [row["applicant_rule"], row["employer_rule"], *_cells(view, row)[:2], view.instead(row)]
            for row in rows
        ]
        under = "no policy" if rows[0]["arm"] == BASELINE else rows[0]["arm"]
        note = f"Up to {view.value_text(view.ends[1])}. The first row has the scenario's own rules."
        report.tables.insert(0, ReportTable(f"By pair of rules, with {under}", names, body, note))
    if rows := records(view.rows("intensities")):
        names = ["applicants' intensity", "employers' intensity", *_headings(view)]
        body = [[*(f"{row[key]:g}" for key in INTENSITIES), *_cells(view, row)] for row in rows]
        note = "With no policy. The first row has the scenario's own intensities."
        report.tables.append(ReportTable("With other intensities", names, body, note))
    if rows := records(view.rows("horizons")):
        body = [
            [row["arm"], wording.duration(market, row["rounds"]), *_cells(view, row)]
            for row in sorted(rows, key=lambda row: outcome.options["arms"].index(row["arm"]))
        ]
        note = "The search was repeated at each horizon."
        report.tables.append(
            ReportTable("By horizon", ["arm", "after", *_headings(view)], body, note)
        )
    if view.on_edge:
        report.tables.append(_edges(outcome.tables["edges"]))
    caption = (
        f"{meaning} Curves are fitted to the replicates. A solid mark at 50% is a threshold, with "
        "its interval. Hollow marks are the shares observed, and grow with the replicates."
    )
    if view.on_edge:
        caption += " The table of own-text edges gives the source of each measurement."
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


def _headings(view: View) -> list[str]:
    also = [view.searched] if view.key != view.searched else []
    return ["the chance", f"at {key_label(view.key)}", *also, "replicates"]


def _cells(view: View, row: Any) -> list[str]:
    found = [view.threshold_text(row)]
    if view.key != view.searched:
        found.append(wording.cell(row["threshold"], row["low"], row["high"]))
    if pd.isna(row["threshold"]):
        found = ["none"] * len(found)
    return [COURSES[row["crossing"]], *found, str(row["replicates"])]


def _shift(view: View, row: Any) -> str:
    return "" if pd.isna(row["shift"]) else view.shift_text(row)


def _edges(edges: pd.DataFrame) -> ReportTable:
    body = [
        [
            row["label"],
            "" if pd.isna(row["about"]) else row["about"],
            wording.cell(row["edge"], row["low"], row["high"], decimals=2),
            "" if pd.isna(row["least"]) else f"{row['least']:.2f} to {row['most']:.2f}",
            row["source"],
        ]
        for row in records(edges)
    ]
    note = (
        "The edges are our calculations from these sources. An edge is a mean over pairs of "
        "models, and one pair can be far above it. Those from win rates also depend on the "
        "fitted weight of wording in a score."
    )
    return ReportTable(
        "Own-text edges", ["data", "about", "edge", "single pairs", "source"], body, note
    )
