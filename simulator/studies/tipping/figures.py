"""The figure of `tipping`: chances, thresholds and measured edges over one axis."""

import textwrap
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simulator.experiments.vary import scenario_keys
from simulator.reporting import style, wording
from simulator.reporting.arm_wording import arm_name
from simulator.reporting.assumptions import footnote
from simulator.reporting.key_labels import axis_label, is_share
from simulator.reporting.wording import capitalised, records
from simulator.scenario.parameters import RULE_COLUMNS
from simulator.studies.tipping import analysis
from simulator.studies.tipping.analysis import INTENSITIES
from simulator.studies.tipping.view import NOT_HIRING, View

MEASURED, MUTED = "#0072B2", "#555555"
CURVES_HEIGHT, ROW_HEIGHT = 2.3, 0.18  # Inches.
LETTERS, NARROW_LETTERS = 115, 64  # Of a label, across a whole panel.
MOST_BANDS = 4  # More would hide the curves; each threshold keeps its own interval.
# A band fades out, in layers, as it nears 0 or 100%. There the arms' bands would all overlap.
FADING = (0.105, 0.12, 0.14, 0.17, 0.21)
NO_THRESHOLD = {
    analysis.NEVER: "no threshold up to {}",
    analysis.ALWAYS: "likely throughout",
    analysis.UNCLEAR: "no clear threshold",
}
SETTINGS = {  # The tables of searches under other assumptions: their keys, and what those are.
    "rules": (RULE_COLUMNS, "rules of learning"),
    "intensities": (list(INTENSITIES), "how sharply each side chooses"),
}
Row = tuple[str, float, float, str]  # A label, the ends of the marks that it names, its colour.


def tipping(view: View) -> Any:
    row = ROW_HEIGHT * (1.6 if style.is_narrow() else 1)  # Labels may take two lines.
    panels: list[tuple[Any, float]] = [(_chances, CURVES_HEIGHT)]
    if view.on_edge:
        panels.append((_measured, row * len(view.measured)))
    for name, (keys, _) in SETTINGS.items():
        if len(settings := view.rows(name)):
            panels.append((partial(_settings, name), row * len(settings.drop_duplicates(keys))))
    heights = [height for _, height in panels]
    height, note = float(np.mean(heights)) + 0.55, _footnote(view)
    figure, axes = style.canvas(len(panels), 1, height, note, sharex=True, height_ratios=heights)
    axes[0].set_xlim(*_limits(view))
    for letter, axis, (draw, _) in zip("abcd", axes, panels, strict=False):
        title = draw(axis, view)
        axis.set_title(f"{letter}. {title}" if len(panels) > 1 else title)
        axis.xaxis.set_tick_params(labelbottom=True)
        if view.on_edge:
            _shade_measured(axis, view)
    unit = " (standard deviations of a judge's scores)" if view.on_edge else ""
    axes[-1].set_xlabel(axis_label(view.key) + unit)
    if is_share(view.key):
        style.percent(axes[-1].xaxis)
    return figure


def _shade_measured(axis: Any, view: View) -> None:
    """The same stripe down every panel. Above the curves, it stops short of its name."""
    bottom, top = limits = axis.get_ylim()
    ends = view.measured["edge"].agg(["min", "max"])
    top = min(top, 1.09) if bottom < top else top
    axis.fill_between(ends, bottom, top, color=MEASURED, alpha=0.12, lw=0, zorder=0)
    axis.set_ylim(limits)


def _footnote(view: View) -> str:
    varied = [*scenario_keys([view.searched]), "replicates"]
    assumed = f"Assumes {view.hypothesis}, {view.lifts_changed}" if view.lifts_changed else ""
    return capitalised("; ".join(filter(None, [assumed, footnote(view.outcome.market, varied)])))


def _limits(view: View) -> tuple[float, float]:
    """On the scale of the edge, a far end where nothing more happens is left out."""
    low, high = view.ends
    if view.on_edge:
        edges = view.outcome.tables["edges"][["edge", "low", "high"]]
        searches = pd.concat([view.rows(name) for name in ("threshold", *SETTINGS)])
        marks = searches["high"] * view.scale
        if marks.notna().any() and not view.outcome.options["vary"]:
            high = min(high, max(1.25 * max(marks.max(), edges.max(axis=None)), 1.0))
        low, high = min(low, edges.min(axis=None)), max(high, edges.max(axis=None))
    return low - (high - low) / 60, high + (high - low) / 60


