"""Figures of a sweep: curves along one key, or a map of two."""

from collections.abc import Iterator
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.outcome import Outcome
from simulator.experiments.vary import are_numbers, as_column, scenario_keys
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style
from simulator.reporting.arm_figures import dot_rows
from simulator.reporting.assumptions import footnote
from simulator.reporting.key_labels import axis_label, is_share, value_text
from simulator.reporting.wording import capitalised, duration
from simulator.studies.sweep.analysis import SCREENER, is_measured, shown_metric

USUAL = (SCREENER, "model_penalty", "hire_quality", "impact_ratio")
VERDICTS = {  # Each one's letter and colour.
    "lock-in": ("L", "#D55E00"),
    "dominance": ("D", "#F0C050"),
    "plural": ("P", "#56B4E9"),
    "inconclusive": ("?", "#e2e2e2"),
}


def conditions(outcome: Outcome) -> str:
    market, keys = outcome.market, scenario_keys(outcome.options["vary"])
    text = capitalised(
        footnote(market, [*keys, "replicates"] if outcome.options["refine"] else keys)
    )
    if market.long_run:
        return f"{text}; in the long run"
    return text if "rounds" in keys else f"{text}; after {duration(market, market.rounds)}"


def curve_metrics(outcome: Outcome) -> list[str]:
    names = dict.fromkeys([shown_metric(outcome), LEADER, *USUAL])
    return [name for name in names if is_measured(outcome, name)]


def curves(outcome: Outcome) -> Any:
    (key,), table, names = outcome.options["vary"], outcome.tables["sweep"], curve_metrics(outcome)
    figure, axes = style.canvas(len(names), 2, 2.3, conditions(outcome))
    looks = {arm: style.arm_style(at, 1) for at, arm in enumerate(outcome.options["arms"])}
    for axis, name in zip(axes, names, strict=True):
        lines, values = _draw(axis, table[table["metric"] == name], key, looks)
        axis.set_title(capitalised(metric_named(name).label))
        if metric_named(name).percent:
            style.percent(values, whole=metric_named(name).least == 0)
    style.legend(figure, lines)
    return figure


def _draw(
    axis: Any, table: pd.DataFrame, key: str, looks: dict[str, dict[str, Any]]
) -> tuple[dict[str, Any], Any]:
    """Lines along a numeric key, or else rows of dots. Returns them, and the axis of values."""
    lines, values = {}, table[key].unique()
    if not pd.api.types.is_numeric_dtype(table[key]):
        axis.set_ylabel(axis_label(key))
        return dot_rows(axis, table, key, list(values), "arm", list(looks), looks), axis.xaxis
    for name, look in looks.items():
        rows = table[table["arm"] == name]
        lines[name] = style.band(axis, rows[key], rows, **look)
    if _spans_magnitudes(values):
        axis.set_xscale("symlog", linthresh=values[values > 0].min())
        axis.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
    if is_share(key):
        style.percent(axis.xaxis)
    axis.set_xlabel(axis_label(key))
    return lines, axis.yaxis


def _spans_magnitudes(values: Array) -> bool:
    """On a linear axis, most of these would fall in its first tenth."""
    return bool(len(values) > 3 and values.min() >= 0 and np.median(values) < values.max() / 10)


