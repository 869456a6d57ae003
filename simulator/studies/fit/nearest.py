"""Keeping the behaviours whose surveyed paths lie nearest the data: rejection sampling.

Every draw has the market's own noise and the survey's, so the draws that are kept are a sample of
what could have given the data. They are only as close as the number of draws allows, which makes
their intervals wide, but not too narrow.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial.distance import cdist

from simulator.common.arrays import Array
from simulator.experiments.intervals import wilson
from simulator.scenario.behaviours import RULES, SIDES

KEPT, FEWEST_KEPT = 0.05, 40
FALSE_ALARMS = 0.01  # Of calling an uninformative series informative.
NARROWED = 0.85  # Of the prior's spread.
EXCLUDED = 1 / 4  # Of a rule's share in the prior.
FAR = 1.5  # Times the loneliest draw's distance from the others.
NEIGHBOURS, COMPONENTS = 3, 8


@dataclass(frozen=True)
class Nearest:
    kept: Array  # Positions of the draws.
    is_near: bool  # Whether the data are like anything that was drawn.


def nearest(surveyed: Array, data: Array, sizes: Array, drawn: pd.DataFrame) -> Nearest:
    # On this scale, every share has the same sampling error.
    points = np.arcsin(np.sqrt(np.vstack([surveyed, data]))) * 2 * np.sqrt(np.minimum(sizes, 400))
    apart = cdist(points[-501:], points[:-1])  # The data, and the last 500 draws.
    loneliness = np.sort(apart[:-1], axis=1)[:, 1 : NEIGHBOURS + 1].mean(axis=1)
    is_near = np.sort(apart[-1])[:NEIGHBOURS].mean() <= FAR * np.quantile(loneliness, 0.99)
    count = max(FEWEST_KEPT, round(KEPT * len(surveyed)))
    near = np.argsort(apart[-1], kind="stable")[: 3 * count]
    telling = _predictions(points, drawn)
    order = np.argsort(((telling[near] - telling[-1]) ** 2).sum(axis=1), kind="stable")
    return Nearest(np.sort(near[order[:count]]), bool(is_near))


def _predictions(points: Array, drawn: pd.DataFrame) -> Array:
    """What each path says of the parameters, by regression (Fearnhead and Prangle, 2012).

    Distance in these ignores the ways in which paths differ by chance.
    """
    centred = points - points[:-1].mean(axis=0)
    most = min(COMPONENTS, int(np.sqrt(len(drawn) / 15)))  # So that the fit cannot learn the draws.
    parts = centred @ np.linalg.svd(centred[:-1], full_matrices=False)[2][:most].T
    one, other = np.triu_indices(parts.shape[1])
    terms = np.column_stack([np.ones(len(parts)), parts, parts[:, one] * parts[:, other]])
    targets = pd.get_dummies(drawn, dtype=float).rank().fillna(len(drawn) / 2)
    targets = ((targets - targets.mean()) / targets.std()).fillna(0).to_numpy()
    return np.asarray(terms @ np.linalg.lstsq(terms[:-1], targets, rcond=None)[0])


def fitted(drawn: pd.DataFrame, kept: Array) -> pd.DataFrame:
    rows, numbers = [], drawn.drop(columns=list(RULES))
    for key, prior in numbers.items():
        own, prior = prior.iloc[kept].dropna(), prior.dropna()
        ends = [*own.quantile([0.5, 0.025, 0.975]), *prior.quantile([0.025, 0.975])]
        differs = (
            len(own) > 1 and stats.ks_2samp(own, prior).pvalue < FALSE_ALARMS / numbers.shape[1]
        )
        rows.append((key, *ends, bool(differs and own.std() < NARROWED * prior.std())))
    names = ["key", "median", "low", "high", "prior_low", "prior_high", "narrowed"]
    return pd.DataFrame(rows, columns=names)


def rules(drawn: pd.DataFrame, kept: Array) -> pd.DataFrame:
    rows = []
    for side, key in zip(SIDES, RULES, strict=True):
        for rule, prior in drawn[key].value_counts(normalize=True, sort=False).items():
            found = wilson((drawn[key].iloc[kept] == rule).sum(), len(kept))
            rows.append((side, rule, *map(float, found), prior, bool(found[2] < EXCLUDED * prior)))
    return pd.DataFrame(rows, columns=["side", "rule", "share", "low", "high", "prior", "excluded"])


def is_informative(drawn: pd.DataFrame, kept: Array) -> bool:
    """Whether the kept draws differ clearly from all of them, in any key or rule."""
    columns = pd.get_dummies(drawn, dtype=float)
    is_kept = np.isin(np.arange(len(columns)), kept)
    samples = ((c[is_kept].dropna(), c[~is_kept].dropna()) for _, c in columns.items())
    chances = [stats.ks_2samp(*pair).pvalue for pair in samples if min(map(len, pair))]
    return bool(min(chances, default=1) < FALSE_ALARMS / columns.shape[1])
