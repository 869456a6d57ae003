"""The report of `run` and `compare`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.reporting import wording
from simulator.reporting.assumptions import add_assumptions, hypothesis
from simulator.reporting.report import Report, ReportFigure, ReportTable
from simulator.reporting.wording import Rows, indexed, is_effect, marked_change, records
from simulator.scenario.schema import BASELINE
from simulator.stats.intervals import wilson
from simulator.stats.metrics import FINAL_ROUNDS, metric
from simulator.stats.summary import NO_MAJORITY
from simulator.storage.outcome import Outcome
from simulator.studies.compare import breakdowns, figures

HEADLINE = ["top_writer_share", "human_penalty", "hire_quality", "shut_out"]
COSTS = ["judge_calls", "human_readings"]


def build_report(outcome: Outcome) -> Report:
    scenario, arms, summary = outcome.market, outcome.options["arms"], outcome.tables["summary"]
    rows = indexed(summary, "arm", "metric")
    present = [name for name in [*HEADLINE, "impact_ratio", *COSTS] if (arms[0], name) in rows]
    measured = [name for name in present if summary.query("metric == @name")["mean"].notna().any()]
    report = Report(scenario.question or f"Where does the market '{scenario.name}' go?")
    report.findings.append(_destination(outcome, rows, arms[0]))
    if scenario.replicates == 1:
        report.findings.append("One replicate gives no intervals, so nothing is called an effect.")
    else:
        report.findings += [_verdict(rows, arm, measured) for arm in arms[1:]]

    window = f"last {counted(min(FINAL_ROUNDS, scenario.rounds), 'round')}"
    main = [name for name in HEADLINE if name in measured] + COSTS[:1]
    report.tables.append(_by_arm(f"Outcomes, {window}", rows, arms, main, wording.level))
    if len(arms) > 1:
        note = "Paired by replicate; shares in points. " + wording.SPANS_ZERO
        report.tables.append(
            _by_arm("Change from the baseline", rows, arms[1:], main, marked_change, note)
        )
    report.figures += _charts(outcome, measured)
    breakdowns.add(report, outcome, rows)
    report.tables += [_winners(outcome.tables["winners"]), _everything(summary)]
    add_assumptions(report, scenario, arms)
    return report


def _destination(outcome: Outcome, rows: Rows, arm: str) -> str:
    winners = outcome.tables["winners"]
    won = winners[
        (winners["arm"] == arm) & (winners["winner"] != NO_MAJORITY) & (winners["wins"] > 0)
    ]
    won, total = won.sort_values("wins", ascending=False), outcome.market.replicates
    setting = f"Under {arm}"
    if arm == BASELINE:
        shocks = listing(outcome.market.policies_of(arm))
        setting = f"With {shocks} alone" if shocks else "With no policy"
    tipped, runs = int(won["wins"].sum()), counted(total, "replicate")
    chance = wording.share(*map(float, wilson(tipped, total)))
    text = f"{setting}, and assuming {hypothesis(outcome.market)}, "
    if tipped:
        who = listing(f"{row['winner']} in {row['wins']}" for row in records(won))
        text += f"one model wins most of the applicants in {tipped} of {runs} ({chance}): {who}. "
    else:
        text += f"no model wins most of the applicants, in any of {runs} ({chance}). "
    applicants, employers = (
        wording.level(rows[arm, f"top_{s}_share"]) for s in ("writer", "judge")
    )
    text += (
        f"The leading writer has {applicants} of applicants, the "
        f"leading judge {employers} of employers."
    )
    if not pd.isna(rows[arm, "human_share"]["mean"]):
        text += f" {wording.level(rows[arm, 'human_share'])} write by hand."
    return text + " Whether this is lock-in or dominance is for `hiresim lockin` to say." * bool(
        tipped
    )


def _verdict(rows: Rows, arm: str, names: Iterable[str]) -> str:
    gains: list[str] = []
    costs: list[str] = []
    unclear: list[str] = []
    for name in names:
        row, about = rows[arm, name], metric(name)
        if not is_effect(row):
            unclear += [about.label] * (name not in COSTS and not pd.isna(row["diff"]))
            continue
        if about.better == "zero":
            improves = abs(row["mean"]) < abs(rows[BASELINE, name]["mean"])
        else:
            improves = (row["diff"] > 0) == (about.better == "higher")
        unit = " an application" * (name in COSTS)
        if about.better == "zero" and improves == (row["diff"] > 0):
            unit = ", towards zero" if improves else ", away from zero"
        (gains if improves else costs).append(
            f"{about.label} {wording.change(row, ' points')}{unit}"
        )
    if not gains and not costs:
        return f"{arm} brings no clear change in {listing(unclear)}."
    good, bad = ("; ".join(side) or "nothing clear" for side in (gains, costs))
    rest = f" No clear change in {listing(unclear)}." if unclear else ""
    return f"What {arm} gains: {good}. What it costs: {bad}.{rest}"


def _by_arm(
    title: str, rows: Rows, arms: list[str], names: list[str], show: Any, note: str = ""
) -> ReportTable:
    body = [[arm, *(show(rows[arm, name]) for name in names)] for arm in arms]
    return ReportTable(title, ["arm", *(metric(name).label for name in names)], body, note)


def _winners(table: pd.DataFrame) -> ReportTable:
    body = [
        [
            r["arm"],
            r["winner"],
            f"{r['wins']} of {r['of']}",
            wording.share(r["share"], r["low"], r["high"]),
        ]
        for r in records(table[table["wins"] > 0])
    ]
    columns = ["arm", "ends with over half", "replicates", "share of replicates"]
    return ReportTable("Who won", columns, body, in_terminal=False)


def _everything(summary: pd.DataFrame) -> ReportTable:
    order = {name: at for at, name in enumerate(summary["metric"].unique())}
    body, previous = [], None
    for row in records(summary.sort_values("metric", key=lambda m: m.map(order), kind="stable")):
        about, is_new = metric(row["metric"]), row["metric"] != previous
        change = "" if pd.isna(row["diff"]) else marked_change(row)
        body.append(
            [row["metric"] * is_new, row["arm"], wording.level(row), change, about.meaning * is_new]
        )
        previous = row["metric"]
    return ReportTable(
        "Every metric", ["metric", "arm", "value", "change", "meaning"], body, in_terminal=False
    )


def _charts(outcome: Outcome, measured: list[str]) -> list[ReportFigure]:
    captions = {
        "convergence": "The leader is taken within each replicate, whichever model it is.",
        "winners": (
            "A mean over replicates hides a market that tips either way; these counts do not."
        ),
        "effects": "Each policy against the baseline, on the same random numbers.",
        "writer_shares": "What applicants write with, averaged over replicates.",
        "judge_shares": "Employers' lead judges, averaged over replicates.",
        "lifts": "What each writer's style adds to each judge's score, before any policy. The "
        "intervals leave out the fitted weight of wording, which scales the whole table, "
        "and take published errors as independent.",
    }
    drawings: dict[str, Any] = {
        "convergence": figures.convergence,
        "winners": figures.winners,
        "effects": partial(figures.effects, names=[measured[0], "top_judge_share", *measured[1:]]),
        "writer_shares": partial(figures.shares, side="writer"),
        "judge_shares": partial(figures.shares, side="judge"),
        "lifts": figures.lifts,
    }
    if len(outcome.options["arms"]) == 1:
        del drawings["effects"]
    return [
        ReportFigure(name, captions[name], partial(draw, outcome))
        for name, draw in drawings.items()
    ]
