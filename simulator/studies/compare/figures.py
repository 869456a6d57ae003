"""Figures of `run` and `compare`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import means_by
from simulator.experiments.playing import all_settled
from simulator.experiments.summary import NO_MAJORITY
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style
from simulator.reporting.arm_figures import (
    DotPanel,
    as_dots,
    dot_figure,
    hollow_unless_clear,
    lift_map,
    mark_policies,
    over_rounds,
    policy_footnote,
)
from simulator.reporting.arm_wording import majority
from simulator.reporting.assumptions import footnote, hypothesis
from simulator.reporting.wording import IN_DOLLARS
from simulator.scenario.schema import BASELINE

OVERLAID = 5  # With more arms than this, each gets a panel of its own.
MOST_LIFTS = 12  # Judges or writers, beyond which the table of lifts is cut down.
HOLLOW = "hollow: the interval spans zero"
TITLES = {
    LEADER: "Leading model's share of model users",
    "top_screener_share": "Leading model's share of screening",
    "top_judge_share": "Leading lead judge's share of employers",
}


def leading_shares(outcome: Outcome) -> list[str]:
    """A metric for each side."""
    measured = outcome.tables["rounds"].columns
    judges = "top_screener_share" if "top_screener_share" in measured else "top_judge_share"
    return [LEADER, judges]


def compared_arms(outcome: Outcome) -> list[str]:
    """The arms that have a baseline to be compared with."""
    arms = outcome.options["arms"]
    return [arm for arm in arms if arm != BASELINE] if BASELINE in arms else []


def _leaders(outcome: Outcome) -> list[str]:
    """The models that are named in figures. The rest are shown together."""
    shares = [outcome.tables[name] for name in ("shares", "screeners") if name in outcome.tables]
    return style.leading_models(pd.concat(table[["model", "share"]] for table in shares))


def _settling_labels(outcome: Outcome, gap: str) -> dict[str, str]:
    settled = all_settled(outcome.tables["settling"], ["arm"]).reindex(outcome.options["arms"])
    words = settled.map({True: "settled", False: "still moving"}).fillna("may be moving")
    names = zip(words.index, style.distinct(words.index), strict=True)
    return {arm: f"{name}{gap}({words[arm]})" for arm, name in names}


def convergence(outcome: Outcome) -> Any:
    names, arms = leading_shares(outcome), outcome.options["arms"]
    if len(arms) <= OVERLAID:
        labels = _settling_labels(outcome, " ")
        return over_rounds(
            outcome, outcome.tables["rounds"], {name: TITLES[name] for name in names}, labels
        )
    writers, screeners = (
        means_by(outcome.tables["rounds"], ["arm", "round"], name, 0, 1) for name in names
    )
    figure, axes = _per_arm(outcome, arms, "Leading model's share")
    sides, lines = {"of writing": writers, "of screening": screeners}, {}
    for axis, (arm, title) in zip(axes, _settling_labels(outcome, "\n").items(), strict=True):
        axis.set_title(title)
        for position, (label, curves) in enumerate(sides.items()):
            rows = curves[curves["arm"] == arm]
            look = style.arm_style(position) | {"marker": ""}
            lines[label] = style.band(axis, rows["round"], rows, **look)
    style.legend(figure, lines)
    return figure


def _per_arm(outcome: Outcome, arms: list[str], label: str) -> tuple[Any, list[Any]]:
    columns = 3 if len(arms) in (5, 6, 9) else 4
    height = 2.5 if len(arms) <= 4 else 1.6
    figure, axes = style.canvas(
        len(arms), columns, height, policy_footnote(outcome), sharex=True, sharey=True
    )
    last = max(1, outcome.market.rounds - 1)
    for axis, arm in zip(axes, arms, strict=True):
        axis.set(title=style.short(arm), xlim=(-0.04 * last, 1.04 * last))
        style.percent(axis.yaxis, whole=True)
        mark_policies(axis, outcome, arm)
    for axis in axes[-axes[0].get_gridspec().ncols :]:
        style.time_axis(axis, outcome.market)
    figure.supylabel(label, fontsize=9)
    return figure, axes


def writer_shares(outcome: Outcome) -> Any:
    table = outcome.tables["shares"]
    return _shares(outcome, table[table["side"] == "writer"], "Share of applicants")


def judge_shares(outcome: Outcome) -> Any:
    if "screeners" in outcome.tables:
        table = outcome.tables["screeners"]
        is_used = table.groupby(["arm", "model"])["share"].transform("max") > 0
        return _shares(outcome, table[is_used], "Share of screening")
    table = outcome.tables["shares"]
    return _shares(outcome, table[table["side"] == "judge"], "Share of employers")


def _shares(outcome: Outcome, table: pd.DataFrame, label: str) -> Any:
    arms, leaders = outcome.options["arms"], _leaders(outcome)
    looks = style.model_styles(outcome.market.model_names(), leaders)
    table = style.with_others(table, leaders, ["arm", "replicate", "round"])
    curves = means_by(table, ["arm", "model", "round"], "share", 0, 1)
    figure, axes = _per_arm(outcome, arms, label)
    lines = {}
    for axis, arm in zip(axes, arms, strict=True):
        for model, rows in curves[curves["arm"] == arm].groupby("model", sort=False):
            look = looks[model] | {"markevery": max(1, len(rows) // 5), "markersize": 3.5}
            lines[model] = style.band(axis, rows["round"], rows, "mean", **look)
    if lines:
        style.legend(figure, lines)
    return figure


def winners(outcome: Outcome) -> Any:
    rows = outcome.tables["winners"].query("wins > 0").rename(columns={"share": "mean"})
    looks = style.model_styles(outcome.market.model_names(), _leaders(outcome))
    looks[NO_MAJORITY] = {"color": style.INK, "marker": "x"}
    label = f"Replicates in which the model ends with {majority(outcome.market)} of model users"
    panel = DotPanel("", rows, percent=True, label=label, whole=True)
    return dot_figure([panel], "arm", footnote(outcome.market), "winner", looks)


def effects(outcome: Outcome, names: list[str]) -> Any:
    summary, panels = outcome.tables["summary"], []
    for name in names:
        about = metric_named(name)
        rows = summary[(summary["metric"] == name) & (summary["arm"] != BASELINE)]
        rows = hollow_unless_clear(as_dots(rows, "diff", 100 if about.percent else 1))
        unit = ", in points" if about.percent else ", in dollars" if name in IN_DOLLARS else ""
        panels.append(DotPanel(about.label, rows, line=0, label=f"Change{unit}"))
    return dot_figure(panels, "arm", f"{footnote(outcome.market)}; {HOLLOW}")


def lifts(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"]
    note = f"Assumes {hypothesis(outcome.market)}"
    if max(table["judge"].nunique(), table["writer"].nunique()) > MOST_LIFTS:
        leading = table[["judge", "writer"]].isin(_leaders(outcome)).all(axis=1)
        if leading.any():
            table, note = table[leading], f"{note}; the leading models only"
    return lift_map(table, note, "± is the 95% interval from the evidence's errors")


def adopters(outcome: Outcome) -> Any:
    rows = outcome.tables["summary"].query("metric == 'adopter_gain'").dropna(subset="mean")
    label = "Adopters' quality of hires minus that of other employers, in SDs"
    panel = DotPanel("", hollow_unless_clear(rows), line=0, label=label)
    return dot_figure([panel], "arm", f"{footnote(outcome.market)}; {HOLLOW}")
