"""The report of `lockin`: its tables, findings and figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.playing import with_rounds
from simulator.experiments.verdicts import ALSO_WITHOUT_BIAS, CONCENTRATED
from simulator.market.metrics import LEADER
from simulator.reporting import style
from simulator.reporting.arm_figures import dot_figure, hollow_unless_clear, metric_panel
from simulator.reporting.arm_wording import (
    cause_in_words,
    known_causes,
    settledness_findings,
    under_arm,
    what_it_costs,
)
from simulator.reporting.assumptions import add_assumptions, employers_kind, footnote
from simulator.reporting.report import Columns, Finding, Report, ReportFigure, ReportTable
from simulator.reporting.wording import define_metrics, duration, indexed, records, share_of
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import BASELINE, Scenario

BESIDE_THE_LEADER = ("top_screener_share", "memory", "hire_quality")  # For knock-outs.
CAPTIONS = {
    "paths": "Each line is a replicate in which one model started with 80% of both sides.",
    "survival": "The share of replicates that have not yet tipped, from the scenario's own start.",
    "knockouts": "The same market with one link of the loop cut at a time. A frozen side never "
    "changes its choice, so it remembers its start by construction. "
    + define_metrics(BESIDE_THE_LEADER),
    "lifting": "The leading model's share while each policy is in force, and afterwards.",
}
SCREENING = {
    CONCENTRATED: "Screening is concentrated.",
    ALSO_WITHOUT_BIAS: "Screening is concentrated, but it is with no bias too.",
}
MOST_PATHS = 20  # From each start.


def build_report(stored: Outcome) -> Report:
    tables = stored.tables
    scenario = with_rounds(stored.market, int(tables["verdicts"]["horizon"].max()))
    outcome = replace(stored, scenario=scenario)
    report = Report(f"Scenario '{scenario.name}': lock-in, dominance or neither?")
    settled = tables["verdicts"].set_index("arm")["settled"]
    report.findings += [*_verdict_findings(outcome), *settledness_findings(scenario, settled)]
    report.details.append(_conditions(scenario, tables["verdicts"]["horizon"]))
    report.tables.append(_starts(tables["starts"]))
    drawings = {"paths": _draw_paths, "survival": _draw_survival}
    if "knockouts" in tables:
        drawings["knockouts"] = _draw_knockouts
    if "lifting" in tables:  # The stored name of the repeals.
        report.tables.append(_repeals(tables, scenario))
        drawings["lifting"] = _draw_repeals
    for name, draw in drawings.items():
        report.figures.append(ReportFigure(name, CAPTIONS[name], partial(draw, outcome)))
    add_assumptions(report, stored.market, outcome.options["arms"])
    return report


def _starts(table: pd.DataFrame) -> ReportTable:
    shown = {
        "share": "it keeps",
        "control_share": "with no bias",
        "leader": "leading writer",
        "screener": "leading screener",
        "control_screener": "screener with no bias",
    }
    body = []
    for (arm, start), rows in table.groupby(["arm", "start"], sort=False):
        own = records(rows[rows["model"] == start])[0]
        shares = (share_of(own, name) for name in shown)
        holders = listing(rows.loc[rows["holds"], "model"]) or "no one model"
        body.append([arm, start, *shares, holders])
    note = (
        "Each model in turn starts with 80% of both sides, and keeps this share of model users. A "
        "model holds a start if it ends with a clear majority, and above its share with no bias. "
        "Lock-in means that two or more hold their own starts, dominance that one holds them all, "
        "and plural that the leader never does. "
    )
    leaders = [LEADER, "top_screener_share"]
    names = ["arm", "start on", *shown.values(), "held by"]
    return ReportTable("Who keeps the market", names, body, note + define_metrics(leaders))


def _repeals(tables: Tables, scenario: Scenario) -> ReportTable:
    ends = tables["lifting_rounds"].groupby("arm")["round"].max() + 1
    shown: Columns = {
        "arm": "arm",
        "repealed after": lambda row: duration(scenario, row["lifted_at"]),
        "leader's share then": lambda row: share_of(row, "before"),
        "played on for": lambda row: duration(scenario, ends[row["arm"]] - row["lifted_at"]),
        "leader's share at the end": lambda row: share_of(row, "after"),
        "outcome": "outcome",
    }
    note = "Free means that no model has a majority. A release or a drift is not repealed."
    return ReportTable.of("After the policy", tables["lifting"], shown, note)


def _verdict_findings(outcome: Outcome) -> Iterator[Finding]:
    starts, causes = outcome.tables["starts"], known_causes(outcome)
    for row in records(outcome.tables["verdicts"]):
        arm, own = row["arm"], starts[starts["arm"] == row["arm"]]
        text = f"{under_arm(arm)}, {_among_applicants(row, own)}"
        if row["verdict"] not in ("lock-in", "dominance") and row["screening"] in SCREENING:
            text += f" {SCREENING[row['screening']]}"
        if arm != BASELINE and row["verdict"] == "plural":
            costs = what_it_costs(indexed(outcome.tables["summary"], "arm", "metric"), arm)
            text += f" {costs.replace('It', 'The policy', 1)}"
        if cause := causes.get(arm):
            text += f" {cause_in_words(outcome, arm)}"
        values = {"verdict": row["verdict"], "screening": row["screening"], "cause": cause}
        yield Finding("verdict", text, arm=arm, **values)


def _among_applicants(verdict: Any, starts: pd.DataFrame) -> str:
    held = starts[starts["holds"]]
    keepers = held[held["start"] == held["model"]]
    if verdict["verdict"] == "plural":
        most = share_of(records(starts.nlargest(1, "leader"))[0], "leader")
        return (
            "applicants stay spread over several models (plural). Whichever model starts ahead, "
            f"the leader ends with at most {most} of model users."
        )
    if verdict["verdict"] == "lock-in":
        return (
            f"the market locks in: {listing(keepers['model'], most=6)} each keep it if they start "
            f"ahead, with at least {_least(keepers)} of model users."
        )
    if verdict["verdict"] == "dominance":
        return (
            f"{held['model'].iloc[0]} wins whichever model starts ahead, with at least "
            f"{_least(held)} of model users. That is dominance, not lock-in."
        )
    return f"it is not clear whether the market locks in (inconclusive). {verdict['reason']}"


def _least(starts: pd.DataFrame) -> str:
    return share_of(records(starts.nsmallest(1, "share"))[0], "share")


def _conditions(scenario: Scenario, horizons: "pd.Series[int]") -> Finding:
    spans = dict.fromkeys(duration(scenario, each) for each in (horizons.min(), horizons.max()))
    text = (
        f"These verdicts are for {' to '.join(spans)}, "
        f"{counted(scenario.applicants.count, 'applicant')} and {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers. A market of this size can still tip again by "
        "chance."
    )
    return Finding("conditions", text)


def _title(verdict: Any) -> str:
    title = f"{style.short(verdict['arm'])}: {verdict['verdict']}"
    if verdict["verdict"] == "plural" and verdict["screening"] == CONCENTRATED:
        title += " among applicants only"
    return f"{title} (still moving)" if verdict["settled"] is False else title


def _draw_paths(outcome: Outcome) -> Any:
    table = outcome.tables["paths"].query("replicate < @MOST_PATHS")
    verdicts, leaders = records(outcome.tables["verdicts"]), style.leading_models(table)
    looks, lines = style.model_styles(outcome.market.model_names(), leaders), {}
    newcomers = set(leaders) - {*table["start"], HUMAN}
    note = footnote(outcome.market, ["replicates"]).removesuffix("; 95% intervals")
    note += "; each line is one replicate's share of the model that it started on"
    columns = 2 if len(verdicts) in (2, 4) else 3
    figure, axes = style.canvas(len(verdicts), columns, 2.3, note, sharey=True)
    for axis, verdict in zip(axes, verdicts, strict=True):
        own = table[table["arm"] == verdict["arm"]]
        kept = own.query("model == start")
        for (start, _), run in kept.groupby(["start", "replicate"], sort=False):
            name = start if start in leaders else style.OTHER
            colour = looks[name]["color"]
            (lines[name],) = axis.plot(run["round"], run["share"], color=colour, lw=0.8, alpha=0.6)
        for model, rows in own[own["model"].isin(newcomers)].groupby("model"):
            mean, colour = rows.groupby("round")["share"].mean(), looks[model]["color"]
            (lines[f"{model}, mean"],) = axis.plot(mean, "--", color=colour)
        axis.set_title(_title(verdict))
        axis.set_ylabel("Share of applicants")
        style.time_axis(axis, outcome.market)
        style.percent(axis.yaxis, whole=True)
    style.legend(figure, lines)
    return figure


def _curves(outcome: Outcome, table: pd.DataFrame, value: str, label: str, **more: Any) -> Any:
    arms = outcome.options["arms"]
    figure, (axis,) = style.canvas(1, 1, 3, footnote(outcome.market, ["replicates"]))
    lines = {}
    for arm, rows in table.groupby("arm", sort=False):
        look = style.arm_style(arms.index(arm), len(rows)) | more
        lines[arm] = style.band(axis, rows["round"], rows, value, **look)
    axis.set_ylabel(label)
    style.time_axis(axis, outcome.market)
    style.percent(axis.yaxis, whole=True)
    style.legend(figure, lines)
    return figure


def _draw_survival(outcome: Outcome) -> Any:
    label = "Markets in which no model has had 80%"
    return _curves(outcome, outcome.tables["survival"], "not_tipped", label, drawstyle="steps-post")


def _draw_repeals(outcome: Outcome) -> Any:
    label = "Leading model's share of model users"
    figure = _curves(outcome, outcome.tables["lifting_rounds"], "mean", label)
    for round in outcome.tables["lifting"]["lifted_at"].unique():
        figure.axes[0].axvline(round, color=style.GREY, linestyle=":")
        figure.axes[0].text(round, 0.02, " policy repealed", color=style.INK, fontsize=8)
    return figure


def _draw_knockouts(outcome: Outcome) -> Any:
    table = hollow_unless_clear(outcome.tables["knockouts"], "diff_low", "diff_high")
    table["label"] = [
        cut if arm == BASELINE else f"{style.short(arm, 16)}, {cut}"
        for arm, cut in zip(table["arm"], table["knockout"], strict=True)
    ]
    intact = table.drop_duplicates("metric").set_index("metric")["mean"]
    names = [name for name in (LEADER, *BESIDE_THE_LEADER) if name in intact]
    note = footnote(outcome.market) + "; hollow: no clear change from that arm as it stands"
    if "rounds" in table:  # They may be fewer than the verdict's.
        note += f"; after {duration(outcome.market, table['rounds'].min())}"
    return dot_figure([metric_panel(table, name, intact[name]) for name in names], "label", note)
