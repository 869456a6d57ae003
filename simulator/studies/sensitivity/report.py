"""The report of `sensitivity`."""

from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.reporting.assumptions import add_assumptions
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import cell, columns, plain, records, share
from simulator.scenario.schema import BASELINE
from simulator.stats.intervals import wilson
from simulator.stats.metrics import metric
from simulator.storage.outcome import Outcome
from simulator.studies.sensitivity import figures

SHOWN = 10
FEWEST_SAMPLES = {"morris": 10, "sobol": 64}  # Below these, resampled intervals are too narrow.


def build_report(outcome: Outcome) -> Report:
    options, table = outcome.options, outcome.tables["sensitivity"]
    label = metric(options["metric"]).label
    report = Report(f"Which unknown decides '{outcome.market.name}'?")
    for arm, group in table.groupby("arm", sort=False):
        rows = records(group)
        what = f"the {label}" if arm == BASELINE else f"the effect of {arm} on the {label}"
        report.findings += _ranking(rows, what, options)
        body = [
            [
                str(r["rank"]),
                r["parameter"],
                _index(r),
                *(
                    [""] * 2
                    if pd.isna(r["status"])
                    else [r["status"], f"{plain(r['range_low'])} to {plain(r['range_high'])}"]
                ),
            ]
            for r in rows
        ]
        names = [
            "rank",
            "parameter",
            "mu*" if options["method"] == "morris" else "total index",
            "status",
            "range",
        ]
        report.tables.append(ReportTable(f"What moves {what}", names, body[:SHOWN]))
        if body[SHOWN:]:
            report.tables.append(ReportTable("The rest", names, body[SHOWN:], in_terminal=False))
    caption = (
        "The factor (chance) changes only the random numbers. "
        "Those near it cannot be told from noise."
    )
    report.figures.append(ReportFigure("ranking", caption, partial(figures.ranking, outcome)))
    arms = [BASELINE]
    if "robustness" in outcome.tables:
        markets = outcome.tables["samples"].query("part == 'market' and arm == @BASELINE")
        tipped = wilson(int((markets["top_writer_share"] > 0.5).sum()), len(markets))
        report.findings.append(
            "With no policy, one model ends with most of the applicants in "
            f"{share(*map(float, tipped))} of {len(markets)} plausible markets."
        )
        arms += _robustness(report, outcome.tables["robustness"])
        caption = "Every unknown is drawn from its range. A tie does not count as beating."
        report.figures.append(
            ReportFigure("robustness", caption, partial(figures.robustness, outcome))
        )
    add_assumptions(report, outcome.market, arms, list(outcome.tables["samples"].columns))
    report.assumptions.append(
        "The ranges are assumed too. Rules and other choices by name are not sampled."
    )
    if "evidence.cross_model" in outcome.tables["samples"]:
        report.assumptions.insert(
            0,
            (
                "cross_model is sampled too, so this spans both hypotheses. "
                "Any key given with --set is held."
            ),
        )
    return report


def _index(row: Any) -> str:
    return cell(row["index"], row["low"], row["high"])


def _ranking(rows: list[Any], what: str, options: dict[str, Any]) -> list[str]:
    if not rows[0]["index"] > 0:
        return [f"Nothing that was sampled moves {what}."]
    chance = next(row for row in rows if pd.isna(row["status"]))
    clear = [row for row in rows if row["low"] > chance["high"]]
    said = [f"No unknown moves {what} clearly more than chance does, {_index(chance)}."]
    if clear:
        top = [f"{row['parameter']} at {_index(row)} ({row['status']})" for row in clear]
        said = [
            f"What moves {what} clearly more than chance does, largest first: {listing(top, 3)}. "
            f"Chance alone has {_index(chance)}."
        ]
    first, second = rows[0], rows[1]
    is_unsettled = first["low"] < second["high"] or first["high"] > 1.5 * first["index"]
    if is_unsettled or options["samples"] < FEWEST_SAMPLES[options["method"]]:
        said.append(
            "Warning: the sample is too small to settle the order at the top. "
            f"Try --samples {4 * options['samples']}, or fewer keys with --vary."
        )
    return said


def _beats(row: Any) -> str:
    ties = round(row["markets"] * (1 - row["better"] - row["worse"])) if row["markets"] else 0
    return share(*columns(row, "better")) + f" ({counted(ties, 'tie')})" * bool(ties)


def _robustness(report: Report, table: pd.DataFrame) -> list[str]:
    body = []
    for arm, group in table.groupby("arm", sort=False):
        rows = records(group)
        shares = [_beats(row) for row in rows]
        said = [
            f"{metric(r['metric']).label} in {s}"
            for r, s in zip(rows, shares, strict=True)
            if r["markets"]
        ]
        report.findings.append(
            f"Of {group['markets'].max()} plausible markets, {arm} "
            f"beats the baseline on {listing(said)}."
        )
        body.append([arm, *shares])
    names = ["arm", *(metric(name).label for name in table["metric"].unique())]
    note = "Each market is one noisy run, so a policy that only stirs the luck scores about 50%."
    report.tables.append(
        ReportTable(
            "Share of plausible markets in which a policy beats the baseline", names, body, note
        )
    )
    return [row[0] for row in body]
