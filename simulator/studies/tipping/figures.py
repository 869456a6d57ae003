"""The figure of `tipping`: chances, thresholds and measured edges over one axis."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.reporting import style, wording
from simulator.reporting.assumptions import footnote
from simulator.reporting.definitions import capitalised
from simulator.reporting.wording import records
from simulator.studies.key_labels import axis_label, is_share
from simulator.studies.tipping import tables
from simulator.studies.tipping.subjects import INTENSITIES
from simulator.studies.tipping.view import View
from simulator.studies.variants import scenario_keys

MEASURED = "#0072B2"
CURVES_HEIGHT, ROW_HEIGHT = 2.4, 0.18  # Inches.
NARROW_LETTERS = 58  # Across a panel that is one column wide.
NO_THRESHOLD = {
    tables.NEVER: "no threshold up to {}",
    tables.ALWAYS: "above half throughout",
    tables.UNCLEAR: "no clear threshold",
}


def tipping(view: View) -> Any:
    settings = view.rows("intensities")
    row = ROW_HEIGHT * (1.5 if style.is_narrow() else 1)  # Labels may take two lines.
    panels = [(_chances, CURVES_HEIGHT)]
    if len(settings):
        count = len(settings.drop_duplicates(list(INTENSITIES)))
        panels.append((_intensities, row * count))
    if view.on_edge:
        panels.append((_measured, row * len(view.outcome.tables["edges"])))
    heights = [height for _, height in panels]
    figure, axes = style.canvas(
        len(panels),
        1,
        float(np.mean(heights)) + (0.6 if style.is_narrow() else 0.4),
        _footnote(view),
        sharex=True,
        height_ratios=heights,
    )
    low, high = _limits(view)
    axes[0].set_xlim(low, high)
    for letter, axis, (draw, _) in zip("abc", axes, panels, strict=False):
        title = draw(axis, view)
        axis.set_title(f"{letter}. {title}" if panels[1:] else title)
    unit = " (standard deviations of a judge's scores)" if view.on_edge else ""
    axes[-1].set_xlabel(axis_label(view.key) + unit)
    if is_share(view.key):
        style.percent(axes[-1].xaxis)
    return figure


def _footnote(view: View) -> str:
    market, varied = view.outcome.market, [*scenario_keys([view.searched]), "replicates"]
    parts = [view.lifts_assumed, footnote(market, varied)]
    if view.key.casefold() != "rounds":
        parts.append(f"after {wording.duration(market, view.rows('threshold')['rounds'].iloc[0])}")
    return capitalised("; ".join(filter(None, parts)))


def _limits(view: View) -> tuple[float, float]:
    """On the scale of the edge, a far end where nothing more happens is left out."""
    low, high = view.ends
    if view.on_edge:
        edges = view.outcome.tables["edges"][["edge", "low", "high", "least", "most"]]
        marks = pd.concat([view.rows("threshold"), view.rows("intensities")])["high"] * view.scale
        if marks.notna().any() and not view.outcome.options["vary"]:
            high = min(high, 1.45 * max(marks.max(), edges.max(axis=None)))
        low, high = min(low, edges.min(axis=None)), max(high, edges.max(axis=None))
    return low - (high - low) / 60, high + (high - low) / 60


def _chances(axis: Any, view: View) -> str:
    from matplotlib.lines import Line2D

    axis.axhline(0.5, color=style.GREY, lw=0.7, zorder=1)
    lines = {}
    for position, arm in enumerate(view.outcome.options["arms"]):
        look = style.arm_style(position)
        colour, line = look["color"], {key: look[key] for key in ("color", "linestyle")}
        points, curves = view.rows("chances", arm), view.rows("curves", arm)
        for _, curve in curves.groupby("curve"):
            axis.plot(curve["value"] * view.scale, curve["chance"], **line)
            near = curve[(curve["high"] > 0.12) & (curve["low"] < 0.88)]
            axis.fill_between(
                near["value"] * view.scale,
                near["low"],
                near["high"],
                color=colour,
                alpha=0.15,
                lw=0,
            )
        if len(points) == 1:  # The key is no part of this arm.
            style.band(axis, view.ends, pd.concat([points] * 2), "chance", **line)
        elif curves.empty:
            axis.plot(points["value"] * view.scale, points["chance"], **line)
        if len(points) > 1:
            points = _pooled(points)
            sizes = np.minimum(3 + 1.5 * points["replicates"], 40) / (2 if style.is_narrow() else 1)
            axis.scatter(
                points["value"] * view.scale,
                points["chance"],
                sizes,
                marker=look["marker"],
                color=colour,
                alpha=0.4,
                lw=0,
            )
        for row in records(view.rows("threshold", arm).dropna(subset="threshold")):
            middle, low, high = view.threshold(row)
            style.dots(axis, [0.5], [middle], low, high, **look)
        lines[arm] = Line2D([], [], marker=look["marker"], **line)
    if view.on_edge:
        edges = view.outcome.tables["edges"]["edge"].iloc[1:]
        axis.axvspan(edges.min(), edges.max(), color=MEASURED, alpha=0.13, lw=0)
        _tag(axis, (edges.min() + edges.max()) / 2, "measured", MEASURED)
    if view.own is not None and axis.get_xlim()[0] <= view.own <= axis.get_xlim()[1]:
        axis.axvline(view.own, color=style.GREY, lw=0.9, linestyle=(0, (4, 2)), zorder=1)
        _tag(axis, view.own, tables.OWN, "#555555")
    style.percent(axis.yaxis)
    axis.set(ylim=(-0.04, 1.13), yticks=np.linspace(0, 1, 5))
    axis.spines["left"].set_bounds(-0.04, 1)
    style.legend(axis.figure, lines)
    return f"The chance of {view.event_name}"


def _pooled(points: pd.DataFrame, bins: int = 48) -> pd.DataFrame:
    """Neighbouring values together, since most of those near a threshold have one replicate."""
    weighted = points.assign(value=points["value"] * points["replicates"])
    place = (points["value"] - points["value"].min()) / np.ptp(points["value"])
    sums = weighted.groupby((place * bins).round())[["value", "happened", "replicates"]].sum()
    return sums.assign(
        value=sums["value"] / sums["replicates"], chance=sums["happened"] / sums["replicates"]
    )


def _tag(axis: Any, x: float, text: str, colour: str) -> None:
    """A name at the top of a vertical line, kept inside the panel."""
    left, right = axis.get_xlim()
    place = (x - left) / (right - left)
    side = "left" if place < 0.05 else "right" if place > 0.95 else "center"
    # Two tags that are close together stand one above the other.
    is_crowded = any(abs(tag.xy[0] - x) < (right - left) / 5 for tag in axis.texts)
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    place_y = 0.97 if is_crowded else 1.08
    axis.annotate(text, (x, place_y), ha=side, va="center", color=colour, size=8, bbox=box)


def _label(axis: Any, y: int, text: str, low: float, high: float, colour: str = style.INK) -> None:
    """Beside a row's marks, on the side that has more room."""
    left, right = axis.get_xlim()
    on_right = right - high >= low - left
    if style.is_narrow():
        text = style.wrapped(
            text, max(int(NARROW_LETTERS * max(right - high, low - left) / (right - left)), 20)
        )
    axis.annotate(
        text,
        (high if on_right else low, y),
        (5 if on_right else -5, 0),
        textcoords="offset points",
        ha="left" if on_right else "right",
        va="center",
        size=8,
        linespacing=0.9,
        color=colour,
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.6},
    ).set_in_layout(False)


