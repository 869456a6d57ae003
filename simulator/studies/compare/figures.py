"""Figures of `run` and `compare`."""

from math import ceil
from typing import Any

import numpy as np

from simulator.reporting import style
from simulator.reporting.assumptions import footnote, hypothesis
from simulator.scenario.schema import BASELINE
from simulator.stats.intervals import means_by
from simulator.stats.metrics import metric
from simulator.stats.summary import NO_MAJORITY
from simulator.storage.outcome import Outcome

OVERLAID = 5  # With more arms than this, each gets a panel of its own.
SIDES = {"writer": "Share of applicants", "judge": "Share of employers"}


def colours(outcome: Outcome) -> dict[str, str]:
    return style.model_colours(outcome.market.model_names())


def across(panels: int) -> int:
    return panels if panels <= 4 else 3 if panels in (5, 6, 9) else 4


def mark_policies(axis: Any, outcome: Outcome, arm: str) -> None:
    colour = style.GREY
    for policy in outcome.market.policies_of(arm).values():
        for round, marker in ((policy.start, ">"), (policy.end, "<")):
            if round is not None and round < outcome.market.rounds:
                axis.axvline(round, color=colour, lw=0.8, linestyle=":")
                place = axis.get_xaxis_transform()
                axis.plot(round, 1, marker, color=colour, transform=place, clip_on=False, zorder=5)


def _footnote(outcome: Outcome) -> str:
    arms = outcome.options["arms"]
    marked = any(outcome.market.policies_of(arm) for arm in arms)
    return footnote(outcome.market) + "; ▶ a policy starts" * marked


def over_rounds(outcome: Outcome, names: dict[str, str]) -> Any:
    """Metrics by arm, side by side."""
    arms, rounds = outcome.options["arms"], outcome.tables["rounds"]
    figure, axes = style.canvas(len(names), 2, 2.7, _footnote(outcome))
    lines = {}
    for axis, (name, title) in zip(axes, names.items(), strict=True):
        about = metric(name)
        curves = means_by(rounds, ["arm", "round"], name, about.least, about.most)
        for position, arm in enumerate(arms):
            rows = curves[curves["arm"] == arm]
            look = style.arm_style(position, len(rows))
            lines[arm] = style.band(axis, rows["round"], rows, **look)
            mark_policies(axis, outcome, arm)
        axis.set(title=title, xlabel="Round")
        if about.percent:
            style.percent(axis.yaxis, whole=about.least == 0)
    style.legend(figure, lines)
    return figure


def convergence(outcome: Outcome) -> Any:
    arms = outcome.options["arms"]
    if len(arms) <= OVERLAID:
        titles = ("Leading model's share of applicants", "Leading judge's share of employers")
        return over_rounds(
            outcome, dict(zip(("top_writer_share", "top_judge_share"), titles, strict=True))
        )
    curves = means_by(outcome.tables["rounds"], ["arm", "round"], "top_writer_share", 0, 1)
    figure, axes = _per_arm(outcome, arms[1:], "Leading model's share of applicants")
    lines = {}
    for axis, arm in zip(axes, arms[1:], strict=True):
        for label, name, position in ((BASELINE, BASELINE, 0), ("with the policy", arm, 1)):
            rows = curves[curves["arm"] == name]
            look = style.arm_style(position) | {"marker": ""}
            lines[label] = style.band(axis, rows["round"], rows, **look)
    style.legend(figure, lines)
    return figure


