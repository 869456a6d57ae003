"""The report of `panels`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, columns, records, share
from simulator.scenario.schema import BASELINE
from simulator.storage.outcome import Outcome
from simulator.studies.panels import figures

CONTROLS = ("one judge repeated", "one family", "coin flips")


def _bias(row: Any) -> str:
    return share(*columns(row, "bias"))


def _quality(row: Any) -> str:
    return cell(*columns(row, "hire_quality"))


def _both(row: Any) -> str:
    return f"bias {_bias(row)} and quality of hires {_quality(row)}"


def _control(row: Any) -> str:
    return f"one family ({row['panel']})" if row["role"] == "one family" else str(row["role"])


def _table(title: str, table: pd.DataFrame, first: str, labels: Any, **more: Any) -> ReportTable:
    body = [
        [str(label), row["panel"], row["vote"], _bias(row), _quality(row), str(row["judge_calls"])]
        for label, row in zip(labels, records(table), strict=True)
    ]
    return ReportTable(
        title, [first, "panel", "vote", "bias", "quality of hires", "calls"], body, **more
    )


def build_report(outcome: Outcome) -> Report:
    table, options = outcome.tables["panels"], outcome.options
    report = Report(f"Which panel of {options['size']} judges is best in '{outcome.market.name}'?")
    alone = records(table[table["panel"] == options["lead"]])[0]
    best, controls = table[table["unbeaten"]], table[table["role"].isin(CONTROLS)]
    report.findings.append(
        f"Alone, {options['lead']} has {_both(alone)}. Of {len(table)} ways to screen, {len(best)} "
        "are unbeaten on bias, quality and calls together."
    )
    for row in records(
        table[(table["quality_change_high"] >= 0) & (table["role"] != "one judge")].head(1)
    ):
        report.findings.append(
            f"The least biased with no clear loss of quality is {row['panel']}, by {row['vote']}: "
            f"{_both(row)}, for {counted(row['judge_calls'], 'call')}. As the "
            "best of many, it is a little flattered."
        )
    # Where several panels are of one family, the best and the worst at hiring stand for them.
    ranked = controls[controls["vote"] == "majority"].sort_values(["role", "hire_quality"])
    inner = ranked.duplicated("role") & ranked.duplicated("role", keep="last")
    if voted := records(ranked[~inner]):
        said = "; ".join(f"{_control(row)}, {_both(row)}" for row in voted)
        report.findings.append(
            f"The controls, by majority: {said}. Low bias alone proves no merit."
        )
    if any(row["role"] == "coin flips" and row["quality_change_high"] >= 0 for row in voted):
        report.findings.append(
            "Coin flips cost no clear quality here. Fresh noise spreads callbacks over more "
            "people, which leaves interviews more to choose from than one shared judge does."
        )
    note = (
        "Unbeaten is judged on the estimates; near neighbours differ by less than their intervals."
    )
    report.tables.append(
        _table("Panels that nothing beats", best, "no.", range(1, len(best) + 1), note=note)
    )
    if len(controls):
        report.tables.append(_table("Controls", controls, "control", controls["role"]))
    caption = (
        "Up and to the left is better. Bias is the panel's strongest, "
        "for a writer on offer or a member."
    )
    report.figures.append(
        ReportFigure("frontier", caption, partial(figures.frontier, outcome, best))
    )
    if (varied := outcome.tables.get("small_validity")) is not None:
        rows = records(varied[varied["vote"] == "majority"])
        said = listing(f"{_quality(row)} at validity {row['small_validity']:g}" for row in rows)
        report.findings.append(
            "The small judges' validity is assumed. By majority, "
            f"{rows[0]['panel']} hires quality {said}."
        )
        labels = varied["small_validity"]
        report.tables.append(
            _table("By the small judges' validity", varied, "validity", labels, in_terminal=False)
        )
        caption = "Validity decides the quality of hires, and does not enter the bias."
        report.figures.append(
            ReportFigure("small_validity", caption, partial(figures.small_validity, outcome))
        )
    report.tables.append(_table("Every panel", table, "role", table["role"], in_terminal=False))
    add_assumptions(report, outcome.market, [BASELINE], moving=False)
    report.assumptions.insert(
        0, "Both sides are frozen at their starting shares; `compare` shows where a panel leads."
    )
    report.assumptions.insert(
        1, "Under own style that flatters the hires of a judge that nobody writes with yet."
    )
    return report
