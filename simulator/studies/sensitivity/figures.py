"""Figures of `sensitivity`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.market.metrics import metric_named
from simulator.reporting import style
from simulator.reporting.wording import capitalised

STATUS = {"assumed": "#D55E00", "fitted": "#009E73", "measured": "#0072B2"}

RANKED = 15


def ranking(table: pd.DataFrame, options: dict[str, Any]) -> Any:
    method = options["method"]
    arms, label = list(table["arm"].unique()), metric_named(options["metric"]).label
    count = min(RANKED, table["parameter"].nunique())
    figure, axes = style.canvas(
        len(arms), 1, 0.22 * count + 0.9, f"{method.capitalize()} method; 95% intervals"
    )
    marks = {}
    for axis, arm in zip(axes, arms, strict=True):
        rows = table[table["arm"] == arm].head(count).reset_index(drop=True)
        for status, own in rows.groupby(rows["status"].fillna("chance alone")):
            look = {
                "color": STATUS.get(status, style.GREY),
                "marker": style.MARKS[[*STATUS, status].index(status)],
            }
            marks[status] = style.dots(
                axis, own.index, own["index"], own["low"], own["high"], **look
            )
        style.label_rows(axis, list(rows["parameter"]), 44)
        axis.set_title(
            capitalised(label) if arm == arms[0] else f"Effect of {style.short(arm)} on the {label}"
        )
        size = (
            "Mean absolute effect over the range (mu*)"
            if method == "morris"
            else "Total share of variance"
        )
        axis.set(xlabel=size, xlim=(0, None))
    style.legend(figure, marks)
    return figure


def robustness(outcome: Outcome) -> Any:
    table = outcome.tables["robustness"]
    names, arms = list(table["metric"].unique()), list(table["arm"].unique())
    note = (
        f"Share of {table['markets'].max()} plausible markets in which "
        "the policy beats the baseline; 95% intervals"
    )
    figure, axes = style.canvas(len(names), 5, 0.28 * len(arms) + 0.9, note, 0.3, sharey=True)
    for axis, name in zip(axes, names, strict=True):
        rows = table[table["metric"] == name]
        axis.axvline(0.5, color=style.GREY, lw=0.9, linestyle="--")
        style.dots(axis, range(len(arms)), rows["better"], rows["better_low"], rows["better_high"])
        axis.set_title(style.wrapped(metric_named(name).label.capitalize(), 17))
        axis.set_xticks([0, 0.5, 1])
        style.percent(axis.xaxis, whole=True)
        style.label_rows(axis, arms, 20)
    return figure
