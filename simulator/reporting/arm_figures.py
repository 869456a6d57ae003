"""Figures that several reports share: dots with intervals, arms over rounds, and lifts."""

from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import interval_names, means_by
from simulator.market.metrics import metric_named
from simulator.reporting import style
from simulator.reporting.assumptions import footnote
from simulator.reporting.wording import capitalised

MOST_SHOWN = 60  # Judges or writers in a map of lifts.
Looks = dict[str, dict[str, Any]]  # A colour and a marker, by name.


@dataclass(frozen=True)
class DotPanel:
    title: str
    rows: pd.DataFrame  # With mean, low and high. A dot is hollow if a column is_clear is false.
    percent: bool = False
    line: float | None = None  # A value to compare the dots with.
    label: str = ""  # Of the axis.
    whole: bool = False  # Whether the axis runs from 0 to 100%.


def metric_panel(table: pd.DataFrame, name: str, line: float | None = None) -> DotPanel:
    about = metric_named(name)
    return DotPanel(about.label, table[table["metric"] == name], about.percent, line)


def dot_figure(
    panels: list[DotPanel], down: str, footnote: str, by: str = "", looks: Looks | None = None
) -> Any:
    """Dots and intervals: a row for each value of the column `down`, and a colour for each `by`."""
    everything = pd.concat(panel.rows for panel in panels)
    names, kinds = list(everything[down].unique()), list(everything[by].unique()) if by else []
    height = max(0.24, 0.13 * len(kinds)) * len(names) + 0.9
    across = ceil(len(panels) / ceil(len(panels) / (3 if by else 4)))  # In even rows.
    figure, axes = style.canvas(len(panels), across, height, footnote, 0.6, sharey=True)
    for axis, panel in zip(axes, panels, strict=True):
        if panel.line is not None:
            axis.axvline(panel.line, color=style.GREY, lw=0.9, linestyle="--")
        marks = dot_rows(axis, panel.rows, down, names, by, kinds, looks)
        axis.set_title(capitalised(panel.title))
        axis.set_xlabel(panel.label)
        axis.locator_params(axis="x", nbins=3 if across > 2 else 6)
        if panel.percent:
            style.percent(axis.xaxis, panel.whole)
    if kinds:
        style.legend(figure, marks)
    return figure


def dot_rows(
    axis: Any,
    rows: pd.DataFrame,
    down: str,
    names: list[str],
    by: str,
    kinds: list[str],
    looks: Looks | None = None,
) -> dict[str, Any]:
    """One panel: a row for each of `names`, with a dot and an interval for each of `kinds`."""
    marks, count = {}, len(kinds) or 1
    for position, kind in enumerate(kinds if by else [""]):
        own = (rows[rows[by] == kind] if by else rows).set_index(down).reindex(names)
        places = np.arange(len(names)) + 0.6 * (position - (count - 1) / 2) / count
        look = looks[kind] if looks else style.arm_style(position)
        filled = own.get("is_clear", True)
        marks[kind] = style.dots(axis, places, own["mean"], own["low"], own["high"], filled, **look)
    style.label_rows(axis, names, 38)
    return marks


def as_dots(rows: pd.DataFrame, name: str, scale: float = 1) -> pd.DataFrame:
    """With the columns NAME, NAME_low and NAME_high as mean, low and high."""
    mean, low, high = (scale * rows[column] for column in interval_names(name))
    return rows.assign(mean=mean, low=low, high=high)


def hollow_unless_clear(rows: pd.DataFrame, low: str = "low", high: str = "high") -> pd.DataFrame:
    return rows.assign(is_clear=(rows[low] > 0) | (rows[high] < 0))


def mark_policies(axis: Any, outcome: Outcome, arm: str) -> None:
    for policy in outcome.market.policies_of(arm).values():
        for round, marker in ((policy.start, ">"), (policy.end, "<")):
            if round is not None and round < outcome.market.rounds:
                axis.axvline(round, color=style.GREY, lw=0.8, linestyle=":")
                look = {"color": style.GREY, "transform": axis.get_xaxis_transform()}
                axis.plot(round, 1, marker, clip_on=False, zorder=5, **look)


