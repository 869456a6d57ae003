"""Checks of the market itself: switching, moving shares, and what masking does."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.execution import Run, Runner
from simulator.experiments.intervals import mean_interval
from simulator.files.documents import Document
from simulator.scenario.evidence.schema import HUMAN
from simulator.scenario.loading import load_scenario
from simulator.scenario.schema import BASELINE, Scenario

REPLICATES = 24
Interval = tuple[float, float, float]


def market_rows(runner: Runner, seed: int, published: Document) -> Iterator[tuple[Any, ...]]:
    scenario = load_scenario("mixed-market", {"seed": seed, "replicates": REPLICATES})
    tables = runner.simulate([Run({}, scenario, BASELINE, "all")])
    shares = tables["shares"]
    writers = shares[(shares["side"] == "writer") & (shares["model"] != HUMAN)]
    accuracy, top_fifth, bottom_fifth = masking_effects(seed, scenario.models["gpt-4o"].masking)
    simulated = {
        "switching": yearly_switching(tables["rounds"], scenario),
        "applicants_swing": largest_swing(writers, scenario),
        "employers_swing": largest_swing(tables["screeners"], scenario),
        "accuracy": accuracy,
        "top_fifth": top_fifth,
        "bottom_fifth": bottom_fifth,
    }
    for key, interval in simulated.items():
        row = published[key]
        figures = row["value"], row.get("tolerance", np.nan), *interval
        yield (row["experiment"], row["check"], row["role"], *figures)


def yearly_switching(rounds: pd.DataFrame, scenario: Scenario) -> Interval:
    """The chance that an employer with a model changes its vendor at least once in a year."""
    with_model = sum(s.share for s in scenario.employer_segments() if not s.is_human)
    per_round = mean_interval(rounds.groupby("replicate")["switch_rate"].mean() / with_model)
    mean, low, high = 1 - (1 - np.array(per_round)) ** (scenario.rounds_per_year or 1)
    return mean, low, high


def largest_swing(shares: pd.DataFrame, scenario: Scenario) -> Interval:
    """The largest change over two years in any model's share of all models' use, on average."""
    wide = shares.pivot(index=["replicate", "round"], columns="model", values="share").fillna(0)
    wide = wide.div(wide.sum(axis=1), axis=0)
    changes = wide.groupby("replicate").diff(round(2 * (scenario.rounds_per_year or 1)))
    return mean_interval(changes.abs().max(axis=1).groupby("replicate").mean())


def masking_effects(seed: int, masking: float) -> tuple[Interval, Interval, Interval]:
    """The loss of a judge's accuracy at this masking; and, once résumés tell nothing, the change
    in hires from the top and from the bottom fifth by quality."""
    plain, masked, worthless = (_read_and_hire(seed, share) for share in (0, masking, 1))
    top, bottom = (mean_interval(worthless[:, n] / plain[:, n].mean() - 1) for n in (1, 2))
    return mean_interval(1 - masked[:, 0] / plain[:, 0]), top, bottom


def _read_and_hire(seed: int, masking: float) -> Array:
    """[replicate, (the judge's accuracy, hires from the top fifth, from the bottom fifth)]"""
    from simulator.market.model import HiringMarket  # Mesa is slow to import.

    keys = {"applicants.writers": {"gpt-4o": 1}, "employers.judges": {"gpt-4o": 1}}
    keys_of_size = {"applicants.count": 100_000, "employers.count": 2500, "network.neighbours": 0}
    scenario = load_scenario({"models": {"gpt-4o": {"masking": masking}}}, keys | keys_of_size)
    rows = []
    for replicate in range(6):
        market = HiringMarket(scenario, seed, replicate=replicate)
        market.step()
        state, quality = market.state, market.state.applicants.quality
        scores = state.score_resumes(state.table.index("gpt-4o"), np.arange(len(quality)), "check")
        bottom, top = np.quantile(quality, [0.2, 0.8])
        hired = quality[state.applicants.hired]
        rows.append((np.corrcoef(scores, quality)[0, 1], sum(hired > top), sum(hired < bottom)))
    return np.array(rows)
