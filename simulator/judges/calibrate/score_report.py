"""What the report adds for a log of scores, and for a table."""

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.judges.calibrate.from_matrix import LIFT, PASS_RATE, WIN_RATE
from simulator.judges.calibrate.logs import FEWEST_ITEMS
from simulator.judges.calibrate.pair_report import add_correlations
from simulator.reporting.findings import Finding
from simulator.reporting.report import Report, ReportTable
from simulator.reporting.wording import cell, columns, records, share

PARTS = {
    "shared": "Share of a judge's error that every judge makes too",
    "family": "Share that only models of one vendor have in common",
    "fresh": "Share that is new each time a judge reads the same text",
    "wording": "How far a score moves with the wording alone, in standard deviations",
}
READINGS = {
    PASS_RATE: "A judge is taken to pass the résumés above a fixed score, with scores that are "
    "normal and equally spread for every writer.",
    WIN_RATE: "Each cell is taken as a writer's win rate against one baseline. Every lift and edge "
    "is proportional to the assumed weight of wording in a score.",
    LIFT: "The values are taken to be in standard deviations of each judge's scores.",
}


def add_details(report: Report, outcome: Outcome) -> None:
    tables = outcome.tables
    judges = tables["judges"]
    if "polish" in tables:
        _add_polish(report, tables["polish"])
    rated = judges[~judges["set_aside"]].dropna(subset="validity")
    report.details.append(Finding("validity", _validity(rated)))
    for row in records(judges[judges["leniency_low"] > 0].nlargest(1, "leniency")):
        text = (
            f"{row['judge']} scores the same text {cell(*columns(row, 'leniency'))} standard "
            "deviations above the mean judge. That changes no ranking, so the market ignores it "
            "unless you set `models.NAME.leniency`."
        )
        report.findings.append(Finding("leniency", text, judge=row["judge"]))
    body = [
        [
            row["judge"],
            f"{row['items']:,}",
            cell(*columns(row, "validity")),
            share(*columns(row, "fresh")),
            cell(*columns(row, "leniency"), signed=True),
        ]
        for row in records(judges)
    ]
    note = (
        "Validity is the correlation of a judge's scores with quality. Fresh error is the share "
        "of its error that is new at each reading, and needs repeated readings. Leniency is how "
        "far above the mean judge it scores the same text, in standard deviations, and needs one "
        "scale for all."
    )
    if judges["validity"].isna().any():
        note += " Where validity is unknown, the shares and correlations of error assume it."
    report.tables.append(
        ReportTable("Judges", ["judge", "items", "validity", "fresh error", "leniency"], body, note)
    )
    if "errors" in tables:
        _add_errors(report, tables["errors"])
    if "correlations" in tables:
        add_correlations(report, tables["correlations"])
    report.assumptions += [
        "The versions of an item are taken to differ only in who wrote them. If one writer adds "
        "or drops facts, that counts as its writer effect.",
        "What the log cannot give is carried over from the bundled evidence, and is marked as "
        "assumed in evidence.toml.",
        "Brackets are 95% intervals, clustered by item.",
    ]


def _validity(rated: pd.DataFrame) -> str:
    if rated.empty:
        return (
            "How well the scores follow quality is unknown, so it is assumed. Measuring it takes "
            f"a column `quality` that varies, on at least {FEWEST_ITEMS} items."
        )
    worst, best = (records(rated.sort_values("validity"))[end] for end in (0, -1))
    highest, lowest = (cell(*columns(judge, "validity")) for judge in (best, worst))
    if len(rated) == 1:
        return f"The scores of {best['judge']} have a correlation of {highest} with quality."
    return (
        f"The correlation of scores with quality runs from {lowest} for {worst['judge']} to "
        f"{highest} for {best['judge']}."
    )


def _add_errors(report: Report, errors: pd.DataFrame) -> None:
    body = []
    for row in records(errors):
        value = cell(row["value"], row["low"], row["high"], percent=row["part"] != "wording")
        body.append([row["part"], value, row["status"], PARTS[row["part"]]])
        if (row["part"], row["status"]) == ("shared", "measured"):
            report.details.append(
                Finding(
                    "shared_error",
                    f"Judges share {value} of their error, and a vote cannot remove that part.",
                )
            )
    note = "An assumed share is what the log implies, given an assumed validity or family share."
    if "assumed" not in set(errors["status"]):
        note = ""
    report.tables.append(ReportTable("Errors", ["part", "value", "status", "meaning"], body, note))


def _add_polish(report: Report, polish: pd.DataFrame) -> None:
    rows = records(polish.dropna(subset="low"))
    body = [[r["writer"], cell(r["polish"], r["low"], r["high"], signed=True)] for r in rows]
    note = "The part of a writer's advantage that its rated quality explains, in SDs of score."
    report.tables.append(ReportTable("Polish", ["writer", "polish"], body, note))
    writer, value = body[max(range(len(rows)), key=lambda at: abs(rows[at]["polish"]))]
    report.findings.append(
        Finding(
            "polish",
            "Quality was rated on each text, so the advantage that it explains is polish and not "
            f"bias, and is left out of the lifts. It is largest for {writer}: {value} standard "
            "deviations.",
        )
    )


def add_matrix_details(report: Report, outcome: Outcome) -> None:
    reading = READINGS[outcome.options["matrix"]]
    report.assumptions.append(
        f"Each row is read as a judge, and each column as a writer. {reading}"
    )
    if outcome.tables["lifts"]["low"].isna().all():
        report.findings.append(
            Finding(
                "no_intervals",
                "The table has no counts, so there are no intervals, and any of these "
                "differences may be chance. To get intervals, add a column n: the items behind "
                "each cell of the row.",
            )
        )
    else:
        report.assumptions.append(
            "Brackets are 95% intervals that take the cells as independent. They are too wide if "
            "every cell rests on the same items."
        )
    report.assumptions.append(
        "A table gives neither validity nor how errors are shared. Both are carried over from the "
        "bundled evidence, and are marked as assumed in evidence.toml."
    )
