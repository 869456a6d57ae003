"""The report of `lockin`: its tables, findings and figures."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import wilson
from simulator.experiments.playing import with_rounds
from simulator.experiments.summary import concentrated_above
from simulator.experiments.verdicts import ALSO_WITHOUT_BIAS, CONCENTRATED
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style, wording
from simulator.reporting.arm_figures import (
    as_dots,
    dot_figure,
    dot_rows,
    hollow_unless_clear,
    metric_panel,
)
from simulator.reporting.arm_wording import (
    cause_in_words,
    introduce,
    known_causes,
    settledness_findings,
    under_arm,
    what_it_costs,
)
from simulator.reporting.assumptions import add_assumptions, employers_kind, footnote
from simulator.reporting.findings import Finding
from simulator.reporting.report import Columns, Report, ReportFigure, ReportTable
from simulator.reporting.wording import (
    define_metrics,
    duration,
    indexed,
    marked_change,
    records,
    share,
    share_of,
)
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import BASELINE, Scenario

CAPTIONS = {
    "paths": "Each line is a replicate in which one model started with 80% of both sides.",
    "holds": "A model holds a start if it ends with a clear majority, and above its share with no "
    "bias.",
    "survival": "The share of replicates that have not yet tipped, from the scenario's own start.",
    "knockouts": "The same market with one link of the loop cut at a time.",
    "lifting": "The leading model's share while each policy is in force, and afterwards.",
}
SCREENING = {
    CONCENTRATED: "screening is concentrated: one model does up to {most} of the screening, "
    "against {control} with no bias",
    ALSO_WITHOUT_BIAS: "one model does up to {most} of the screening, but the bias is not clearly "
    "the cause: with no bias it does {control}",
    "plural": "no model does most of the screening",
    "unclear": "the most used model does up to {most} of the screening",
}
CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])
MOST_PATHS = 20  # From each start.
BESIDE_THE_LEADER = ("top_screener_share", "memory", "hire_quality")  # For knock-outs.


def build_report(stored: Outcome) -> Report:
    tables = stored.tables
    scenario = with_rounds(stored.market, int(tables["verdicts"]["horizon"].max()))
    outcome = replace(stored, scenario=scenario)
    report = Report(f"Scenario '{scenario.name}': lock-in, dominance or neither?")
    settled = tables["verdicts"].set_index("arm")["settled"]
    report.findings += [*_verdict_findings(outcome), *settledness_findings(scenario, settled)]
    report.details += [_conditions(scenario), *_screening_findings(outcome)]
    report.tables.append(_starts(tables["starts"]))
    report.tables.append(_tipping(tables["tipping"], tables["survival"], scenario))
    drawings = {"paths": _draw_paths, "holds": _draw_holds, "survival": _draw_survival}
    if "knockouts" in tables:
        report.tables.append(_knockouts(tables["knockouts"], scenario))
        drawings["knockouts"] = _draw_knockouts
    if "lifting" in tables:  # The stored name of the repeals.
        report.tables.append(_repeals(tables["lifting"], scenario))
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
    }
    body = []
    for (arm, start), rows in table.groupby(["arm", "start"], sort=False):
        own = records(rows[rows["model"] == start])[0]
        shares = (share_of(own, name) for name in shown)
        body.append([arm, start, *shares, listing(rows.loc[rows["holds"], "model"]) or "nobody"])
    note = (
        "Each model in turn starts with 80% of both sides, and keeps this share of model users. A "
        "model holds a start if it ends with a clear majority, and above its share with no bias. "
        "Lock-in means that two or more hold their own starts, dominance that one holds them all, "
        "and plural that the leader never does. "
    )
    leaders = [LEADER, "top_screener_share"]
    names = ["arm", "start on", *shown.values(), "held by"]
    return ReportTable("Who keeps the market", names, body, note + define_metrics(leaders))


def _tipping(times: pd.DataFrame, survival: pd.DataFrame, scenario: Scenario) -> ReportTable:
    def first_round_at_half(curve: pd.DataFrame, column: str) -> str:
        rounds = curve.loc[curve[column] <= 0.5, "round"]
        if rounds.empty:
            return f"over {wording.duration(scenario, scenario.rounds)}"
        return wording.duration(scenario, rounds.iloc[0])

    body = []
    for arm, curve in survival.groupby("arm", sort=False):
        own, last = times[times["arm"] == arm], records(curve)[-1]
        median, low, high = (first_round_at_half(curve, c) for c in ("not_tipped", "low", "high"))
        tipped = share(1 - last["not_tipped"], 1 - last["high"], 1 - last["low"])
        _, least_at_start, _ = wilson(len(own), len(own))
        if least_at_start <= 0.5:  # The interval reaches a half before any run has tipped.
            median += " (too few runs for an interval)"
        elif low != high:
            unit = " " + median.split()[-1]  # Said once, if both ends are in it.
            if low.endswith(unit) and high.endswith(unit):
                low, high = low.removesuffix(unit), high.removesuffix(unit)
            median += f" [{low}, {high}]"
        body.append([arm, tipped, f"{own['censored'].sum()} of {len(own)}", median])
    names = ["arm", "replicates that get there", "never do", "median time"]
    title = "Time until a model has 80% of model users, from the scenario's start"
    return ReportTable(title, names, body)


def _knockouts(table: pd.DataFrame, scenario: Scenario) -> ReportTable:
    others = [name for name in BESIDE_THE_LEADER if name in set(table["metric"])]
    body = []
    for (arm, cut), group in table.groupby(["arm", "knockout"], sort=False):
        rows = {row["metric"]: row for row in records(group)}
        leader = rows[LEADER]
        name = cut if arm == BASELINE else f"{arm}, {cut}"
        after = wording.duration(scenario, leader.get("rounds", scenario.rounds))
        levels = (wording.level(rows[metric]) for metric in others)
        body.append([name, after, wording.level(leader), marked_change(leader), *levels])
    note = (
        f"{define_metrics(others)} A frozen side never changes its choice, so it remembers its "
        f"start by construction. {wording.SPANS_ZERO}"
    )
    names = ["knock-out", "after", metric_named(LEADER).label, "change, in points"]
    names += [metric_named(name).label for name in others]
    return ReportTable("Which link carries the loop", names, body, note)


def _repeals(table: pd.DataFrame, scenario: Scenario) -> ReportTable:
    shown: Columns = {
        "arm": "arm",
        "repealed after": lambda row: wording.duration(scenario, row["lifted_at"]),
        "leader's share then": lambda row: share_of(row, "before"),
        f"{wording.duration(scenario, scenario.rounds)} later": lambda row: share_of(row, "after"),
        "outcome": "outcome",
    }
    note = "Free means that no model has a majority. A release or a drift is not repealed."
    return ReportTable.of("After the policy", table, shown, note)


def _verdict_findings(outcome: Outcome) -> Iterator[Finding]:
    starts, causes = outcome.tables["starts"], known_causes(outcome)
    for row in records(outcome.tables["verdicts"]):
        arm, own = row["arm"], starts[starts["arm"] == row["arm"]]
        text = f"{under_arm(arm)}, {_among_applicants(row, own)}"
        if row["verdict"] == "plural" and row["screening"] == CONCENTRATED:
            text += " But screening is concentrated."
        if arm != BASELINE and row["verdict"] == "plural":
            costs = what_it_costs(indexed(outcome.tables["summary"], "arm", "metric"), arm)
            text += f" {costs.replace('It', 'The policy', 1)}"
        if cause := causes.get(arm, {}).get("cause"):
            text += f" {cause_in_words(causes[arm])}"
        values = {"verdict": row["verdict"], "screening": row["screening"], "cause": cause}
        yield Finding("verdict", text, arm=arm, **values)


def _screening_findings(outcome: Outcome) -> Iterator[Finding]:
    starts = outcome.tables["starts"].dropna(subset="screener")
    for row in records(outcome.tables["verdicts"]):
        arm, word = row["arm"], row["screening"]
        for largest in records(starts[starts["arm"] == arm].nlargest(1, "screener")):
            most, control = share_of(largest, "screener"), share_of(largest, "control_screener")
            said = SCREENING.get(word, SCREENING["unclear"]).format(most=most, control=control)
            text = f"With {introduce(outcome.market, arm)}, {said}."
            yield Finding("screening", text, arm=arm, _screening_findings=word)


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


def _conditions(scenario: Scenario) -> Finding:
    text = (
        f"These verdicts are for {duration(scenario, scenario.rounds)}, "
        f"{counted(scenario.applicants.count, 'applicant')} and {scenario.employers.count:,} "
        f"{employers_kind(scenario)} employers. A market of this size can still tip again by "
        "chance."
    )
    return Finding("conditions", text)


def _looks(outcome: Outcome) -> dict[str, dict[str, Any]]:
    """The colour and marker of each model that is named in figures, and of the rest together."""
    leaders = style.leading_models(outcome.tables["starts"])
    looks = style.model_styles(outcome.market.model_names(), leaders)
    return {model: looks[model] for model in [*leaders, style.OTHER]}


def _footnote(outcome: Outcome) -> str:
    """An arm whose verdict was certain early has fewer replicates than the scenario allows."""
    counts = outcome.tables["paths"].groupby("arm")["replicate"].nunique()
    ends = " to ".join(dict.fromkeys(map(str, (counts.min(), counts.max()))))
    return footnote(outcome.market, ["replicates"]).replace("95%", f"{ends} replicates; 95%")


def _arm_panels(outcome: Outcome, height: float, note: str) -> Any:
    verdicts = outcome.tables["verdicts"]
    columns = 2 if len(verdicts) in (2, 4) else 3
    figure, axes = style.canvas(len(verdicts), columns, height, note, sharey=True)
    for axis, row in zip(axes, records(verdicts), strict=True):
        title = f"{style.short(row['arm'])}: {row['verdict']}"
        if row["verdict"] == "plural" and row["screening"] == CONCENTRATED:
            title += " among applicants only"
        if row["settled"] is False:
            title += " (still moving)"
        axis.set_title(title)
    return figure, zip(axes, verdicts["arm"], strict=True)


def _draw_paths(outcome: Outcome) -> Any:
    table, looks = outcome.tables["paths"], _looks(outcome)
    table = table[table["replicate"] < MOST_PATHS]
    starts = list(table["start"].unique())
    others = [model for model in table["model"].unique() if model not in (*starts, HUMAN)]
    simplex = len(starts) == 3 and not others  # A fourth model would have no corner.
    note = _footnote(outcome).removesuffix("; 95% intervals")
    note += "; one line per replicate; " + (
        "shares among those who write with a model; in the grey middle none has half"
        if simplex
        else "each line is the share of the model that it started on"
    )
    figure, panels = _arm_panels(outcome, 2.9 if simplex else 2.3, note)
    lines = {}
    for axis, arm in panels:
        own = table[table["arm"] == arm]
        for model in (name for name in others if name in looks):
            mean = own[own["model"] == model].groupby("round")["share"].mean()
            if len(mean):
                (lines[f"{model}, mean"],) = axis.plot(
                    mean, "--", c=looks[model]["color"], zorder=3
                )
        for (start, _), run in own.groupby(["start", "replicate"], sort=False):
            shares = run.pivot(index="round", columns="model", values="share")
            if simplex:
                mix = shares[starts].to_numpy() + 1e-9
                x, y = (mix / mix.sum(axis=1, keepdims=True) @ CORNERS).T
            else:
                x, y = shares.index.to_numpy(), shares[start].to_numpy()
            name = start if start in looks else style.OTHER
            axis.plot(x, y, color=looks[name]["color"], lw=0.6, alpha=0.3)
            (lines["start"],) = axis.plot(x[0], y[0], "+", color=style.INK, ms=7, zorder=5)
            (lines[f"end, from {name}"],) = axis.plot(
                x[-1], y[-1], ls="", mec="white", mew=0.5, ms=6, zorder=4, **looks[name]
            )
        if simplex:
            _triangle(axis, starts)
        else:
            axis.set_ylabel("Share of applicants")
            style.time_axis(axis, outcome.market)
            style.percent(axis.yaxis, whole=True)
    style.legend(figure, lines)
    return figure


def _triangle(axis: Any, names: list[str]) -> None:
    axis.fill(*CORNERS.T, facecolor="none", edgecolor=style.GREY, lw=0.8)
    halves = (CORNERS + np.roll(CORNERS, 1, axis=0)) / 2
    axis.fill(*halves.T, facecolor="#f1f1f1", lw=0, zorder=0)
    top, left, right = (style.short(name, 16) for name in names)
    axis.text(0.5, 0.9, top, ha="center", va="bottom", fontsize=8)
    axis.text(-0.05, -0.04, left, ha="left", va="top", fontsize=8)
    axis.text(1.05, -0.04, right, ha="right", va="top", fontsize=8)
    axis.set(xlim=(-0.07, 1.07), ylim=(-0.12, 1.0), aspect="equal")
    axis.set_axis_off()


def _draw_holds(outcome: Outcome) -> Any:
    table, looks = outcome.tables["starts"], _looks(outcome)
    # A model that is not named is shown only from its own start.
    is_named = table["model"].isin(looks)
    is_shown = is_named | (table["model"] == table["start"])
    table = table.assign(model=table["model"].where(is_named, style.OTHER))[is_shown]
    starts = list(table["start"].unique())
    figure, panels = _arm_panels(outcome, 0.4 * len(starts) + 0.7, _footnote(outcome))
    marks: dict[str, Any] = {}
    for axis, arm in panels:
        rows = as_dots(table[table["arm"] == arm], "share")
        models = list(rows["model"].unique())
        axis.axvline(concentrated_above(outcome.market), color=style.GREY, lw=0.9, linestyle="--")
        marks |= dot_rows(axis, rows, "start", starts, "model", models, looks)
        beside = style.dodge(rows["model"].map(models.index), len(models))
        places = rows["start"].map(starts.index) + beside
        (control,) = axis.plot(rows["control_share"], places, "|", color=style.INK)
        style.label_rows(axis, [f"start: {start}" for start in starts])
        style.percent(axis.xaxis, whole=True)
        axis.set_xlabel("Final share of model users")
    style.legend(figure, marks | {"no-bias control": control})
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
    return dot_figure([metric_panel(table, name, intact[name]) for name in names], "label", note)
