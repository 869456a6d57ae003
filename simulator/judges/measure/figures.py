"""The figure of `measure`. The others in its report are those of `calibrate`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.judges.measure import replies as statuses
from simulator.judges.measure.calls import WRITE
from simulator.reporting import style

LABELS = {
    statuses.OK: "usable",
    statuses.REFUSED: "refused",
    statuses.EMPTY: "empty",
    statuses.CUT_OFF: "cut off",
    statuses.UNREADABLE: "unreadable",
    statuses.PROMPT_CUT: "with a cut prompt",
    statuses.OTHER_MODEL: "from another model",
    statuses.ERROR: "with an error",
    statuses.NOT_ASKED: "not asked",
}
COLOURS = dict(zip(LABELS, ("#d9d9d9", *style.ARM_COLOURS[:7], style.INK), strict=True))


def replies(outcome: Outcome) -> Any:
    table = outcome.tables["replies"]
    models, bars = list(table["model"].unique()), {}
    figure, axes = style.canvas(2, 2, 0.28 * len(models) + 0.7, sharey=True)
    is_writing = table["task"] == WRITE
    for axis, title, calls in zip(
        axes, ("Writing", "Judging"), (table[is_writing], table[~is_writing]), strict=True
    ):
        shares = pd.crosstab(calls["model"], calls["status"], normalize="index")
        shares = shares.reindex(models, fill_value=0)
        left = pd.Series(0.0, index=models)
        for status in (status for status in LABELS if status in shares):
            bars[status] = axis.barh(
                range(len(models)), shares[status], 0.7, left, color=COLOURS[status]
            )
            left += shares[status]
        axis.set(title=title, xlabel="Share of calls", xlim=(0, 1))
        style.percent(axis.xaxis)
        style.label_rows(axis, models)
    style.legend(figure, {LABELS[status]: bars[status] for status in LABELS if status in bars})
    return figure
