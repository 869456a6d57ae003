"""Figures of `sweep`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.reporting import style
from simulator.reporting.assumptions import footnote
from simulator.reporting.wording import plain
from simulator.stats.metrics import metric
from simulator.storage.outcome import Outcome

VERDICTS = {
    "lock-in": "#D55E00",
    "dominance": "#F0C050",
    "plural": "#56B4E9",
    "inconclusive": "#e2e2e2",
}

SWEPT = ("top_writer_share", "top_judge_share", "human_penalty", "hire_quality", "impact_ratio")


def curves(outcome: Outcome) -> Any:
    (key,), table, arms = outcome.options["vary"], outcome.tables["sweep"], outcome.options["arms"]
    names = [name for name in SWEPT if table.loc[table["metric"] == name, "mean"].notna().any()]
    figure, axes = style.canvas(len(names), 2, 2.3, footnote(outcome.market, [key]))
    lines, is_number = {}, pd.api.types.is_numeric_dtype(table[key])
    for axis, name in zip(axes, names, strict=True):
        for position, arm in enumerate(arms):
            rows = table[(table["arm"] == arm) & (table["metric"] == name)]
            look = style.arm_style(position, 1)
            if is_number:
                rows = rows.sort_values(key)
                lines[arm] = style.band(axis, rows[key], rows, **look)
            else:
                y = np.arange(len(rows)) + style.dodge(position, len(arms))
                lines[arm] = style.dots(axis, y, rows["mean"], rows["low"], rows["high"], **look)
                style.label_rows(axis, list(rows[key]), 20)
        if is_number and _spans_magnitudes(table[key].unique()):
            axis.set_xscale("symlog", linthresh=table.loc[table[key] > 0, key].min())
            axis.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
        axis.set_title(metric(name).label.capitalize())
        axis.set(**{"xlabel" if is_number else "ylabel": style.short(key, 44)})
        if metric(name).percent:
            style.percent(axis.yaxis if is_number else axis.xaxis, whole=metric(name).least == 0)
    style.legend(figure, lines)
    return figure


def _spans_magnitudes(values: Array) -> bool:
    """On a linear axis, most of these would fall in its first tenth."""
    return bool(len(values) > 3 and values.min() >= 0 and np.median(values) < values.max() / 10)


def _maps(
    outcome: Outcome, table: pd.DataFrame, note: str
) -> tuple[Any, list[tuple[Any, pd.DataFrame, tuple[int, int]]]]:
    """A panel an arm, with the first key across and the second up; or one panel, with arms up."""
    keys, arms = list(outcome.options["vary"]), outcome.options["arms"]
    x, y = keys[0], (keys[1:] or ["arm"])[0]
    xs, ys = list(table[x].unique()), list(table[y].unique())
    panels = [table] if y == "arm" else [table[table["arm"] == arm] for arm in arms]
    height = min(0.4 * len(ys), 3.4) + 0.9
    figure, axes = style.canvas(len(panels), 2 if len(xs) <= 7 else 1, height, note, sharey=True)
    for axis, rows in zip(axes, panels, strict=True):
        for side, values in ((axis.xaxis, xs), (axis.yaxis, ys)):
            shown = range(0, len(values), 1 + len(values) // 14)
            side.set_ticks(shown, [style.short(plain(values[at]), 18) for at in shown])
        if not pd.api.types.is_numeric_dtype(table[x]) and len(panels) > 1:
            axis.tick_params(axis="x", labelrotation=20)
        axis.set_xlabel(style.short(x, 44))
        axis.grid(False)
        if y != "arm":
            axis.set_title(style.short(rows["arm"].iloc[0]))
    if y != "arm":
        figure.supylabel(style.short(y, 44), fontsize=9)
    return figure, [
        (axis, rows, (len(xs), len(ys))) for axis, rows in zip(axes, panels, strict=True)
    ]


def phase_map(outcome: Outcome) -> Any:
    table = outcome.tables["sweep"]
    note = footnote(outcome.market, outcome.options["vary"])
    figure, panels = _maps(outcome, table[table["metric"] == "top_writer_share"], note)
    for axis, rows, shape in panels:
        means = rows["mean"].to_numpy().reshape(shape)
        margins = ((rows["high"] - rows["low"]) / 2).to_numpy().reshape(shape)
        image = axis.imshow(
            100 * means.T, cmap="cividis", vmin=0, vmax=100, origin="lower", aspect="auto"
        )
        for place in np.ndindex(shape if max(shape) <= 12 else (0, 0)):
            text = f"{100 * means[place]:.0f}" + f"\n±{100 * margins[place]:.0f}" * (
                not np.isnan(margins[place])
            )
            ink = style.INK if means[place] > 0.55 else "white"
            axis.text(*place, text, ha="center", va="center", fontsize=7, color=ink)
    figure.colorbar(image, ax=[axis for axis, _, _ in panels], label="Leading model's share, %")
    return figure


def verdict_map(outcome: Outcome) -> Any:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch

    keys = list(outcome.options["vary"])
    note = footnote(outcome.market, keys) + f"; horizon {outcome.market.rounds} rounds" * (
        "rounds" not in keys
    )
    figure, panels = _maps(outcome, outcome.tables["verdicts"], note)
    for axis, rows, shape in panels:
        codes = rows["verdict"].map(list(VERDICTS).index).to_numpy().reshape(shape)
        colours, origin = ListedColormap(list(VERDICTS.values())), "lower" if keys[1:] else "upper"
        axis.imshow(codes.T, cmap=colours, vmin=0, vmax=3, origin=origin, aspect="auto")
        for place in np.ndindex(shape if max(shape) <= 25 else (0, 0)):
            axis.text(*place, "LDP?"[codes[place]], ha="center", va="center")
    letters = zip("LDP?", VERDICTS.items(), strict=True)
    style.legend(
        figure, {f"{letter}  {name}": Patch(color=colour) for letter, (name, colour) in letters}
    )
    return figure
