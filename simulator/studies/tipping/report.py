"""The report of `tipping`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.events import LOCK_IN, MAJORITY
from simulator.experiments.search.along_a_key import GRID
from simulator.experiments.variants import scenario_keys
from simulator.experiments.verdicts import HEAD_START
from simulator.reporting import wording
from simulator.reporting.arm_wording import arm_name, describe_arms
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.key_labels import key_label
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import columns, records
from simulator.studies.tipping import figures, tables
from simulator.studies.tipping.findings import add_findings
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
    report.tables += _tables(view, meaning)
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
    in_full = in_full | {"replicates": "replicates"}

    if rows := records(view.rows("rules")):
        shown: Columns = {"applicants": "applicant_rule", "employers": "employer_rule", **briefly}
        title = f"By pair of rules, with {arm_name(rows[0]['arm'])}"
        note = f"Up to {view.value_text(view.ends[1])}. The first row has the scenario's own rules."
        yield ReportTable.of(title, rows, shown | {"instead": view.instead}, note)
    shown = {"arm": "arm", **in_full}
    if view.rows("threshold")["shift"].notna().any():
        shown["moved by"] = lambda row: "" if pd.isna(row["shift"]) else view.shift_text(row)
    note = f"{meaning} A threshold is where its chance is one half. {describe_arms(view.outcome)}"
    yield ReportTable.of("Thresholds", view.rows("threshold"), shown, note)
    if rows := records(view.rows("intensities")):
        shown = {
            "applicants' intensity": lambda row: f"{row['applicants.intensity']:g}",
            "employers' intensity": lambda row: f"{row['employers.intensity']:g}",
        }
        note = "With no policy. The first row has the scenario's own intensities."
        yield ReportTable.of("With other intensities", rows, shown | in_full, note)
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