def _chances(axis: Any, view: View) -> str:
    from simulator.reporting.layout import add_legend

    axis.axhline(0.5, color=style.GREY, lw=0.7, zorder=1)
    arms = view.outcome.options["arms"]
    lines = [_arm(axis, view, arm, style.arm_style(at)) for at, arm in enumerate(arms)]
    names = style.distinct(map(arm_name, arms))
    entries = [f"{name}: {_thresholds(view, arm)}" for name, arm in zip(names, arms, strict=True)]
    add_legend(axis.figure, lines, entries, 2)
    if view.on_edge:
        measured, own = view.measured["edge"], view.outcome.tables["edges"].iloc[0]
        _tag(axis, (measured.min() + measured.max()) / 2, "measured in real data", MEASURED)
        axis.hlines(1.07, own["low"], own["high"], color=MUTED, lw=1.3)
    if view.own is not None and axis.get_xlim()[0] <= view.own <= axis.get_xlim()[1]:
        axis.vlines(view.own, -0.04, 1.07, color=MUTED, lw=0.8, linestyle=(0, (4, 2)), zorder=1)
        axis.plot(view.own, 1.07, "o", color=MUTED, markerfacecolor="white")
        _tag(axis, view.own, analysis.OWN, MUTED)
    style.percent(axis.yaxis)
    top = max([1.04, *(tag.xy[1] + 0.05 for tag in axis.texts)])
    axis.set(ylim=(-0.04, top), yticks=np.linspace(0, 1, 5))
    axis.spines["left"].set_bounds(-0.04, 1)
    axis.grid(axis="x", visible=False)
    if view.key.casefold() == "rounds":
        return f"The chance of {view.event_name}"
    rounds = view.rows("threshold")["rounds"].iloc[0]
    return f"The chance of {view.event_name} after {wording.duration(view.outcome.market, rounds)}"


def _arm(axis: Any, view: View, arm: str, look: dict[str, Any]) -> Any:
    """An arm's curve, observed shares and thresholds. Returns its line for the legend."""
    from matplotlib.lines import Line2D

    colour, line = look["color"], {key: look[key] for key in ("color", "linestyle")}
    points, curves = view.rows("chances", arm), view.rows("curves", arm)
    for _, curve in curves.groupby("curve"):
        axis.plot(curve["value"] * view.scale, curve["chance"], **line)
        for margin in FADING if len(view.outcome.options["arms"]) <= MOST_BANDS else ():
            near = curve[(curve["high"] > margin) & (curve["low"] < 1 - margin)]
            band = near["value"] * view.scale, near["low"], near["high"]
            axis.fill_between(*band, color=colour, alpha=0.03, lw=0)
    if len(points) == 1:  # The key is no part of this arm.
        style.band(axis, view.ends, pd.concat([points] * 2), "chance", **line)
    else:
        points = _pooled(points)
        values = points["value"] * view.scale
        if curves.empty:
            axis.plot(values, points["chance"], **line)
        sizes = np.minimum(4 + 1.5 * points["replicates"], 30) / (2.2 if style.is_narrow() else 1)
        marks = {"marker": look["marker"], "facecolor": "white", "edgecolor": colour, "lw": 0.6}
        axis.scatter(values, points["chance"], sizes, zorder=2, **marks)
    for row in records(view.rows("threshold", arm).dropna(subset="threshold")):
        middle, low, high = view.threshold(row)
        style.dots(axis, [0.5], [middle], low, high, **look)
    return Line2D([], [], marker=look["marker"], **line)


def _thresholds(view: View, arm: str) -> str:
    first = view.rows("threshold", arm).iloc[0]
    if found := view.thresholds(arm):
        return f"threshold {' and '.join(found)}"
    return _no_threshold(view, first) if first["key_acts"] else "not affected"


def _no_threshold(view: View, row: Any) -> str:
    return NO_THRESHOLD[row["crossing"]].format(view.value_text(view.ends[1]))


