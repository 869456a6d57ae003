"""A judge-by-writer table of lifts as a heat map."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.reporting import style

MOST_SHOWN = 60


def lift_map(table: pd.DataFrame, footnote: str, about_margins: str = "") -> Any:
    """From a row for each cell: judge, writer, lift, high and status.

    `about_margins` joins the footnote if the cells have room for numbers.
    """
    judges, writers = (list(table[side].unique())[:MOST_SHOWN] for side in ("judge", "writer"))
    if len(judges) * len(writers) < len(table):
        footnote += f"; the first {MOST_SHOWN} models only"
    table = table[table["judge"].isin(judges) & table["writer"].isin(writers)]
    is_narrow, labels = style.is_narrow(), style.distinct(writers)
    is_labelled = len(writers) <= (4 if is_narrow else 10)
    is_crowded = len(labels) * max(map(len, labels)) > (30 if is_narrow else 65)
    is_tight = is_narrow or len(writers) >= 7  # A cell has no room for its status in words.
    if is_labelled and about_margins:
        footnote += f"; {about_margins}"
    if is_tight and is_labelled and "assumed" in set(table["status"]):
        footnote += "; * assumed"
    if own := [(writers.index(j), at) for at, j in enumerate(judges) if j in writers]:
        footnote += "; boxed: own text"
    height = (0.55 if is_labelled else 0.2) * len(judges) + 1
    below = 0.5 + (0.05 * max(map(len, labels)) if is_crowded else 0)
    figure, (axis,) = style.canvas(1, 1, height, footnote, below)
    limit = np.fmax(table["lift"].abs().max(), 0.1)
    grid = table["lift"].to_numpy().reshape(len(judges), -1)
    image = axis.imshow(grid, cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto")
    for x, y in own:
        corners = x + 0.48 * np.array([-1, 1, 1, -1]), y + 0.48 * np.array([-1, -1, 1, 1])
        axis.fill(*corners, fill=False, edgecolor=style.INK, lw=0.9)
    gap = "\n" if is_tight else " "
    for position, row in enumerate(table.itertuples() if is_labelled else ()):
        value = "n/a" if np.isnan(row.lift) else f"{round(row.lift, 2) + 0.0:.2f}"
        margin = "" if np.isnan(row.high) else f"{gap}±{row.high - row.lift:.2f}"
        text = f"{value}{margin}\n{row.status}"
        if is_tight:
            text = f"{value}{'*' if row.status == 'assumed' else ''}{margin}"
        y, x = divmod(position, len(writers))
        ink = "white" if abs(row.lift) > 0.55 * limit else style.INK
        size = 7.5 if len(writers) < 7 else 6.5
        axis.text(x, y, text, ha="center", va="center", fontsize=size, color=ink)
    slant: dict[str, Any] = {}
    if is_crowded:
        slant = {"rotation": 30 if is_labelled else 90, "ha": "right" if is_labelled else "center"}
    axis.set_xticks(range(len(writers)), labels, **slant)
    axis.set_yticks(range(len(judges)), style.distinct(judges))
    axis.set(xlabel="Writer", ylabel="Judge")
    axis.grid(False)
    figure.colorbar(image, ax=axis, label="Lift, in SDs of score")
    return figure
