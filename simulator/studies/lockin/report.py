"""The report of `lockin`."""

from functools import partial

import pandas as pd

from simulator.common.english import counted, listing
from simulator.reporting import wording
from simulator.reporting.assumptions import add_assumptions, employers_kind, hypothesis
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import columns, is_effect, marked_change, records, share
from simulator.scenario.schema import BASELINE
from simulator.stats.intervals import wilson
from simulator.storage.outcome import Outcome
from simulator.studies.lockin import figures


def build_report(outcome: Outcome) -> Report:
    scenario, tables = outcome.market, outcome.tables
    report = Report(f"Scenario '{scenario.name}': lock-in, dominance or neither?")
    report.findings += [
        f"{r['arm']}: {r['verdict']}. {r['reason']}" for r in records(tables["verdicts"])
    ]
    report.findings.append(
        f"These verdicts are for {counted(scenario.rounds, 'round')}, "
        f"{counted(scenario.applicants.count, 'applicant')}, {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers and {hypothesis(scenario)}. "
        "A finite market can tip again."
    )
    report.tables += [_starts(tables["starts"]), _tipping(tables["tipping"], tables["survival"])]
    report.figures += [
        ReportFigure(
            "paths", "Runs from an 80% start on each model.", partial(figures.paths, outcome)
        ),
        ReportFigure(
            "holds",
            "A model holds a start if its interval is above one half and above the control's.",
            partial(figures.holds, outcome),
        ),
        ReportFigure(
            "survival",
            "From the scenario's own start. Runs that never tip are censored at the horizon.",
            partial(figures.survival, outcome),
        ),
    ]
    if "knockouts" in tables:
        _knockouts(report, tables["knockouts"])
        report.figures.append(
            ReportFigure(
                "knockouts", "One link cut at a time.", partial(figures.knockouts, outcome)
            )
        )
    if "lifting" in tables:
        _lifting(report, tables["lifting"])
        report.figures.append(
            ReportFigure(
                "lifting", "Does the effect outlast the policy?", partial(figures.lifting, outcome)
            )
        )
    add_assumptions(report, scenario, outcome.options["arms"])
    return report


def _starts(table: pd.DataFrame) -> ReportTable:
    body = []
    for (arm, start), rows in table.groupby(["arm", "start"], sort=False):
        own = records(rows[rows["model"] == start])[0]
        shares = (share(*columns(own, name)) for name in ("share", "control_share", "leader"))
        body.append([arm, start, *shares, listing(rows.loc[rows["holds"], "model"]) or "nobody"])
    names = ["arm", "80% start on", "it keeps", "with no bias", "leader's share", "held by"]
    return ReportTable("Who keeps the market", names, body)


def _tipping(times: pd.DataFrame, survival: pd.DataFrame) -> ReportTable:
    body = []
    for arm, curve in survival.groupby("arm", sort=False):
        own, last = times[times["arm"] == arm], records(curve)[-1]
        crossings = [curve.loc[curve[c] <= 0.5, "round"] for c in ("not_tipped", "low", "high")]
        median, low, high = (str(c.iloc[0]) if len(c) else f">{last['round']}" for c in crossings)
        tipped = share(1 - last["not_tipped"], 1 - last["high"], 1 - last["low"])
        is_unbounded = wilson(len(own), len(own))[1] <= 0.5  # Even before any run tips.
        interval = "(too few runs for an interval)" if is_unbounded else f"[{low}, {high}]"
        body.append([arm, tipped, f"{own['censored'].sum()} of {len(own)}", f"{median} {interval}"])
    names = ["arm", "get there", "censored", "median round"]
    return ReportTable(
        "Time until a model has 80% of applicants, from the scenario's start", names, body
    )


def _knockouts(report: Report, table: pd.DataFrame) -> None:
    body, erased, lowered = [], [], []
    for (arm, cut), group in table.groupby(["arm", "knockout"], sort=False):
        rows = {row["metric"]: row for row in records(group)}
        leader, memory = rows["top_writer_share"], rows["memory"]
        change = "" if pd.isna(leader["diff"]) else marked_change(leader)
        quality = wording.level(rows["hire_quality"])
        name = cut if arm == BASELINE else f"{arm}, {cut}"
        body.append([name, wording.level(leader), change, wording.level(memory), quality])
        if arm == BASELINE:
            lowered += [cut] * (is_effect(leader) and leader["diff"] < 0 and leader["high"] < 0.5)
            erased += [cut] * (is_effect(memory) and memory["diff"] < 0 and memory["high"] < 0.2)
    if lowered:
        report.findings.append(
            f"The leader ends below half after any one of these cuts: {'; '.join(lowered)}."
        )
    if erased:
        report.findings.append(
            f"Memory of the start falls below 20 points with: {'; '.join(erased)}."
        )
    note = (
        "Memory is a model's share from its own 80% start less its share from the others' starts; "
        "a frozen side remembers its start by construction. " + wording.SPANS_ZERO
    )
    names = [
        "knock-out",
        "leader's share",
        "change, points",
        "memory of the start",
        "quality of hires",
    ]
    report.tables.append(ReportTable("Which link carries the loop", names, body, note))


def _lifting(report: Report, table: pd.DataFrame) -> None:
    rows = records(table)
    said = [
        f"after {row['arm']} the leader goes from {share(*columns(row, 'before'))} to "
        f"{share(*columns(row, 'after'))} ({row['outcome']})"
        for row in rows
    ]
    report.findings.append(f"A horizon after a policy is lifted: {'; '.join(said)}.")
    body = [
        [
            r["arm"],
            str(r["lifted_at"]),
            share(*columns(r, "before")),
            share(*columns(r, "after")),
            r["outcome"],
        ]
        for r in rows
    ]
    names = ["arm", "lifted in round", "leader's share then", "a horizon later", "outcome"]
    note = "Free means a leader's share below half. A release or a drift is not lifted."
    report.tables.append(ReportTable("After the policy", names, body, note))
