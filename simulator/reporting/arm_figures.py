"""Drawing the arms of a comparison, for studies and for policies with figures of their own."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.intervals import means_by
from simulator.market.metrics import metric_named
from simulator.reporting import style
from simulator.reporting.assumptions import footnote


def dot_rows(
    axis: Any, rows: pd.DataFrame, down: str, names: list[str], by: str, kinds: list[str]
) -> dict[str, Any]:
    """A row for each of `names`, with a dot and an interval for each of `kinds`."""
    marks = {}
    for position, kind in enumerate(kinds):
        own = rows[rows[by] == kind].set_index(down).reindex(names)
        places = [at + style.dodge(position, len(kinds)) for at in range(len(names))]
        look = style.arm_style(position)
        marks[kind] = style.dots(axis, places, own["mean"], own["low"], own["high"], **look)
    style.label_rows(axis, names)
    return marks


def mark_policies(axis: Any, outcome: Outcome, arm: str) -> None:
    for policy in outcome.market.policies_of(arm).values():
        for round, marker in ((policy.start, ">"), (policy.end, "<")):
            if round is not None and round < outcome.market.rounds:
                axis.axvline(round, color=style.GREY, lw=0.8, linestyle=":")
                look = {"color": style.GREY, "transform": axis.get_xaxis_transform()}
                axis.plot(round, 1, marker, clip_on=False, zorder=5, **look)


def policy_footnote(outcome: Outcome) -> str:
    if any(outcome.market.policies_of(arm) for arm in outcome.options["arms"]):
        return f"{footnote(outcome.market)}; ▶ a policy starts"
    return footnote(outcome.market)


def over_rounds(
    outcome: Outcome,
    rounds: pd.DataFrame,
    titles: dict[str, str],
    labels: dict[str, str] | None = None,
) -> Any:
    """A panel for each of these columns of a table of rounds, with a line for each arm.

    `labels` replace the arms' names in the legend, and are not shortened.
    """
    from simulator.reporting.layout import add_legend  # Matplotlib is slow to import.

    arms, note = outcome.options["arms"], policy_footnote(outcome)
    figure, axes = style.canvas(len(titles), 2, 2.7 if len(titles) <= 2 else 2.1, note)
    lines = {}
    for axis, (name, title) in zip(axes, titles.items(), strict=True):
        about = metric_named(name)
        curves = means_by(rounds, ["arm", "round"], name, about.least, about.most)
        for arm, rows in curves.groupby("arm", sort=False):
            look = style.arm_style(arms.index(arm), len(rows))
            lines[arm] = style.band(axis, rows["round"], rows, **look)
            mark_policies(axis, outcome, arm)
        axis.set_title(title)
        style.time_axis(axis, outcome.market)
        if about.percent:
            style.percent(axis.yaxis, whole=about.least == 0)
    names = [labels[arm] for arm in lines] if labels else style.distinct(lines)
    add_legend(figure, list(lines.values()), names, across=5)
    return figure
