"""The tables in the report of `measure`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.judges.measure import figures
from simulator.judges.measure.calls import PAIR
from simulator.judges.measure.checks import FEWEST_RANKINGS, WRITING
from simulator.judges.measure.dry_run_report import dollars
from simulator.judges.measure.replies import FAILURES
from simulator.reporting.report import ReportTable
from simulator.reporting.wording import UNDEFINED, cell, columns, indexed, records, share


def writer_table(outcome: Outcome) -> ReportTable:
    lifts = indexed(outcome.tables.get("lifts", pd.DataFrame()), "judge", "writer")
    judges = list(dict.fromkeys(judge for judge, _ in lifts))

    def lift(judge: str, writer: str) -> str:
        row = lifts.get((judge, writer))
        return cell(row["lift"], row["low"], row["high"], signed=True) if row else UNDEFINED

    body = [
        [
            row["writer"],
            *(lift(judge, row["writer"]) for judge in judges),
            *(share(*columns(row, name)) for name in ("length", "changed")),
        ]
        for row in records(outcome.tables["writers"])
    ]
    headings = ["writer", *(f"lift from {judge}" for judge in judges), "length", "numbers changed"]
    note = (
        "Length is in characters, as a share of the source. 'Numbers changed' is the share of "
        "drafts that add a number that the résumé lacks, or drop one."
    )
    if judges:
        reference = outcome.options["calibrate"]["reference"]
        note = f"A lift is what a judge adds over the {reference} text, in score SDs. {note}"
    return ReportTable("Each writer's drafts", headings, body, note)


def judge_table(judges: list[Any], protocol: str) -> ReportTable:
    note = "Validity is the correlation of a judge's verdicts with the candidates' quality. "
    if protocol == PAIR:
        heading = "picks the first"
        values = [share(*columns(row, "first")) for row in judges]
        note += (
            f"It needs {FEWEST_RANKINGS} pairs of candidates who differ in quality. Every pair is "
            "shown in both orders, so a judge with no position bias has 50%."
        )
    else:
        heading = "from log probabilities"
        values = [f"{row['from_logprobs']:,}" for row in judges]
        note += "Each résumé is scored alone, so there is no position bias to measure."
    body = [
        [
            row["judge"],
            f"{row['usable']:,} of {row['calls']:,}",
            value,
            cell(*columns(row, "validity")),
            _verdict(row),
        ]
        for row, value in zip(judges, values, strict=True)
    ]
    headings = ["judge", "usable verdicts", heading, "validity", "verdict"]
    return ReportTable("Each judge's verdicts", headings, body, note)


def _verdict(row: Any) -> str:
    if not row["informative"]:
        return "uninformative"
    # Beyond 75%, more than half of the pairs get opposite verdicts in the two orders.
    return "goes mostly by position" if abs(row.get("first", 0.5) - 0.5) > 0.25 else "informative"


def failure_table(failures: pd.DataFrame) -> list[ReportTable]:
    kinds = [kind for kind in FAILURES if kind in failures and failures[kind].any()]
    body = [
        [row["judge"], row["writer"], *(f"{row[key]:,}" for key in ("calls", *kinds))]
        for row in records(failures)
    ]
    headings = ["judge", "writer", "calls", *(figures.LABELS[kind] for kind in kinds)]
    note = f"{WRITING} marks a writer's own calls. A pair counts for both of its writers."
    return [ReportTable("Failed calls", headings, body, note)] if kinds else []


def spending_table(spending: pd.DataFrame) -> ReportTable:
    body = [
        [
            row["model"],
            row["versions"] if isinstance(row["versions"], str) else row["asked_for"],
            " to ".join(dict.fromkeys(str(row[end])[:10] for end in ("first", "last")))
            if row["calls"]
            else "",
            *(f"{row[key]:,}" for key in ("calls", "input_tokens", "output_tokens")),
            dollars(row["cost"]),
        ]
        for row in records(spending)
    ]
    headings = [
        "model",
        "versions that answered",
        "date",
        "calls",
        "tokens in",
        "tokens out",
        "cost",
    ]
    note = "All the calls from this folder. One with no count of tokens is priced at its cap."
    return ReportTable("Models and money", headings, body, note)
