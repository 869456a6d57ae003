"""The figure of `decide`: policy against hypothesis, for each target."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.reporting import style
from simulator.reporting.wording import capitalised
from simulator.studies.decide.answer import SEARCH, Answer, name_of

MOST_ROWS = 18
MOST_CELLS_ACROSS = 16
ENOUGH = "#0b5394"


def decision(answer: Answer) -> Any:
    arms = [row["arm"] for row in answer.options]
    arms = list(dict.fromkeys([*arms[: MOST_ROWS - 1], answer.baseline["arm"]]))
    each = answer.rows("targets", SEARCH)
    panels = {capitalised(t.describe()): each[each["target"] == str(t)] for t in answer.targets}
    if len(panels) > 1:
        panels["Every target at once"] = answer.rows("hypotheses", SEARCH)
    across = min(5, max(1, MOST_CELLS_ACROSS // len(answer.hypotheses)))
    note = (
        "Darker cells met the target in more of the simulated markets. "
        f"Dark blue is {100 * answer.outcome.options['require']:g}% or more."
    )
    height = 0.17 * len(arms) + 1.45
    figure, axes = style.canvas(len(panels), across, height, note, extra=0.25, sharey=True)
    letters = 13 if style.is_narrow() else 80 // min(across, len(panels))
    for axis, (title, rows) in zip(axes, panels.items(), strict=True):
        _draw_cells(axis, rows, arms, answer)
        style.label_rows(axis, [name_of(arm) for arm in arms], 30)
        # Wrapped at once, or the layout would leave gaps for the titles' whole length.
        axis.set_title(style.wrapped(title, letters), size=6 if style.is_narrow() else 8)
    return figure


def _draw_cells(axis: Any, rows: pd.DataFrame, arms: list[str], answer: Answer) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import to_rgba

    names = list(answer.hypotheses)
    meets, markets = (
        rows.pivot(index="arm", columns="hypothesis", values=column).loc[arms, names].to_numpy()
        for column in ("meets", "worlds")
    )
    is_enough = meets >= answer.outcome.options["require"]
    colours = colormaps["Blues"](0.02 + 0.4 * meets)
    colours[is_enough] = to_rgba(ENOUGH)
    edges = np.arange(len(names) + 1) - 0.5, np.arange(len(arms) + 1) - 0.5
    axis.grid(False)
    axis.pcolormesh(*edges, colours, edgecolors="white", linewidth=0.8)
    labels = style.distinct(names, 18)
    if not style.is_narrow():
        labels = [style.wrapped(label, 10) for label in labels]
        for (y, x), count in np.ndenumerate(markets):
            text = f"{round(meets[y, x] * count)}/{count}"
            colour = "white" if is_enough[y, x] else style.INK
            axis.text(x, y, text, ha="center", va="center", size=7, color=colour)
    axis.set_xticks(range(len(names)), labels, rotation=90)
    axis.tick_params(length=0)
    axis.spines[:].set_visible(False)
