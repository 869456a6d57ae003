"""95% intervals for means and for proportions."""

from collections.abc import Iterable, Sequence
from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from simulator.common.arrays import Array

Z = NormalDist().inv_cdf(0.975)


def t_margin(se: Any, n: Any, level: float = 0.95) -> Any:
    """Half the width of a Student interval; NaN for a single observation."""
    return se * stdtrit(np.where(n > 1, n - 1, np.nan), 0.5 + level / 2)


@cache
def extremes_multiplier(groups: int, degrees: float = np.inf) -> float:
    """Standard errors in half a 95% interval that compares the lowest group with the highest.

    Those two were picked for being far apart, which Tukey's studentized range allows for.
    """
    if groups <= 2:
        return float(stdtrit(degrees, 0.975))
    from scipy.stats import studentized_range  # Slow to import.

    return float(studentized_range.ppf(0.95, groups, degrees) / np.sqrt(2))


def mean_interval(values: Array, level: float = 0.95) -> tuple[float, float, float]:
    values = np.asarray(values, dtype=float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return (float(values[0]) if len(values) else np.nan), np.nan, np.nan
    margin = t_margin(values.std(ddof=1) / np.sqrt(len(values)), len(values), level)
    return float(values.mean()), float(values.mean() - margin), float(values.mean() + margin)


def means_by(
    frame: pd.DataFrame,
    by: Sequence[str],
    column: str,
    least: Any = None,
    most: Any = None,
    level: float = 0.95,
) -> pd.DataFrame:
    """`by`, then mean, low, high and n, over the rows of each group that have a value."""
    grouped = frame.groupby(list(by), sort=False, dropna=False)[column]
    table = grouped.agg(mean="mean", se="sem", n="count").reset_index()
    margin = t_margin(table.pop("se"), table["n"].to_numpy(), level)
    table.insert(len(by) + 1, "low", (table["mean"] - margin).clip(least, most))
    table.insert(len(by) + 2, "high", (table["mean"] + margin).clip(least, most))
    return table


def wilson(hits: Any, trials: Any) -> tuple[Any, Any, Any]:
    """A proportion and its Wilson interval, which stays honest at none and at all."""
    with np.errstate(invalid="ignore", divide="ignore"):
        trials = np.asarray(trials, dtype=float)
        share = hits / trials
        centre = (hits + Z**2 / 2) / (trials + Z**2)
        margin = Z * np.sqrt(trials * share * (1 - share) + Z**2 / 4) / (trials + Z**2)
    return share, np.clip(centre - margin, 0, share), np.clip(centre + margin, share, 1)


def bias_interval(picks: Any, trials: Any) -> tuple[Any, Any, Any]:
    """A bias is a difference of pick rates: twice the rate, less one."""
    share, low, high = wilson(picks, trials)
    return 2 * share - 1, 2 * low - 1, 2 * high - 1


def interval_names(*names: str) -> list[str]:
    """For each name, the columns of a value and its interval: NAME, NAME_low and NAME_high."""
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def as_columns(name: str, estimate: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(interval_names(name), estimate, strict=True))


def excludes_zero(low: float, high: float) -> bool:
    return bool(low > 0 or high < 0)
