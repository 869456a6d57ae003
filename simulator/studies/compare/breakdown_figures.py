"""Figures of a comparison by group, by occupation, and of monitoring and redrafting."""

from typing import Any

import pandas as pd

from simulator.reporting import style
from simulator.reporting.assumptions import footnote
from simulator.stats.impact import FOUR_FIFTHS
from simulator.stats.intervals import means_by
from simulator.stats.metrics import metric
from simulator.storage.outcome import Outcome
from simulator.studies.compare.figures import mark_policies


def _series(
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


def groups(outcome: Outcome) -> Any:
    arms, table, names = (
        outcome.options["arms"],
        outcome.tables["groups"],
        list(outcome.market.groups),
    )
    note = footnote(outcome.market) + ". A simulation, not a legal audit."
    titles = {
        "callback_rate": "Callback rate",
        "callback_ratio": "Impact ratio: callbacks",
        "hire_ratio": "Impact ratio: hires",
    }
    figure, axes = style.canvas(3, 3, 0.16 * len(arms) * len(names) + 1, note, sharey=True)
    for axis, (measure, title) in zip(axes, titles.items(), strict=True):
        marks = _series(axis, table[table["measure"] == measure], "arm", arms, "group", names)
        axis.set_title(title)
        if measure == "callback_rate":
            style.percent(axis.xaxis)
        else:
            line = axis.axvline(FOUR_FIFTHS, color=style.GREY, linestyle="--", lw=1)
            axis.set_xlim(0, max(1.1, axis.get_xlim()[1]))
    style.legend(figure, marks | {"four-fifths line": line})
    return figure


def occupations(outcome: Outcome) -> Any:
    arms, table, market = outcome.options["arms"], outcome.tables["occupations"], outcome.market
    scales = dict(zip(market.occupations, market.occupation_scales(), strict=True))
    names = sorted(scales, key=lambda name: -scales[name])
    height = max(0.22, 0.09 * len(arms)) * len(names) + 0.8
    note = f"{footnote(market)}; scale in brackets; all occupations learn from one public record"
    figure, axes = style.canvas(3, 3, height, note, sharey=True)
    for axis, name in zip(axes, ("human_penalty", "top_writer_share", "hire_quality"), strict=True):
        marks = _series(axis, table[table["metric"] == name], "occupation", names, "arm", arms)
        axis.set_title(style.wrapped(metric(name).label.capitalize(), 20))
        if metric(name).percent:
            style.percent(axis.xaxis)
        axis.locator_params(axis="x", nbins=4)
    style.label_rows(axes[0], [f"{style.short(n, 22)} ({scales[n]:g})" for n in names], 32)
    style.legend(figure, marks)
    return figure


def monitoring(outcome: Outcome) -> Any:
    checks, arms = outcome.tables["monitor_rounds"], outcome.options["arms"]
    titles = {
        "agreement": "Judge's agreement with raters",
        "alarm": "Checks with an alarm from the raters",
        "top_writer_share": "Sample written with one writer",
        "probe_alarm": "Checks with an alarm from the swap probe",
    }
    rounds = (
        checks.groupby(["arm", "replicate", "round"], sort=False)[list(titles)].mean().reset_index()
    )
    figure, axes = style.canvas(
        4, 2, 2.1, footnote(outcome.market) + "; ▶ a policy starts", sharex=True
    )
    lines = {}
    for axis, (name, title) in zip(axes, titles.items(), strict=True):
        curves = means_by(rounds, ["arm", "round"], name, -(name == "agreement"), 1)
        for arm, rows in curves.groupby("arm", sort=False):
            look = style.arm_style(arms.index(arm), len(rows))
            lines[arm] = style.band(axis, rows["round"], rows, lw=1.1, **look)
            mark_policies(axis, outcome, arm)
        axis.set_title(title)
        if name != "agreement":
            style.percent(axis.yaxis, whole=True)
    for axis in axes[2:]:
        axis.set_xlabel("Round")
    style.legend(figure, lines)
    return figure


def redrafting(outcome: Outcome) -> Any:
    summary = outcome.tables["summary"]
    arms = list(summary.loc[summary["metric"] == "pass_rate", "arm"])
    panels = {
        "Pass rate": {"first_pass_rate": "first draft", "pass_rate": "last draft"},
        "True quality of passers": {
            "first_pass_quality": "first draft",
            "pass_quality": "last draft",
        },
        "Rise in score, in SDs": {"critic_gain": "critic", "held_out_gain": "held-out judge"},
    }
    figure, axes = style.canvas(
        3, 3, 0.4 * len(arms) + 1.3, footnote(outcome.market), 0.4, sharey=True
    )
    for axis, (title, names) in zip(axes, panels.items(), strict=True):
        marks = _series(axis, summary, "arm", arms, "metric", list(names))
        axis.set_title(title)
        axis.set_xlim(min(0, axis.get_xlim()[0]), axis.get_xlim()[1] * 1.1)
        axis.legend(marks.values(), names.values(), loc="upper center", bbox_to_anchor=(0.5, -0.15))
    style.percent(axes[0].xaxis, whole=True)
    return figure
