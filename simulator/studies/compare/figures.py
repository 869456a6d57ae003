"""Figures of `run` and `compare`."""

from typing import Any

import pandas as pd

from simulator.engine.outcome import Outcome
from simulator.experiments.playing import all_settled
from simulator.market.metrics import LEADER, metric_named
from simulator.reporting import style
from simulator.reporting.arm_figures import (
    DotPanel,
    Looks,
    as_dots,
    dot_figure,
    hollow_unless_clear,
    lift_map,
    mark_policies,
    over_rounds,
    policy_footnote,
)
from simulator.reporting.arm_wording import arm_name
from simulator.reporting.assumptions import footnote, hypothesis
from simulator.reporting.winner_figures import (
    endings,
    looks_of,
    model_legend,
    named_models,
    tally,
    thin_lines,
    typical_replicate,
)
from simulator.reporting.wording import IN_DOLLARS, capitalised
from simulator.scenario.schema import BASELINE

MOST_LIFTS = 12  # Judges or writers, beyond which the table of lifts is cut down.
HOLLOW = "hollow: the interval spans zero"


def compared_arms(outcome: Outcome) -> list[str]:
    """The arms that have a baseline to be compared with."""
    arms = outcome.options["arms"]
    return [arm for arm in arms if arm != BASELINE] if BASELINE in arms else []


def _settling_labels(outcome: Outcome) -> dict[str, str]:
    settled = all_settled(outcome.tables["settling"], ["arm"]).reindex(outcome.options["arms"])
    words = settled.map({True: "settled", False: "still moving"}).fillna("may be moving")
    names = zip(words.index, style.distinct(map(arm_name, words.index)), strict=True)
    return {arm: f"{name} ({words[arm]})" for arm, name in names}


def convergence(outcome: Outcome) -> Any:
    """For each arm, what applicants write with and what employers screen with."""
    arms, ends, named = outcome.options["arms"], endings(outcome), named_models(outcome)
    looks, sides, drawn = looks_of(outcome), _sides(outcome), set[str]()
    across = 2 if len(arms) <= 4 or style.is_narrow() else 4
    height = 2.6 if len(arms) == 1 else 1.55
    note = policy_footnote(outcome).replace("; 95% intervals", "")
    note += "; thick: one typical market; thin: the final leader of each market"
    figure, axes = style.canvas(
        2 * len(arms), across, height, note, may_stack=False, sharex=True, sharey=True
    )
    for at, (arm, title) in enumerate(_settling_labels(outcome).items()):
        own = ends[ends["arm"] == arm]
        for axis, (label, shares) in zip(axes[2 * at :], sides.items(), strict=False):
            rows = shares[shares["arm"] == arm]
            _final_leaders(axis, rows, own, looks)
            typical = rows[rows["replicate"] == typical_replicate(own)]
            drawn |= _one_market(axis, style.with_others(typical, named, ["round"]), looks)
            axis.set_ylabel(label)
            style.percent(axis.yaxis, whole=True)
            mark_policies(axis, outcome, arm)
        axes[2 * at].set_title(title)
        axes[2 * at + 1].set_title(tally(own["winner"]), fontweight="normal")
    for axis in axes[-across:]:
        style.time_axis(axis, outcome.market)
    model_legend(figure, {name: looks[name] for name in [*named, style.OTHER] if name in drawn})
    return figure


def _sides(outcome: Outcome) -> dict[str, pd.DataFrame]:
    """The earliest results have only the employers' lead judges, and not who really reads."""
    shares = outcome.tables["shares"]
    writers, judges = (shares[shares["side"] == side] for side in ("writer", "judge"))
    if "screeners" in outcome.tables:
        return {"Résumés written": writers, "Résumés screened": outcome.tables["screeners"]}
    return {"Résumés written": writers, "Employers' lead judges": judges}


def _one_market(axis: Any, shares: pd.DataFrame, looks: Looks) -> set[str]:
    """Returns the models drawn. Marks are staggered, since a fixed panel's lines coincide."""
    used = shares.groupby("model").filter(lambda path: path["share"].any())
    for position, (model, path) in enumerate(used.groupby("model", sort=False)):
        marks = style.arm_style(position, 2 * len(path))["markevery"]
        axis.plot(path["round"], path["share"], markevery=marks, lw=1.3, **looks[str(model)])
    return set(used["model"])


def _final_leaders(axis: Any, shares: pd.DataFrame, ends: pd.DataFrame, looks: Looks) -> None:
    paths = shares.merge(ends[["replicate", "model"]])
    if len(paths):  # The applicants' leader may screen nothing.
        wide = paths.pivot(index="round", columns=["replicate", "model"], values="share")
        colours = [looks[model]["color"] for _, model in wide.columns]
        thin_lines(axis, wide, colours, linewidths=0.5, alpha=0.35)


def leaders(outcome: Outcome) -> Any:
    """The earliest results have only the employers' lead judges, and not who really reads."""
    rounds = outcome.tables["rounds"]
    names = LEADER, "top_screener_share" if "top_screener_share" in rounds else "top_judge_share"
    return over_rounds(outcome, rounds, {n: capitalised(metric_named(n).label) for n in names})


def effects(outcome: Outcome, names: list[str]) -> Any:
    summary, panels = outcome.tables["summary"], []
    for name in names:
        about = metric_named(name)
        rows = summary[(summary["metric"] == name) & (summary["arm"] != BASELINE)]
        rows = hollow_unless_clear(as_dots(rows, "diff", 100 if about.percent else 1))
        unit = ", in points" if about.percent else ", in dollars" if name in IN_DOLLARS else ""
        panels.append(DotPanel(about.label, rows, line=0, label=f"Change{unit}"))
    return dot_figure(panels, "arm", f"{footnote(outcome.market)}; {HOLLOW}")


def lifts(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"]
    note = f"Assumes {hypothesis(outcome.market)}"
    if max(table["judge"].nunique(), table["writer"].nunique()) > MOST_LIFTS:
        leading = table[["judge", "writer"]].isin(named_models(outcome)).all(axis=1)
        if leading.any():
            table, note = table[leading], f"{note}; the leading models only"
    return lift_map(table, note, "± is the 95% interval from the evidence's errors")


def adopters(outcome: Outcome) -> Any:
    rows = outcome.tables["summary"].query("metric == 'adopter_gain'").dropna(subset="mean")
    label = "Adopters' quality of hires minus that of other employers, in SDs"
    panel = DotPanel("", hollow_unless_clear(rows), line=0, label=label)
    return dot_figure([panel], "arm", f"{footnote(outcome.market)}; {HOLLOW}")
