"""Figures of `validate`."""

from typing import Any

import numpy as np

from simulator.engine.outcome import Outcome
from simulator.reporting import style
from simulator.studies.validate.checks import DIRECTION

ROLES = {"input": "#0072B2", "fitted": "#009E73", "held-out": "#D55E00"}


def validation(outcome: Outcome) -> Any:
    table = outcome.tables["validation"]
    table = table[table["experiment"] != DIRECTION]
    is_bias = (table["role"] == "input") & (table["experiment"] != "masking")
    inputs, others = table[is_bias], table[~is_bias]
    note = "Bars are 95% intervals of the simulation, mostly narrower than the marks"
    figure, (top, bottom) = style.canvas(2, 1, 3.8, note, height_ratios=[1, 4])
    marks = {}
    top.axhline(0, color=style.GREY, lw=0.9)
    allowed = 100 * inputs["tolerance"].max()
    marks["tolerance"] = top.axhspan(-allowed, allowed, color="#e6e6e6", lw=0, zorder=0)
    miss, low, high = (
        100 * (inputs[c] - inputs["published"]) for c in ("simulated", "low", "high")
    )
    top.vlines(inputs["published"], low, high, color=ROLES["input"], lw=1)
    marks["input"] = top.plot(inputs["published"], miss, "o", color=ROLES["input"])[0]
    top.set(
        title="Biases that are inputs",
        ylim=(min(-1.3 * allowed, low.min()), max(1.3 * allowed, high.max())),
        xlabel="Published bias",
        ylabel="Simulated minus\npublished, points",
    )
    style.percent(top.xaxis)
    y, others = np.arange(len(others)), others.reset_index(drop=True)
    bottom.barh(
        y,
        2 * others["tolerance"].fillna(0),
        0.6,
        others["published"] - others["tolerance"].fillna(0),
        color="#e6e6e6",
    )
    marks["published"] = bottom.plot(others["published"], y, "|", color=style.INK, ms=11, mew=1.5)[
        0
    ]
    for (role, rows), mark in zip(others.groupby("role"), "s^o", strict=False):
        marks[role] = style.dots(
            bottom,
            rows.index,
            rows["simulated"],
            rows["low"],
            rows["high"],
            color=ROLES[role],
            marker=mark,
        )
    style.label_rows(bottom, [style.wrapped(check, 36) for check in others["check"]], 80)
    bottom.set_title("Other checks")
    bottom.use_sticky_edges = False
    bottom.autoscale(axis="x")
    style.percent(bottom.xaxis)
    style.legend(figure, marks)
    return figure
