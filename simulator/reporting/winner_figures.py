"""Figures that name who wins. Every line and dot is a market that was played, and no average."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted, listing
from simulator.engine.outcome import Outcome
from simulator.experiments.summary import NO_MAJORITY, final_shares, winners_in
from simulator.reporting import style
from simulator.reporting.arm_figures import Looks
from simulator.scenario.evidence.schema import HUMAN

OPEN = {"color": "#b4b4b4", "marker": "o"}  # A market in which no model has a majority.
MOST_POINTS = 120  # Along a thin line.


def named_models(outcome: Outcome) -> list[str]:
    """The models that figures name. The rest are shown together."""
    shares = [outcome.tables[name] for name in ("shares", "screeners") if name in outcome.tables]
    return style.leading_models(pd.concat(table[["model", "share"]] for table in shares))


def looks_of(outcome: Outcome) -> Looks:
    looks = style.model_styles(outcome.market.model_names(), named_models(outcome))
    return looks | {NO_MAJORITY: OPEN}


def endings(outcome: Outcome) -> pd.DataFrame:
    """A row for each market: arm, replicate, its leading `model` and `share`, and the `winner`."""
    finals, keys = final_shares(outcome.tables["shares"], ["arm"]), ["arm", "replicate"]
    leaders = finals.sort_values("share", ascending=False).drop_duplicates(keys)
    leaders = leaders.join(winners_in(finals, ["arm"]), keys)
    markets = outcome.tables["rounds"][keys].drop_duplicates()  # Some may have no model at all.
    return markets.merge(leaders, how="left").fillna({"winner": NO_MAJORITY})


def typical_replicate(ends: pd.DataFrame) -> int:
    """Of the markets with the commonest ending, the one whose leader has the median share."""
    alike = ends[ends["winner"] == ends["winner"].mode()[0]].sort_values("share", kind="stable")
    return int(alike["replicate"].iloc[len(alike) // 2])


def tally(winners: Iterable[str]) -> str:
    """As in `a wins 9 and b 2 of 12 markets`."""
    counts = Counter(winners)
    markets = counted(counts.total(), "market")
    del counts[NO_MAJORITY]
    if not counts:
        return f"no winner in {markets}"
    (first, most), *others = counts.most_common()
    rest = [f"{style.short(name)} {count}" for name, count in others]
    if len(rest) > 2:
        rest = [f"{len(rest)} other models {counts.total() - most}"]
    return f"{listing([f'{style.short(first)} wins {most}', *rest])} of {markets}"


def thin_lines(axis: Any, paths: pd.DataFrame, colours: list[str], **look: Any) -> None:
    """A line for each column of `paths`, which has a row for each round. Long ones are smoothed."""
    from matplotlib.collections import LineCollection  # Matplotlib is slow to import.

    step = -(-len(paths) // MOST_POINTS)
    means = paths.reset_index(names="round").groupby(np.arange(len(paths)) // step).mean()
    rounds = means.pop("round")
    lines = [np.column_stack([rounds, shares]) for _, shares in means.items()]
    axis.add_collection(LineCollection(lines, colors=colours, **look))
    axis.set_xlim(-0.03 * len(paths), 1.03 * len(paths))


def model_legend(figure: Any, looks: Mapping[str, dict[str, Any]]) -> None:
    from matplotlib.lines import Line2D

    names = {HUMAN: "by hand", NO_MAJORITY: "no majority"}
    if looks:
        style.legend(figure, {names.get(n, n): Line2D([], [], **look) for n, look in looks.items()})
