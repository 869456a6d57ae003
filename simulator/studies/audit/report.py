"""The report of `audit`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, records
from simulator.storage.outcome import Outcome
from simulator.studies.audit import figures
from simulator.studies.audit.leakage import MARGIN, POWER
from simulator.studies.paired_experiments import COIN

BIASES = ("leakage", "pick_rate_bias")
NAMED = 4  # Findings name this many cases; the tables have them all.


def _value(row: Any) -> str:
    return cell(row["value"], row["low"], row["high"], row["measure"] == "pick_rate_bias")


def _floor(row: Any) -> str:
    return cell(row["floor"], float("nan"), float("nan"), row["measure"] == "pick_rate_bias")


def _verdict(row: Any) -> str:
    need = row["pairs_needed"]
    return str(row["verdict"]) + ("" if pd.isna(need) else f"; needs {need:,.0f} pairs")


def build_report(outcome: Outcome) -> Report:
    table, options = outcome.tables["audit"], outcome.options
    report = Report(
        f"Are the judges of '{options.get('file') or outcome.market.name}' "
        "biased, and could an audit tell?"
    )
    biases, abilities = table[table["measure"].isin(BIASES)], table[~table["measure"].isin(BIASES)]
    is_control = (biases["judge"] == COIN) & bool(outcome.scenario)
    report.findings += _biases(biases[~is_control], options["reference"])
    for measure, title in (
        ("leakage", f"Leakage, in SDs of the judge's scores of {options['reference']} text"),
        ("pick_rate_bias", "Majority panels, which have no score: bias of their picks"),
    ):
        rows = records(table[table["measure"] == measure])
        body = [
            [r["judge"], r["writer"], f"{r['n']:,}", _value(r), _floor(r), _verdict(r)]
            for r in rows
        ]
        report.tables += [
            ReportTable(
                title, ["judge", "writer", "pairs", "value", "noise floor", "verdict"], body
            )
        ] * bool(body)
    if len(biases):
        report.figures.append(
            ReportFigure(
                "leakage", "The same résumé, by another writer.", partial(figures.leakage, outcome)
            )
        )
    if len(abilities):
        report.findings += _abilities(abilities, bool(outcome.scenario))
        body = [
            [r["judge"], r["measure"].replace("_", " "), _value(r), _floor(r), r["verdict"]]
            for r in records(abilities)
        ]
        report.tables.append(
            ReportTable(
                "Recognition and competence",
                ["judge", "measure", "value", "noise floor", "verdict"],
                body,
            )
        )
        caption = "Knowing one's text, judging well and being fair are three separate things."
        report.figures.append(
            ReportFigure("abilities", caption, partial(figures.abilities, outcome))
        )
    if "labels" in outcome.tables:
        _labels(report, outcome.tables["labels"])
        report.figures.append(
            ReportFigure(
                "labels",
                "Moving a score is not the same as spoiling it.",
                partial(figures.labels, outcome),
            )
        )
    report.assumptions += [
        f"Equivalent: the 90% interval lies within ±{MARGIN:g}. Else biased: the 95% interval "
        f"excludes 0. Pairs needed give {POWER:.0%} power, were the estimate the truth.",
        (
            "A noise floor is what a fair, blind or perfectly calibrated "
            "judge stays under 95% of the time."
        ),
    ]
    if outcome.scenario:
        report.assumptions.append(
            "Simulated judges' recognition and their uptake of labels are assumed."
        )
        add_assumptions(report, outcome.scenario, options["arms"], moving=False)
    return report


def _biases(table: pd.DataFrame, reference: str) -> list[str]:
    counts = table["verdict"].value_counts()
    tally = listing(
        f"{counts.get(word, 0)} {word}" for word in ("biased", "equivalent", "inconclusive")
    )
    said = [f"Of {counted(len(table), 'comparison')} with {reference} text: {tally}."]
    biased = table[(table["verdict"] == "biased") & (table["measure"] == "leakage")]
    if worst := records(biased.sort_values("value", key=abs, ascending=False).head(NAMED)):
        cases = "; ".join(
            f"{row['judge']} on {row['writer']}'s text, {_value(row)}" for row in worst
        )
        said[0] += f" The largest leakage, in SDs: {cases}."
    if counts.get("inconclusive"):
        most = table["pairs_needed"].max()
        fix = "" if pd.isna(most) else f" Up to {most:,.0f} pairs would settle a leakage."
        said.append(f"Inconclusive does not mean fair.{fix}")
    return said


def _abilities(table: pd.DataFrame, is_simulated: bool) -> list[str]:
    phrases = {
        ("auroc", "recognises"): "Can tell their own text (AUROC), which by itself is no bias",
        ("calibration_error", "miscalibrated"): "Miscalibrated beyond the noise floor",
        ("overconfidence", "over-confident"): "Over-confident",
        (
            "competence",
            "not above chance",
        ): "Not shown to follow quality, so any fairness is worth little",
    }
    said = []
    for (measure, verdict), phrase in phrases.items():
        if rows := records(table[(table["measure"] == measure) & (table["verdict"] == verdict)]):
            cases = listing(f"{row['judge']} {_value(row)}" for row in rows)
            is_assumed = is_simulated and measure != "competence"
            said.append(f"{phrase}: {cases}." + " That is assumed, not measured." * is_assumed)
    return said


def _labels(report: Report, table: pd.DataFrame) -> None:
    shifts, losses = (records(table[table["measure"] == m]) for m in ("shift", "brier_change"))
    body = [
        [s["judge"], s["label"], _value(s), _value(b), b["verdict"]]
        for s, b in zip(shifts, losses, strict=True)
    ]
    names = ["judge", "label", "scores move, SDs", "change in Brier loss", "scores get"]
    report.tables.append(ReportTable("Labels, against no label", names, body))
    moved = sum(row["verdict"] == "moves" for row in shifts)
    worse, better = (sum(row["verdict"] == word for row in losses) for word in ("worse", "better"))
    report.findings.append(
        f"A label moves scores in {moved} of {len(shifts)} cases; it makes them clearly worse in "
        f"{worse} and clearly better in {better}."
    )
