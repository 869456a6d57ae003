"""The figure of several worlds: who wins each market, and where each policy leaves the leader."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.english import counted
from simulator.engine.outcome import Outcome
from simulator.experiments.summary import NO_MAJORITY, concentrated_above
from simulator.market.metrics import LEADER
from simulator.policies.panel import Panel
from simulator.reporting import style
from simulator.reporting.arm_figures import Looks
from simulator.reporting.arm_wording import arm_name
from simulator.reporting.winner_figures import endings, looks_of, model_legend, tally, thin_lines
from simulator.scenario.evidence.schema import SMALL_VALIDITY
from simulator.scenario.schema import Scenario

MOST_ACROSS = 4  # Worlds. More of them, or a narrow figure, get a row each.
MAJORITY_LINE: dict[str, Any] = {"color": style.INK, "lw": 0.7, "linestyle": "--", "zorder": 1}


def draw(worlds: dict[str, Outcome], about: dict[str, Any]) -> Any:
    first, count = next(iter(worlds.values())), len(worlds)
    arms, is_across = first.options["arms"], count <= MOST_ACROSS and not style.is_narrow()
    height, across = max(1.9, 0.3 * len(arms) + 0.5), count if is_across else 2
    figure, axes = style.canvas(2 * count, across, height, _footnote(first.market), may_stack=False)
    pairs = np.reshape(axes, (2, -1)).T if is_across else np.reshape(axes, (-1, 2))
    legend: Looks = {}
    for (name, own), (paths, dots) in zip(worlds.items(), pairs, strict=True):
        ends, looks = endings(own), looks_of(own)
        _paths(paths, own, ends[ends["arm"] == arms[0]], looks)
        _dots(dots, own, ends, looks)
        title, status = about[name]["title"] or style.short(name), about[name]["status"]
        paths.set_title(f"{title} ({status})" if status else title, size=8)
        legend |= {winner: looks[winner] for winner in ends["winner"]}
        if is_across and own is not first:
            paths.tick_params(labelleft=False)
            dots.tick_params(labelleft=False)
        else:
            paths.set_ylabel(f"Leader's share, {style.short(arm_name(arms[0]))}")
    names = sorted(legend, key=lambda name: name == NO_MAJORITY)
    model_legend(figure, {name: legend[name] for name in names})
    return figure


def _paths(axis: Any, own: Outcome, ends: pd.DataFrame, looks: Looks) -> None:
    """The leader's share in each market of one arm. Those with a winner are drawn on top."""
    rounds = own.tables["rounds"].merge(ends[["arm", "replicate"]])
    paths = rounds.pivot(index="round", columns="replicate", values=LEADER)
    ends = ends.sort_values("winner", key=lambda winners: winners != NO_MAJORITY)
    colours = [looks[winner]["color"] for winner in ends["winner"]]
    thin_lines(axis, paths[ends["replicate"]], colours, linewidths=0.8)
    axis.axhline(concentrated_above(own.market), **MAJORITY_LINE)
    said = textwrap.fill(tally(ends["winner"]), 18)
    axis.text(0.5, 0.02, said, transform=axis.transAxes, ha="center", va="bottom", size=7.5)
    style.percent(axis.yaxis, whole=True)
    style.time_axis(axis, own.market)


def _dots(axis: Any, own: Outcome, ends: pd.DataFrame, looks: Looks) -> None:
    arms = own.options["arms"]
    spread = (ends["replicate"] + 0.5) / own.market.replicates - 0.5  # So that few dots coincide.
    ends = ends.assign(place=ends["arm"].map(arms.index) + 0.55 * spread)
    for winner, rows in ends.groupby("winner"):
        axis.plot(rows["share"], rows["place"], lw=0, markersize=3, **looks[str(winner)])
    medians, places = ends.groupby("arm")["share"].median()[arms], np.arange(len(arms))
    axis.vlines(medians, places - 0.38, places + 0.38, color=style.INK, lw=1.3, zorder=3)
    axis.axvline(concentrated_above(own.market), **MAJORITY_LINE)
    style.label_rows(axis, [_label(own.market, arm) for arm in arms], 60)
    style.percent(axis.xaxis, whole=True)
    axis.set_xlabel("Leader's final share")


def _footnote(market: Scenario) -> str:
    drawn = ", with its own draw of what is unknown" if market.draws_keys else ""
    return (
        f"Each line or dot is a simulated market of {counted(market.applicants.count, 'applicant')}"
        f"{drawn}. Shares are of those who use a model. Dashed: a majority; bar: the median. How "
        "applicants and employers choose models is assumed"
    )


def _label(market: Scenario, arm: str) -> str:
    """The figure may stand alone, and a vote's name does not say who votes."""
    policy, name = market.policies.get(arm), style.short(arm_name(arm))
    if not isinstance(policy, Panel) or style.is_narrow():
        return name
    table, members = market.model_table(), policy.judges or policy.add
    are_small = (table.validity[table.indexes(members)] < SMALL_VALIDITY).all()
    judges = counted(len(members), "small judge" if are_small else "judge")
    return f"{name}\n({judges}{'' if policy.judges else ' added'})"
