"""Morris and Sobol indices, by SALib, and how often each policy helps."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.experiments.intervals import wilson
from simulator.market.measuring import METRICS
from simulator.market.metrics import LEADER
from simulator.scenario.schema import BASELINE

JUDGED = (LEADER, "model_penalty", "hire_quality", "cost", "shut_out", "impact_ratio")


LEVELS = 4


def design_of(method: str, problem: dict[str, Any], samples: int, seed: int) -> Array:
    from SALib.sample import morris, sobol

    if method == "morris":
        return np.asarray(morris.sample(problem, samples, num_levels=LEVELS, seed=seed + 1))
    if samples & (samples - 1):
        raise InputError(f"--samples {samples}: Sobol needs a power of two, such as 64 or 128.")
    return np.asarray(sobol.sample(problem, samples, calc_second_order=False, seed=seed + 1))


def indices(
    method: str, problem: dict[str, Any], design: Array, response: Array, seed: int
) -> pd.DataFrame:
    from SALib.analyze import morris, sobol

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A constant response gives NaN, which is reported below.
        if method == "morris":
            found = morris.analyze(problem, design, response, num_levels=LEVELS, seed=seed + 1)
            index, margin = found["mu_star"], found["mu_star_conf"]
            more = {"mean_effect": found["mu"], "sd_of_effects": found["sigma"]}
        else:
            found = sobol.analyze(problem, response, calc_second_order=False, seed=seed + 1)
            index, margin, first = found["ST"], found["ST_conf"], found["S1"]
            more = {"first_order": first}
            more |= {"first_low": first - found["S1_conf"], "first_high": first + found["S1_conf"]}
    ends = {"index": index, "low": np.maximum(index - margin, 0), "high": index + margin}
    columns = {name: np.asarray(values, dtype=float) for name, values in (ends | more).items()}
    table = pd.DataFrame({"parameter": problem["names"], **columns})
    table = table.sort_values("index", ascending=False, kind="stable")
    table.insert(1, "rank", np.arange(1, len(table) + 1))
    return table


def robustness(markets: pd.DataFrame, arms: list[str]) -> pd.DataFrame:
    """The share of independently drawn markets in which each arm does better, and worse."""
    rows = []
    for arm in arms[1:]:
        for name in (name for name in JUDGED if name in markets):
            own, base = (markets[name].xs(side, level="arm") for side in (arm, BASELINE))
            better = METRICS[name].better
            gain = own - base if better == "higher" else base.abs() - own.abs()
            count = int(gain.notna().sum())
            wins, losses = (map(float, wilson(int(c.sum()), count)) for c in (gain > 0, gain < 0))
            rows.append((arm, name, count, *wins, *losses))
    names = [f"{side}{end}" for side in ("better", "worse") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["arm", "metric", "markets", *names])