class Map:
    def __init__(self, outcome: Outcome):
        grid, self.arms = outcome.options["vary"], outcome.options["arms"]
        sides = {key: as_column(values) for key, values in grid.items()} | {"arm": self.arms}
        (self.x, self.xs), (self.y, self.ys) = list(sides.items())[:2]
        panels = 1 if self.y == "arm" else len(self.arms)
        across = {1: 1, 2: 2, 4: 2}.get(panels, 3 if panels <= 9 else 4)
        height = min(0.4 * len(self.ys), 3.6 if across == 1 else 5.2 / across) + 0.45
        self.figure, self.axes = style.canvas(
            panels, across, height, conditions(outcome), 1.1, sharex=True, sharey=True
        )
        down, across = self.axes[0].get_subplotspec().get_geometry()[:2]
        width, height = self.figure.get_size_inches()
        # In inches at full width, roughly: enough to tell what fits in a cell. Text and margins
        # are smaller in a narrow figure, so an inch goes further.
        zoom = 1 / 0.75 if style.is_narrow() else 1
        self.cell_size = (
            (zoom * width - 1.2) / across / len(self.xs),
            ((zoom * height - 1.1) / down - 0.3) / len(self.ys),
        )
        for at, axis in enumerate(self.axes):
            self._label(axis, is_lowest=at >= panels - across)
            if self.y != "arm":
                axis.set_title(style.distinct(self.arms)[at])

    def _label(self, axis: Any, is_lowest: bool) -> None:
        _ticks(axis.xaxis, self.x, self.xs, ceil(0.42 / self.cell_size[0]))
        _ticks(axis.yaxis, self.y, self.ys, ceil(0.2 / self.cell_size[1]))
        axis.grid(False)
        if is_lowest:
            axis.set_xlabel(axis_label(self.x))
        if self.y != "arm" and axis.get_subplotspec().is_first_col():
            axis.set_ylabel(axis_label(self.y))

    def has_room(self, width: float, height: float) -> bool:
        return bool(self.cell_size[0] >= width and self.cell_size[1] >= height)

    def panels(self, table: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame]]:
        """Each panel and its rows, one for each cell, line by line; empty where not simulated."""
        cells = pd.MultiIndex.from_product([self.ys, self.xs])
        for axis, arm in zip(self.axes, self.arms, strict=False):
            rows = table if self.y == "arm" else table[table["arm"] == arm]
            yield axis, rows.set_index([self.y, self.x]).reindex(cells)

    def shaped(self, column: Any) -> Array:
        return np.asarray(column.to_numpy(float, na_value=np.nan).reshape(len(self.ys), -1))

    def paint(self, axis: Any, values: Array, **colours: Any) -> Any:
        edges = (np.arange(len(side) + 1) - 0.5 for side in (self.xs, self.ys))
        mesh = axis.pcolormesh(*edges, values, **colours)
        axis.yaxis.set_inverted(self.y == "arm")
        return mesh


def _ticks(side: Any, key: str, values: list[Any], step: int) -> None:
    """Every name, or every `step`th number."""
    if are_numbers(values):
        side.set_ticks(range(0, len(values), step), [value_text(key, n) for n in values[::step]])
    else:
        side.set_ticks(range(len(values)), style.distinct(values, 22))


def phase_map(outcome: Outcome) -> Any:
    name, table = shown_metric(outcome), outcome.tables["sweep"]
    table, shown, chart = table[table["metric"] == name], metric_named(name), Map(outcome)
    scale, digits = (100, 0) if shown.percent else (1, 2)
    is_share = (shown.least, shown.most) == (0, 1)
    low, high = scale * (np.array([0, 1]) if is_share else table["mean"].agg(["min", "max"]))
    for axis, rows in chart.panels(table):
        means = scale * chart.shaped(rows["mean"])
        margins = scale * chart.shaped(rows["high"] - rows["low"]) / 2
        mesh = chart.paint(axis, means, cmap="cividis", vmin=low, vmax=high)
        if chart.has_room(0.27 + 0.06 * digits, 0.25):
            for y, x in np.argwhere(~np.isnan(means)):
                text = f"{means[y, x]:.{digits}f}"
                if not np.isnan(margins[y, x]):
                    text += f"\n±{margins[y, x]:.{digits}f}"
                ink = style.INK if mesh.norm(means[y, x]) > 0.55 else "white"
                axis.text(x, y, text, ha="center", va="center", fontsize=7, color=ink)
    label = capitalised(shown.label) + (", %" if shown.percent else "")
    chart.figure.colorbar(mesh, ax=chart.axes, label=label, aspect=30)
    return chart.figure


def verdict_map(outcome: Outcome) -> Any:
    from matplotlib.colors import ListedColormap
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    table, chart = outcome.tables["verdicts"], Map(outcome)
    palette = ListedColormap([colour for _, colour in VERDICTS.values()])
    has_letters = chart.has_room(0.17, 0.17)
    for axis, rows in chart.panels(table):
        codes = chart.shaped(rows["verdict"].map(list(VERDICTS).index))
        chart.paint(axis, codes, cmap=palette, vmin=-0.5, vmax=len(VERDICTS) - 0.5)
        ys, xs = np.divmod(np.arange(len(rows)), len(chart.xs))
        inferred = ~np.asarray(rows["simulated"], dtype=bool)
        axis.plot(xs[inferred], ys[inferred], ".", color=style.INK, ms=1.8, mew=0.5)
        for at in np.flatnonzero(~inferred & has_letters):
            letter = VERDICTS[rows["verdict"].iloc[at]][0]
            axis.text(xs[at], ys[at], letter, ha="center", va="center")
    entries: dict[str, Any] = {
        f"{letter}  {name}" if has_letters else name: Patch(color=colour)
        for name, (letter, colour) in VERDICTS.items()
    }
    if not table["simulated"].all():
        entries["inferred"] = Line2D([], [], color=style.INK, marker=".", ms=2.5, linestyle="")
    style.legend(chart.figure, entries)
    return chart.figure
