"""Figures of `lockin`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.concentration import concentrated_above
from simulator.experiments.verdicts import CONCENTRATED
from simulator.market.metrics import LEADER
from simulator.reporting import style
from simulator.reporting.arm_figures import (
    as_dots,
    dot_figure,
    dot_rows,
    hollow_unless_clear,
    metric_panel,
)
from simulator.reporting.assumptions import footnote
from simulator.reporting.wording import records
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.schema import BASELINE

CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])
MOST_PATHS = 20  # From each start.
BESIDE_THE_LEADER = ("top_screener_share", "memory", "hire_quality")  # For knock-outs.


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


def paths(outcome: Outcome) -> Any:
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


def holds(outcome: Outcome) -> Any:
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


def survival(outcome: Outcome) -> Any:
    label = "Markets in which no model has had 80%"
    return _curves(outcome, outcome.tables["survival"], "not_tipped", label, drawstyle="steps-post")


def repeals(outcome: Outcome) -> Any:
    label = "Leading model's share of model users"
    figure = _curves(outcome, outcome.tables["lifting_rounds"], "mean", label)
    for round in outcome.tables["lifting"]["lifted_at"].unique():
        figure.axes[0].axvline(round, color=style.GREY, linestyle=":")
        figure.axes[0].text(round, 0.02, " policy repealed", color=style.INK, fontsize=8)
    return figure


def knockouts(outcome: Outcome) -> Any:
    table = hollow_unless_clear(outcome.tables["knockouts"], "diff_low", "diff_high")
    table["label"] = [
        cut if arm == BASELINE else f"{style.short(arm, 16)}, {cut}"
        for arm, cut in zip(table["arm"], table["knockout"], strict=True)
    ]
    intact = table.drop_duplicates("metric").set_index("metric")["mean"]
    names = [name for name in (LEADER, *BESIDE_THE_LEADER) if name in intact]
    note = footnote(outcome.market) + "; hollow: no clear change from that arm as it stands"
    return dot_figure([metric_panel(table, name, intact[name]) for name in names], "label", note)
