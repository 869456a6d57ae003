"""The tables and the figure of a comparison that is split by occupation or by segment."""

from typing import Any

import pandas as pd

from simulator.market.metrics import metric
from simulator.reporting import style, wording
from simulator.reporting.arm_figures import dot_rows
from simulator.reporting.report import ReportTable


def tables_by_arm(
    found: wording.Rows,
    arms: list[str],
    columns: tuple[str, str],
    parts: dict[str, str],
    shown: list[str],
    note: str,
) -> list[ReportTable]:
    """`parts` holds the two `columns` that come before the metrics: each name, and a detail."""
    shown = [name for name in shown if any(key[-1] == name for key in found)]
    headings = [*columns, *(metric(name).label for name in shown)]
    return [
        ReportTable(
            f"By {columns[0]}: {arm}",
            headings,
            [
                [name, detail, *(wording.level(found[arm, name, m]) for m in shown)]
                for name, detail in parts.items()
            ],
            note,
            in_terminal=arm == arms[0],
        )
        for arm in arms
    ]


def draw_metrics(
    axes: list[Any],
    table: pd.DataFrame,
    column: str,
    parts: list[str],
    arms: list[str],
    shown: list[str],
) -> dict[str, Any]:
    """A panel for each metric and a row for each part. Returns the arms' marks, for a legend."""
    for axis, name in zip(axes, shown, strict=True):
        marks = dot_rows(axis, table[table["metric"] == name], column, parts, "arm", arms)
        axis.set_title(style.wrapped(metric(name).label.capitalize(), 20))
        if metric(name).percent:
            style.percent(axis.xaxis)
        axis.locator_params(axis="x", nbins=4)
    return marks
