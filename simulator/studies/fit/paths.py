"""What each drawn behaviour would have shown, had it been surveyed as the series was."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.engine.execution import Run, Runner
from simulator.experiments.playing import with_rounds
from simulator.scenario.schema import BASELINE, Scenario
from simulator.studies.fit.series import Series, offers

KEYS = {"writer": ("applicants", "writers"), "judge": ("employers", "judges")}


@dataclass(frozen=True)
class Paths:
    shares: pd.DataFrame  # A row per draw; a column per side, model and round.
    surveyed: Array  # [draw, row of the series]


def play_paths(
    runner: Runner, scenario: Scenario, series: Series, draws: int, rounds: int
) -> Paths:
    rng, market = np.random.default_rng([scenario.seed, 1]), with_rounds(scenario, rounds)
    starts = [_started(market, series, rng) for _ in range(draws)]
    runs = [Run({}, start, BASELINE, "paths", [draw]) for draw, start in enumerate(starts)]
    played = runner.simulate(runs, "Playing behaviours", only=["shares"])["shares"]
    shares = played.pivot(index="replicate", columns=["side", "model", "round"], values="share")
    parts = {}
    for side, rows in series.rows.groupby("side", sort=False):
        parts[side] = own = shares[side][list(rows["model"].unique())].fillna(0)
        if side in series.whole:
            parts[side] = (own / own.T.groupby(level="round").transform("sum").T).fillna(0)
    shares = pd.concat(parts, axis=1, names=["side"])
    return Paths(shares, survey(shares, series.rows, rng))


def survey(shares: pd.DataFrame, rows: pd.DataFrame, rng: np.random.Generator) -> Array:
    """With the sampling error of the series."""
    cells = list(rows[["side", "model", "round"]].itertuples(index=False))
    seen = shares[cells].to_numpy(copy=True)
    for places in rows.groupby(["side", "round"]).indices.values():
        n, chances = max(1, round(rows["n"].iloc[places].mean())), seen[:, places] * (1 - 1e-9)
        counts = rng.multinomial(n, np.column_stack([chances, 1 - chances.sum(axis=1)]))
        seen[:, places] = counts[:, :-1] / n
    return np.asarray(seen)


def _started(scenario: Scenario, series: Series, rng: np.random.Generator) -> Scenario:
    """From the series' first shares, which have sampling error too."""
    changes = {}
    for side, first in series.rows.query("round == 0").groupby("side", sort=False):
        offer, (section, key) = pd.Series(offers(scenario)[str(side)], dtype=float), KEYS[str(side)]
        unlisted, seen = offer.drop(first["model"]), list(first["share"])
        if side not in series.whole:
            seen.append(max(0, 1 - sum(seen)))
        drawn = rng.dirichlet(first["n"].mean() * np.array(seen) + 0.5)
        if side in series.whole:  # Those that are not listed keep the scenario's shares.
            drawn *= 1 - unlisted.sum()
        else:
            offer[unlisted.index] = drawn[-1] * (unlisted + 1e-9) / (unlisted + 1e-9).sum()
        offer[list(first["model"])] = drawn[: len(first)]
        changes[section] = getattr(scenario, section).model_copy(update={key: offer.to_dict()})
    return scenario.model_copy(update=changes)
