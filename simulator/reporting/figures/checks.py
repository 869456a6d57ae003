"""Figures of `validate`, `calibrate` and `audit`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.auditing.leakage import MARGIN
from simulator.reporting.figures import style
from simulator.results.outcome import Outcome

ROLES = {"input": "#0072B2", "fitted": "#009E73", "held-out": "#D55E00"}
TERMS = {
    "writer": "All judges like\nthe writer",
    "self": "Judge likes\nits own text",
    "first": "Judge likes\nthe first place",
}
MOST_ROWS = 60


def validation(outcome: Outcome) -> Any:
    table = outcome.tables["validation"]
    inputs, others = table[table["role"] == "input"], table[table["role"] != "input"]
    note = "Bars are 95% intervals of the simulation, mostly narrower than the marks"
    figure, (top, bottom) = style.canvas(2, 1, 2.9, note, height_ratios=[1, 2])
    marks = {}
    top.axhline(0, color=style.GREY, lw=0.9)
    allowed = 100 * inputs["tolerance"].max()
    marks["tolerance"] = top.axhspan(-allowed, allowed, color="#e6e6e6", lw=0, zorder=0)
    miss, low, high = (
        100 * (inputs[c] - inputs["published"]) for c in ("simulated", "low", "high")
    )
    top.vlines(inputs["published"], low, high, color=ROLES["input"], lw=1)
    marks["input"] = top.plot(inputs["published"], miss, "o", color=ROLES["input"])[0]
    top.set(
        title="Inputs",
        ylim=(min(-1.3 * allowed, low.min()), max(1.3 * allowed, high.max())),
        xlabel="Published bias",
        ylabel="Simulated less\npublished, points",
    )
    style.percent(top.xaxis)
    y, others = np.arange(len(others)), others.reset_index(drop=True)
    bottom.barh(
        y,
        2 * others["tolerance"].fillna(0),
        0.6,
        others["published"] - others["tolerance"].fillna(0),
        color="#e6e6e6",
    )
    marks["published"] = bottom.plot(others["published"], y, "|", color=style.INK, ms=11, mew=1.5)[
        0
    ]
    for (role, rows), mark in zip(others.groupby("role"), "s^", strict=False):
        marks[role] = style.dots(
            bottom,
            rows.index,
            rows["simulated"],
            rows["low"],
            rows["high"],
            color=ROLES[role],
            marker=mark,
        )
    style.label_rows(bottom, [style.wrapped(check, 36) for check in others["check"]], 80)
    bottom.set_title("Fitted and held out")
    bottom.use_sticky_edges = False
    bottom.autoscale(axis="x")
    style.percent(bottom.xaxis)
    style.legend(figure, marks)
    return figure


def effects(outcome: Outcome) -> Any:
    table = outcome.tables["effects"]
    names = list(table["name"].unique())
    colour, names = style.model_colours(sorted(names, key=str.casefold)), names[:MOST_ROWS]
    note = (
        f"Probit units, writers against {outcome.options['reference']}; "
        "95% intervals; hollow: spans zero"
    )
    figure, axes = style.canvas(3, 3, 0.28 * len(names) + 0.9, note, 0.3, sharey=True, sharex=True)
    for axis, (term, title) in zip(axes, TERMS.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        for row in table[(table["term"] == term) & table["name"].isin(names)].itertuples():
            y = names.index(row.name)
            clear = row.low > 0 or row.high < 0
            style.dots(axis, [y], [row.estimate], row.low, row.high, clear, color=colour[row.name])
            if isinstance(row.flag, str):
                place = axis.get_yaxis_transform()
                axis.text(
                    0.98,
                    y + 0.1,
                    row.flag,
                    transform=place,
                    ha="right",
                    fontsize=7,
                    color="#555555",
                )
        axis.set_title(title)
        style.label_rows(axis, names)
    return figure


def observed_against_fitted(outcome: Outcome) -> Any:
    table = outcome.tables["fit"]
    colour = style.model_colours(
        sorted(outcome.tables["effects"]["name"].unique(), key=str.casefold)
    )
    figure, (left, right) = style.canvas(
        2, 2, 3.2, "A mark is one judge's comparison of two authors; 95% intervals", 1
    )
    left.plot([0, 1], [0, 1], color=style.GREY, lw=0.9)
    right.axhspan(-2, 2, color="#e6e6e6", lw=0, zorder=0)
    marks = {}
    for position, (judge, rows) in enumerate(table.groupby("judge", sort=False)):
        rows, mark = rows.head(500), style.MARKS[position % len(style.MARKS)]
        left.vlines(
            rows["fitted"], rows["low"], rows["high"], color=colour[judge], lw=0.6, alpha=0.35
        )
        marks[judge] = left.plot(
            rows["fitted"], rows["observed"], mark, color=colour[judge], ms=3.5
        )[0]
        right.plot(rows["fitted"], rows["residual"], mark, color=colour[judge], ms=3.5)
    left.set(title="Observed against fitted", xlabel="Fitted win rate", ylabel="Observed win rate")
    right.set(
        title="Misfit (grey: what chance allows)",
        xlabel="Fitted win rate",
        ylabel="Pearson residual",
    )
    for side in (left.xaxis, left.yaxis, right.xaxis):
        style.percent(side, whole=True)
    style.legend(figure, dict(list(marks.items())[:20]))
    return figure


def _colours(outcome: Outcome) -> dict[str, str]:
    writers = sorted(outcome.tables["audit"]["writer"].unique(), key=str.casefold)
    return style.model_colours(outcome.scenario.model_names() if outcome.scenario else writers)


def leakage(outcome: Outcome) -> Any:
    table, colour = outcome.tables["audit"], _colours(outcome)
    labels = {
        "leakage": (
            f"Score difference from {outcome.options['reference']}, "
            f"in SDs (grey: within ±{MARGIN:g})"
        ),
        "pick_rate_bias": "Bias of a majority panel's picks",
    }
    parts = {m: table[table["measure"] == m] for m in labels if (table["measure"] == m).any()}
    judges = {m: list(rows["judge"].unique())[:MOST_ROWS] for m, rows in parts.items()}
    writers = list(pd.concat(parts.values())["writer"].unique())
    sizes = [len(names) + 1 for names in judges.values()]
    height = (max(0.3, 0.11 * len(writers)) * sum(sizes) + 0.4 * len(parts)) / len(parts)
    figure, axes = style.canvas(
        len(parts), 1, height, "95% intervals; hollow: not called biased", height_ratios=sizes
    )
    marks = {}
    for axis, (measure, rows) in zip(axes, parts.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        if measure == "leakage":
            axis.axvspan(-MARGIN, MARGIN, color="#e6e6e6", lw=0, zorder=0)
        else:
            style.percent(axis.xaxis)
        for position, writer in enumerate(writers):
            own = rows[rows["writer"] == writer].set_index("judge").reindex(judges[measure])
            y = np.arange(len(own)) + style.dodge(position, len(writers))
            look = {"color": colour[writer], "marker": style.MARKS[position % len(style.MARKS)]}
            marks[f"written by {writer}"] = style.dots(
                axis, y, own["value"], own["low"], own["high"], own["verdict"] == "biased", **look
            )
        style.label_rows(axis, judges[measure], 34)
        axis.set_xlabel(labels[measure])
    style.legend(figure, marks)
    return figure


def abilities(outcome: Outcome) -> Any:
    table = outcome.tables["audit"]
    titles = {
        "competence": "Competence",
        "auroc": "Recognition\n(AUROC)",
        "calibration_error": "Calibration\nerror",
        "overconfidence": "Over-\nconfidence",
    }
    table = table[table["measure"].isin(list(titles))]
    judges, measures = (
        list(table["judge"].unique())[:MOST_ROWS],
        [m for m in titles if m in set(table["measure"])],
    )
    note = (
        "95% intervals; grey: the noise floor, what chance or perfect "
        "calibration shows on this many items"
    )
    figure, axes = style.canvas(len(measures), 4, 0.26 * len(judges) + 0.8, note, 0.3, sharey=True)
    for axis, measure in zip(axes, measures, strict=True):
        rows = table[table["measure"] == measure].set_index("judge").reindex(judges)
        start = {"auroc": 1 - rows["floor"], "calibration_error": 0 * rows["floor"]}.get(
            measure, -rows["floor"]
        )
        axis.barh(
            range(len(judges)),
            (rows["floor"] - start).fillna(0),
            0.7,
            start.fillna(start.mean()),
            color="#e0e0e0",
        )
        style.dots(axis, range(len(judges)), rows["value"], rows["low"], rows["high"])
        axis.set_title(titles[measure])
        axis.locator_params(axis="x", nbins=3)
        style.label_rows(axis, judges, 30)
    return figure


def labels(outcome: Outcome) -> Any:
    table, colour = outcome.tables["labels"], _colours(outcome)
    modes, judges = list(table["label"].unique()), list(table["judge"].unique())
    titles = {
        "shift": "Mean absolute move in score, SDs",
        "brier_change": "Change in Brier loss (higher is worse)",
    }
    note = "Against no label; the uptake of a label is assumed; 95% intervals; hollow: spans zero"
    figure, axes = style.canvas(2, 2, 0.2 * len(modes) * len(judges) + 0.6, note, sharey=True)
    marks = {}
    for axis, (measure, title) in zip(axes, titles.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        for position, judge in enumerate(judges):
            rows = table[(table["measure"] == measure) & (table["judge"] == judge)]
            y = np.arange(len(modes)) + style.dodge(position, len(judges))
            look = {"color": colour[judge], "marker": style.MARKS[position % len(style.MARKS)]}
            clear = (rows["low"] > 0) | (rows["high"] < 0)
            marks[judge] = style.dots(
                axis, y, rows["value"], rows["low"], rows["high"], clear, **look
            )
        axis.set_title(title)
        axis.locator_params(axis="x", nbins=4)
        style.label_rows(axis, modes)
    style.legend(figure, marks)
    return figure