def policy_footnote(outcome: Outcome) -> str:
    if any(outcome.market.policies_of(arm) for arm in outcome.options["arms"]):
        return f"{footnote(outcome.market)}; ▶ a policy starts"
    return footnote(outcome.market)


def over_rounds(outcome: Outcome, rounds: pd.DataFrame, titles: dict[str, str]) -> Any:
    """A panel for each of these columns of a table of rounds, with a line for each arm."""
    arms, note = outcome.options["arms"], policy_footnote(outcome)
    figure, axes = style.canvas(len(titles), 2, 2.7 if len(titles) <= 2 else 2.1, note)
    lines = {}
    for axis, (name, title) in zip(axes, titles.items(), strict=True):
        about = metric_named(name)
        curves = means_by(rounds, ["arm", "round"], name, about.least, about.most)
        for arm, rows in curves.groupby("arm", sort=False):
            look = style.arm_style(arms.index(arm), len(rows))
            lines[arm] = style.band(axis, rows["round"], rows, **look)
            mark_policies(axis, outcome, arm)
        axis.set_title(title)
        style.time_axis(axis, outcome.market)
        if about.percent:
            style.percent(axis.yaxis, whole=about.least == 0)
    style.legend(figure, lines)
    return figure


def lift_map(table: pd.DataFrame, footnote: str, about_margins: str = "") -> Any:
    """A heat map, from a row for each cell: judge, writer, lift, high and status.

    `about_margins` joins the footnote if the cells have room for numbers.
    """
    judges, writers = (list(table[side].unique())[:MOST_SHOWN] for side in ("judge", "writer"))
    if len(judges) * len(writers) < len(table):
        footnote += f"; the first {MOST_SHOWN} models only"
    table = table[table["judge"].isin(judges) & table["writer"].isin(writers)]
    is_narrow, labels = style.is_narrow(), style.distinct(writers)
    is_labelled = len(writers) <= (4 if is_narrow else 10)
    is_crowded = len(labels) * max(map(len, labels)) > (30 if is_narrow else 65)
    if is_labelled and about_margins:
        footnote += f"; {about_margins}"
    if is_labelled and "assumed" in set(table["status"]):
        footnote += "; * assumed"
    if own := [(writers.index(j), at) for at, j in enumerate(judges) if j in writers]:
        footnote += "; boxed: own text"
    height = (0.55 if is_labelled else 0.2) * len(judges) + 1
    below = 0.5 + (0.05 * max(map(len, labels)) if is_crowded else 0)
    figure, (axis,) = style.canvas(1, 1, height, footnote, below)
    limit = np.fmax(table["lift"].abs().max(), 0.1)
    grid = table["lift"].to_numpy().reshape(len(judges), -1)
    image = axis.imshow(grid, cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto")
    for x, y in own:
        corners = x + 0.48 * np.array([-1, 1, 1, -1]), y + 0.48 * np.array([-1, -1, 1, 1])
        axis.fill(*corners, fill=False, edgecolor=style.INK, lw=0.9)
    for position, row in enumerate(table.itertuples() if is_labelled else ()):
        value = "n/a" if np.isnan(row.lift) else f"{round(row.lift, 2) + 0.0:.2f}"
        margin = "" if np.isnan(row.high) else f"\n±{row.high - row.lift:.2f}"
        text = f"{value}{'*' if row.status == 'assumed' else ''}{margin}"
        y, x = divmod(position, len(writers))
        ink = "white" if abs(row.lift) > 0.55 * limit else style.INK
        size = 7.5 if len(writers) < 7 else 6.5
        axis.text(x, y, text, ha="center", va="center", fontsize=size, color=ink)
    slant: dict[str, Any] = {}
    if is_crowded:
        slant = {"rotation": 30 if is_labelled else 90, "ha": "right" if is_labelled else "center"}
    axis.set_xticks(range(len(writers)), labels, **slant)
    axis.set_yticks(range(len(judges)), style.distinct(judges))
    axis.set(xlabel="Writer", ylabel="Judge")
    axis.grid(False)
    figure.colorbar(image, ax=axis, label="Lift, in SDs of score")
    return figure