def _as_rows(axis: Any, count: int) -> None:
    axis.set(yticks=[], ylim=(count - 0.4, -0.6))
    axis.spines["left"].set_visible(False)
    axis.grid(False)


def _intensities(axis: Any, view: View) -> str:
    table = view.rows("intensities")
    own = tuple(table.iloc[0][list(INTENSITIES)])
    groups = list(table.sort_values("threshold").groupby(list(INTENSITIES), sort=False))
    for y, (setting, rows) in enumerate(groups):
        first = rows.iloc[0]
        text = view.setting(first) + (f" ({tables.OWN})" if setting == own else "")
        middle, low, high = view.threshold(rows)
        if pd.isna(first["threshold"]):
            end = axis.get_xlim()[1]
            found = NO_THRESHOLD[first["crossing"]].format(view.value_text(view.ends[1]))
            _label(axis, y, f"{text}: {found}", end, end, "#555555")
        else:
            style.dots(axis, [y] * len(rows), middle, low, high, rows["crossing"] == tables.RISES)
            _label(axis, y, text, np.min(low), np.max(high))
    _as_rows(axis, len(groups))
    return "The threshold with no policy, by how sharply each side chooses (its intensity)"


def _measured(axis: Any, view: View) -> str:
    rows = records(view.outcome.tables["edges"])
    for y, row in enumerate(rows):
        colour = style.INK if row["label"] == tables.OWN else MEASURED
        axis.hlines(y, row["least"], row["most"], color=colour, lw=4, alpha=0.2)
        style.dots(axis, [y], [row["edge"]], row["low"], row["high"], color=colour)
        reach = [row[name] for name in ("edge", "low", "high", "least", "most")]
        _label(axis, y, row["label"], np.nanmin(reach), np.nanmax(reach), colour)
    _as_rows(axis, len(rows))
    return "Edges measured in real data (pale bars span single pairs of models)"