def _per_arm(outcome: Outcome, arms: list[str], label: str) -> tuple[Any, list[Any]]:
    columns = across(len(arms))
    height = 2.5 if len(arms) <= 4 else 1.6
    figure, axes = style.canvas(
        len(arms), columns, height, _footnote(outcome), sharex=True, sharey=True
    )
    for axis, arm in zip(axes, arms, strict=True):
        axis.set_title(style.short(arm, 80 // columns))
        style.percent(axis.yaxis, whole=True)
        mark_policies(axis, outcome, arm)
    for axis in axes[-columns:]:
        axis.set_xlabel("Round")
    figure.supylabel(label, fontsize=9)
    return figure, axes


def shares(outcome: Outcome, side: str) -> Any:
    arms, table, colour = outcome.options["arms"], outcome.tables["shares"], colours(outcome)
    curves = means_by(table[table["side"] == side], ["arm", "model", "round"], "share", 0, 1)
    models = list(table["model"].unique())  # Of both sides, so that a model keeps its dashes.
    figure, axes = _per_arm(outcome, arms, SIDES[side])
    lines = {}
    for axis, arm in zip(axes, arms, strict=True):
        for model, rows in curves[curves["arm"] == arm].groupby("model", sort=False):
            dashes = style.DASHES[models.index(model) % len(style.DASHES)]
            lines[model] = style.band(axis, rows["round"], rows, color=colour[model], ls=dashes)
    style.legend(figure, lines)
    return figure


def winners(outcome: Outcome) -> Any:
    arms, table = outcome.options["arms"], outcome.tables["winners"]
    counts = table.pivot(index="arm", columns="winner", values="wins").reindex(arms).fillna(0)
    colour = colours(outcome) | {NO_MAJORITY: "#dddddd"}
    note = footnote(outcome.market).removesuffix("; 95% intervals")
    figure, (axis,) = style.canvas(1, 1, 0.32 * len(arms) + 0.6, note)
    left, bars = np.zeros(len(arms)), {}
    for winner in (name for name in colour if name in counts and counts[name].any()):
        wins = counts[winner].to_numpy()
        bars[winner] = axis.barh(
            range(len(arms)), wins, 0.72, left, color=colour[winner], ec="white"
        )
        ink = style.INK if winner == NO_MAJORITY else "white"
        texts = [f"{n:.0f}" if n else "" for n in wins]
        axis.bar_label(bars[winner], texts, label_type="center", color=ink, weight="bold")
        left += wins
    style.label_rows(axis, arms)
    axis.set(xlabel="Replicates in which the model ends with over half the applicants")
    axis.set_xlim(0, left.max())
    axis.locator_params(axis="x", integer=True)
    style.legend(figure, bars)
    return figure


def effects(outcome: Outcome, names: list[str]) -> Any:
    arms, summary = outcome.options["arms"][1:], outcome.tables["summary"]
    note = footnote(outcome.market) + "; hollow: the interval spans zero"
    columns = ceil(len(names) / ceil(len(names) / 4))
    figure, axes = style.canvas(
        len(names), columns, 0.22 * len(arms) + 0.95, note, 0.3, sharey=True
    )
    for axis, name in zip(axes, names, strict=True):
        about = metric(name)
        rows = summary[summary["metric"] == name].set_index("arm").reindex(arms)
        mean, low, high = (
            rows[c] * (100 if about.percent else 1) for c in ("diff", "diff_low", "diff_high")
        )
        axis.axvline(0, color=style.GREY, lw=0.9)
        style.dots(axis, range(len(arms)), mean, low, high, (low > 0) | (high < 0))
        axis.set_title(style.wrapped(about.label.capitalize(), 22 if columns < 4 else 17))
        axis.set_xlabel("Change, in points" if about.percent else "Change")
        axis.locator_params(axis="x", nbins=3)
        style.label_rows(axis, arms, 22)
    return figure


def lifts(outcome: Outcome) -> Any:
    table = outcome.tables["lifts"]
    judges, writers = list(table["judge"].unique()), list(table["writer"].unique())
    note = f"Assumes {hypothesis(outcome.market)}; ± is the 95% interval from the evidence's errors"
    figure, (axis,) = style.canvas(1, 1, 0.55 * len(judges) + 1, note, 0.5)
    limit = max(table["lift"].abs().max(), 0.1)
    grid = table["lift"].to_numpy().reshape(len(judges), -1)
    image = axis.imshow(grid, cmap="PuOr", vmin=-limit, vmax=limit, aspect="auto")
    for position, row in enumerate(table.itertuples() if len(writers) <= 10 else ()):
        gap = " " if len(writers) < 7 else "\n"
        margin = "" if np.isnan(row.high) else f"{gap}±{row.high - row.lift:.2f}"
        axis.text(
            *divmod(position, len(writers))[::-1],
            f"{round(row.lift, 2) + 0.0:.2f}{margin}\n{row.status}",
            ha="center",
            va="center",
            fontsize=7.5,
            color="white" if abs(row.lift) > 0.55 * limit else style.INK,
        )
    labels = style.distinct(writers)
    is_crowded = len(labels) * max(map(len, labels)) > 65
    slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if is_crowded else {}
    axis.set_xticks(range(len(writers)), labels, **slant)
    axis.set_yticks(range(len(judges)), style.distinct(judges))
    axis.set(xlabel="Writer", ylabel="Judge")
    axis.grid(False)
    figure.colorbar(image, ax=axis, label="Lift, in SDs of score")
    return figure
