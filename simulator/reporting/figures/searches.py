"""Figures of `sweep`, `sensitivity` and `panels`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.arrays import Array
from simulator.reporting.assumptions import footing, hypothesis
from simulator.reporting.figures import style
from simulator.reporting.wording import plain
from simulator.results.metrics import metric
from simulator.results.outcome import Outcome

VERDICTS = {
    "lock-in": "#D55E00",
    "dominance": "#F0C050",
    "plural": "#56B4E9",
    "inconclusive": "#e2e2e2",
}
SWEPT = ("top_writer_share", "top_judge_share", "human_penalty", "hire_quality", "impact_ratio")
STATUS = {"assumed": "#D55E00", "fitted": "#009E73", "measured": "#0072B2"}
RANKED = 15


def curves(outcome: Outcome) -> Any:
    (key,), table, arms = outcome.options["vary"], outcome.tables["sweep"], outcome.options["arms"]
    names = [name for name in SWEPT if table.loc[table["metric"] == name, "mean"].notna().any()]
    figure, axes = style.canvas(len(names), 2, 2.3, footing(outcome.market, [key]))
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
    note = footing(outcome.market, outcome.options["vary"])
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
    note = footing(outcome.market, keys) + f"; horizon {outcome.market.rounds} rounds" * (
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


def ranking(outcome: Outcome) -> Any:
    table, method = outcome.tables["sensitivity"], outcome.options["method"]
    arms, label = list(table["arm"].unique()), metric(outcome.options["metric"]).label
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
            label.capitalize() if arm == arms[0] else f"Effect of {style.short(arm)} on it"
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
        axis.set_title(style.wrapped(metric(name).label.capitalize(), 17))
        axis.set_xticks([0, 0.5, 1])
        style.percent(axis.xaxis, whole=True)
        style.label_rows(axis, arms, 20)
    return figure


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
