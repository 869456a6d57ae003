"""Figures of `audit`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.judges.audit.leakage import MARGIN
from simulator.reporting import style

MOST_ROWS = 60


def _looks(outcome: Outcome) -> dict[str, Any]:
    writers = sorted(outcome.tables["audit"]["writer"].unique(), key=str.casefold)
    return style.model_styles(outcome.scenario.model_names() if outcome.scenario else writers)


def leakage(outcome: Outcome) -> Any:
    table, looks = outcome.tables["audit"], _looks(outcome)
    labels = {
        "leakage": (
            f"Score difference from {outcome.options['reference']}, "
            f"in SDs (grey: within ±{MARGIN:g})"
        ),
        "pick_rate_bias": "Bias of picks",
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
            is_biased = own["verdict"] == "biased"
            marks[f"written by {writer}"] = style.dots(
                axis, y, own["value"], own["low"], own["high"], is_biased, **looks[writer]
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
    table, looks = outcome.tables["labels"], _looks(outcome)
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
            clear = (rows["low"] > 0) | (rows["high"] < 0)
            marks[judge] = style.dots(
                axis, y, rows["value"], rows["low"], rows["high"], clear, **looks[judge]
            )
        axis.set_title(title)
        axis.locator_params(axis="x", nbins=4)
        style.label_rows(axis, modes)
    style.legend(figure, marks)
    return figure
