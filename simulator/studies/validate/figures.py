"""The figure of `validate`."""

from typing import Any

import numpy as np
import pandas as pd

from simulator.reporting import style
from simulator.studies.validate.checks import HELD_OUT, HIT_WITHIN

HIT, MISS = "#0072B2", "#D55E00"
ENDS = 0.25, 8  # A ratio beyond these is drawn at the end, with its size in words.


def validation(table: pd.DataFrame) -> Any:
    tests = table[table["role"] == HELD_OUT].reset_index(drop=True)
    note = "Bars are 95% intervals of the simulation, mostly narrower than the marks"
    figure, (axis,) = style.canvas(1, 1, 0.36 * len(tests) + 0.9, note)
    band = axis.axvspan(1 - HIT_WITHIN, 1 + HIT_WITHIN, color="#e6e6e6", lw=0, zorder=0)
    axis.axvline(1, color=style.GREY, lw=0.9)
    ratios = tests[["simulated", "low", "high"]].div(tests["published"], axis=0)
    shown, marks = ratios.clip(*ENDS), {f"within {HIT_WITHIN:.0%}": band}
    for name, is_hit, colour, marker in (("hit", True, HIT, "o"), ("miss", False, MISS, "s")):
        rows = shown[tests["holds"] == is_hit]
        ends = np.sort(rows[["low", "high"]].to_numpy(), axis=1).T
        look = {"color": colour, "marker": marker}
        marks[name] = style.dots(axis, rows.index, rows["simulated"], *ends, **look)
    for y, ratio in ratios.loc[ratios["simulated"] > ENDS[1], "simulated"].items():
        axis.text(ENDS[1] / 1.12, y, f"{ratio:,.0f} times", ha="right", va="center", color=MISS)
    axis.set(xscale="log", xlim=(ENDS[0] / 1.1, ENDS[1] * 1.1), xlabel="Simulated over published")
    axis.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["0.25", "0.5", "1", "2", "4", "8"])
    axis.minorticks_off()
    style.label_rows(axis, [style.wrapped(check, 36) for check in tests["check"]], 80)
    axis.set_title("Held-out figures")
    style.legend(figure, marks)
    return figure
