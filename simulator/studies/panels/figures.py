"""Figures of `panels`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.outcome import Outcome
from simulator.reporting import style
from simulator.reporting.assumptions import hypothesis


def _frozen(outcome: Outcome) -> str:
    return (
        f"Assumes {hypothesis(outcome.market)}; both sides frozen "
        "at the starting shares; 95% intervals"
    )


def frontier(outcome: Outcome, numbered: pd.DataFrame) -> Any:
    table = outcome.tables["panels"]
    kinds = table["role"].where(
        table["role"] != "panel",
        table["vote"].map({"majority": "majority vote", "mean": "mean score"}),
    )
    figure, (axis,) = style.canvas(1, 1, 4.6, _frozen(outcome) + "; numbers as in the table", 1)
    marks = {}
    for position, (kind, rows) in enumerate(table.groupby(kinds)):
        look = style.arm_style(position)
        colour, faint = look["color"], {"lw": 0.5, "alpha": 0.4, "color": look["color"]}
        axis.hlines(rows["hire_quality"], rows["bias_low"], rows["bias_high"], **faint)
        axis.vlines(rows["bias"], rows["hire_quality_low"], rows["hire_quality_high"], **faint)
        calls = "-".join(map(str, sorted(rows["judge_calls"].unique())))
        name = f"{kind}, {calls} call{'s' * (calls != '1')}"
        marks[name] = axis.scatter(
            rows["bias"], rows["hire_quality"], 16, colour, marker=look["marker"], lw=0
        )
    best = numbered[["bias", "hire_quality"]].to_numpy()
    marks["nothing beats it"] = axis.scatter(
        *best.T, 70, facecolors="none", edgecolors=style.INK, lw=0.7
    )
    _number(axis, best, np.ptp(table[["bias", "hire_quality"]].to_numpy(), axis=0))
    axis.set(
        xlabel="Strongest bias of the panel (difference of pick rates)", ylabel="Quality of hires"
    )
    style.percent(axis.xaxis)
    style.legend(figure, marks, 3)
    return figure


def _number(axis: Any, points: Array, span: Array) -> None:
    """Points that crowd each other share one label."""
    crowds: dict[int, list[str]] = {}
    for at, point in enumerate(points):
        near = (first for first in crowds if (np.abs(points[first] - point) < 0.05 * span).all())
        crowds.setdefault(next(near, at), []).append(str(at + 1))
    box = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 0.5}
    for first, numbers in crowds.items():
        place = {"xytext": (-6, 6), "textcoords": "offset points", "ha": "right"}
        axis.annotate(", ".join(numbers), points[first], fontsize=8, bbox=box, **place)
    axis.margins(x=0.1)


def small_validity(outcome: Outcome) -> Any:
    table, panels = outcome.tables["small_validity"], outcome.tables["panels"]
    alone = panels[panels["panel"] == outcome.options["lead"]].iloc[0]
    figure, axes = style.canvas(2, 2, 2.6, f"{table['panel'].iloc[0]}. {_frozen(outcome)}")
    lines = {}
    for axis, name, title in zip(
        axes, ("hire_quality", "bias"), ("Quality of hires", "Bias"), strict=True
    ):
        lines["the lead judge alone"] = axis.axhline(alone[name], color=style.INK, lw=1)
        axis.axhspan(alone[f"{name}_low"], alone[f"{name}_high"], color=style.INK, alpha=0.1, lw=0)
        for position, (vote, rows) in enumerate(table.groupby("vote", sort=False), start=1):
            rows = rows.rename(columns={f"{name}_low": "low", f"{name}_high": "high"})
            lines[vote] = style.band(
                axis, rows["small_validity"], rows, name, **style.arm_style(position)
            )
        axis.set(title=title, xlabel="Assumed validity of the small judges")
    style.percent(axes[1].yaxis)
    style.legend(figure, lines)
    return figure
