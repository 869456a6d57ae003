"""A provisional figure from the first markets of a comparison, while the others are played."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from simulator.engine.execution import Run, Runner
from simulator.market.metrics import LEADER
from simulator.reporting import style
from simulator.reporting.report import ReportFigure
from simulator.scenario.draws import drawn_keys, place_in_range
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.compare import Compare

WORTH_A_PREVIEW = 5.0  # Seconds of work, by the engine's rough estimate.
STAGES = (1, 3, 9, 27)  # Replicates. Tripling makes each choice of them include the one before.
WAIT = "Other markets, later rounds and the policies may differ, so wait for the answer."
CAPTION = "Each thin line is one market, and a thick line is the median of the markets so far."


def previews(study: Compare, runner: Runner) -> Iterator[tuple[str, ReportFigure]]:
    """A caution and a figure, from more markets each time. The study itself needs them all."""
    runs = [
        replace(run, labels={"world": world, "arm": run.arm})
        for world, part in study.parts.items()
        for run in part.arm_runs()
    ]
    if _seconds_left(runs, runner) < WORTH_A_PREVIEW:
        return
    market = study.market
    baselines = [run for run in runs if run.arm == BASELINE]
    stages = [_sample(count, baselines, market) for count in STAGES[:2]]
    stages += [_sample(count, runs, market) for count in STAGES[1:] if count < market.replicates]
    # After an interruption, it starts from the fullest stage that is finished.
    finished = [at for at, stage in enumerate(stages) if not _seconds_left(stage, runner)]
    for stage in stages[max(finished, default=0) :]:
        rounds = runner.simulate(stage, only=["rounds"])["rounds"]
        chart = ReportFigure("provisional", CAPTION, partial(first_markets, rounds, market))
        played = f"{rounds['replicate'].nunique()} of {market.replicates} replicates"
        yield f"Provisional: {played}, for the first {market.rounds:,} rounds. {WAIT}", chart


def markets_left(study: Compare, runner: Runner) -> int:
    """Of the arms' first horizon, which the previews play a part at a time."""
    runs = [run for part in study.parts.values() for run in part.arm_runs()]
    return len({job.key for run in runs for job in run.jobs()} - runner.finished.keys())


def _sample(count: int, runs: list[Run], market: Scenario) -> list[Run]:
    """Some of the runs' own replicates, evenly spaced from the lowest draws to the highest.

    The first few might all draw a weak bias, and suggest that no world concentrates.
    """
    keys, total = drawn_keys(market), market.replicates

    def height(replicate: int) -> float:
        return sum(place_in_range(key, market.seed, replicate, total) for key in keys)

    ranked = sorted(range(total), key=height)
    chosen = {ranked[(2 * at + 1) * total // (2 * count)] for at in range(count)}
    return [replace(run, replicates=sorted(chosen)) for run in runs]


def _seconds_left(runs: list[Run], runner: Runner) -> float:
    jobs = (job for run in runs for job in run.jobs())
    return sum(job.seconds() for job in jobs if job.key not in runner.finished)


def first_markets(rounds: pd.DataFrame, market: Scenario) -> Any:
    """The leader's share in each market. They are too few for an interval."""
    worlds, lines = rounds.groupby("world", sort=False), {}
    note = "Provisional: from the first markets only"
    figure, axes = style.canvas(worlds.ngroups, 2, 2.3, note, sharex=True, sharey=True)
    for axis, (world, own) in zip(axes, worlds, strict=True):
        for position, (arm, rows) in enumerate(own.groupby("arm", sort=False)):
            shares = rows.pivot(index="round", columns="replicate", values=LEADER)
            look = style.arm_style(position, len(shares))
            axis.plot(shares, color=look["color"], lw=0.5, alpha=0.3)
            (lines[str(arm)],) = axis.plot(shares.median(axis=1), zorder=3, **look)
        axis.set_title(style.short(world))
        style.percent(axis.yaxis, whole=True)
    for axis in axes[-axes[0].get_gridspec().ncols :]:
        style.time_axis(axis, market)
    figure.supylabel("Leading model's share of model users", fontsize=9)
    style.legend(figure, lines)
    return figure
