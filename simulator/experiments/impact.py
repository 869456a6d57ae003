"""Who pays: rates by group, and impact ratios against the four-fifths line."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.experiments.intervals import extremes_multiplier, means_by

FOUR_FIFTHS = 0.8
GROUPS_COMPARED = "groups_compared"  # Stands beside an impact ratio, whose interval needs it.
RATES = {  # Each is a count over a count.
    "callback_rate": ("callbacks", "applications"),
    "hire_rate": ("hires", "applicants"),
    "human_share": ("by_hand", "applicants"),
}


def impact_ratio(selected: Array, considered: Array) -> tuple[Array, Array, Array]:
    """The lowest selection rate over the highest, along the last axis, with Katz's interval.

    The interval is widened for having picked those two among all the groups.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        rate = selected / considered
        absent = np.isnan(rate)
        lowest = np.where(absent, np.inf, rate).argmin(axis=-1, keepdims=True)
        highest = np.where(absent, -1, rate).argmax(axis=-1, keepdims=True)
        # The lowest group has a selected of n, and the highest b of m.
        a, n = (np.take_along_axis(x, lowest, -1)[..., 0] for x in (selected, considered))
        b, m = (np.take_along_axis(x, highest, -1)[..., 0] for x in (selected, considered))
        # One division, so that exactly four fifths is not rounded to just below the line.
        groups = (~absent).sum(-1)
        ratio = np.where(groups > 1, (a * m) / (b * n), np.nan)
        # Half a selection more on each side keeps the interval finite at zero.
        centre = ((a + 0.5) / (n + 0.5)) / ((b + 0.5) / (m + 0.5))
        se = np.sqrt(1 / (a + 0.5) - 1 / (n + 0.5) + 1 / (b + 0.5) - 1 / (m + 0.5))
        spread = np.exp(np.vectorize(extremes_multiplier, [float])(groups) * se)
    return ratio, np.minimum(centre / spread, ratio), np.maximum(centre * spread, ratio)


def flagged_by_chance(considered: Array, rate: Array | float, rng: np.random.Generator) -> Array:
    """Whether the four-fifths rule flags each audit when all its groups share one true rate."""
    selected = rng.binomial(considered, np.asarray(rate)[..., None])
    return np.asarray(impact_ratio(selected, considered)[0] < FOUR_FIFTHS)


def group_rates(rounds: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    counts = rounds.groupby([*by, "replicate", "group"], sort=False).sum(numeric_only=True)
    rates = {name: counts[part] / counts[whole] for name, (part, whole) in RATES.items()}
    return pd.DataFrame(rates).reset_index()


def lowest_impact_ratio(rounds: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """For each replicate. The two groups are picked on all replicates together, since picking
    in each would find a disparity in pure noise."""
    parts = []
    for _, rates in group_rates(rounds, by).groupby(list(by), sort=False):
        wide = rates.pivot(index=[*by, "replicate"], columns="group", values="callback_rate")
        top = wide[wide.mean().idxmax()]
        ratio = wide[wide.mean().idxmin()] / top.where(top > 0)
        parts.append(pd.DataFrame({"impact_ratio": ratio, GROUPS_COMPARED: wide.shape[1]}))
    return pd.concat(parts).reset_index()


def by_group(rounds: pd.DataFrame) -> pd.DataFrame:
    """Rates, and their ratios to those of the arm's most-called group, over replicates.

    The ratios' intervals allow for the reference having been picked as the highest.
    """
    parts, groups = [], rounds["group"].nunique()
    for arm, rates in group_rates(rounds, ["arm"]).groupby("arm", sort=False):
        reference = rates.groupby("group", sort=False)["callback_rate"].mean().idxmax()
        long = rates.melt(["arm", "replicate", "group"], var_name="measure")
        parts.append(means_by(long, ["arm", "group", "measure"], "value", 0, 1))
        top, rows = rates[rates["group"] == reference], []
        for group, own in rates[rates["group"] != reference].groupby("group", sort=False):
            for measure in ("callback", "hire"):
                ours, theirs = (side[f"{measure}_rate"].to_numpy() for side in (own, top))
                ratio = _ratio_of_means(ours, theirs, groups)
                verdict = against_line(*ratio[1:])
                rows.append((arm, group, f"{measure}_ratio", *ratio, len(own), reference, verdict))
        parts.append(pd.DataFrame(rows, columns=[*parts[-1].columns, "reference", "four_fifths"]))
    table = pd.concat([part for part in parts if len(part)], ignore_index=True)
    return table.reindex(columns=parts[-1].columns)


def _ratio_of_means(top: Array, bottom: Array, groups: int) -> tuple[float, float, float]:
    if not bottom.mean():
        return np.nan, np.nan, np.nan
    ratio, n = top.mean() / bottom.mean(), len(top)
    if n < 2:
        return ratio, np.nan, np.nan
    se = (top - ratio * bottom).std(ddof=1) / bottom.mean() / np.sqrt(n)
    margin = extremes_multiplier(groups, n - 1) * se
    return ratio, float(np.maximum(ratio - margin, 0)), ratio + margin


def against_line(low: float, high: float) -> str:
    return "below" if high < FOUR_FIFTHS else "above" if low >= FOUR_FIFTHS else "unclear"


def by_employer(counts: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each employer's own audit of callbacks, and for each arm the share that such audits flag."""
    groups = counts["group"].nunique()
    called, sent = (counts[c].to_numpy().reshape(-1, groups) for c in ("callbacks", "applications"))
    audits = counts.iloc[::groups][["arm", "replicate", "employer"]].reset_index(drop=True)
    audits["impact_ratio"], audits["low"], audits["high"] = impact_ratio(called, sent)
    rate = called.sum(axis=1) / np.maximum(sent.sum(axis=1), 1)
    by_chance = np.empty(len(audits))
    for rows in audits.groupby("arm").indices.values():  # So that no arm depends on another.
        by_chance[rows] = flagged_by_chance(sent[rows], rate[rows], np.random.default_rng(seed))
    flags = audits[["arm", "replicate"]].assign(
        flagged=audits["impact_ratio"] < FOUR_FIFTHS,
        clearly_below=audits["high"] < FOUR_FIFTHS,
        flagged_by_chance=by_chance,
    )
    shares = flags.groupby(["arm", "replicate"], sort=False).mean().reset_index()
    long = shares.melt(["arm", "replicate"], var_name="measure")
    return audits, means_by(long, ["arm", "measure"], "value", 0, 1)
