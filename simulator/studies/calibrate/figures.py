"""Figures of `calibrate`."""

from typing import Any

from simulator.reporting import style
from simulator.storage.outcome import Outcome

TERMS = {
    "writer": "All judges like\nthe writer",
    "self": "Judge likes\nits own text",
    "first": "Judge likes\nthe first place",
}

MOST_ROWS = 60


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