def _pooled(points: pd.DataFrame, bins: int = 32) -> pd.DataFrame:
    """Neighbouring values together, since most of those near a threshold have one replicate."""
    weighted = points.assign(value=points["value"] * points["replicates"])
    place = (points["value"] - points["value"].min()) / np.ptp(points["value"])
    sums = weighted.groupby((place * bins).round())[["value", "happened", "replicates"]].sum()
    return sums.assign(
        value=sums["value"] / sums["replicates"], chance=sums["happened"] / sums["replicates"]
    )


def _tag(axis: Any, x: float, text: str, colour: str) -> None:
    """A name above the curves, kept inside the panel."""
    left, right = axis.get_xlim()
    place = (x - left) / (right - left)
    side = "left" if place < 0.08 else "right" if place > 0.92 else "center"
    # Two tags that are close together stand one above the other.
    if any(abs(tag.xy[0] - x) < 0.3 * (right - left) for tag in axis.texts):
        for tag in axis.texts:
            tag.xy = tag.xyann = tag.xy[0], 1.24
    axis.annotate(text, (x, 1.15), ha=side, va="center", color=colour, size=8)


def _label_rows(axis: Any, rows: list[Row]) -> None:
    """In one column beside the marks, or where that has too little room, each beside its own."""
    left, right = axis.get_xlim()
    column = max((high for _, _, high, _ in rows if pd.notna(high)), default=left)
    is_aligned = right - column > 0.4 * (right - left)
    letters = (NARROW_LETTERS if style.is_narrow() else LETTERS) / (right - left)
    for y, (text, low, high, colour) in enumerate(rows):
        if pd.isna(high):
            low = high = left
        elif is_aligned:
            low, high = left, column
        on_right = right - high >= low - left
        axis.annotate(
            textwrap.fill(text, max(int(letters * max(right - high, low - left)) - 2, 20)),
            (high if on_right else low, y),
            (7 if on_right else -7, 0),
            textcoords="offset points",
            ha="left" if on_right else "right",
            va="center",
            size=8,
            linespacing=0.95,
            color=colour,
        ).set_in_layout(False)
    axis.set(yticks=[], ylim=(len(rows) - 0.3, -0.5))
    axis.spines["left"].set_visible(False)
    axis.grid(False)


def _unbroken(text: str) -> str:
    return text.replace(" ", "\N{NO-BREAK SPACE}")


def _settings(name: str, axis: Any, view: View) -> str:
    table, (keys, title) = view.rows(name), SETTINGS[name]
    own = tuple(table.iloc[0][keys])
    groups = table.sort_values("threshold", kind="stable").groupby(keys, sort=False)
    labels: list[Row] = []
    for y, (setting, rows) in enumerate(groups):
        first = rows.iloc[0]
        text = view.setting(first) + (" (as here)" if setting == own else "")
        if pd.isna(first["threshold"]):
            instead = view.instead(first) if name == "rules" else ""
            text += f": {instead or _no_threshold(view, first)}"
            labels.append((text, np.nan, np.nan, MUTED))
        else:
            middle, low, high = view.threshold(rows)
            style.dots(axis, [y] * len(rows), middle, low, high, rows["crossing"] == analysis.RISES)
            labels.append((text, np.min(low), np.max(high), style.INK))
    _label_rows(axis, labels)
    return f"The threshold with {arm_name(table['arm'].iloc[0])}, by {title} (assumed)"


def _measured(axis: Any, view: View) -> str:
    labels: list[Row] = []
    for y, row in enumerate(records(view.measured)):
        is_hiring = row["about"] != NOT_HIRING
        style.dots(axis, [y], [row["edge"]], row["low"], row["high"], is_hiring, color=MEASURED)
        reach = [row[name] for name in ("edge", "low", "high")]
        is_said = not is_hiring or row["about"] in row["label"].lower()
        text = row["label"] if is_said else f"{row['label']} ({_unbroken(row['about'])})"
        labels.append((text, np.nanmin(reach), np.nanmax(reach), style.INK))
    _label_rows(axis, labels)
    return "Edges measured in real data (hollow: not about hiring)"
