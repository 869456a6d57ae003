"""Figures of `sensitivity`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.market.metrics import metric_named
from simulator.reporting import style
from simulator.reporting.arm_figures import DotPanel, as_dots, dot_figure
from simulator.reporting.wording import capitalised, columns

STATUS = {"assumed": "#D55E00", "fitted": "#009E73", "measured": "#0072B2"}
RANKED = 15
INDEX_LABELS = {
    "morris": "Mean absolute effect over the range (mu*)",
    "sobol": "Total share of variance",
}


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
            marker = style.MARKS[[*STATUS, status].index(status)]
            look = {"color": STATUS.get(status, style.GREY), "marker": marker}
            marks[status] = style.dots(axis, own.index, *columns(own, "index"), **look)
        style.label_rows(axis, list(rows["parameter"]), 44)
        title = label if arm == arms[0] else f"effect of {style.short(arm)} on the {label}"
        axis.set_title(capitalised(title))
        axis.set(xlabel=INDEX_LABELS[method], xlim=(0, None))
    style.legend(figure, marks)
    return figure


def robustness(outcome: Outcome) -> Any:
    table = as_dots(outcome.tables["robustness"], "better")
    panels = [
        DotPanel(metric_named(name).label, rows, percent=True, line=0.5)
        for name, rows in table.groupby("metric", sort=False)
    ]
    note = (
        f"Share of {table['markets'].max()} plausible markets in which "
        "the policy beats the baseline; 95% intervals"
    )
    return dot_figure(panels, "arm", note)
