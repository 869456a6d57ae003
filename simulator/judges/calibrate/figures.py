"""Figures of `calibrate`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.judges.calibrate.tables import REFERENCE
from simulator.reporting import style
from simulator.reporting.lift_map import lift_map

TERMS = {
    "writer": "All judges like\nthe writer",
    "self": "Judge likes\nits own text",
    "first": "Judge likes\nthe first shown",
}

MOST_ROWS = 60
MOST_PAIRS = 20
AVERAGE = "the average writer"


def zero_of(outcome: Outcome) -> str:
    """What lifts and writer effects are measured from."""
    return str(outcome.options["reference"] or AVERAGE)


def _intervals(table: pd.DataFrame) -> str:
    if table["low"].isna().all():
        return "no intervals"
    return "95% intervals; hollow: spans zero"


def lifts(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"].copy()
    table.loc[table["status"] == "assumed", ["lift", "low", "high"]] = float("nan")
    note = f"From {outcome.options['file']}, against {zero_of(outcome)}"
    if table["low"].isna().all():
        return lift_map(table, f"{note}; no intervals")
    return lift_map(table, note, "± is the 95% interval")


def edges(outcome: Outcome) -> Any:
    table = outcome.tables["edges"]
    pairs = table.iloc[:-1].sort_values("edge", ascending=False)
    most = MOST_PAIRS // 2 if style.is_narrow() else MOST_PAIRS
    if len(pairs) > most:
        pairs = pd.concat([pairs.head(most // 2), pairs.tail(most // 2)])
    note = _intervals(table).capitalize()
    if len(pairs) < len(table) - 1:
        note += f"; the largest and smallest of {len(table) - 1} pairs"
    models = list(dict.fromkeys([*pairs["a"], *pairs["b"]]))
    short = dict(zip(models, style.distinct(models), strict=True))
    has_two_lines = max(map(len, short.values())) > (10 if style.is_narrow() else 18)
    joint = ",\n" if has_two_lines else " and "
    labels = [short[row.a] + joint + short[row.b] for row in pairs.itertuples()]
    rows = pd.concat([table.tail(1), pairs])
    height = (0.42 if has_two_lines else 0.24) * len(rows) + 0.8
    figure, (axis,) = style.canvas(1, 1, height, note, 0.3)
    axis.axvline(0, color=style.GREY, lw=0.9)
    is_clear = ~((rows["low"] <= 0) & (rows["high"] >= 0))
    style.dots(axis, range(len(rows)), rows["edge"], rows["low"], rows["high"], is_clear)
    style.label_rows(axis, ["Mean of all pairs", *labels], 62)
    axis.set_xlabel("Own-text edge, in SDs of score")
    return figure


def effects(outcome: Outcome) -> Any:
    table = outcome.tables["effects"]
    names = list(table["name"].unique())
    colour, names = style.model_colours(sorted(names, key=str.casefold)), names[:MOST_ROWS]
    is_pairwise = "misfit" in outcome.tables
    terms = {term: title for term, title in TERMS.items() if is_pairwise or term != "first"}
    unit = "Probit units" if is_pairwise else "SDs of score"
    note = f"{unit}, writers against {zero_of(outcome)}; {_intervals(table)}"
    height = 0.28 * len(names) + 0.9
    figure, axes = style.canvas(len(terms), 3, height, note, 0.3, sharey=True, sharex=True)
    for axis, (term, title) in zip(axes, terms.items(), strict=True):
        axis.axvline(0, color=style.GREY, lw=0.9)
        for row in table[(table["term"] == term) & table["name"].isin(names)].itertuples():
            y = names.index(row.name)
            clear = not row.low <= 0 <= row.high and row.flag != REFERENCE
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
